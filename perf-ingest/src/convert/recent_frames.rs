//! The frames that a worker has met lately, by their address in the process. They are most of those
//! that it meets next, and need neither their mapping nor a visit to the large table of sites.

use hists_core::index::GOLDEN_RATIO;
use hists_core::prefetch::prefetch;

use super::chains::{Fresh, RawFrame};
use super::locate::{Locator, View};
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
    fn view(self) -> View {
        View(self.meaning >> 1)
    }

    #[inline(always)]
    fn is(self, other: Self) -> bool {
        (self.address == other.address) & (self.meaning == other.meaning)
    }

    #[inline(always)]
    fn place(self) -> usize {
        let mixed = (self.address ^ u64::from(self.meaning >> 1) << 32).wrapping_mul(GOLDEN_RATIO);
        (mixed >> (u64::BITS - PLACE_BITS)) as usize
    }
}

/// A frame that has yet to be looked for.
#[derive(Clone, Copy)]
struct Waiting {
    key: Key,
    /// The key's.
    place: u16,
    /// Its thread's.
    slot: u16,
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
    /// Lines up `fresh`, the outermost first, and returns how many frames it has.
    #[inline(always)]
    pub fn add(&mut self, fresh: Fresh, slot: usize, locator: &Locator) -> usize {
        let before = self.waiting.len();
        match fresh {
            Fresh::Runs(runs) => runs.iter().rev().for_each(|run| {
                self.line_up(run.frames().rev(), slot, locator.view(run.level));
            }),
            Fresh::Frames(frames) => {
                frames.chunk_by(|a, b| a.level == b.level).rev().for_each(|run| {
                    self.line_up(run.iter().rev().copied(), slot, locator.view(run[0].level));
                })
            }
        }
        self.waiting.len() - before
    }

    #[inline(always)]
    fn line_up(&mut self, frames: impl Iterator<Item = RawFrame>, slot: usize, view: View) {
        let known = &self.known[..];
        self.waiting.extend(frames.map(move |RawFrame { address, is_return, .. }| {
            let key = Key { address, meaning: view.0 << 1 | u32::from(is_return) };
            prefetch(known, key.place());
            Waiting { key, place: key.place() as u16, slot: slot as u16 }
        }));
    }

    /// Whether it is time to [`sift`](Self::sift).
    #[inline]
    pub fn is_full(&self) -> bool {
        self.waiting.len() >= GROUP_FRAMES * 3 / 4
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
            // No branch depends on a hit, as none could be predicted.
            found.extend(group.iter().enumerate().map(|(at, &Waiting { key, place, .. })| {
                let (its_key, location) = known[usize::from(place) % (1 << PLACE_BITS)];
                missed[count % GROUP_FRAMES] = at as u8;
                count += usize::from(!its_key.is(key));
                location
            }));
            for at in missed[..count].iter().map(|&at| usize::from(at)) {
                let Waiting { key, place, slot } = group[at];
                let (asked, known) =
                    (Key { meaning: key.meaning | ASKED, ..key }, &mut known[usize::from(place)]);
                // A new site takes two rounds to be named, and may be in every stack meanwhile.
                if known.0.is(asked) {
                    repeats.push(Repeat { position: (first + at) as u32, of: known.1.0 });
                    continue;
                }
                if key.view().is_lasting() {
                    *known = (asked, PackedLocation((first + at) as u32));
                }
                let (level, is_return) = (key.view().level(), key.meaning & 1 != 0);
                self.misses.push((first + at, key));
                self.queries
                    .push(query(slot.into(), RawFrame { address: key.address, level, is_return }));
            }
        }
        self.waiting.clear();
    }

    /// Looks up the frames of a chunk that were not known.
    pub fn settle(&mut self, sites: &Sites, frames: &mut Answers) {
        sites.answer(&self.queries, &mut self.answers);
        for (&(position, key), &location) in self.misses.iter().zip(&self.answers.found) {
            frames.found[position] = location;
            if key.view().is_lasting() {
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
