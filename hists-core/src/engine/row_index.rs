//! Finds, in a list of rows, the one that differs from another only in its cost.
//!
//! Most rows are like the latest that had their stack or, without one, their location. For the
//! others each thread has a hash table of its own. A thread's samples come in streaks, and mostly
//! within a short time, so the tables in use stay in the cache however many threads there have been.

use crate::model::{Row, StackId};
use crate::prefetch::prefetch;

const FIRST_BITS: u32 = 2;
/// Ids that differ by a multiple of this share a slot.
const MOST_SLOTS: u32 = 1 << 24;
/// Slots are added so many at a time.
const NEW_SLOTS: usize = 1024;
const NO_ROW: u32 = u32::MAX;
/// In a slot whose row is the only one that it has ever had. That row is in no hash table yet.
const UNHASHED: u32 = 1 << 31;

/// Of all but a row's cost.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct RowHash {
    /// Which table it is in. Threads share one if their ids differ by a multiple of 65,536.
    table: u16,
    /// It is never zero.
    rest: u32,
}

impl RowHash {
    #[inline(always)]
    pub fn of(row: &Row) -> Self {
        let mix = |a: u64, b: u64| {
            let product =
                u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
            product as u64 ^ (product >> 64) as u64
        };
        let [code, origin, extras, cpu, time] = key(row);
        Self {
            table: row.thread.0 as u16,
            rest: (mix(mix(code, origin), mix(extras, time) ^ cpu) >> 32) as u32 | 1,
        }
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
pub(super) fn are_alike(a: &Row, b: &Row) -> bool {
    // Word by word, as comparing arrays would send them through memory.
    key(a).into_iter().zip(key(b)).fold(0, |all, (a, b)| all | a ^ b) == 0
}

#[inline(always)]
fn slot(row: &Row) -> usize {
    let id = if row.stack == StackId::EMPTY { row.location.0 } else { row.stack.0 };
    (id % MOST_SLOTS) as usize
}

#[derive(Default)]
pub(super) struct RowIndex {
    /// By [`slot`], a position.
    latest: Vec<u32>,
    highest_slot: usize,
    tables: Vec<ThreadTable>,
}

impl RowIndex {
    /// A position that is mostly right. It may be past the end of the rows.
    #[inline(always)]
    pub fn latest(&self, row: &Row) -> u32 {
        self.latest.get(slot(row)).map_or(NO_ROW, |latest| latest & !UNHASHED)
    }

    #[inline(always)]
    pub fn prefetch_latest(&self, row: &Row) {
        prefetch(&self.latest, slot(row));
    }

    /// The hash of a row, for which [`guess`](Self::guess) will soon be called.
    #[inline(always)]
    pub fn announce(&self, row: &Row) -> RowHash {
        let hash = RowHash::of(row);
        if let Some(own) = self.tables.get(usize::from(hash.table)) {
            prefetch(&own.entries, own.home(hash.rest));
        }
        hash
    }

    /// A position that is often right, and else zero. It has no branch to wait for.
    #[inline]
    pub fn guess(&self, hash: RowHash) -> u32 {
        self.tables.get(usize::from(hash.table)).map_or(0, |own| own.guess(hash.rest))
    }

    /// The position of the row that is like `row`. If that is the end of `rows`, add it there.
    #[inline(always)]
    pub fn position(&mut self, row: &Row, hash: RowHash, rows: &[Row]) -> u32 {
        let (slot, end) = (slot(row), rows.len() as u32);
        if self.latest.len() <= slot {
            self.latest.resize(slot + NEW_SLOTS, NO_ROW);
        }
        let latest = self.latest[slot];
        // A location mostly gets more rows, by when the table of its first has left the cache. Rows
        // that come in the order of their locations have been added up already.
        let may_stay_alone = row.stack != StackId::EMPTY || slot > self.highest_slot;
        self.highest_slot = self.highest_slot.max(slot);
        if latest == NO_ROW && may_stay_alone {
            self.latest[slot] = end | UNHASHED;
            return end;
        }
        if latest != NO_ROW && latest & UNHASHED != 0 {
            let (position, only) = (latest & !UNHASHED, &rows[(latest & !UNHASHED) as usize]);
            if are_alike(only, row) {
                return position;
            }
            self.hashed(only, RowHash::of(only), rows, position);
        }
        self.latest[slot] = self.hashed(row, hash, rows, end);
        self.latest[slot]
    }

    /// The position that the hash tables have for `row`, which is `new` if they had none.
    #[inline(always)]
    fn hashed(&mut self, row: &Row, hash: RowHash, rows: &[Row], new: u32) -> u32 {
        let table = usize::from(hash.table);
        if self.tables.len() <= table {
            self.tables.resize_with(table + 1, || ThreadTable::with_bits(FIRST_BITS));
        }
        let own = &mut self.tables[table];
        own.find(row, hash.rest, rows).unwrap_or_else(|place| {
            own.insert(place, [hash.rest, new]);
            new
        })
    }
}

/// It holds no keys, as a row that is found must be fetched anyway, to be added to.
struct ThreadTable {
    /// Hashes with positions. They are in the order of the hashes, so that growing reads and writes
    /// straight through.
    entries: Box<[[u32; 2]]>,
    shift: u32,
    used: u32,
}

impl ThreadTable {
    fn with_bits(bits: u32) -> Self {
        Self { entries: vec![[0; 2]; 1 << bits].into(), shift: u32::BITS - bits, used: 0 }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        (hash >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, place: usize) -> usize {
        (place + 1) & (self.entries.len() - 1)
    }

    #[inline(always)]
    fn guess(&self, hash: u32) -> u32 {
        let home = self.home(hash);
        let own = |[entry_hash, position]: [u32; 2]| position * u32::from(entry_hash == hash);
        own(self.entries[home]).max(own(self.entries[self.after(home)]))
    }

    /// The position of the row that is like `row`, or else the entry in which it would go.
    #[inline(always)]
    fn find(&self, row: &Row, hash: u32, rows: &[Row]) -> Result<u32, usize> {
        let mut place = self.home(hash);
        while let [entry_hash @ (1..), position] = self.entries[place] {
            if entry_hash == hash && are_alike(&rows[position as usize], row) {
                return Ok(position);
            }
            place = self.after(place);
        }
        Err(place)
    }

    #[inline(always)]
    fn insert(&mut self, place: usize, entry: [u32; 2]) {
        self.entries[place] = entry;
        self.used += 1;
        if self.used as usize > self.entries.len() / 2 && self.shift > 0 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        // While it fits in the cache, room costs less than growing does.
        let more = if self.entries.len() < 1 << 14 { 2 } else { 1 };
        let larger = Self { used: self.used, ..Self::with_bits(u32::BITS - self.shift + more) };
        let mut old = std::mem::replace(self, larger).entries;
        // Whether an entry is in use could not be predicted.
        let mut count = 0;
        for place in 0..old.len() {
            let entry = old[place];
            old[count] = entry;
            count += usize::from(entry[0] != 0);
        }
        for &entry in &old[..count] {
            let mut place = self.home(entry[0]);
            while self.entries[place][0] != 0 {
                place = self.after(place);
            }
            self.entries[place] = entry;
        }
    }
}
