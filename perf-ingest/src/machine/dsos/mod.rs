//! The table of a recording's DSOs. The file of each is opened when it is first needed for a name.

mod origin;

use std::path::PathBuf;
use std::sync::Arc;

use hists_core::model::ObjectKind;
use hists_symbols::{
    Binary, Cause, Finder, ObjectIdentity, Origin, Reason, RecordingContext, Runtime,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address_space::DsoId;
use super::dso::{Dso, LoadLayout};
use super::family::Family;
use super::open_files::{OpenFiles, Opened};
use crate::format::Features;

/// A DSO that nothing maps is kept for this many sweeps, as short processes come back.
const GRACE_SWEEPS: u8 = 8;

/// What tells DSOs apart. The generations of their inodes are compared separately, as one may be
/// unknown.
#[derive(PartialEq, Eq, Hash)]
struct DsoKey {
    name: String,
    path: PathBuf,
    device: u64,
    inode: u64,
    build_id: Vec<u8>,
    /// A 32-bit process has another vdso under the same name.
    is_low_vdso: bool,
}

pub struct Dsos {
    finder: Finder,
    pub(super) family: Family,
    open_files: OpenFiles,
    dsos: FxHashMap<DsoId, Dso>,
    by_key: FxHashMap<DsoKey, DsoId>,
    /// The DSOs of the inode that was last mapped from each path. The containers of one image each
    /// show it on a device of their own.
    latest_of_path: FxHashMap<PathBuf, Vec<DsoId>>,
    pub(super) kernel_size: u64,
    /// The DSO of the kernel proper, once that is mapped.
    pub(super) kernel: DsoId,
    next: u32,
}

impl hists_symbols::unwind::Binaries for Dsos {
    fn binary(&self, dso: u32) -> Option<Arc<Binary>> {
        self.binary(DsoId(dso)).ok()
    }

    fn is_generated_by_python(&self, dso: u32) -> bool {
        self.get(DsoId(dso)).generator == Some(Runtime::Python)
    }
}

impl Dsos {
    pub fn new(finder: Finder) -> Self {
        Self {
            finder,
            family: Family::default(),
            open_files: OpenFiles::default(),
            dsos: [(DsoId::UNKNOWN, Dso::default())].into_iter().collect(),
            by_key: FxHashMap::default(),
            latest_of_path: FxHashMap::default(),
            kernel_size: 0,
            kernel: DsoId::UNKNOWN,
            next: 1,
        }
    }

    #[inline]
    pub fn get(&self, id: DsoId) -> &Dso {
        self.dsos.get(&id).unwrap_or_else(|| &self.dsos[&DsoId::UNKNOWN])
    }

    pub(super) fn change(&mut self, id: DsoId, change: impl FnOnce(&mut Dso)) {
        self.dsos.entry(id).and_modify(change);
    }

    pub fn contains(&self, id: DsoId) -> bool {
        self.dsos.contains_key(&id)
    }

    /// Whether nothing has mapped a DSO for a whole interval between two sweeps.
    pub fn is_unmapped(&self, id: DsoId) -> bool {
        self.dsos.get(&id).is_none_or(|dso| dso.idle_sweeps > 1)
    }

    /// Notes that a running process has just mapped a DSO, which the next sweeps must leave alone.
    pub(super) fn expect_use(&mut self, id: DsoId) {
        self.finder.forget_processes();
        self.dsos.entry(id).and_modify(|dso| dso.idle_sweeps = 0);
    }

    /// Makes the next use of a DSO search for its file again.
    pub fn close(&mut self, id: DsoId) {
        self.dsos.entry(id).and_modify(|dso| dso.slot.retain(|_| false));
    }

    /// The DSOs whose build id is the one that perf has listed for their path.
    pub fn with_listed_build_ids(&self) -> impl Iterator<Item = DsoId> {
        let is_listed = |Dso { identity, has_own_build_id, .. }: &Dso| {
            let is_last_file = identity.kind == ObjectKind::File && !identity.superseded;
            is_last_file && !has_own_build_id && !identity.build_id.is_empty()
        };
        self.dsos.iter().filter(move |(_, dso)| is_listed(dso)).map(|(&id, _)| id)
    }

    pub fn finder(&self) -> &Finder {
        &self.finder
    }

    /// The binary that has a DSO's symbols. This takes a lock, so keep the result for a series of
    /// look-ups.
    pub fn binary(&self, id: DsoId) -> Opened {
        let dso = self.get(id);
        let opened = self.open_files.get(&dso.slot, || self.finder.find(&self.identity(id)));
        opened.map_err(|cause| match (dso.generator, dso.identity.kind) {
            // The names of .NET's code are never in the file that it maps.
            (generator @ Some(_), ObjectKind::File) => {
                Cause { generator, ..Reason::NoJitMap.into() }
            }
            (generator, _) => Cause { generator, ..cause },
        })
    }

    /// The binaries that are open, each with its DSO, in the order of their ids.
    pub fn open_binaries(&self) -> Vec<(&Dso, Arc<Binary>)> {
        let dsos = self.used().into_iter().map(|id| self.get(id));
        dsos.filter_map(|dso| Some((dso, dso.slot.binary()?))).collect()
    }

    /// The DSOs whose files have been asked for, sorted by id.
    pub fn used(&self) -> Vec<DsoId> {
        let used =
            self.dsos.iter().filter(|(_, dso)| dso.slot.was_asked_for() || dso.layout.is_some());
        let mut ids = Vec::from_iter(used.map(|(&id, _)| id));
        ids.sort_unstable();
        ids
    }

    /// Reads how a DSO's file is loaded. The file is closed again, as later records may show that
    /// another file is the right one.
    pub(super) fn layout(&mut self, id: DsoId, features: &Features) -> &LoadLayout {
        self.dsos.entry(id).or_default().learn_build_id(features);
        let origin =
            if self.get(id).layout.is_none() { self.origin(id) } else { Origin::default() };
        let dso = self.dsos.entry(id).or_default();
        dso.layout.get_or_insert_with(|| {
            let layout = |binary: Binary| LoadLayout {
                code: binary.code_ranges(),
                needed: binary.needed_libraries(),
            };
            let identity = ObjectIdentity { origin, ..dso.identity.clone() };
            self.finder.find(&identity).map(layout).unwrap_or_default()
        })
    }

    /// Returns the id of an equal DSO, and adds `dso` if there is none.
    pub(super) fn intern(&mut self, dso: Dso) -> DsoId {
        let ObjectIdentity { kind, path, inode, inode_generation, build_id, load_address, .. } =
            dso.identity.clone();
        let is_low_vdso = kind == ObjectKind::Vdso && load_address >> 32 == 0;
        let (name, device) = (dso.name.clone(), dso.device);
        let key = DsoKey { name, path: path.clone(), device, inode, build_id, is_low_vdso };
        // Inodes are reused at once, under a new generation. A zero means unknown.
        let same_generation = |id: &DsoId| {
            let known = self.get(*id).identity.inode_generation;
            known == inode_generation || known == 0 || inode_generation == 0
        };
        let known = self.by_key.get(&key).copied().filter(same_generation);
        let id = known.unwrap_or_else(|| {
            let id = self.add(dso);
            self.by_key.insert(key, id);
            id
        });
        if inode != 0 {
            self.note_latest(path, id);
        }
        id
    }

    /// Notes that `id` is the latest DSO of `path`. perf records the build id of a path's last
    /// file, so earlier files at that path are marked as superseded.
    fn note_latest(&mut self, path: PathBuf, id: DsoId) {
        let latest = self.latest_of_path.entry(path).or_default();
        if latest.contains(&id) {
            return;
        }
        let (old, new) = (latest.first().map(|first| &self.dsos[first]), &self.dsos[&id]);
        let is_other_file = old.is_some_and(|old| {
            old.identity.inode != new.identity.inode || old.device == new.device
        });
        let superseded = if is_other_file { std::mem::take(latest) } else { Vec::new() };
        latest.push(id);
        for (id, superseded) in superseded.into_iter().map(|id| (id, true)).chain([(id, false)]) {
            if let Some(dso) = self.dsos.get_mut(&id) {
                dso.identity.superseded = superseded && !dso.has_own_build_id;
            }
        }
    }

    pub(super) fn add(&mut self, dso: Dso) -> DsoId {
        let id = DsoId(self.next);
        self.next += 1;
        self.dsos.insert(id, dso);
        id
    }

    /// Brings the DSOs up to date with the build ids and all else that is known of the recording
    /// now. JIT files that have changed will be read again.
    pub fn refresh(&mut self, features: &Features, recording: RecordingContext) {
        self.describe(features, recording);
        self.reopen_outdated(|identity| identity.kind == ObjectKind::Jit);
    }

    /// As [`Self::refresh`], but no file will be read again.
    pub fn describe(&mut self, features: &Features, recording: RecordingContext) {
        self.finder.set_recording(RecordingContext { kernel_size: self.kernel_size, ..recording });
        self.finder.set_embedded_symbols(Arc::clone(&features.simpleperf.symbols));
        // The kernel's build id is in its mapping or, from older recorders, in the table of ids.
        let mapped_id = Some(&self.get(self.kernel).identity.build_id).filter(|id| !id.is_empty());
        let listed_id = || features.build_ids.get(features.kernel_path.as_ref()?);
        let kernel_build_id = mapped_id.or_else(listed_id).cloned().unwrap_or_default();
        for dso in self.dsos.values_mut() {
            dso.learn_build_id(features);
            if matches!(dso.identity.kind, ObjectKind::Module | ObjectKind::Vdso) {
                dso.identity.kernel_build_id.clone_from(&kernel_build_id);
            }
        }
    }

    /// Reopens the files of the DSOs that pass `test`, if they have changed.
    pub fn reopen_outdated(&mut self, test: impl Fn(&ObjectIdentity) -> bool) {
        for dso in self.dsos.values_mut().filter(|dso| test(&dso.identity)) {
            dso.slot.retain(|opened| {
                let is_current = opened.as_ref().is_ok_and(|binary| !binary.is_outdated());
                if !is_current {
                    dso.jit_code.take();
                }
                is_current
            });
        }
    }

    /// Drops the DSOs that have not been in `mapped` for more than [`GRACE_SWEEPS`] calls.
    pub(super) fn sweep(&mut self, mapped: &FxHashSet<DsoId>) {
        self.dsos.retain(|id, dso| {
            let in_use = *id == DsoId::UNKNOWN || mapped.contains(id);
            dso.idle_sweeps = if in_use { 0 } else { dso.idle_sweeps + 1 };
            dso.mappers.retain(|&(pid, _)| self.family.knows(pid));
            dso.idle_sweeps <= GRACE_SWEEPS
        });
        self.by_key.retain(|_, id| self.dsos.contains_key(id));
        self.latest_of_path.retain(|_, ids| {
            ids.retain(|id| self.dsos.contains_key(id));
            !ids.is_empty()
        });
    }
}
