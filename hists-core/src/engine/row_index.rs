//! Finds, in a list of rows, the one that differs from another only in its cost.
//!
//! Each thread has a table of its own. A thread's samples come in streaks, and mostly within a short
//! time, so the tables in use stay in the cache however many threads have come and gone.

use crate::model::Row;

const FIRST_BITS: u32 = 2;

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

#[derive(Default)]
pub(super) struct RowIndex(Vec<OfThread>);

impl RowIndex {
    /// A position that is often right, and else zero. It has no branch to wait for.
    #[inline]
    pub fn guess(&self, hash: RowHash) -> u32 {
        self.0.get(usize::from(hash.table)).map_or(0, |own| own.guess(hash.rest))
    }

    /// The position of the row that is like `row`.
    #[inline(always)]
    pub fn find(&self, row: &Row, hash: RowHash, rows: &[Row]) -> Option<u32> {
        self.0.get(usize::from(hash.table))?.find(row, hash.rest, rows).ok()
    }

    /// The position of the row that is like `row`. If that is the end of `rows`, add it there.
    #[inline(always)]
    pub fn position(&mut self, row: &Row, hash: RowHash, rows: &[Row]) -> u32 {
        if self.0.len() <= usize::from(hash.table) {
            self.0.resize_with(usize::from(hash.table) + 1, || OfThread::with_bits(FIRST_BITS));
        }
        let own = &mut self.0[usize::from(hash.table)];
        own.find(row, hash.rest, rows).unwrap_or_else(|place| {
            own.insert(place, [hash.rest, rows.len() as u32]);
            rows.len() as u32
        })
    }
}

/// It holds no keys, as a row that is found must be fetched anyway, to be added to.
struct OfThread {
    /// Hashes with positions. They are in the order of the hashes, so that growing reads and writes
    /// straight through.
    entries: Box<[[u32; 2]]>,
    shift: u32,
    used: u32,
}

impl OfThread {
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
        let own = |[its_hash, position]: [u32; 2]| position * u32::from(its_hash == hash);
        own(self.entries[home]).max(own(self.entries[self.after(home)]))
    }

    /// The position of the row that is like `row`, or else the entry in which it would go.
    #[inline(always)]
    fn find(&self, row: &Row, hash: u32, rows: &[Row]) -> Result<u32, usize> {
        let mut place = self.home(hash);
        while let [its_hash @ (1..), position] = self.entries[place] {
            // Word by word, as comparing arrays would send them through memory.
            let differences =
                |other| key(other).into_iter().zip(key(row)).fold(0, |all, (a, b)| all | a ^ b);
            if its_hash == hash && differences(&rows[position as usize]) == 0 {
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
