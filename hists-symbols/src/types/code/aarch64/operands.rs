//! The fields that name a register, and that say how it is extended.

use crate::aarch64::Encoding;
use crate::types::code::instruction::{Extension, Register};

/// The number 31 means the stack pointer in some operands, and zero in the others.
pub const SP: Register = 31;

/// The register in a field where 31 means the stack pointer.
pub fn register(word: Encoding, lowest: u32) -> Register {
    word.field(lowest, 5) as Register
}

/// The register in a field where 31 means zero.
pub fn unless_zero(word: Encoding, lowest: u32) -> Option<Register> {
    Some(register(word, lowest)).filter(|&it| it != SP)
}

/// The `option` field of an instruction that extends a register.
pub fn extension(word: Encoding) -> Extension {
    match word.field(13, 3) {
        3 | 7 => Extension::None,
        0..=2 => Extension::Unsigned,
        _ => Extension::Signed,
    }
}
