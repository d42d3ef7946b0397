//! Finds the mappings of one thread's addresses, remembering the last few.

use hists_core::model::{Level, ObjectKind};

use crate::machine::{ImageId, Images, Mapping, Situation, Space};

const REMEMBERED: usize = 8;

struct Recent<'a> {
    space: Option<&'a Space>,
    /// Unused places hold a mapping that contains nothing.
    mappings: [Mapping; REMEMBERED],
    next: usize,
}

impl<'a> Recent<'a> {
    fn new(space: Option<&'a Space>) -> Self {
        Self { space, mappings: [Mapping { start: 1, ..Mapping::default() }; REMEMBERED], next: 0 }
    }

    #[inline]
    fn find(&mut self, address: u64) -> Mapping {
        match self.mappings.iter().find(|mapping| mapping.contains(address)) {
            Some(&mapping) => mapping,
            None => self.search(address),
        }
    }

    #[inline(never)]
    fn search(&mut self, address: u64) -> Mapping {
        let nothing = Mapping { last: u64::MAX, ..Mapping::default() };
        let mapping = self.space.map_or(nothing, |space| space.find(address));
        self.mappings[self.next % REMEMBERED] = mapping;
        self.next += 1;
        mapping
    }
}

pub struct Locator<'a> {
    images: &'a Images,
    user: Recent<'a>,
    kernel: Recent<'a>,
    jitdump: Option<ImageId>,
    /// The sample's time, if it is on the clock that jitdumps use.
    pub jit_time: Option<u64>,
}

impl<'a> Locator<'a> {
    pub fn new(situation: &Situation<'a>, images: &'a Images) -> Self {
        Self {
            images,
            user: Recent::new(situation.process.map(|process| &process.space)),
            kernel: Recent::new(situation.kernel),
            jitdump: situation.process.and_then(|process| process.jitdump),
            jit_time: None,
        }
    }

    /// Whether an address may mean other code from one sample to the next.
    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.jitdump.is_some()
    }

    /// The level alone says where to look, as in perf.
    #[inline]
    pub fn find(&mut self, address: u64, level: Level) -> Mapping {
        match level {
            Level::User => {
                let mapping = self.user.find(address);
                self.jitdump.and_then(|id| self.in_jitdump(id, mapping, address)).unwrap_or(mapping)
            }
            Level::Kernel => self.kernel.find(address),
            Level::Hypervisor | Level::Guest => Mapping::default(),
        }
    }

    #[inline(never)]
    fn in_jitdump(&self, jitdump: ImageId, mapped: Mapping, address: u64) -> Option<Mapping> {
        // Some JITs map their code from a file in memory, which has no name on any disk.
        let wanted = &self.images.get(mapped.image).wanted;
        if wanted.kind == ObjectKind::File && self.images.binary(mapped.image).is_ok() {
            return None;
        }
        self.images.jit_code(jitdump, address, self.jit_time)
    }

    /// The level of an address that was recorded without one.
    pub fn level_of(&mut self, address: u64) -> Level {
        [Level::User, Level::Kernel]
            .into_iter()
            .find(|&level| self.find(address, level).image != ImageId::UNKNOWN)
            .unwrap_or(Level::Hypervisor)
    }
}
