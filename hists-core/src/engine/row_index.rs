//! Finding the merged row that differs from a new row only in its cost.
//!
//! There are two levels. Each stack has a *slot* that holds the position of its latest row, and
//! rows without a stack use their location's slot. Most rows match the row in their slot, and need
//! no hash.
//!
//! The other rows are found in a hash table that can be prefetched. With hashbrown's `HashTable`,
//! which cannot, a report of two million memory loads takes 90% longer. With that table alone and
//! no slots, the pipeline takes 30 to 60% longer on 360 MB of samples without stacks.

use crate::model::{Row, StackId};
use crate::prefetch::prefetch;

const FIRST_BITS: u32 = 2;
/// Ids that differ by a multiple of this share a slot.
const MOST_SLOTS: u32 = 1 << 24;
/// The list of slots grows by this many at a time.
const NEW_SLOTS: usize = 1024;
const NO_ROW: u32 = u32::MAX;
/// This bit is set in a slot that has only ever had one row. That row is not in the hash table yet.
const UNHASHED: u32 = 1 << 31;

/// The hash of a row's key, which is everything but its cost.
/// It is never zero, which marks an empty entry of the hash table.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct RowHash(u32);

impl RowHash {
    #[inline(always)]
    pub fn of(row: &Row) -> Self {
        let mix = |a: u64, b: u64| {
            let product =
                u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
            product as u64 ^ (product >> 64) as u64
        };
        let [code, origin, extras, cpu, time] = key(row);
        Self((mix(mix(code, origin), mix(extras, time) ^ cpu) >> 32) as u32 | 1)
    }
}

#[inline(always)]
fn key(row: &Row) -> [u64; 5] {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    [
        pair(row.location.0, row.stack.0),
        pair(row.series.0, row.thread.0),
        pair(row.branches.0, row.labels.0),
        row.cpu.cast_unsigned().into(),
        row.time,
    ]
}

#[inline(always)]
pub(super) fn have_same_key(a: &Row, b: &Row) -> bool {
    // The keys are compared word by word, because `==` on arrays would store both in memory first.
    key(a).into_iter().zip(key(b)).fold(0, |all, (a, b)| all | a ^ b) == 0
}

#[inline(always)]
fn slot(row: &Row) -> usize {
    let id = if row.stack == StackId::EMPTY { row.location.0 } else { row.stack.0 };
    (id % MOST_SLOTS) as usize
}

#[derive(Default)]
pub(super) struct RowIndex {
    /// For each [`slot`], the position of its latest row.
    latest: Vec<u32>,
    highest_slot: usize,
    table: RowTable,
}

impl RowIndex {
    /// The position of the latest row in the slot of `row`, which usually matches. It is past the
    /// end of the rows if the slot is empty.
    #[inline(always)]
    pub fn latest(&self, row: &Row) -> u32 {
        self.latest.get(slot(row)).map_or(NO_ROW, |latest| latest & !UNHASHED)
    }

    #[inline(always)]
    pub fn prefetch_latest(&self, row: &Row) {
        prefetch(&self.latest, slot(row));
    }

    /// Hashes a row, and prefetches the entry that [`guess`](Self::guess) will read.
    #[inline(always)]
    pub fn hash_and_prefetch(&self, row: &Row) -> RowHash {
        let hash = RowHash::of(row);
        prefetch(&self.table.entries, self.table.home(hash.0));
        hash
    }

    /// The likely position of the row with this hash, or zero. It serves only for prefetching, so
    /// it has no unpredictable branch and may be wrong.
    #[inline]
    pub fn guess(&self, hash: RowHash) -> u32 {
        self.table.guess(hash.0)
    }

    /// The position of the row with the same key as `row`. If there is none, this returns
    /// `rows.len()`, and the caller must append the row.
    #[inline(always)]
    pub fn position(&mut self, row: &Row, hash: RowHash, rows: &[Row]) -> u32 {
        let (slot, end) = (slot(row), rows.len() as u32);
        if self.latest.len() <= slot {
            self.latest.resize(slot + NEW_SLOTS, NO_ROW);
        }
        let latest = self.latest[slot];
        // Hashing a slot's first row is put off if it will probably stay the only one. That holds
        // for a stack, and for rows that arrive in the order of their locations, as those have been
        // added up already. Any other location usually gets more rows.
        let may_stay_alone = row.stack != StackId::EMPTY || slot > self.highest_slot;
        self.highest_slot = self.highest_slot.max(slot);
        if latest == NO_ROW && may_stay_alone {
            self.latest[slot] = end | UNHASHED;
            return end;
        }
        if latest != NO_ROW && latest & UNHASHED != 0 {
            let (position, only) = (latest & !UNHASHED, &rows[(latest & !UNHASHED) as usize]);
            if have_same_key(only, row) {
                return position;
            }
            self.hashed(only, RowHash::of(only), rows, position);
        }
        self.latest[slot] = self.hashed(row, hash, rows, end);
        self.latest[slot]
    }

    /// The position that the hash table has for `row`, which is `new` if it had none.
    #[inline(always)]
    fn hashed(&mut self, row: &Row, hash: RowHash, rows: &[Row], new: u32) -> u32 {
        self.table.find(row, hash.0, rows).unwrap_or_else(|entry_index| {
            self.table.insert(entry_index, [hash.0, new]);
            new
        })
    }
}

/// A hash table with linear probing. It stores no keys, because the row that is found
/// has to be fetched anyway to add to its cost.
struct RowTable {
    /// Pairs of a hash and a row's position. They are roughly in the order of their hashes, so
    /// growing the table reads and writes memory sequentially.
    entries: Box<[[u32; 2]]>,
    shift: u32,
    used: u32,
}

impl Default for RowTable {
    fn default() -> Self {
        Self::with_bits(FIRST_BITS)
    }
}

impl RowTable {
    fn with_bits(bits: u32) -> Self {
        Self { entries: vec![[0; 2]; 1 << bits].into(), shift: u32::BITS - bits, used: 0 }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        (hash >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, entry_index: usize) -> usize {
        (entry_index + 1) & (self.entries.len() - 1)
    }

    #[inline(always)]
    fn guess(&self, hash: u32) -> u32 {
        let home = self.home(hash);
        let own = |[entry_hash, position]: [u32; 2]| position * u32::from(entry_hash == hash);
        own(self.entries[home]).max(own(self.entries[self.after(home)]))
    }

    /// The position of the row with the same key as `row`, or else the free entry for it.
    #[inline(always)]
    fn find(&self, row: &Row, hash: u32, rows: &[Row]) -> Result<u32, usize> {
        let mut entry_index = self.home(hash);
        while let [entry_hash @ (1..), position] = self.entries[entry_index] {
            if entry_hash == hash && have_same_key(&rows[position as usize], row) {
                return Ok(position);
            }
            entry_index = self.after(entry_index);
        }
        Err(entry_index)
    }

    #[inline(always)]
    fn insert(&mut self, entry_index: usize, entry: [u32; 2]) {
        self.entries[entry_index] = entry;
        self.used += 1;
        if self.used as usize > self.entries.len() / 2 && self.shift > 0 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        // A table that fits in the cache grows fourfold, because spare room costs less than
        // rehashing.
        let more = if self.entries.len() < 1 << 14 { 2 } else { 1 };
        let larger = Self { used: self.used, ..Self::with_bits(u32::BITS - self.shift + more) };
        let mut old = std::mem::replace(self, larger).entries;
        // The used entries are first moved to the front without a branch, which would often be
        // mispredicted.
        let mut count = 0;
        for entry_index in 0..old.len() {
            let entry = old[entry_index];
            old[count] = entry;
            count += usize::from(entry[0] != 0);
        }
        for &entry in &old[..count] {
            let mut entry_index = self.home(entry[0]);
            while self.entries[entry_index][0] != 0 {
                entry_index = self.after(entry_index);
            }
            self.entries[entry_index] = entry;
        }
    }
}
