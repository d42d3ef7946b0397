//! A hash table for the look-ups that are made millions of times.
//!
//! Such tables are far larger than the processor's cache, so their cost is in cache misses. An
//! entry here is found with one, where a general table takes two, and a caller who knows its keys
//! beforehand can have their misses overlap.

const FIRST_BITS: u32 = 6;
/// The top bits of a product with this are a good hash.
pub const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Maps `WORDS` words to a number other than zero.
pub struct Index<const WORDS: usize> {
    entries: Vec<([u32; WORDS], u32)>,
    /// Leaves the top bits of a hash, so that growing keeps the entries' order.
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
        Self { entries: vec![([0; WORDS], 0); 1 << bits], shift: 64 - bits, used: 0 }
    }

    #[inline]
    fn home(&self, key: [u32; WORDS]) -> usize {
        let join = |pair: &[u32]| pair.iter().fold(0, |all, &word| all << 32 | u64::from(word));
        let mix = |hash: u64, word: u64| (hash ^ word ^ word >> 29).wrapping_mul(GOLDEN_RATIO);
        (key.chunks(2).map(join).fold(0, mix) >> self.shift) as usize
    }

    /// Where `key` is, or would go.
    #[inline(always)]
    fn place(&self, key: [u32; WORDS]) -> usize {
        // Word by word, as comparing arrays would send `key` through memory.
        let differs =
            |other: &[u32; WORDS]| (0..WORDS).fold(0, |bits, at| bits | other[at] ^ key[at]) != 0;
        let mut place = self.home(key);
        while differs(&self.entries[place].0) && self.entries[place].1 != 0 {
            place = (place + 1) & (self.entries.len() - 1);
        }
        place
    }

    /// Brings the entries of `keys` into the cache. The loop has no branch to wait for.
    #[inline]
    pub fn warm(&self, keys: impl Iterator<Item = [u32; WORDS]>) {
        std::hint::black_box(keys.fold(0, |sum, key| sum ^ self.entries[self.home(key)].1));
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: [u32; WORDS]) -> Option<u32> {
        Some(self.entries[self.place(key)].1).filter(|&value| value != 0)
    }

    /// The value of `key`, which `new` makes if there is none.
    #[inline]
    pub fn get_or_insert_with(&mut self, key: [u32; WORDS], new: impl FnOnce() -> u32) -> u32 {
        let place = self.place(key);
        if self.entries[place].1 != 0 {
            return self.entries[place].1;
        }
        let value = new();
        self.entries[place] = (key, value);
        self.used += 1;
        if self.used > self.entries.len() / 8 * 5 {
            self.grow();
        }
        value
    }

    #[cold]
    fn grow(&mut self) {
        let larger = Self { used: self.used, ..Self::with_bits(65 - self.shift) };
        for entry in std::mem::replace(self, larger).entries {
            if entry.1 != 0 {
                let place = self.place(entry.0);
                self.entries[place] = entry;
            }
        }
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
}
