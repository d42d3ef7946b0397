//! Decodes a pc-value table, which gives a value, such as a line number, for each address of a
//! function. Go stores runs of addresses that have one value. Each run is two varints: the change
//! in the value, and the length.

/// An iterator over the end address and the value of each run.
pub struct Runs<'a> {
    encoded: &'a [u8],
    quantum: u64,
    end: u64,
    value: i32,
    is_first: bool,
}

impl<'a> Runs<'a> {
    pub fn new(encoded: &'a [u8], start: u64, quantum: u64) -> Self {
        Self { encoded, quantum, end: start, value: -1, is_first: true }
    }

    /// The value at an address. `None` where it is negative, which is how Go says that there is
    /// none.
    pub fn at(mut self, address: u64) -> Option<u32> {
        self.find(|&(end, _)| address < end)?.1.try_into().ok()
    }

    fn varint(&mut self) -> Option<u32> {
        let length = self.encoded.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        let digits = self.encoded.split_off(..length)?;
        Some(digits.iter().rev().fold(0, |number, digit| number << 7 | u32::from(digit & 0x7f)))
    }
}

impl Iterator for Runs<'_> {
    type Item = (u64, i32);

    fn next(&mut self) -> Option<Self::Item> {
        let zigzag = self.varint().filter(|&step| step != 0 || self.is_first)?;
        self.is_first = false;
        self.value = self.value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
        self.end = self.end.checked_add(u64::from(self.varint()?) * self.quantum)?;
        Some((self.end, self.value))
    }
}
