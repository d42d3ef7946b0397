//! The [`Instruction`]s of aarch64. Only the few groups of encodings that branch, address the stack
//! or write a general register are told apart, which takes no disassembler.

use gimli::{AArch64, Register};

use super::instruction::{Effect, Flow, Instruction};
use crate::aarch64::Encoding;

/// `mov x8, #139; svc #0`
pub const SIGRETURN: &[u8] = &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4];

/// Decodes the instruction `word`, which lies at `offset`.
pub fn decode(word: u32, offset: u64) -> Instruction {
    let word = Encoding(word);
    match word.flow(offset) {
        Flow::Next => {
            let moves = word.pair_transfer().or_else(|| word.single_transfer());
            let effects = moves.unwrap_or_else(|| [word.arithmetic(), None, None]);
            Instruction::new(4, Flow::Next, effects.into_iter().flatten())
        }
        flow @ Flow::Call(_) => Instruction::new(4, flow, [Effect::Clobber(AArch64::X30)]),
        flow => Instruction::new(4, flow, []),
    }
}

impl Encoding {
    /// The number 31 means the stack pointer here, as in DWARF.
    fn register(self, lowest: u32) -> Register {
        Register(self.field(lowest, 5) as u16)
    }

    /// The register in a field where 31 means the zero register.
    fn data_register(self, lowest: u32) -> Option<Register> {
        Some(self.register(lowest)).filter(|&register| register != AArch64::SP)
    }

    fn flow(self, offset: u64) -> Flow {
        if let Some(distance) = self.branch_distance() {
            let target = offset.wrapping_add_signed(distance);
            return match self {
                _ if self.is(0xfc00_0000, 0x1400_0000) => Flow::Jump(target),
                _ if self.is(0xfc00_0000, 0x9400_0000) => Flow::Call(Some(target)),
                _ => Flow::Branch(target),
            };
        }
        // PLT stubs and linker veneers jump through x16 or x17.
        let is_stub = matches!(self.field(5, 5), 16 | 17);
        match self {
            // br, blr and ret, each with the forms that authenticate the pointer
            _ if self.is(0xfeff_0000, 0xd61f_0000) && is_stub => Flow::Return,
            _ if self.is(0xfeff_0000, 0xd61f_0000) => Flow::IndirectJump,
            _ if self.is(0xfeff_0000, 0xd63f_0000) => Flow::Call(None),
            _ if self.is(0xffff_0000, 0xd65f_0000) => Flow::Return,
            // udf, which is also the padding between functions
            _ if self.is(0xffff_0000, 0) => Flow::Stop,
            _ => Flow::Next,
        }
    }

    /// `ldp` and `stp`.
    fn pair_transfer(self) -> Option<[Option<Effect>; 3]> {
        if !self.is(0x3a00_0000, 0x2800_0000) {
            return None;
        }
        let (size, is_vector) = (self.field(30, 2), self.field(26, 1) == 1);
        let bytes = 4 << if is_vector { size } else { size >> 1 };
        let (offset, writeback) = self.addressing(self.field(23, 2), self.signed(15, 7) * bytes);
        let transfer = |lowest, offset| self.transfer(lowest, offset, bytes == 8);
        Some([transfer(0, offset), transfer(10, offset + bytes), writeback])
    }

    /// `ldr` and `str` with a constant offset.
    fn single_transfer(self) -> Option<[Option<Effect>; 3]> {
        let size = self.field(30, 2);
        let (offset, writeback) = if self.is(0x3b00_0000, 0x3900_0000) {
            (i64::from(self.field(10, 12)) << size, None)
        } else if self.is(0x3b20_0000, 0x3800_0000) {
            self.addressing(self.field(10, 2), self.signed(12, 9))
        } else {
            return None;
        };
        // The other forms load a narrow value with its sign, or prefetch.
        let is_plain = self.field(23, 1) == 0;
        Some([self.transfer(0, offset, size == 3).filter(|_| is_plain), writeback, None])
    }

    /// The offset of an access from the old value of its base register, and any change to that.
    fn addressing(self, mode: u32, offset: i64) -> (i64, Option<Effect>) {
        let writeback = Effect::Set { to: self.register(5), from: self.register(5), offset };
        match mode {
            0b01 => (0, Some(writeback)),
            0b11 => (offset, Some(writeback)),
            _ => (offset, None),
        }
    }

    /// The load or the store of the register whose number starts at the bit `lowest`.
    fn transfer(self, lowest: u32, offset: i64, is_whole: bool) -> Option<Effect> {
        let (base, is_vector) = (self.register(5), self.field(26, 1) == 1);
        let data = self.data_register(lowest).filter(|_| !is_vector)?;
        match (self.field(22, 1) == 1, is_whole) {
            (true, true) => Some(Effect::Load { to: data, base, offset }),
            (true, false) => Some(Effect::Clobber(data)),
            (false, true) => Some(Effect::Store { from: data, base, offset }),
            (false, false) => None,
        }
    }

    fn arithmetic(self) -> Option<Effect> {
        let to = self.register(0);
        // add and sub of a constant, which is also how the stack pointer is moved
        if self.is(0xbf80_0000, 0x9100_0000) {
            let constant = i64::from(self.field(10, 12)) << (12 * self.field(22, 1));
            let offset = if self.field(30, 1) == 1 { -constant } else { constant };
            return Some(Effect::Set { to, from: self.register(5), offset });
        }
        // mov between general registers
        if self.is(0xffe0_ffe0, 0xaa00_03e0)
            && let Some((to, from)) = self.data_register(0).zip(self.data_register(16))
        {
            return Some(Effect::Set { to, from, offset: 0 });
        }
        // add and sub of an extended register, `and` with a constant, and SVE's addvl and addpl
        let may_write_stack_pointer = self.is(0x3fe0_0000, 0x0b20_0000)
            || self.is(0x7f80_0000, 0x1200_0000)
            || self.is(0xffa0_f800, 0x0420_5000);
        if may_write_stack_pointer {
            return Some(Effect::Clobber(to));
        }
        let is_comparison = self.is(0x1fe0_0000, 0x1a40_0000);
        let computes = self.is(0x1c00_0000, 0x1000_0000) || self.is(0x0e00_0000, 0x0a00_0000);
        self.data_register(0).filter(|_| computes && !is_comparison).map(Effect::Clobber)
    }
}
