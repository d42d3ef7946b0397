//! The aarch64 instructions that compute a general register.

use super::operands::{SP, extension, register, unless_zero};
use crate::aarch64::Encoding;
use crate::types::code::instruction::{Extension, Instruction, Register, SCRATCH, Step, Sum};

pub fn with_immediate(word: Encoding, instruction: &mut Instruction) {
    let (to, from) = (register(word, 0), register(word, 5));
    let group = word.field(23, 3);
    if group <= 1 {
        let address = word.relative_address(instruction.address); // adr, adrp
        instruction
            .steps
            .extend(unless_zero(word, 0).map(|to| Step::Set(to, Sum::address(address))));
        return;
    }
    let opcode = word.field(29, 2);
    let may_set_stack_pointer = matches!((group, opcode), (2 | 3, 0 | 2) | (4, 0..=2));
    if to == SP && !may_set_stack_pointer {
        return;
    }
    let step = match (group, opcode) {
        (2, _) => {
            let amount = i64::from(word.field(10, 12)) << (12 * word.field(22, 1));
            Step::Set(to, Sum::offset(from, sign(word) * amount))
        }
        (4, 0 | 3) if from != SP => Step::And { to, from, mask: bit_mask(word) },
        (4, 1) if from == SP => Step::Set(to, Sum::constant(bit_mask(word))),
        (5, _) => {
            let (bits, shift) = (word.field(5, 16) as u16, 16 * word.field(21, 2) as u8);
            match opcode {
                0 => Step::Set(to, Sum::constant(!(i64::from(bits) << shift))),
                2 => Step::Set(to, Sum::constant(i64::from(bits) << shift)),
                _ => Step::Insert { to, bits, shift },
            }
        }
        (6, 0 | 2) if from != SP => return move_bits(word, instruction),
        _ => Step::Forget(to),
    };
    push(word, instruction, step);
}

/// `sbfm` and `ubfm`, which shift, extend and extract.
fn move_bits(word: Encoding, instruction: &mut Instruction) {
    let (to, from) = (register(word, 0), register(word, 5));
    let (rotation, highest) = (word.field(16, 6), word.field(10, 6));
    let width = if is_wide(word) { 64 } else { 32 };
    let step = match (rotation, highest) {
        (0, 31) => Step::Set(to, Sum { extension: Extension::Signed, ..Sum::scaled(from, 1) }),
        _ if highest < rotation && rotation < width => {
            let is_shift = highest + 1 == rotation;
            let extension = if is_shift { Extension::None } else { Extension::Signed };
            Step::Set(to, Sum { extension, ..Sum::scaled(from, 1 << (width - rotation)) })
        }
        _ => Step::Number(to),
    };
    push(word, instruction, step);
}

/// The immediate of a logical instruction: a rotated run of ones, repeated to fill 64 bits.
fn bit_mask(word: Encoding) -> i64 {
    let ones = word.field(10, 6);
    let size = 1 << (word.field(22, 1) << 6 | !ones & 0x3f).max(2).ilog2();
    let run = u64::MAX >> (63 - ones % size);
    let repeated = (0..64).step_by(size as usize).fold(0, |all, at| all | run << at);
    repeated.rotate_right(word.field(16, 6)).cast_signed()
}

pub fn with_registers(word: Encoding, instruction: &mut Instruction) {
    let (to, first, second) = (register(word, 0), unless_zero(word, 5), unless_zero(word, 16));
    let is_extended = word.is(0x1f20_0000, 0x0b20_0000);
    let only_sets_flags = word.is(0x1fe0_0000, 0x1a40_0000); // ccmp
    if only_sets_flags || (to == SP && !(is_extended && word.field(29, 1) == 0)) {
        return;
    }
    let sum = |base, scale| Sum { base, index: second, scale, ..Sum::default() };
    let step = if is_extended {
        let sum = sum(Some(register(word, 5)), sign(word) << word.field(10, 3));
        Step::Set(to, Sum { extension: extension(word), ..sum })
    } else if word.is(0x1fe0_0000, 0x0b00_0000) {
        Step::Set(to, sum(first, sign(word) << word.field(10, 6))) // add and sub, with lsl
    } else if word.is(0x1f20_0000, 0x0b00_0000) {
        instruction.steps.push(Step::Number(SCRATCH)); // add and sub, with lsr or asr
        Step::Set(to, sum(first, 0).plus(SCRATCH, 1))
    } else if word.is(0x7fe0_ffe0, 0x2a00_03e0) {
        Step::Set(to, Sum { base: second, ..Sum::default() }) // mov
    } else if word.is(0x7fe0_0c00, 0x1a80_0000) {
        instruction.steps.push(Step::Set(SCRATCH, Sum::constant(0))); // csel
        Step::Choose(to, [first, second].map(|it| it.unwrap_or(SCRATCH)))
    } else if let (true, Some(first), Some(second)) = (is_multiply_add(word), first, second) {
        multiply(word, [first, second], instruction);
        let added = Sum { base: unless_zero(word, 10), ..Sum::default() };
        Step::Set(to, added.plus(SCRATCH, if word.field(15, 1) == 0 { 1 } else { -1 }))
    } else if word.is(0x7fe0_0000, 0x1ac0_0000) {
        Step::Number(to) // divisions and shifts
    } else {
        Step::Forget(to)
    };
    push(word, instruction, step);
}

fn is_multiply_add(word: Encoding) -> bool {
    word.is(0x7f40_0000, 0x1b00_0000)
}

/// Leaves the product in the scratch register.
fn multiply(word: Encoding, factors: [Register; 2], instruction: &mut Instruction) {
    instruction.steps.push(Step::Multiply(SCRATCH, factors));
    if word.field(21, 1) == 1 {
        instruction.steps.push(Step::Narrow(SCRATCH));
    }
}

fn is_wide(word: Encoding) -> bool {
    word.field(31, 1) == 1
}

/// 1 for an addition, and -1 for a subtraction.
fn sign(word: Encoding) -> i64 {
    if word.field(30, 1) == 0 { 1 } else { -1 }
}

fn push(word: Encoding, instruction: &mut Instruction, step: Step) {
    instruction.steps.push(step);
    instruction.steps.extend(step.written().filter(|_| !is_wide(word)).map(Step::Narrow));
}
