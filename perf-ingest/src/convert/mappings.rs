//! Finds the mapping that holds an address of a thread, through a small cache.

use std::cell::Cell;

use hists_core::model::{Level, ObjectKind};

use super::sites::LEVELS;
use crate::machine::{AddressSpace, Describer, DsoId, Dsos, Mapping, ThreadState};

const CACHE_SLOTS: usize = 1024;
/// Addresses that differ only in so many low bits use the same slot of a [`MappingCache`].
const NEIGHBOURHOOD_BITS: u32 = 18;

/// A direct-mapped cache of a worker's recent mappings, each with the key of its address space.
pub struct MappingCache(Box<[Cell<(u64, Mapping)>; CACHE_SLOTS]>);

impl Default for MappingCache {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Cell::default())))
    }
}

/// Identifies one version of an address space and a privilege level, for use in a cache key. It is
/// never zero, and fits in 30 bits.
#[derive(Clone, Copy)]
pub struct SpaceKey(pub u32);

impl SpaceKey {
    /// Stands for an address space whose look-ups must not be cached: it has a jitdump, or its
    /// serial is too large.
    const UNCACHEABLE: u32 = 1;

    #[inline]
    pub fn is_cacheable(self) -> bool {
        self.0 >> 2 != Self::UNCACHEABLE
    }

    #[inline]
    pub fn level(self) -> Level {
        LEVELS[self.0 as usize & 3]
    }
}

pub struct Locator<'a> {
    dsos: &'a Dsos,
    cache: &'a MappingCache,
    /// For each privilege level, the address space and its cache key. A missing space has the key
    /// zero.
    spaces: [(u64, Option<&'a AddressSpace>); 4],
    /// The files that describe the process's generated code.
    pub describers: &'a [Describer],
    has_jitdump: bool,
    /// The sample's time, if it is on the clock that jitdumps use.
    pub jit_time: Option<u64>,
}

impl<'a> Locator<'a> {
    pub fn new(state: &ThreadState<'a>, dsos: &'a Dsos, cache: &'a MappingCache) -> Self {
        let describers = state.process.map_or(&[][..], |process| process.generated.describers());
        let has_jitdump = describers.iter().any(|describer| describer.is_jitdump);
        let user = state.process.map(|process| &process.space);
        let key = |space: Option<&AddressSpace>| space.map_or(0, AddressSpace::serial);
        let mut spaces = [(0, None); 4];
        spaces[Level::User as usize] = (key(user) | u64::from(has_jitdump) << 63, user);
        spaces[Level::Kernel as usize] = (key(state.kernel), state.kernel);
        Self { dsos, cache, spaces, describers, has_jitdump, jit_time: None }
    }

    /// With a jitdump, an address may hold different code from one sample to the next.
    #[inline]
    pub fn has_jitdump(&self) -> bool {
        self.has_jitdump
    }

    #[inline]
    pub fn space_key(&self, level: Level) -> SpaceKey {
        let space = match self.spaces[level as usize].0 {
            key if key < 1 << 27 && !self.has_jitdump() => key as u32 + 1 + SpaceKey::UNCACHEABLE,
            _ => SpaceKey::UNCACHEABLE,
        };
        SpaceKey(space << 2 | level as u32)
    }

    /// The DSO at an address, and its bias. The level alone says where to look, as in perf.
    #[inline(always)]
    pub fn find(&self, address: u64, level: Level) -> (DsoId, u64) {
        let key = self.spaces[level as usize].0;
        let hash = address >> NEIGHBOURHOOD_BITS ^ address >> 30 ^ key.wrapping_mul(97);
        let cache_slot = &self.cache.0[hash as usize % CACHE_SLOTS];
        let (its_key, mapping) = cache_slot.get();
        if (its_key == key) & mapping.contains(address) {
            return (mapping.dso, mapping.bias);
        }
        self.search(address, level, cache_slot)
    }

    #[inline(never)]
    fn search(
        &self,
        address: u64,
        level: Level,
        cache_slot: &Cell<(u64, Mapping)>,
    ) -> (DsoId, u64) {
        let (key, space) = self.spaces[level as usize];
        let mut mapping = space.unwrap_or(&AddressSpace::default()).find(address);
        let has_other_describers = self.describers.iter().any(|it| it.dso != mapping.dso);
        if level == Level::User && has_other_describers && self.may_be_generated(mapping.dso) {
            let place = (mapping.dso, address);
            mapping =
                self.dsos.generated_at(self.describers, place, self.jit_time).unwrap_or(mapping);
        } else {
            cache_slot.set((key, mapping));
        }
        (mapping.dso, mapping.bias)
    }

    /// Some JITs map their code from a file in memory, or from one that is not ELF.
    fn may_be_generated(&self, dso: DsoId) -> bool {
        match self.dsos.get(dso).identity.kind {
            ObjectKind::File => self.dsos.binary(dso).is_err(),
            kind => kind == ObjectKind::Jit || (self.has_jitdump && kind != ObjectKind::Vdso),
        }
    }

    /// The level of an address that was recorded without one.
    pub fn level_of(&self, address: u64) -> Level {
        [Level::User, Level::Kernel]
            .into_iter()
            .find(|&level| self.find(address, level).0 != DsoId::UNKNOWN)
            .unwrap_or(Level::Hypervisor)
    }
}
