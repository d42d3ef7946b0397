//! The frames that a worker has met lately, by their address in the process. They are most of those
//! that it meets next, and need neither their mapping nor a visit to the large table of sites.

use hists_core::index::GOLDEN_RATIO;
use hists_core::model::Level;

use super::chains::RawFrame;
use super::locate::Locator;
use super::sites::{Answers, PackedLocation, Repeat, SiteQuery, Sites};

const PLACE_BITS: u32 = 15;
const GROUP_FRAMES: usize = 256;
/// In the meaning of a frame that its chunk has asked for. Its position stands for its location.
const ASKED: u32 = 1 << 31;

/// An address, and all else that decides its location.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))] // With its location, it then takes 16 bytes.
struct Key {
    address: u64,
    meaning: u32,
}

impl Key {
    #[inline(always)]
    fn is_lasting(self) -> bool {
        self.meaning >> 1 != Locator::PASSING_VIEW
    }

    #[inline(always)]
    fn is(self, other: Self) -> bool {
        (self.address == other.address) & (self.meaning == other.meaning)
    }

    #[inline(always)]
    fn place(self) -> usize {
        let mixed =
            self.address.wrapping_add(u64::from(self.meaning) << 20).wrapping_mul(GOLDEN_RATIO);
        (mixed >> (u64::BITS - PLACE_BITS)) as usize
    }
}

/// A frame that has yet to be looked for.
#[derive(Clone, Copy)]
struct Waiting {
    key: Key,
    /// Its thread's.
    slot: u16,
    level: Level,
}

#[derive(Default)]
pub struct RecentFrames {
    /// Empty until there are any.
    known: Vec<(Key, PackedLocation)>,
    waiting: Vec<Waiting>,
    /// The chunk's frames that were not known: their positions and keys, and then their sites.
    misses: Vec<(usize, Key)>,
    queries: Vec<SiteQuery>,
    answers: Answers,
}

impl RecentFrames {
    /// Lines up `frames`, the last first. Returns whether it is time to [`sift`](Self::sift).
    #[inline]
    pub fn add(&mut self, frames: &[RawFrame], slot: usize, locator: &Locator) -> bool {
        let views = locator.views();
        self.waiting.extend(frames.iter().rev().map(|&RawFrame { address, level, is_return }| {
            let meaning = views[level as usize] << 1 | u32::from(is_return);
            Waiting { key: Key { address, meaning }, slot: slot as u16, level }
        }));
        self.waiting.len() >= GROUP_FRAMES || locator.is_volatile()
    }

    /// Appends the frames that wait. Those that need a `query` are wrong until [`Self::settle`],
    /// and their repeats until [`Answers::copy_repeats`].
    #[inline(never)]
    pub fn sift(
        &mut self,
        Answers { found, repeats, .. }: &mut Answers,
        query: impl Fn(usize, RawFrame) -> SiteQuery,
    ) {
        for group in self.waiting.chunks(GROUP_FRAMES) {
            self.known.resize(1 << PLACE_BITS, Default::default());
            let (known, first) = (&mut self.known[..1 << PLACE_BITS], found.len());
            let (mut missed, mut count) = ([0; GROUP_FRAMES], 0);
            // No branch depends on a hit, so the cache misses overlap.
            found.extend(group.iter().enumerate().map(|(at, &Waiting { key, .. })| {
                let (its_key, location) = known[key.place()];
                missed[count % GROUP_FRAMES] = at as u8;
                count += usize::from(!its_key.is(key));
                location
            }));
            for at in missed[..count].iter().map(|&at| usize::from(at)) {
                let Waiting { key, slot, level } = group[at];
                let (asked, known) =
                    (Key { meaning: key.meaning | ASKED, ..key }, &mut known[key.place()]);
                // A new site takes two rounds to be named, and may be in every stack meanwhile.
                if known.0.is(asked) {
                    repeats.push(Repeat { position: (first + at) as u32, of: known.1.0 });
                    continue;
                }
                if key.is_lasting() {
                    *known = (asked, PackedLocation((first + at) as u32));
                }
                let frame =
                    RawFrame { address: key.address, level, is_return: key.meaning & 1 != 0 };
                self.misses.push((first + at, key));
                self.queries.push(query(slot.into(), frame));
            }
        }
        self.waiting.clear();
    }

    /// Looks up the frames of a chunk that were not known.
    pub fn settle(&mut self, sites: &Sites, frames: &mut Answers) {
        sites.answer(&self.queries, &mut self.answers);
        for (&(position, key), &location) in self.misses.iter().zip(&self.answers.found) {
            frames.found[position] = location;
            if key.is_lasting() {
                let key_if_known =
                    if location == PackedLocation::OPEN { Key::default() } else { key };
                self.known[key.place()] = (key_if_known, location);
            }
        }
        self.answers.open.iter_mut().for_each(|open| open.position = self.misses[open.position].0);
        std::mem::swap(&mut frames.open, &mut self.answers.open);
        self.misses.clear();
        self.queries.clear();
    }
}
