//! The bit fields of aarch64 instructions, which the unwinder and the disassembler both read.

/// One instruction, as its 32 bits.
#[derive(Clone, Copy)]
pub struct Encoding(pub u32);

impl Encoding {
    /// Whether the bits that `mask` selects equal `pattern`.
    pub fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    /// The `width` bits that start at the bit `lowest`.
    pub fn field(self, lowest: u32, width: u32) -> u32 {
        self.0 >> lowest & ((1 << width) - 1)
    }

    /// A [`field`](Self::field) that holds a number in two's complement.
    pub fn signed(self, lowest: u32, width: u32) -> i64 {
        i64::from(self.field(lowest, width)) << (64 - width) >> (64 - width)
    }

    /// How far a direct branch or call goes, in bytes.
    pub fn branch_distance(self) -> Option<i64> {
        let instructions = match self {
            _ if self.is(0x7c00_0000, 0x1400_0000) => self.signed(0, 26), // b, bl
            _ if self.is(0xff00_0000, 0x5400_0000) => self.signed(5, 19), // b.cond
            _ if self.is(0x7e00_0000, 0x3400_0000) => self.signed(5, 19), // cbz, cbnz
            _ if self.is(0x7e00_0000, 0x3600_0000) => self.signed(5, 14), // tbz, tbnz
            _ => return None,
        };
        Some(4 * instructions)
    }
}
