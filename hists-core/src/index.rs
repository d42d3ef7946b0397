//! A hash table for look-ups that are made millions of times.
//!
//! Such tables are far larger than the processor's cache, so their cost lies in cache misses and
//! mispredicted branches. Here keys and values share a bucket, so a look-up nearly always takes one
//! cache miss, where a general table takes two. The bucket follows from the key, so it can be
//! prefetched. A key whose bucket is full goes into the next bucket that has room.
//!
//! With hashbrown's `HashTable` in place of this table, a report of 360 MB of samples without
//! stacks takes 17% longer. Without `inline(always)`, one of 200 MB of DWARF stacks runs about 3%
//! more instructions.

use rayon::prelude::*;

use crate::prefetch::{AHEAD, prefetch};

const FIRST_BITS: u32 = 4;
/// For parallel insertion, the buckets are divided into this many parts.
const PARTS: usize = 1 << FIRST_BITS;
const TASK_BUCKETS: usize = 4096;
const BUCKET_ENTRIES: usize = 4;
/// The table grows when its buckets hold more than this many entries on average.
const MOST_MEAN_ENTRIES: usize = 3;
/// The multiplier of Fibonacci hashing, 2^64 divided by the golden ratio. The top bits of a key
/// times this number are a good hash.
pub const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// A key and its value.
type Entry<const WORDS: usize> = ([u32; WORDS], u32);

#[inline(always)]
fn hash<const WORDS: usize>(key: [u32; WORDS]) -> u64 {
    let join = |pair: &[u32]| pair.iter().rev().fold(0, |all, &word| all << 32 | u64::from(word));
    let mix = |hash: u64, word: u64| (hash ^ word ^ word >> 29).wrapping_mul(GOLDEN_RATIO);
    key.chunks(2).map(join).fold(0, mix)
}

/// Up to four entries in at most 64 bytes, filled from the start. A value of zero marks an empty
/// entry. Each word of the keys has an array of its own, so that one SIMD instruction compares that
/// word of all four keys.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Bucket<const WORDS: usize> {
    keys: [[u32; BUCKET_ENTRIES]; WORDS],
    values: [u32; BUCKET_ENTRIES],
}

impl<const WORDS: usize> Bucket<WORDS> {
    const EMPTY: Self = Self { keys: [[0; _]; _], values: [0; _] };

    /// The value of `key`, or zero if the bucket lacks it.
    #[inline(always)]
    fn value(&self, key: [u32; WORDS]) -> u32 {
        let mut values = self.values;
        for (words, wanted) in self.keys.iter().zip(key) {
            for (value, &word) in values.iter_mut().zip(words) {
                *value &= u32::from(word == wanted).wrapping_neg();
            }
        }
        values.into_iter().fold(0, |all, value| all | value)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.values[BUCKET_ENTRIES - 1] != 0
    }

    #[inline(always)]
    fn entries(&self) -> impl Iterator<Item = Entry<WORDS>> {
        let entry = |place: usize| (self.keys.map(|words| words[place]), self.values[place]);
        (0..BUCKET_ENTRIES).map(entry).take_while(|&(_, value)| value != 0)
    }

    /// The bucket must not be full.
    #[inline(always)]
    fn push(&mut self, key: [u32; WORDS], value: u32) {
        let place = self.values[..BUCKET_ENTRIES - 1].iter().filter(|&&value| value != 0).count();
        self.keys.iter_mut().zip(key).for_each(|(words, word)| words[place] = word);
        self.values[place] = value;
    }
}

/// A map from a key of up to three words to a number other than zero.
pub struct Index<const WORDS: usize> {
    buckets: Vec<Bucket<WORDS>>,
    /// A hash is shifted right by this much to give its bucket. Using the top bits keeps the
    /// entries in the same order when the table grows.
    shift: u32,
    used: usize,
}

impl<const WORDS: usize> Default for Index<WORDS> {
    fn default() -> Self {
        Self::with_bits(FIRST_BITS)
    }
}

impl<const WORDS: usize> Index<WORDS> {
    fn with_bits(bits: u32) -> Self {
        Self { buckets: vec![Bucket::EMPTY; 1 << bits], shift: 64 - bits, used: 0 }
    }

    #[inline(always)]
    fn home(&self, key: [u32; WORDS]) -> usize {
        (hash(key) >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, bucket: usize) -> usize {
        (bucket + 1) & (self.buckets.len() - 1)
    }

    /// The value of `key`, or else the bucket into which it would go.
    #[inline(always)]
    fn find(&self, key: [u32; WORDS], home: usize) -> Result<u32, usize> {
        let mut bucket = home;
        loop {
            match self.buckets[bucket].value(key) {
                0 if self.buckets[bucket].is_full() => bucket = self.after(bucket),
                0 => return Err(bucket),
                value => return Ok(value),
            }
        }
    }

    /// Looks up `key(0)` to `key(count - 1)`. Buckets are prefetched, so this is much faster than
    /// calling [`get`](Self::get) for each.
    #[inline(always)]
    pub fn get_all(
        &self,
        count: usize,
        key: impl Fn(usize) -> [u32; WORDS],
    ) -> impl ExactSizeIterator<Item = Option<u32>> {
        let announce = move |key| {
            let home = self.home(key);
            prefetch(&self.buckets, home);
            home
        };
        let mut homes = [0; AHEAD];
        (0..count.min(AHEAD)).for_each(|at| homes[at] = announce(key(at)));
        (0..count).map(move |at| {
            let home = homes[at % AHEAD];
            if at + AHEAD < count {
                homes[at % AHEAD] = announce(key(at + AHEAD));
            }
            self.find(key(at), home).ok()
        })
    }

    /// The value of `key`.
    #[inline(always)]
    pub fn get(&self, key: [u32; WORDS]) -> Option<u32> {
        self.find(key, self.home(key)).ok()
    }

    /// The value of `key`, which `new` makes if there is none.
    #[inline(always)]
    pub fn get_or_insert_with(&mut self, key: [u32; WORDS], new: impl FnOnce() -> u32) -> u32 {
        self.find(key, self.home(key)).unwrap_or_else(|bucket| {
            let value = new();
            self.buckets[bucket].push(key, value);
            self.used += 1;
            if self.used > MOST_MEAN_ENTRIES * self.buckets.len() {
                self.grow();
            }
            value
        })
    }

    #[cold]
    fn grow(&mut self) {
        let larger = Self { used: self.used, ..Self::with_bits(65 - self.shift) };
        let old = std::mem::replace(self, larger).buckets;
        old.iter().flat_map(Bucket::entries).for_each(|entry| self.put(entry));
    }

    /// There must be room, and the key must be new.
    #[inline(always)]
    fn put(&mut self, (key, value): Entry<WORDS>) {
        let mut bucket = self.home(key);
        while self.buckets[bucket].is_full() {
            bucket = self.after(bucket);
        }
        self.buckets[bucket].push(key, value);
    }

    /// Makes room for `more` further entries, and rehashes in parallel.
    fn reserve(&mut self, more: usize) {
        let count = (self.used + more).div_ceil(MOST_MEAN_ENTRIES).next_power_of_two();
        if count > self.buckets.len() {
            let empty = rayon::iter::repeat_n(Bucket::EMPTY, count).with_min_len(TASK_BUCKETS);
            let old = std::mem::replace(&mut self.buckets, empty.collect());
            self.shift = u64::BITS - count.ilog2();
            self.put_all(&old);
        }
    }

    /// Adds entries in parallel. None of the keys may be in the table already.
    pub fn extend(&mut self, entries: impl ExactSizeIterator<Item = Entry<WORDS>>) {
        self.reserve(entries.len());
        self.used += entries.len();
        let mut parts = [(); PARTS].map(|()| Vec::with_capacity(entries.len() / PARTS * 2));
        entries.for_each(|entry| {
            parts[(hash(entry.0) >> (u64::BITS - PARTS.ilog2())) as usize].push(entry)
        });
        self.put_in_parts(|number| parts[number].iter().copied());
    }

    /// Removes all entries, and keeps room for twice as many.
    pub fn clear(&mut self) {
        let count = (2 * std::mem::take(&mut self.used) / MOST_MEAN_ENTRIES).next_power_of_two();
        self.buckets.clear();
        self.buckets.resize(count.max(1 << FIRST_BITS), Bucket::EMPTY);
        self.shift = u64::BITS - self.buckets.len().ilog2();
    }

    /// Adds the entries of a smaller table. Its buckets are in the order of their hashes, apart
    /// from a few entries that overflowed, so each of its parts belongs in the same part of this
    /// table.
    fn put_all(&mut self, from: &[Bucket<WORDS>]) {
        let part = |number: usize| &from[number * from.len() / PARTS..][..from.len() / PARTS];
        self.put_in_parts(|number| part(number).iter().flat_map(Bucket::entries));
    }

    /// Fills all parts of the buckets in parallel, part `n` from `entries(n)`. Entries that belong
    /// to another part, or that overflow past the end of theirs, are inserted afterwards.
    fn put_in_parts<Entries: Iterator<Item = Entry<WORDS>>>(
        &mut self,
        entries: impl Fn(usize) -> Entries + Sync,
    ) {
        let (shift, length) = (self.shift, self.buckets.len() / PARTS);
        let fill = |(number, part): (usize, &mut [Bucket<WORDS>])| {
            let is_left = |&(key, value): &Entry<WORDS>| {
                let home = ((hash(key) >> shift) as usize).wrapping_sub(number * length);
                let mut later = part.get_mut(home..).into_iter().flatten();
                later.find(|it| !it.is_full()).map(|bucket| bucket.push(key, value)).is_none()
            };
            Vec::from_iter(entries(number).filter(is_left))
        };
        let left = Vec::from_par_iter(self.buckets.par_chunks_mut(length).enumerate().map(fill));
        left.into_iter().flatten().for_each(|entry| self.put(entry));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_survive_growth() {
        let mut index = Index::default();
        for number in 0..5000 {
            assert_eq!(index.get([number, number / 2]), None);
            assert_eq!(index.get_or_insert_with([number, number / 2], || number + 1), number + 1);
        }
        assert!((0..5000).all(|number| index.get([number, number / 2]) == Some(number + 1)));
    }

    #[test]
    fn any_number_of_keys_is_found_at_once() {
        let mut index = Index::default();
        index.extend((1..100).map(|number| ([2 * number], number)));
        for count in [0, 1, AHEAD, AHEAD + 1, 300] {
            let one_by_one = (0..count as u32).map(|number| index.get([number]));
            assert!(index.get_all(count, |number| [number as u32]).eq(one_by_one));
        }
        index.clear();
        assert_eq!(index.get([2]), None);
    }

    #[test]
    fn workers_lose_no_entry_at_the_edges_of_their_parts() {
        let (mut index, key) =
            (Index::default(), |number: u32| [number.wrapping_mul(number), number, 7]);
        let mut end = 0;
        for count in [0, 47, 1, 1, 40, 3000, 10, 30_000] {
            index.extend((end..end + count).map(|number| (key(number), number + 1)));
            end += count;
            assert!((0..end).all(|number| index.get(key(number)) == Some(number + 1)));
            assert_eq!(index.get(key(end)), None);
        }
    }
}
