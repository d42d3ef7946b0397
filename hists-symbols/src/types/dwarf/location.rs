//! Reads the expressions that say where a variable is. Only the few shapes that tie a variable to
//! one register or one address are understood. Any other says nothing.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation};

use super::entry::Entry;
use crate::dwarf::entries::Slice;
use crate::types::code::instruction::Register;
use crate::types::function::{Location, Origin, Space};

type Operations<'a> = [Operation<Slice<'a>>];

/// Where a variable, or a piece of it, is.
pub struct Part {
    pub piece: Option<Range<u64>>,
    pub location: Location,
    /// Whether the location holds at the function's first instruction, in place of the code that it
    /// is given for.
    pub is_at_entry: bool,
}

fn operations<'a>(entry: &Entry, expression: Expression<Slice<'a>>) -> Vec<Operation<Slice<'a>>> {
    let all = expression.operations(entry.unit.get().encoding()).collect::<Result<_, _>>();
    all.unwrap_or_default()
}

fn general(register: gimli::Register) -> Option<Register> {
    register.0.try_into().ok()
}

/// What a function's `DW_OP_fbreg` counts from.
pub fn frame_base(function: &Entry) -> Option<Origin> {
    match operations(function, function.value(gimli::DW_AT_frame_base)?.exprloc_value()?)[..] {
        [Operation::CallFrameCFA] => Some(Origin::FrameAddress),
        [Operation::Register { register }] => general(register).map(Origin::FrameBase),
        _ => None,
    }
}

/// The address of a variable that is not on the stack.
pub fn fixed(variable: &Entry) -> Option<(Space, u64)> {
    let AttributeValue::Exprloc(expression) = variable.value(gimli::DW_AT_location)? else {
        return None;
    };
    let operations = operations(variable, expression);
    let address = match *operations.first()? {
        Operation::Address { address: value } | Operation::UnsignedConstant { value } => value,
        Operation::AddressIndex { index } | Operation::ConstantIndex { index } => {
            variable.unit.get().address(index).ok()?
        }
        _ => return None,
    };
    match operations[1..] {
        [Operation::TLS] => Some((Space::ThreadLocal, address)),
        // The linker moves the variables that it discards to address zero.
        _ if address == 0 => None,
        [] => Some((Space::Global, address)),
        // LLVM merges small variables into one.
        [Operation::PlusConstant { value }] => Some((Space::Global, address.wrapping_add(value))),
        _ => None,
    }
}

/// The parts of a local variable that an expression places.
pub fn parts(
    variable: &Entry,
    expression: Expression<Slice>,
    frame_base: Option<Origin>,
) -> Vec<Part> {
    let operations = operations(variable, expression);
    let (mut parts, mut bits) = (Vec::new(), 0_u64);
    for run in operations.split_inclusive(|it| matches!(it, Operation::Piece { .. })) {
        let (piece, run) = match *run {
            [ref run @ .., Operation::Piece { size_in_bits, bit_offset }] => {
                let start = bits;
                bits = bits.saturating_add(size_in_bits);
                if bit_offset.is_some() || !start.is_multiple_of(8) {
                    continue;
                }
                (Some(start / 8..bits / 8), run)
            }
            _ => (None, run),
        };
        let found = match *run {
            [Operation::EntryValue { expression }, Operation::StackValue] => {
                location(&self::operations(variable, Expression(expression)), None)
                    .map(|it| (it, true))
            }
            _ => location(run, frame_base).map(|it| (it, false)),
        };
        parts.extend(found.map(|(location, is_at_entry)| Part { piece, location, is_at_entry }));
    }
    parts
}

fn location(operations: &Operations, frame_base: Option<Origin>) -> Option<Location> {
    let (origin, mut offset, mut rest) = match *operations {
        [Operation::Register { register }] => {
            return Some(Location::Register(general(register)?, 0));
        }
        [Operation::RegisterOffset { register, offset, .. }, ref rest @ ..] => {
            (Origin::Register(general(register)?), offset, rest)
        }
        [Operation::FrameOffset { offset }, ref rest @ ..] => (frame_base?, offset, rest),
        _ => return None,
    };
    loop {
        (offset, rest) = match *rest {
            [Operation::PlusConstant { value }, ref rest @ ..] => {
                (offset.wrapping_add_unsigned(value), rest)
            }
            [Operation::UnsignedConstant { value }, Operation::Minus, ref rest @ ..] => {
                (offset.wrapping_sub_unsigned(value), rest)
            }
            _ => break,
        };
    }
    match (origin, rest) {
        (_, []) | (_, [Operation::Deref { size: 8, .. }, Operation::StackValue]) => {
            Some(Location::Memory(origin, offset))
        }
        (_, [Operation::Deref { size: 8, .. }]) => Some(Location::Indirect(origin, offset)),
        (Origin::Register(register), [Operation::StackValue]) => {
            Some(Location::Register(register, offset))
        }
        _ => None,
    }
}
