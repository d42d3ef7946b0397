//! Turns a mapping record into a DSO, under the name that perf gives it.

use std::path::PathBuf;

use hists_core::model::KERNEL;
use hists_core::model::ObjectKind;
use hists_symbols::{ObjectIdentity, perf_map_path};

use super::dso::{Dso, is_injected};
use crate::format::{Features, Mmap};

/// The one name of all processes' generated code, so that a function that runs in many is one
/// entry.
pub const GENERATED: &str = "[JIT]";
const ANONYMOUS: [&str; 6] = ["//anon", "/dev/zero", "/anon_hugepage", "[stack", "[heap]", "/SYSV"];

fn identity(kind: ObjectKind, mmap: &Mmap) -> ObjectIdentity {
    ObjectIdentity {
        kind,
        path: mmap.path.clone(),
        build_id: mmap.build_id.clone(),
        ..ObjectIdentity::default()
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
}

/// The DSO of a mapping in a process, and its bias.
pub(super) fn in_process(mmap: &Mmap) -> (Dso, u64) {
    let path = mmap.path.to_string_lossy();
    // Programs can name anonymous memory, as in `[anon:dalvik-jit]`.
    let anonymous = mmap.huge_pages
        || path.starts_with("[anon:")
        || ANONYMOUS.iter().any(|start| path.starts_with(start));
    if mmap.is_android_jit {
        (jit(mmap.pid, mmap.path.clone()), 0)
    } else if anonymous && mmap.executable {
        (jit(mmap.pid, perf_map_path(mmap.pid)), 0)
    } else if anonymous {
        (Dso::new(base_name(&path), identity(ObjectKind::Other, mmap)), 0)
    } else if path == "[vdso]" {
        let identity =
            ObjectIdentity { load_address: mmap.start, ..identity(ObjectKind::Vdso, mmap) };
        (Dso::new(path, identity), mmap.start)
    } else {
        let kind = if path.starts_with('[') { ObjectKind::Other } else { ObjectKind::File };
        let inode_generation = if is_injected(base_name(&path)) { 0 } else { mmap.generation };
        let identity =
            ObjectIdentity { inode: mmap.inode, inode_generation, ..identity(kind, mmap) };
        let mut dso = Dso::new(base_name(&path), identity);
        dso.device = mmap.device;
        (dso, mmap.start.wrapping_sub(mmap.offset))
    }
}

/// The code that a process generated, as described by a perf map or a jitdump.
pub(super) fn jit(pid: i32, path: PathBuf) -> Dso {
    let identity = ObjectIdentity { kind: ObjectKind::Jit, path, ..ObjectIdentity::default() };
    Dso::new(format!("[JIT] tid {pid}"), identity)
}

/// The DSO of a mapping in the kernel, and its bias.
pub(super) fn in_kernel(mmap: &Mmap, features: &Features) -> Option<(Dso, u64)> {
    let path = mmap.path.to_string_lossy();
    if let Some(symbol) = path.strip_prefix(KERNEL) {
        let path = features.kernel_path.clone().unwrap_or_else(|| KERNEL.into());
        let from_vmlinux = path.to_string_lossy().contains("vmlinux");
        // The offset is that symbol's address, or zero if the recorder was not allowed to know.
        let anchor = (mmap.offset != 0 && !symbol.is_empty()).then(|| (symbol.into(), mmap.offset));
        let identity = ObjectIdentity { path, anchor, ..identity(ObjectKind::Kernel, mmap) };
        Some((Dso::new(if from_vmlinux { "[kernel.vmlinux]" } else { KERNEL }, identity), 0))
    } else if path.starts_with(['/', '[']) {
        let identity =
            ObjectIdentity { load_address: mmap.start, ..identity(ObjectKind::Module, mmap) };
        Some((Dso::new(module_name(&path), identity), mmap.start))
    } else {
        None
    }
}

/// What perf calls the kernel module at `path`.
pub fn module_name(path: &str) -> String {
    let name = base_name(path);
    if name.starts_with('[') {
        return name.to_owned();
    }
    let endings = [".ko", ".ko.gz", ".ko.xz", ".ko.zst"];
    let stem = endings.iter().find_map(|ending| name.strip_suffix(ending));
    stem.map_or_else(|| name.to_owned(), |stem| format!("[{stem}]")).replace('-', "_")
}
