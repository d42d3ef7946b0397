//! DSOs: the things that were mapped, each opened when it is first asked for a name.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hists_core::model::ObjectKind;
use hists_core::objects::{Binary, Finder, Unavailable, Wanted};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{AddressSpace, Mapping, Timeline};
use crate::format::Features;

/// A DSO that nothing maps is kept for this many sweeps, as short processes come back.
const GRACE_SWEEPS: u8 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DsoId(pub u32);

impl DsoId {
    /// Stands for addresses outside every mapping.
    pub const UNKNOWN: Self = Self(0);
}

#[derive(Default)]
pub struct Dso {
    /// What the `dso` key prints. Empty for the unknown DSO.
    pub name: String,
    pub wanted: Wanted,
    /// The size of a function that is the whole DSO and shares its name, as a BPF program is.
    pub sole_function: Option<u64>,
    /// Whether the build id came with the mapping, and so is certainly that of what ran.
    has_own_build_id: bool,
    opened: OnceLock<Result<Binary, Unavailable>>,
    /// Where a jitdump's code was, and when.
    jit_code: OnceLock<Timeline<AddressSpace>>,
    idle_sweeps: u8,
    /// The size of a JIT's file when it was last looked at.
    jit_file_size: u64,
}

impl Dso {
    pub fn new(name: impl Into<String>, wanted: Wanted) -> Self {
        let has_own_build_id = !wanted.build_id.is_empty();
        Self { name: name.into(), wanted, has_own_build_id, ..Self::default() }
    }

    pub fn is_kernel(&self) -> bool {
        self.wanted.kind == ObjectKind::Kernel
    }
}

type Identity = (String, PathBuf, u64, Vec<u8>, bool);

pub struct Dsos {
    finder: Finder,
    dsos: FxHashMap<DsoId, Dso>,
    by_identity: FxHashMap<Identity, DsoId>,
    /// The DSO that was last mapped from each path, of those with a known inode.
    latest_of_path: FxHashMap<PathBuf, DsoId>,
    next: u32,
}

impl Dsos {
    pub fn new(finder: Finder) -> Self {
        let dsos = [(DsoId::UNKNOWN, Dso::default())].into_iter().collect();
        let (by_identity, latest_of_path) = Default::default();
        Self { finder, dsos, by_identity, latest_of_path, next: 1 }
    }

    pub fn get(&self, id: DsoId) -> &Dso {
        self.dsos.get(&id).unwrap_or_else(|| &self.dsos[&DsoId::UNKNOWN])
    }

    /// The file that lends names to a DSO.
    pub fn binary(&self, id: DsoId) -> Result<&Binary, &Unavailable> {
        let dso = self.get(id);
        dso.opened.get_or_init(|| self.finder.open(&dso.wanted)).as_ref()
    }

    /// The code that a jitdump had at `address`. Without a `moment`, the last that it had.
    pub fn jit_code(&self, id: DsoId, address: u64, moment: Option<u64>) -> Option<Mapping> {
        let timeline = self.get(id).jit_code.get_or_init(|| {
            let (mut timeline, mut space) = (Timeline::default(), AddressSpace::default());
            for load in self.binary(id).map_or(&[][..], Binary::jit_loads) {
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

    /// The id of a DSO that is the same as this one, which is added if there is none.
    pub(super) fn intern(&mut self, dso: Dso) -> DsoId {
        let Wanted { path, inode, inode_generation, build_id, .. } = dso.wanted.clone();
        // A 32-bit process has another vdso under the same name.
        let is_low_vdso = dso.wanted.kind == ObjectKind::Vdso && dso.wanted.load_address >> 32 == 0;
        let identity = (dso.name.clone(), path.clone(), inode, build_id, is_low_vdso);
        // Inodes are reused at once, under a new generation. A zero means unknown.
        let same_generation = |id: &DsoId| {
            let known = self.get(*id).wanted.inode_generation;
            known == inode_generation || known == 0 || inode_generation == 0
        };
        let known = self.by_identity.get(&identity).copied().filter(same_generation);
        let id = known.unwrap_or_else(|| self.add(dso));
        self.by_identity.insert(identity, id);
        if inode != 0 {
            let previous = self.latest_of_path.insert(path, id);
            for (id, superseded) in previous.map(|id| (id, true)).into_iter().chain([(id, false)]) {
                if let Some(dso) = self.dsos.get_mut(&id) {
                    dso.wanted.superseded = superseded && !dso.has_own_build_id;
                }
            }
        }
        id
    }

    pub(super) fn add(&mut self, dso: Dso) -> DsoId {
        let id = DsoId(self.next);
        self.next += 1;
        self.dsos.insert(id, dso);
        id
    }

    /// Catches up with what was learnt since the last call: build ids, and a running JIT's code.
    pub fn refresh(&mut self, features: &Features) {
        for dso in self.dsos.values_mut() {
            let wanted = &mut dso.wanted;
            if wanted.build_id.is_empty() {
                wanted.build_id = features.build_ids.get(&wanted.path).cloned().unwrap_or_default();
            }
            if wanted.kind == ObjectKind::Jit {
                let size = file_size(&wanted.path);
                if std::mem::replace(&mut dso.jit_file_size, size) != size {
                    (dso.opened, dso.jit_code) = Default::default();
                }
            }
        }
    }

    /// Drops the DSOs that have long been outside `mapped`.
    pub(super) fn sweep(&mut self, mapped: &FxHashSet<DsoId>) {
        self.dsos.retain(|id, dso| {
            let in_use = *id == DsoId::UNKNOWN || mapped.contains(id);
            dso.idle_sweeps = if in_use { 0 } else { dso.idle_sweeps + 1 };
            dso.idle_sweeps <= GRACE_SWEEPS
        });
        self.by_identity.retain(|_, id| self.dsos.contains_key(id));
        self.latest_of_path.retain(|_, id| self.dsos.contains_key(id));
    }
}

fn file_size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}
