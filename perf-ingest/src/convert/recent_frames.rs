//! The frames that a worker has met lately, by their address in the process. They are most of those
//! that it meets next, and need neither their mapping nor a visit to the large table of sites.

use hists_core::index::GOLDEN_RATIO;

use super::chains::RawFrame;
use super::locate::Locator;
use super::sites::{Answers, PackedLocation, SiteQuery, Sites};

const PLACE_BITS: u32 = 15;

/// An address, and all else that decides its location.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(Rust, packed(4))] // With its location, it then takes 16 bytes.
struct Key {
    address: u64,
    meaning: u32,
}

impl Key {
    #[inline(always)]
    fn place(self) -> usize {
        let mixed =
            self.address.wrapping_add(u64::from(self.meaning) << 20).wrapping_mul(GOLDEN_RATIO);
        (mixed >> (u64::BITS - PLACE_BITS)) as usize
    }
}

#[derive(Default)]
pub struct RecentFrames {
    /// Empty until there are any.
    known: Vec<(Key, PackedLocation)>,
    /// The chunk's frames that were not known: their positions and keys, and then their sites.
    misses: Vec<(usize, Key)>,
    queries: Vec<SiteQuery>,
    answers: Answers,
}

impl RecentFrames {
    /// Appends `frames`, the last first. Those that need a `query` stay open until [`Self::settle`].
    #[inline]
    pub fn append(
        &mut self,
        frames: &[RawFrame],
        locator: &Locator,
        found: &mut Vec<PackedLocation>,
        query: impl Fn(&RawFrame) -> SiteQuery,
    ) {
        self.known.resize(1 << PLACE_BITS, Default::default());
        let (first, views) = (found.len(), locator.views());
        found.extend(frames.iter().rev().enumerate().map(|(at, frame)| {
            let meaning = views[frame.level as usize] << 1 | u32::from(frame.is_return);
            let key = Key { address: frame.address, meaning };
            match self.known[key.place()] {
                (its_key, location) if its_key == key => location,
                _ => self.miss(first + at, key, frame, &query),
            }
        }));
    }

    #[cold]
    fn miss(
        &mut self,
        position: usize,
        key: Key,
        frame: &RawFrame,
        query: impl Fn(&RawFrame) -> SiteQuery,
    ) -> PackedLocation {
        self.misses.push((position, key));
        self.queries.push(query(frame));
        PackedLocation::OPEN
    }

    /// Looks up the frames of a chunk that were not known.
    pub fn settle(&mut self, sites: &Sites, frames: &mut Answers) {
        sites.answer(&self.queries, &mut self.answers);
        for (&(position, key), &location) in self.misses.iter().zip(&self.answers.found) {
            frames.found[position] = location;
            if location != PackedLocation::OPEN && key.meaning >> 1 != Locator::PASSING_VIEW {
                self.known[key.place()] = (key, location);
            }
        }
        self.answers.open.iter_mut().for_each(|open| open.position = self.misses[open.position].0);
        std::mem::swap(&mut frames.open, &mut self.answers.open);
        self.misses.clear();
        self.queries.clear();
    }
}
