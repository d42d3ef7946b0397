//! A frame's registers, by their DWARF numbers.

use gimli::Register;

use crate::Architecture;

/// Room for aarch64's 31 general registers, its stack pointer and its program counter.
pub const SLOTS: usize = 33;

/// The instruction sets that can be unwound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    X86_64,
    Aarch64,
}

impl Isa {
    pub fn of(architecture: Architecture) -> Option<Self> {
        match architecture {
            Architecture::X86_64 => Some(Self::X86_64),
            Architecture::Aarch64 => Some(Self::Aarch64),
            _ => None,
        }
    }

    pub fn frame_pointer(self) -> Register {
        match self {
            Self::X86_64 => gimli::X86_64::RBP,
            Self::Aarch64 => gimli::AArch64::X29,
        }
    }

    pub fn stack_pointer(self) -> Register {
        match self {
            Self::X86_64 => gimli::X86_64::RSP,
            Self::Aarch64 => gimli::AArch64::SP,
        }
    }

    /// The register that holds the return address when a function returns.
    pub fn return_address(self) -> Register {
        match self {
            Self::X86_64 => gimli::X86_64::RA,
            Self::Aarch64 => gimli::AArch64::X30,
        }
    }

    pub fn bytes_pushed_by_call(self) -> i64 {
        if self == Self::X86_64 { 8 } else { 0 }
    }

    /// The general registers that a function must restore for its caller.
    pub fn callee_saved(self) -> impl Iterator<Item = Register> {
        let numbers: &[u16] = match self {
            Self::X86_64 => &[3, 6, 12, 13, 14, 15],
            Self::Aarch64 => &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29],
        };
        numbers.iter().copied().map(Register)
    }

    /// The highest register that unwinding keeps track of.
    pub fn program_counter(self) -> Register {
        match self {
            Self::X86_64 => gimli::X86_64::RA,
            Self::Aarch64 => gimli::AArch64::PC,
        }
    }

    /// The register for a bit of perf's `sample_regs_user`.
    fn register_of_bit(self, bit: u16) -> Option<Register> {
        match (self, bit) {
            // ax, bx, cx, dx, si, di, bp, sp and ip
            (Self::X86_64, 0..=8) => Some([0, 3, 2, 1, 4, 5, 6, 7, 16][usize::from(bit)]),
            (Self::X86_64, 16..=23) => Some(bit - 8),
            (Self::Aarch64, 0..=32) => Some(bit),
            _ => None,
        }
        .map(Register)
    }
}

/// The registers of one frame, as far as they are known.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub(super) isa: Isa,
    pub(super) ip: u64,
    values: [u64; SLOTS],
    /// A bit for each of `values`.
    known: u64,
    /// aarch64's VG, the length of an SVE vector in words. The size of a frame can depend on it.
    vector_granules: Option<u64>,
}

impl Registers {
    /// `values` has one register for each bit of `mask`, the event's `sample_regs_user`. `None` if
    /// the architecture cannot be unwound, or the program counter or stack pointer is absent.
    pub fn from_sample(
        architecture: Architecture,
        mask: u64,
        values: impl IntoIterator<Item = u64>,
    ) -> Option<Self> {
        let isa = Isa::of(architecture)?;
        let mut registers =
            Self { isa, ip: 0, values: [0; SLOTS], known: 0, vector_granules: None };
        for (bit, value) in (0..64).filter(|bit| mask >> bit & 1 == 1).zip(values) {
            if let Some(register) = isa.register_of_bit(bit) {
                registers.set(register, Some(value));
            } else if (isa, bit) == (Isa::Aarch64, gimli::AArch64::VG.0) {
                registers.vector_granules = Some(value).filter(|&granules| granules != 0);
            }
        }
        registers.ip = registers.get(isa.program_counter())?;
        registers.get(isa.stack_pointer()).map(|_| registers)
    }

    pub(super) fn get(&self, Register(number): Register) -> Option<u64> {
        match self.values.get(usize::from(number)) {
            Some(&value) => (self.known >> number & 1 == 1).then_some(value),
            None => self.vector_granules.filter(|_| number == gimli::AArch64::VG.0),
        }
    }

    /// `register` must be no higher than the program counter.
    pub(super) fn set(&mut self, Register(number): Register, value: Option<u64>) {
        self.values[usize::from(number)] = value.unwrap_or(0);
        self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
    }

    pub(super) fn jump_to(&mut self, ip: u64) {
        self.ip = ip;
        self.set(self.isa.program_counter(), Some(ip));
    }
}
