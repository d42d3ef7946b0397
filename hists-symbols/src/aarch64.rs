//! The bit fields of aarch64 instructions, for all the modules that decode them.

/// One instruction, as its 32 bits.
#[derive(Clone, Copy)]
pub struct Encoding(pub u32);

impl Encoding {
    /// The instructions in `code`, in order.
    pub fn all(code: &[u8]) -> Vec<Self> {
        code.as_chunks().0.iter().map(|&word| Self(u32::from_le_bytes(word))).collect()
    }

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

    /// The address that an `adr` or an `adrp` computes, if the instruction itself is at
    /// `own_address`.
    pub fn relative_address(self, own_address: u64) -> u64 {
        let distance = self.signed(5, 19) << 2 | i64::from(self.field(29, 2));
        let is_adrp = self.field(31, 1) == 1;
        match is_adrp {
            true => (own_address & !0xfff).wrapping_add_signed(distance << 12),
            false => own_address.wrapping_add_signed(distance),
        }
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
