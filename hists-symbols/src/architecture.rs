//! The instruction sets that a binary can be for.

use std::fmt;

use object::elf;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// x86-64.
    X86_64,
    /// 32-bit x86.
    I386,
    /// 64-bit ARM.
    Aarch64,
    /// 32-bit ARM.
    Arm,
    /// Any other, by its ELF machine number.
    Other(u16),
}

impl Architecture {
    pub(crate) fn from_machine(machine: u16) -> Self {
        match elf::Machine(machine) {
            elf::EM_X86_64 => Self::X86_64,
            elf::EM_386 => Self::I386,
            elf::EM_AARCH64 => Self::Aarch64,
            elf::EM_ARM => Self::Arm,
            _ => Self::Other(machine),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::X86_64 => f.write_str("x86-64"),
            Self::I386 => f.write_str("i386"),
            Self::Aarch64 => f.write_str("aarch64"),
            Self::Arm => f.write_str("32-bit ARM"),
            Self::Other(machine) => write!(f, "ELF machine {machine}"),
        }
    }
}
