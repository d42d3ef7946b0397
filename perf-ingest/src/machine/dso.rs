//! One DSO. As in perf, a DSO is anything that was mapped: a program, a library, the kernel, a
//! module, or generated code.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hists_core::model::ObjectKind;
use hists_symbols::keep::jit_copy_id;
use hists_symbols::{Binary, ObjectIdentity, Runtime};

use super::open_files::BinarySlot;
use super::{AddressSpace, DsoId, Timeline};
use crate::format::{Features, Inode, KeptFile};

#[derive(Default)]
pub struct Dso {
    /// What the `dso` key prints. Empty for the unknown DSO.
    pub name: String,
    /// What the finder is asked for when the DSO's file is opened.
    pub identity: ObjectIdentity,
    /// Set if the whole DSO is one function of the same name, as a BPF program is. It is the
    /// function's size.
    pub sole_function: Option<u64>,
    /// As `st_dev`. Zero if it is unknown.
    pub device: u64,
    /// For generated code, the runtime that has generated it, if that is a known one.
    pub generator: Option<Runtime>,
    /// For a Python interpreter, or a file with .NET's code: the perf maps and jitdumps of the
    /// first few processes that ran it.
    pub(super) describers: Vec<DsoId>,
    /// Whether the build id was read when the DSO was mapped, and so is certainly that of what ran.
    pub(super) has_own_build_id: bool,
    /// Where the recorder has filed its copy of a file without a build id.
    pub(super) copy_id: Vec<u8>,
    /// The processes that mapped the DSO, oldest first, each with a mapping by which the process
    /// can be recognised.
    pub(super) mappers: Vec<(i32, Witness)>,
    /// The moment of the DSO's first mapping. Zero if that is unknown.
    pub(super) first_mapped: u64,
    pub(super) slot: BinarySlot,
    pub(super) layout: Option<LoadLayout>,
    /// Where a jitdump's code was, and when.
    pub(super) jit_code: OnceLock<Timeline<AddressSpace>>,
    /// For how many sweeps in a row nothing has mapped the DSO.
    pub(super) idle_sweeps: u8,
}

/// An address in a process and the DSO that was mapped there, which tell that process from a later
/// one with the same id.
#[derive(Clone, Copy)]
pub(super) struct Witness {
    pub address: u64,
    pub dso: DsoId,
}

/// How a file is loaded.
#[derive(Default)]
pub struct LoadLayout {
    /// The file offsets of the code.
    pub code: Vec<Range<u64>>,
    /// The libraries that the file was linked with.
    pub needed: Vec<String>,
}

impl Dso {
    pub fn new(name: impl Into<String>, identity: ObjectIdentity) -> Self {
        let has_own_build_id = !identity.build_id.is_empty();
        Self { name: name.into(), identity, has_own_build_id, ..Self::default() }
    }

    /// The DSO's name in messages.
    pub fn title(&self) -> String {
        match self.identity.kind {
            ObjectKind::File => self.identity.path.display().to_string(),
            _ => self.name.clone(),
        }
    }

    pub(super) fn learn_build_id(&mut self, features: &Features) {
        if !self.identity.build_id.is_empty() {
            return;
        }
        if let Some(kept) = features.kept_files.get(&self.identity.path, self.inode()) {
            KeptFile { build_id: self.identity.build_id, copy_id: self.copy_id } = kept.clone();
            self.has_own_build_id = !kept.build_id.is_empty();
            self.identity.superseded &= !self.has_own_build_id;
        } else if let Some(build_id) = features.build_ids.get(&self.identity.path) {
            self.identity.build_id.clone_from(build_id);
        } else if let Some(started) = features.started
            && self.identity.kind == ObjectKind::Jit
        {
            self.copy_id = jit_copy_id(started, &self.identity.path);
        }
    }

    pub fn inode(&self) -> Inode {
        [self.device, self.identity.inode, self.identity.inode_generation]
    }

    pub fn has_own_build_id(&self) -> bool {
        self.has_own_build_id
    }

    pub fn has_copy_id(&self) -> bool {
        !self.copy_id.is_empty()
    }

    /// The DSO's binary, if it is open now.
    pub fn open_binary(&self) -> Option<Arc<Binary>> {
        self.slot.binary()
    }

    /// Whether a runtime has generated the code, and then named it in a file or through
    /// `perf inject`.
    pub fn is_generated(&self) -> bool {
        self.identity.kind == ObjectKind::Jit || is_injected(&self.name)
    }

    pub fn is_kernel(&self) -> bool {
        self.identity.kind == ObjectKind::Kernel
    }
}

/// Whether `perf inject --jit` wrote the file of this name. It makes up the mappings of its files,
/// with their times and the generations of their inodes.
pub(super) fn is_injected(name: &str) -> bool {
    name.starts_with("jitted-")
}
