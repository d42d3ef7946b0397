//! Finds, in a list of rows, the one that differs from another only in its cost.

use crate::model::Row;

const FIRST_BITS: u32 = 4;

/// Of all but a row's cost. It is never zero.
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
        let [code, thread, extras, cpu, time] = key(row);
        Self((mix(mix(code, thread), mix(extras, time) ^ cpu) >> 32) as u32 | 1)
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

/// It holds no keys, as a row that is found must be fetched anyway, to be added to.
pub(super) struct RowIndex {
    /// In the order of the hashes, so that growing reads and writes straight through.
    entries: Vec<[u32; 2]>,
    shift: u32,
}

impl Default for RowIndex {
    fn default() -> Self {
        Self::with_bits(FIRST_BITS)
    }
}

impl RowIndex {
    fn with_bits(bits: u32) -> Self {
        Self { entries: vec![[0; 2]; 1 << bits], shift: u32::BITS - bits }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        (hash >> self.shift) as usize
    }

    /// A position that is often right, and else zero. It has no branch to wait for.
    #[inline]
    pub fn guess(&self, RowHash(hash): RowHash) -> u32 {
        let home = self.home(hash);
        let own = |[its_hash, position]: [u32; 2]| position * u32::from(its_hash == hash);
        own(self.entries[home]).max(own(self.entries[(home + 1) & (self.entries.len() - 1)]))
    }

    /// The position of the row that is like `row`, or else the entry in which it would go.
    #[inline(always)]
    pub fn find(&self, row: &Row, RowHash(hash): RowHash, rows: &[Row]) -> Result<u32, usize> {
        let mut place = self.home(hash);
        while let [its_hash @ (1..), position] = self.entries[place] {
            // Word by word, as comparing arrays would send them through memory.
            let differences =
                |other| key(other).into_iter().zip(key(row)).fold(0, |all, (a, b)| all | a ^ b);
            if its_hash == hash && differences(&rows[position as usize]) == 0 {
                return Ok(position);
            }
            place = (place + 1) & (self.entries.len() - 1);
        }
        Err(place)
    }

    /// The position of the row that is like `row`. If that is the end of `rows`, add it there.
    #[inline(always)]
    pub fn position(&mut self, row: &Row, hash: RowHash, rows: &[Row]) -> u32 {
        let place = match self.find(row, hash, rows) {
            Ok(position) => return position,
            Err(place) => place,
        };
        self.entries[place] = [hash.0, rows.len() as u32];
        if rows.len() >= self.entries.len() / 2 && self.shift > 0 {
            self.grow();
        }
        rows.len() as u32
    }

    #[cold]
    fn grow(&mut self) {
        let larger = Self::with_bits(u32::BITS - self.shift + 1);
        for entry in std::mem::replace(self, larger).entries {
            if entry[0] != 0 {
                let mut place = self.home(entry[0]);
                while self.entries[place][0] != 0 {
                    place = (place + 1) & (self.entries.len() - 1);
                }
                self.entries[place] = entry;
            }
        }
    }
}
