//! A function's machine code, reduced to what decides where its addresses come from.

mod aarch64;
pub mod frame;
pub mod graph;
pub mod instruction;
pub mod jump_tables;
mod x86;

use self::instruction::{Instruction, Register};
use crate::Architecture;

/// What the analysis needs to know about an instruction set and its calling convention. Registers
/// have DWARF's numbers.
pub struct Machine {
    /// Appends the instructions in some bytes, which start at a link address.
    pub decode: fn(&[u8], u64, &mut Vec<Instruction>),
    /// How many general registers there are.
    pub registers: Register,
    pub stack_pointer: Register,
    pub frame_pointer: Register,
    /// The stack pointer at a function's first instruction, as an offset from the frame address.
    pub first_stack_pointer: i64,
    /// The registers that pass integers and pointers, in order.
    pub arguments: &'static [Register],
    /// The register that says where a large result goes.
    pub result_address: Register,
    pub results: [Register; 2],
    /// The registers that a callee need not preserve, as bits.
    pub volatile: u64,
}

static X86_64: Machine = Machine {
    decode: x86::decode,
    registers: 16,
    stack_pointer: x86::RSP,
    frame_pointer: x86::RBP,
    first_stack_pointer: -8,
    arguments: &[5, 4, 1, 2, 8, 9],
    result_address: 5,
    results: [0, 1],
    volatile: 0b1111_0011_0111,
};

static AARCH64: Machine = Machine {
    decode: aarch64::decode,
    registers: 32,
    stack_pointer: aarch64::SP,
    frame_pointer: 29,
    first_stack_pointer: 0,
    arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
    result_address: 8,
    results: [0, 1],
    volatile: 0x4007_ffff,
};

impl Machine {
    pub fn of(architecture: Architecture) -> Option<&'static Self> {
        match architecture {
            Architecture::X86_64 => Some(&X86_64),
            Architecture::Aarch64 => Some(&AARCH64),
            _ => None,
        }
    }
}
