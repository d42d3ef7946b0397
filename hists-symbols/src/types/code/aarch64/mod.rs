//! Decodes aarch64, by the groups of encodings in Arm's architecture reference manual. The
//! instructions that compilers use for addresses get exact steps. Any other instruction forgets the
//! register that it may write.

mod arithmetic;
mod memory;
mod operands;

pub use self::operands::SP;
use self::operands::{register, unless_zero};
use super::instruction::{Flow, Instruction, Quirk, Step};
use crate::aarch64::Encoding;

pub fn decode(bytes: &[u8], address: u64, code: &mut Vec<Instruction>) {
    let words = Encoding::all(bytes);
    for (at, &word) in words.iter().enumerate() {
        let address = address.wrapping_add(4 * at as u64);
        let mut instruction = Instruction { address, length: 4, ..Instruction::default() };
        match word.field(25, 4) {
            0b1000 | 0b1001 => arithmetic::with_immediate(word, &mut instruction),
            0b0101 | 0b1101 => arithmetic::with_registers(word, &mut instruction),
            0b1010 | 0b1011 => branch_or_system(word, &mut instruction),
            0b0100 | 0b0110 | 0b1100 | 0b1110 => memory::load_or_store(word, &mut instruction),
            0b0111 | 0b1111 => instruction.steps.extend(from_vector(word)),
            0b0010 => memory::scalable_vector(word, &mut instruction),
            _ => (instruction.flow, instruction.quirk) = (Flow::Stop, Quirk::Invalid),
        }
        if is_bounds_check(&words[at..]) {
            instruction.quirk = Quirk::Bounds(register(word, 5), word.field(10, 12));
        }
        code.push(instruction);
    }
}

/// Whether these words start with `cmp` and an immediate, whose branch is `b.hi` or `b.ls`.
fn is_bounds_check(words: &[Encoding]) -> bool {
    let branch = || words.iter().take(8).find(|word| word.branch_distance().is_some());
    words[0].is(0x7fc0_001f, 0x7100_001f)
        && branch().is_some_and(|it| it.is(0xff00_001e, 0x5400_0008))
}

fn branch_or_system(word: Encoding, instruction: &mut Instruction) {
    if let Some(distance) = word.branch_distance() {
        let target = instruction.address.wrapping_add_signed(distance);
        instruction.flow = match word.field(26, 6) {
            0b000101 => Flow::Jump(target),
            0b100101 => Flow::Call(target),
            _ => Flow::Branch(target),
        };
    } else if word.is(0xfe00_0000, 0xd600_0000) {
        instruction.flow = match word.field(21, 3) {
            0 => Flow::IndirectJump(register(word, 5)),
            1 => Flow::IndirectCall(register(word, 5)),
            _ => Flow::Stop,
        };
    } else if word.is(0xffff_ffe0, 0xd53b_d040) {
        instruction.steps.extend(unless_zero(word, 0).map(Step::ThreadPointer)); // mrs tpidr_el0
    } else if word.is(0xffe0_0000, 0xd520_0000) {
        instruction.steps.extend(unless_zero(word, 0).map(Step::Forget)); // mrs
    } else if word.is(0xffe0_0000, 0xd400_0000) {
        instruction.steps.push(Step::Forget(0)); // svc
    } else if word.is(0xffe0_0000, 0xd420_0000) {
        instruction.flow = Flow::Stop; // brk
    } else if word.0 == 0xd503_201f {
        instruction.quirk = Quirk::Padding;
    }
}

/// The few floating-point and vector instructions that write a general register.
fn from_vector(word: Encoding) -> Option<Step> {
    let is_conversion = word.is(0x5f20_fc00, 0x1e20_0000) || word.is(0x5f20_0000, 0x1e00_0000);
    let leaves_vector = is_conversion && !matches!(word.field(16, 3), 2 | 3 | 7);
    let moves_element = word.is(0xbfe0_ec00, 0x0e00_2c00);
    unless_zero(word, 0).filter(|_| leaves_vector || moves_element).map(Step::Forget)
}
