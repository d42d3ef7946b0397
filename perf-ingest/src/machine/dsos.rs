//! The DSOs of a recording. As in perf, a DSO is anything that was mapped: a program, a library,
//! the kernel, a module, or generated code. Its file is opened when it is first needed for a name.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use hists_core::model::ObjectKind;
use hists_symbols::keep::jit_copy_id;
use hists_symbols::{
    Binary, Cause, CodeMapping, Finder, ObjectIdentity, Origin, ProcessMapping, Reason,
    RecordingContext, Runtime,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::family::Family;
use super::open_files::{BinarySlot, OpenFiles, Opened};
use super::{AddressSpace, DsoId, Mapping, Timeline};
use crate::format::{Features, Inode, KeptFile, Mmap};

/// The most processes through whose `/proc` entries a file is looked for.
const MOST_SIGHTINGS: usize = 8;
/// The most distinct code mappings that are remembered for a file. Most files have one.
const MOST_CODE_MAPPINGS: usize = 16;
/// A DSO that nothing maps is kept for this many sweeps, as short processes come back.
const GRACE_SWEEPS: u8 = 8;

#[derive(Default)]
pub struct Dso {
    /// What the `dso` key prints. Empty for the unknown DSO.
    pub name: String,
    pub wanted: ObjectIdentity,
    /// Set if the whole DSO is one function of the same name, as a BPF program is. It is the
    /// function's size.
    pub sole_function: Option<u64>,
    /// As `st_dev`. Zero if it is unknown.
    pub device: u64,
    /// For generated code, the runtime that has generated it, if that is a known one.
    pub generator: Option<Runtime>,
    /// For a Python interpreter, or a file with .NET's code: the perf maps and jitdumps of the first
    /// few processes that ran it.
    pub(super) describers: Vec<DsoId>,
    /// Whether the build id was read when the DSO was mapped, and so is certainly that of what ran.
    has_own_build_id: bool,
    /// Where the recorder has filed its copy of a file without a build id.
    copy_id: Vec<u8>,
    /// The processes that mapped the DSO, oldest first. Each has a *witness*: an address and the
    /// DSO that was mapped there, which tell that process from a later one with the same id.
    mappers: Vec<(i32, (u64, DsoId))>,
    /// The moment of the DSO's first mapping. Zero if that is unknown.
    first_mapped: u64,
    slot: BinarySlot,
    layout: Option<LoadLayout>,
    /// Where a jitdump's code was, and when.
    jit_code: OnceLock<Timeline<AddressSpace>>,
    idle_sweeps: u8,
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
    pub fn new(name: impl Into<String>, wanted: ObjectIdentity) -> Self {
        let has_own_build_id = !wanted.build_id.is_empty();
        Self { name: name.into(), wanted, has_own_build_id, ..Self::default() }
    }

    /// The DSO's name in messages.
    pub fn title(&self) -> String {
        match self.wanted.kind {
            ObjectKind::File => self.wanted.path.display().to_string(),
            _ => self.name.clone(),
        }
    }

    fn learn_build_id(&mut self, features: &Features) {
        if !self.wanted.build_id.is_empty() {
            return;
        }
        if let Some(kept) = features.kept_files.get(&self.wanted.path, self.inode()) {
            KeptFile { build_id: self.wanted.build_id, copy_id: self.copy_id } = kept.clone();
            self.has_own_build_id = !kept.build_id.is_empty();
            self.wanted.superseded &= !self.has_own_build_id;
        } else if let Some(build_id) = features.build_ids.get(&self.wanted.path) {
            self.wanted.build_id.clone_from(build_id);
        } else if let Some(started) = features.started
            && self.wanted.kind == ObjectKind::Jit
        {
            self.copy_id = jit_copy_id(started, &self.wanted.path);
        }
    }

    pub fn inode(&self) -> Inode {
        [self.device, self.wanted.inode, self.wanted.inode_generation]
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

    /// Whether a runtime has generated the code, and then named it in a file or through `perf inject`.
    pub fn is_generated(&self) -> bool {
        self.wanted.kind == ObjectKind::Jit || is_injected(&self.name)
    }

    pub fn is_kernel(&self) -> bool {
        self.wanted.kind == ObjectKind::Kernel
    }
}

/// What tells DSOs apart, but for the generation of their inodes.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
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
    by_identity: FxHashMap<Identity, DsoId>,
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
            by_identity: FxHashMap::default(),
            latest_of_path: FxHashMap::default(),
            kernel_size: 0,
            kernel: DsoId::UNKNOWN,
            next: 1,
        }
    }

    pub fn get(&self, id: DsoId) -> &Dso {
        self.dsos.get(&id).unwrap_or_else(|| &self.dsos[&DsoId::UNKNOWN])
    }

    pub(super) fn change(&mut self, id: DsoId, change: impl FnOnce(&mut Dso)) {
        self.dsos.entry(id).and_modify(change);
    }

    /// The id of the process that has mapped a DSO last.
    pub fn last_mapper(&self, id: DsoId) -> Option<i32> {
        self.get(id).mappers.last().map(|&(pid, _)| pid)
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
        let is_listed = |Dso { wanted, has_own_build_id, .. }: &Dso| {
            let is_last_file = wanted.kind == ObjectKind::File && !wanted.superseded;
            is_last_file && !has_own_build_id && !wanted.build_id.is_empty()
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
        opened.map_err(|cause| match (dso.generator, dso.wanted.kind) {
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

    /// All that the recording has said about a DSO so far.
    pub fn identity(&self, id: DsoId) -> ObjectIdentity {
        ObjectIdentity { origin: self.origin(id), ..self.get(id).wanted.clone() }
    }

    /// What the recording tells of where a DSO's file is: its device, and the processes through
    /// which it may be reached.
    pub fn origin(&self, id: DsoId) -> Origin {
        let dso = self.get(id);
        let latest_first = dso.mappers.iter().rev().copied();
        let mut mappers =
            Vec::from_iter(self.family.survivors(latest_first.clone()).take(MOST_SIGHTINGS));
        let has_ended = mappers.is_empty() && !dso.mappers.is_empty();
        if has_ended {
            // A leader may have exited before its other threads.
            mappers.extend(latest_first.take(1));
        }
        let mut ancestors = Vec::new();
        for ancestor in mappers.iter().flat_map(|&(pid, _)| self.family.ancestors(pid)) {
            ancestors.extend(Some(ancestor).filter(|pid| !ancestors.contains(pid)));
        }
        let sighting = |&(pid, (address, witness)): &(i32, (u64, DsoId))| {
            let ObjectIdentity { inode, path, .. } = &self.get(witness).wanted;
            ProcessMapping { pid, address, inode: *inode, path: path.clone() }
        };
        Origin {
            device: mappers
                .first()
                .map_or(dso.device, |&(_, (_, witness))| self.get(witness).device),
            mappings: mappers.iter().map(sighting).collect(),
            ancestors,
            has_own_build_id: dso.has_own_build_id,
            has_ended,
            copy_id: dso.copy_id.clone(),
            first_mapped: dso.first_mapped,
        }
    }

    /// Notes that a process has mapped a DSO. The process can be recognised by having `witness` at
    /// `address`.
    pub(super) fn note_mapper(&mut self, id: DsoId, pid: i32, address: u64, witness: DsoId) {
        self.family.note(pid);
        let Some(dso) = self.dsos.get_mut(&id) else { return };
        // The later of two mappings is likelier to have lasted.
        dso.mappers.pop_if(|(last, _)| *last == pid);
        dso.mappers.push((pid, (address, witness)));
    }

    /// Notes how and when a file's code was mapped, which a copy of the file is checked against.
    pub(super) fn note_code_mapping(&mut self, id: DsoId, moment: u64, mmap: &Mmap) {
        let Some(dso) = self.dsos.get_mut(&id) else { return };
        let (&Mmap { start, offset, size, .. }, known) = (mmap, &mut dso.wanted.code_mappings);
        if known.is_empty() && !is_injected(&dso.name) {
            dso.first_mapped = moment;
        }
        let is_new = !known.iter().any(|it| (it.offset, it.size) == (offset, size));
        if is_new && known.len() < MOST_CODE_MAPPINGS {
            known.push(CodeMapping { start, offset, size });
        }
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
            let identity = ObjectIdentity { origin, ..dso.wanted.clone() };
            self.finder.find(&identity).map(layout).unwrap_or_default()
        })
    }

    /// The function that a jitdump had at `address` at `moment`. Without a `moment`, it is the last
    /// function there.
    pub(super) fn jit_code(&self, id: DsoId, address: u64, moment: Option<u64>) -> Option<Mapping> {
        let timeline = self.get(id).jit_code.get_or_init(|| {
            let (mut timeline, mut space) = (Timeline::default(), AddressSpace::default());
            for load in self.binary(id).iter().flat_map(|binary| binary.jit_loads()) {
                let bias = load.address.wrapping_sub(load.offset);
                if let Some(mapping) = Mapping::new(load.address, load.size, bias, id) {
                    space = space.with(mapping);
                    timeline.set(load.time, space.clone());
                }
            }
            timeline
        });
        let space = timeline.at(moment.unwrap_or(u64::MAX), &mut (0..=u64::MAX))?;
        Some(space.find(address)).filter(|mapping| mapping.dso == id)
    }

    /// Returns the id of an equal DSO, and adds `dso` if there is none.
    pub(super) fn intern(&mut self, dso: Dso) -> DsoId {
        let ObjectIdentity { kind, path, inode, inode_generation, build_id, load_address, .. } =
            dso.wanted.clone();
        let is_low_vdso = kind == ObjectKind::Vdso && load_address >> 32 == 0;
        let (name, device) = (dso.name.clone(), dso.device);
        let identity = Identity { name, path: path.clone(), device, inode, build_id, is_low_vdso };
        // Inodes are reused at once, under a new generation. A zero means unknown.
        let same_generation = |id: &DsoId| {
            let known = self.get(*id).wanted.inode_generation;
            known == inode_generation || known == 0 || inode_generation == 0
        };
        let known = self.by_identity.get(&identity).copied().filter(same_generation);
        let id = known.unwrap_or_else(|| {
            let id = self.add(dso);
            self.by_identity.insert(identity, id);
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
        let is_other_file =
            old.is_some_and(|old| old.wanted.inode != new.wanted.inode || old.device == new.device);
        let superseded = if is_other_file { std::mem::take(latest) } else { Vec::new() };
        latest.push(id);
        for (id, superseded) in superseded.into_iter().map(|id| (id, true)).chain([(id, false)]) {
            if let Some(dso) = self.dsos.get_mut(&id) {
                dso.wanted.superseded = superseded && !dso.has_own_build_id;
            }
        }
    }

    pub(super) fn add(&mut self, dso: Dso) -> DsoId {
        let id = DsoId(self.next);
        self.next += 1;
        self.dsos.insert(id, dso);
        id
    }

    /// Brings the DSOs up to date with the build ids and the provenance that are known now. JIT
    /// files that have changed will be read again.
    pub fn refresh(&mut self, features: &Features, provenance: RecordingContext) {
        self.describe(features, provenance);
        self.reopen_outdated(|wanted| wanted.kind == ObjectKind::Jit);
    }

    /// As [`Self::refresh`], but no file will be read again.
    pub fn describe(&mut self, features: &Features, provenance: RecordingContext) {
        self.finder.set_recording(RecordingContext { kernel_size: self.kernel_size, ..provenance });
        self.finder.set_embedded_symbols(Arc::clone(&features.simpleperf.symbols));
        // The kernel's build id is in its mapping or, from older recorders, in the table of ids.
        let mapped_id = Some(&self.get(self.kernel).wanted.build_id).filter(|id| !id.is_empty());
        let listed_id = || features.build_ids.get(features.kernel_path.as_ref()?);
        let kernel_build_id = mapped_id.or_else(listed_id).cloned().unwrap_or_default();
        for dso in self.dsos.values_mut() {
            dso.learn_build_id(features);
            if matches!(dso.wanted.kind, ObjectKind::Module | ObjectKind::Vdso) {
                dso.wanted.kernel_build_id.clone_from(&kernel_build_id);
            }
        }
    }

    /// Reopens the files of the DSOs that pass `test`, if they have changed.
    pub fn reopen_outdated(&mut self, test: impl Fn(&ObjectIdentity) -> bool) {
        for dso in self.dsos.values_mut().filter(|dso| test(&dso.wanted)) {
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
        self.by_identity.retain(|_, id| self.dsos.contains_key(id));
        self.latest_of_path.retain(|_, ids| {
            ids.retain(|id| self.dsos.contains_key(id));
            !ids.is_empty()
        });
    }
}

/// Whether `perf inject --jit` wrote the file of this name. It makes up the mappings of its files,
/// with their times and the generations of their inodes.
pub(super) fn is_injected(name: &str) -> bool {
    name.starts_with("jitted-")
}
