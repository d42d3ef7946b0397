//! A worker's cache from the virtual addresses of frames to their locations.
//!
//! Most frames are ones that the worker has seen recently. A hit saves both the search for the
//! address's mapping and the look-up in the large table of sites. The cache is direct-mapped, and
//! frames go through it in three steps so that the memory accesses overlap:
//!
//! 1. [`FrameCache::add`] queues frames, and prefetches their slots.
//! 2. [`FrameCache::probe_cache`] reads the slots of a group of frames, and notes the misses.
//! 3. [`FrameCache::resolve_misses`] looks up all misses of the chunk, and fills their slots.

use hists_core::index::GOLDEN_RATIO;
use hists_core::prefetch::prefetch;

use super::chains::{FreshFrames, RawFrame};
use super::mappings::{Locator, SpaceKey};
use super::sites::{Answers, PackedLocation, Repeat, SiteQuery, Sites};

const SLOT_BITS: u32 = 15;
const GROUP_FRAMES: usize = 256;
/// Set in an entry's tag while its look-up is pending. The entry's value is then the position of
/// the chunk's first frame with that key, and not a location.
const PENDING: u32 = 1 << 31;

/// An address, with a tag that holds its [`SpaceKey`] and, in the lowest bit, whether it is a
/// return address.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))] // A key and its location then take 16 bytes.
struct Key {
    address: u64,
    tag: u32,
}

impl Key {
    #[inline(always)]
    fn space_key(self) -> SpaceKey {
        SpaceKey(self.tag >> 1)
    }

    #[inline(always)]
    fn is(self, other: Self) -> bool {
        (self.address == other.address) & (self.tag == other.tag)
    }

    #[inline(always)]
    fn cache_slot(self) -> usize {
        let mixed = (self.address ^ u64::from(self.tag >> 1) << 32).wrapping_mul(GOLDEN_RATIO);
        (mixed >> (u64::BITS - SLOT_BITS)) as usize
    }
}

#[derive(Clone, Copy)]
struct QueuedFrame {
    key: Key,
    cache_slot: u16,
    thread_index: u16,
}

#[derive(Default)]
pub struct FrameCache {
    /// Allocated at the first frame, so that a recording without stacks pays nothing.
    entries: Vec<(Key, PackedLocation)>,
    queue: Vec<QueuedFrame>,
    /// The position and key of each frame of the chunk that missed. `queries` has their sites.
    misses: Vec<(usize, Key)>,
    queries: Vec<SiteQuery>,
    answers: Answers,
}

impl FrameCache {
    /// Queues the `fresh` frames, outermost first, and returns their number.
    #[inline(always)]
    pub fn add(&mut self, fresh: FreshFrames, thread_index: usize, locator: &Locator) -> usize {
        let before = self.queue.len();
        match fresh {
            FreshFrames::Parts(parts) => parts.iter().rev().for_each(|part| {
                self.enqueue(part.frames().rev(), thread_index, locator.space_key(part.level));
            }),
            FreshFrames::Frames(frames) => {
                frames.chunk_by(|a, b| a.level == b.level).rev().for_each(|part| {
                    self.enqueue(
                        part.iter().rev().copied(),
                        thread_index,
                        locator.space_key(part[0].level),
                    );
                })
            }
        }
        self.queue.len() - before
    }

    #[inline(always)]
    fn enqueue(
        &mut self,
        frames: impl Iterator<Item = RawFrame>,
        thread_index: usize,
        space_key: SpaceKey,
    ) {
        let entries = &self.entries[..];
        self.queue.extend(frames.map(move |RawFrame { address, is_return, .. }| {
            let key = Key { address, tag: space_key.0 << 1 | u32::from(is_return) };
            // Without this, a report with Children of 470 MB of stacks takes about 5% longer.
            prefetch(entries, key.cache_slot());
            QueuedFrame {
                key,
                cache_slot: key.cache_slot() as u16,
                thread_index: thread_index as u16,
            }
        }));
    }

    /// Whether enough frames are queued to call [`probe_cache`](Self::probe_cache).
    #[inline]
    pub fn is_full(&self) -> bool {
        self.queue.len() >= GROUP_FRAMES * 3 / 4
    }

    /// Appends the locations of the queued frames to the answers. The location of a miss is a
    /// placeholder until [`Self::resolve_misses`], and that of a repeated miss until
    /// [`Answers::copy_repeats`].
    #[inline(never)]
    pub fn probe_cache(
        &mut self,
        Answers { found, repeats, .. }: &mut Answers,
        query: impl Fn(usize, RawFrame) -> SiteQuery,
    ) {
        for group in self.queue.chunks(GROUP_FRAMES) {
            self.entries.resize(1 << SLOT_BITS, Default::default());
            let (entries, first) = (&mut self.entries[..1 << SLOT_BITS], found.len());
            let (mut missed, mut count) = ([0; GROUP_FRAMES], 0);
            // This loop does not branch on a hit, because the processor could not predict it.
            found.extend(group.iter().enumerate().map(
                |(at, &QueuedFrame { key, cache_slot, .. })| {
                    let (its_key, location) = entries[usize::from(cache_slot) % (1 << SLOT_BITS)];
                    missed[count % GROUP_FRAMES] = at as u8;
                    count += usize::from(!its_key.is(key));
                    location
                },
            ));
            for at in missed[..count].iter().map(|&at| usize::from(at)) {
                let QueuedFrame { key, cache_slot, thread_index } = group[at];
                let (pending, entry) =
                    (Key { tag: key.tag | PENDING, ..key }, &mut entries[usize::from(cache_slot)]);
                // A new site takes two rounds to be symbolised, and may be in every stack
                // meanwhile. It is looked up only once in each chunk.
                if entry.0.is(pending) {
                    repeats.push(Repeat { position: (first + at) as u32, of: entry.1.0 });
                    continue;
                }
                if key.space_key().is_cacheable() {
                    *entry = (pending, PackedLocation((first + at) as u32));
                }
                let (level, is_return) = (key.space_key().level(), key.tag & 1 != 0);
                self.misses.push((first + at, key));
                self.queries.push(query(
                    thread_index.into(),
                    RawFrame { address: key.address, level, is_return },
                ));
            }
        }
        self.queue.clear();
    }

    /// Looks up the chunk's misses in the table of sites, and caches the locations that are found.
    pub fn resolve_misses(&mut self, sites: &Sites, frames: &mut Answers) {
        sites.answer(&self.queries, &mut self.answers);
        for (&(position, key), &location) in self.misses.iter().zip(&self.answers.found) {
            frames.found[position] = location;
            if key.space_key().is_cacheable() {
                let key_if_known =
                    if location == PackedLocation::OPEN { Key::default() } else { key };
                self.entries[key.cache_slot()] = (key_if_known, location);
            }
        }
        self.answers.open.iter_mut().for_each(|open| open.position = self.misses[open.position].0);
        std::mem::swap(&mut frames.open, &mut self.answers.open);
        self.misses.clear();
        self.queries.clear();
    }
}
