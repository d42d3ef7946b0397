//! Finds where a function's indirect jumps can go.
//!
//! A `switch` loads an entry from a table, may add it to an origin, and jumps there. One pass in
//! the order of addresses recognises that. A table is read for as long as its entries are
//! instructions of the function. That may list too many targets, which leaves more accesses
//! unknown, but makes none wrong.

use super::Machine;
use super::instruction::{Extension, Flow, Instruction, Memory, Quirk, REGISTERS, Register};
use super::instruction::{Step, Sum, WORD, position};

/// How far before a jump its epilogue is looked for, in instructions.
const NEAR: usize = 16;
/// The most entries that are read from one table.
const LONGEST_TABLE: u64 = 1 << 14;

/// The constant data of a binary, by link address.
pub trait Constants {
    fn bytes(&self, address: u64, size: u64) -> Option<&[u8]>;
    /// The address that the word at `address` holds once the binary is loaded.
    fn pointer(&self, address: u64) -> Option<u64>;
}

/// The edges of a function's indirect jumps, as positions of instructions. Jumps that are not
/// listed are tail calls.
#[derive(Default)]
pub struct IndirectJumps {
    /// Each jump whose own table is known, with its targets.
    pub resolved: Vec<(usize, Vec<usize>)>,
    /// The other jumps. Each may go to any of `shared_targets`.
    pub sharing: Vec<usize>,
    pub shared_targets: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Table {
    address: u64,
    entry_size: u8,
    length: u64,
}

/// What a register holds, as far as jumps are concerned.
#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Constant(u64),
    /// A number below this.
    Below(u64),
    Entry(Table),
    /// `origin` plus a scaled entry.
    Target {
        table: Table,
        origin: u64,
        scale: i64,
        is_signed: bool,
    },
    /// Some other sum of two registers.
    Sum,
}

pub fn find(code: &[Instruction], machine: &Machine, data: &dyn Constants) -> IndirectJumps {
    let mut jumps = IndirectJumps::default();
    if !code.iter().any(|it| matches!(it.flow, Flow::IndirectJump(_))) {
        return jumps;
    }
    let (mut known, mut mentioned) = ([Known::Nothing; REGISTERS], Vec::new());
    let mut has_unknown_table = false;
    for (at, instruction) in code.iter().enumerate() {
        let before = &code[at.saturating_sub(NEAR)..at];
        follow(instruction, &mut known, &mut mentioned);
        let Flow::IndirectJump(through) = instruction.flow else { continue };
        let held = known[usize::from(through)];
        let targets = match held {
            Known::Target { table, origin, scale, is_signed } => {
                relative_targets(code, data, table, origin, scale, is_signed)
            }
            _ => Vec::new(),
        };
        let is_computed = matches!(held, Known::Target { .. } | Known::Sum);
        if !targets.is_empty() {
            jumps.resolved.push((at, targets));
        } else if is_computed || matches!(held, Known::Entry(_)) || !ends_epilogue(before, machine)
        {
            has_unknown_table |= is_computed;
            jumps.sharing.push(at);
        }
    }
    if !jumps.sharing.is_empty() {
        mentioned.sort_unstable();
        mentioned.dedup();
        jumps.shared_targets = possible_targets(code, data, &mentioned, has_unknown_table);
    }
    jumps
}

/// Every label that the constants in a function lead to. If a table must exist and none is found,
/// any instruction may be a target.
fn possible_targets(
    code: &[Instruction],
    data: &dyn Constants,
    mentioned: &[u64],
    has_unknown_table: bool,
) -> Vec<usize> {
    let mut targets = Vec::new();
    for &address in mentioned.iter().filter(|_| has_unknown_table) {
        let table = Table { address, entry_size: 4, length: LONGEST_TABLE };
        targets.extend(relative_targets(code, data, table, address, 1, true));
    }
    if has_unknown_table && targets.is_empty() {
        return (0..code.len()).collect();
    }
    for &address in mentioned {
        let entry = |index| data.pointer(address.wrapping_add(index * WORD));
        targets.extend((0..LONGEST_TABLE).map_while(|index| position(code, entry(index)?)));
    }
    targets.sort_unstable();
    targets.dedup();
    targets
}

fn relative_targets(
    code: &[Instruction],
    data: &dyn Constants,
    table: Table,
    origin: u64,
    scale: i64,
    is_signed: bool,
) -> Vec<usize> {
    let size = u64::from(table.entry_size);
    let target = |index: u64| {
        let bytes = data.bytes(table.address.wrapping_add(index * size), size)?;
        let entry = bytes.iter().rev().fold(0, |entry, &byte| entry << 8 | i64::from(byte));
        let unused = if is_signed || size == 4 { 64 - 8 * size } else { 0 };
        position(code, origin.wrapping_add_signed((entry << unused >> unused).wrapping_mul(scale)))
    };
    (0..table.length).map_while(target).collect()
}

/// Whether these instructions end by taking the frame down, as those before a tail call do.
fn ends_epilogue(before: &[Instruction], machine: &Machine) -> bool {
    let mut run = before.iter().rev().take_while(|it| it.flow == Flow::Next);
    let raises = |step: &Step| match *step {
        Step::Set(to, sum) => to == machine.stack_pointer && sum.constant > 0,
        _ => false,
    };
    run.any(|it| it.steps.iter().any(raises))
}

/// Applies an instruction to what is known, and notes the constants that may be addresses.
fn follow(instruction: &Instruction, known: &mut [Known; REGISTERS], mentioned: &mut Vec<u64>) {
    let table = instruction.memory.and_then(|memory| table_in(&memory, known));
    mentioned.extend(table.map(|table| table.address));
    if let Quirk::Bounds(register, highest) = instruction.quirk {
        known[usize::from(register)] = Known::Below(u64::from(highest) + 1);
    }
    for step in &instruction.steps {
        let Some(to) = step.written() else { continue };
        known[usize::from(to)] = match *step {
            Step::Set(_, sum) => evaluate(sum, known),
            Step::And { mask: mask @ 0.., .. } => Known::Below(mask.cast_unsigned() + 1),
            Step::Narrow(_) => continue,
            // Pops are ignored. An epilogue in the middle of the function leaves it, so the code at
            // the next addresses still has the earlier values.
            Step::Load { .. } if instruction.is_stack_operation() => {
                continue;
            }
            Step::Load { .. } => table.map_or(Known::Nothing, Known::Entry),
            _ => Known::Nothing,
        };
        if let Known::Constant(address) = known[usize::from(to)] {
            mentioned.push(address);
        }
    }
}

fn table_in(memory: &Memory, known: &[Known]) -> Option<Table> {
    let Sum { base, index, constant, .. } = memory.address;
    let index = index?;
    let address = match [base, Some(index)].map(|it| it.map(|it| known[usize::from(it)])) {
        [Some(Known::Constant(address)), _] | [Some(_), Some(Known::Constant(address))] => address,
        [None, _] => 0,
        _ => return None,
    };
    let entry_size = u8::try_from(memory.size).ok().filter(|size| (1..=8).contains(size))?;
    let length = match known[usize::from(index)] {
        Known::Below(bound) => bound.min(LONGEST_TABLE),
        _ => LONGEST_TABLE,
    };
    Some(Table { address: address.wrapping_add_signed(constant), entry_size, length })
}

fn evaluate(sum: Sum, known: &[Known]) -> Known {
    let held = |register: Option<Register>| register.map(|it| known[usize::from(it)]);
    match (held(sum.base), held(sum.index)) {
        (None, None) => Known::Constant(sum.constant.cast_unsigned()),
        (Some(Known::Constant(base)), None) => {
            Known::Constant(base.wrapping_add_signed(sum.constant))
        }
        (Some(copied), None) if sum.constant == 0 => copied,
        (Some(Known::Constant(origin)), Some(Known::Entry(table)))
        | (Some(Known::Entry(table)), Some(Known::Constant(origin))) => {
            let is_signed = sum.extension == Extension::Signed;
            Known::Target { table, origin, scale: sum.scale, is_signed }
        }
        (Some(_), Some(_)) => Known::Sum,
        _ => Known::Nothing,
    }
}
