//! Finds the BTF of the kernel that was recorded. Another build of the same release may lay its
//! structures out differently, so a release alone never proves that BTF belongs to a recording.

use std::fs;
use std::sync::Arc;

use hists_core::model::ObjectKind;

use super::kernel::live_build_id;
use crate::bytes::Bytes;
use crate::elf::same_build_id;
use crate::kernel::btf::Btf;
use crate::{Binary, Finder, ObjectIdentity};

const LIVE_BTF: &str = "/sys/kernel/btf/vmlinux";
const SECTION: &str = ".BTF";
/// A module that was built apart from its kernel has here the parts of the kernel's types that it
/// refers to.
const OWN_BASE_SECTION: &str = ".BTF.base";

impl Finder {
    /// Gives the `binary` of a kernel or a module its BTF, if that can be found, for the functions
    /// that have no debug data. It does nothing for other objects.
    pub fn add_btf(&self, identity: &ObjectIdentity, binary: &Binary) {
        let btf = match identity.kind {
            ObjectKind::Kernel => self.kernel_btf(&identity.build_id, Some(binary)),
            ObjectKind::Module => self.module_btf(&identity.kernel_build_id, binary),
            _ => None,
        };
        btf.into_iter().for_each(|btf| binary.use_declarations(Arc::new(btf)));
    }

    /// The BTF within the kernel's own file, or within a matching vmlinux, or of the running
    /// kernel.
    fn kernel_btf(&self, build_id: &[u8], own: Option<&Binary>) -> Option<Btf> {
        let of_vmlinux = || {
            let (kind, build_id) = (ObjectKind::Kernel, build_id.to_vec());
            let identity = ObjectIdentity { kind, build_id, ..ObjectIdentity::default() };
            let is_known = !identity.build_id.is_empty() || self.options.vmlinux.is_some();
            section(&is_known.then(|| self.vmlinux(&identity, false))?.ok()??, SECTION)
        };
        let of_running = || {
            let is_running = match build_id {
                // The recording was made on this host since it last booted.
                [] => self.recording.is_original && self.may_have_run_here(),
                _ => same_build_id(&live_build_id()?, build_id),
            };
            is_running.then(|| fs::read(LIVE_BTF))?.ok().map(Bytes::from)
        };
        let bytes =
            own.and_then(|own| section(own, SECTION)).or_else(of_running).or_else(of_vmlinux);
        Btf::parse(&bytes?, None)
    }

    fn module_btf(&self, kernel_build_id: &[u8], module: &Binary) -> Option<Btf> {
        let bytes = section(module, SECTION)?;
        let base = match section(module, OWN_BASE_SECTION) {
            Some(base) => Btf::parse(&base, None),
            None => self.kernel_btf(kernel_build_id, None),
        };
        Btf::parse(&bytes, Some(Arc::new(base?)))
    }
}

fn section(binary: &Binary, name: &str) -> Option<Bytes> {
    binary.elf()?.binary.contents(name).ok()?.filter(|bytes| !bytes.is_empty())
}
