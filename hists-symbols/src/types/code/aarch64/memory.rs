//! The aarch64 instructions that load and store.

use super::operands::{SP, extension, register, unless_zero};
use crate::aarch64::Encoding;
use crate::types::access::Direction;
use crate::types::code::instruction::{Instruction, Memory, Quirk, Role, Step, Sum, WORD};

pub fn load_or_store(word: Encoding, instruction: &mut Instruction) {
    match word {
        _ if word.is(0x3a00_0000, 0x2800_0000) => pair(word, instruction),
        _ if word.is(0x3b20_0c00, 0x3820_0000) => atomic(word, instruction),
        _ if word.is(0x3a00_0000, 0x3800_0000) => single(word, instruction),
        _ if word.is(0x3f20_0c00, 0x1900_0000) => single(word, instruction), // ldapur, stlur
        _ if word.is(0x3f00_0000, 0x0800_0000) => ordered(word, instruction),
        _ if word.is(0x3b00_0000, 0x1800_0000) => literal(word, instruction),
        _ if word.is(0xbe00_0000, 0x0c00_0000) => vectors(word, instruction),
        _ => {
            instruction.quirk = Quirk::Invalid;
            let operands = [0, 5, 16].into_iter().filter_map(|at| unless_zero(word, at));
            instruction.steps.extend(operands.map(Step::Forget));
        }
    }
}

fn is_vector(word: Encoding) -> bool {
    word.field(26, 1) == 1
}

fn direction(is_load: bool) -> Direction {
    if is_load { Direction::Load } else { Direction::Store }
}

fn at_base(word: Encoding, offset: i64) -> Sum {
    Sum::offset(register(word, 5), offset)
}

/// Loads or stores the general register in the field at `lowest`.
fn transfer(word: Encoding, lowest: u32, is_load: bool, at: u8, size: u8) -> Option<Step> {
    let register = unless_zero(word, lowest).filter(|_| !is_vector(word))?;
    match is_load {
        true => Some(Step::Load { to: register, at, size }),
        false => (size == 8).then_some(Step::Store { from: register, at }),
    }
}

/// Moves the base register after the access. With the stack pointer, that is a push or a pop.
fn write_back(word: Encoding, offset: i64, instruction: &mut Instruction) {
    let base = register(word, 5);
    instruction.steps.push(Step::Set(base, at_base(word, offset)));
    if let Some(memory) = instruction.memory.as_mut().filter(|_| base == SP) {
        memory.role = Role::Stack;
    }
}

fn single(word: Encoding, instruction: &mut Instruction) {
    let opcode = word.field(22, 2);
    let (scale, is_load) = match is_vector(word) {
        true => (if opcode >= 2 { 4 } else { word.field(30, 2) }, opcode & 1 == 1),
        false => (word.field(30, 2), opcode != 0),
    };
    let is_prefetch = (scale, opcode) == (3, 2);
    let (distance, mut moves_base) = (word.signed(12, 9), false);
    let address = match (word.field(24, 6) & 0b111011, word.field(21, 1), word.field(10, 2)) {
        (0b111001, ..) => at_base(word, i64::from(word.field(10, 12)) << scale),
        (_, 1, _) => Sum {
            index: unless_zero(word, 16),
            scale: 1 << (scale * word.field(12, 1)),
            extension: extension(word),
            ..at_base(word, 0)
        },
        (_, _, mode) => {
            moves_base = mode & 1 == 1;
            at_base(word, if mode == 1 { 0 } else { distance })
        }
    };
    let size = if is_prefetch { 1 } else { 1 << scale };
    instruction.memory = Some(Memory::new(address, size.into(), direction(is_load)));
    instruction.steps.extend(transfer(word, 0, is_load, 0, size).filter(|_| !is_prefetch));
    if moves_base {
        write_back(word, distance, instruction);
    }
}

fn pair(word: Encoding, instruction: &mut Instruction) {
    let size: u8 = 4 << if is_vector(word) { word.field(30, 2) } else { word.field(31, 1) };
    let (is_load, mode) = (word.field(22, 1) == 1, word.field(23, 2));
    let distance = word.signed(15, 7) * i64::from(size);
    let address = at_base(word, if mode == 1 { 0 } else { distance });
    instruction.memory = Some(Memory::new(address, 2 * u64::from(size), direction(is_load)));
    instruction.steps.extend(transfer(word, 0, is_load, 0, size));
    instruction.steps.extend(transfer(word, 10, is_load, size, size));
    if mode & 1 == 1 {
        write_back(word, distance, instruction);
    }
}

/// `ldadd`, `swp` and their like, which load the old value, and `ldapr`.
fn atomic(word: Encoding, instruction: &mut Instruction) {
    let size = 1 << word.field(30, 2);
    let direction = if word.field(12, 4) == 0b1100 { Direction::Load } else { Direction::Update };
    instruction.memory = Some(Memory::new(at_base(word, 0), size.into(), direction));
    instruction.steps.extend(transfer(word, 0, true, 0, size));
}

/// Exclusive loads and stores, those that acquire and release, and compare-and-swap.
fn ordered(word: Encoding, instruction: &mut Instruction) {
    let (is_load, is_exclusive) = (word.field(22, 1) == 1, word.field(23, 1) == 0);
    let size: u8 = 1 << word.field(30, 2);
    let mut memory = Memory::new(at_base(word, 0), size.into(), direction(is_load));
    let status = unless_zero(word, 16);
    match (word.field(21, 1), is_exclusive) {
        (0, _) => {
            instruction.steps.extend(transfer(word, 0, is_load, 0, size));
            instruction.steps.extend(status.map(Step::Number));
        }
        (_, false) => {
            memory.direction = Direction::Update;
            instruction.steps.extend(transfer(word, 16, true, 0, size));
        }
        // These work on a pair of registers.
        (_, true) => {
            memory.size = WORD << word.field(30, 1);
            let is_swap = word.field(31, 1) == 0;
            let written = match (is_swap, is_load) {
                (true, _) => [status, status.map(|it| it + 1).filter(|&it| it != SP)],
                (false, true) => [unless_zero(word, 0), unless_zero(word, 10)],
                (false, false) => [status, None],
            };
            memory.direction = if is_swap { Direction::Update } else { memory.direction };
            instruction.steps.extend(written.into_iter().flatten().map(Step::Forget));
        }
    }
    instruction.memory = Some(memory);
}

fn literal(word: Encoding, instruction: &mut Instruction) {
    let address = Sum::address(instruction.address.wrapping_add_signed(4 * word.signed(5, 19)));
    let opcode = word.field(30, 2);
    let size: u8 = 4 << if is_vector(word) { opcode } else { opcode & 1 };
    instruction.memory = Some(Memory::new(address, size.into(), Direction::Load));
    instruction.steps.extend(transfer(word, 0, true, 0, size).filter(|_| opcode != 3));
}

/// `ld1` to `ld4`, and their stores.
fn vectors(word: Encoding, instruction: &mut Instruction) {
    let size = if word.field(24, 1) == 0 {
        let registers = [4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2].get(word.field(12, 4) as usize);
        registers.map_or(0, |count| count << (3 + word.field(30, 1)))
    } else {
        let elements = (word.field(13, 1) << 1 | word.field(21, 1)) + 1;
        elements
            << match word.field(14, 2) {
                2 => 2 + word.field(10, 1),
                3 => word.field(10, 2),
                scale => scale,
            }
    };
    let direction = direction(word.field(22, 1) == 1);
    instruction.memory = Some(Memory::new(at_base(word, 0), size.into(), direction));
    match (word.field(23, 1), unless_zero(word, 16)) {
        (0, _) => {}
        (_, None) => write_back(word, size.into(), instruction),
        (_, Some(by)) => {
            instruction.steps.push(Step::Set(register(word, 5), at_base(word, 0).plus(by, 1)));
        }
    }
}

/// SVE. Its vectors have no fixed length, so neither have its accesses.
pub fn scalable_vector(word: Encoding, instruction: &mut Instruction) {
    if word.field(31, 1) == 1 {
        let memory = Memory::new(at_base(word, 0), 1, direction(word.field(29, 2) != 3));
        instruction.memory = Some(Memory { role: Role::Block, ..memory });
    } else if word.is(0xffa0_f800, 0x0420_5000) {
        instruction.steps.push(Step::Forget(register(word, 0))); // addvl, addpl
    } else {
        instruction.steps.extend(unless_zero(word, 0).map(Step::Forget));
    }
}
