//! A function's variables, by the instructions during which they are in a register or on the stack.

use std::ops::Range;

use super::place::{self, Neighbours, Place};
use super::value::{Base, Value};
use crate::dwarf::ranges::Ranges;
use crate::types::access::Unknown;
use crate::types::code::Machine;
use crate::types::code::frame::Frame;
use crate::types::code::instruction::{Instruction, Register, WORD};
use crate::types::function::{Location, Origin, Variable};
use crate::types::layout::{self, Holding};
use crate::types::program::{Program, TypeRef};

/// What a variable says about the value in a register.
#[derive(Clone, Copy, PartialEq)]
pub struct Claim<'a> {
    pub register: Register,
    pub value: Value<'a>,
}

struct OnStack<'a> {
    /// The positions of the instructions during which it is there.
    during: Range<usize>,
    /// Where the variable starts, or would start if all of it were there.
    start: i64,
    ty: TypeRef<'a>,
    /// Whether the stack has only the variable's address.
    is_indirect: bool,
}

pub struct Variables<'a> {
    /// The claims that hold before each instruction.
    claims: Vec<Vec<Claim<'a>>>,
    on_stack: Vec<OnStack<'a>>,
    /// The index in `on_stack` of the variables at each [`stack_key`].
    by_offset: Ranges<usize>,
}

/// An offset in the frame, as a number without a sign that sorts the same.
fn stack_key(offset: i64) -> u64 {
    offset.cast_unsigned() ^ 1 << 63
}

impl<'a> Variables<'a> {
    pub fn new(
        program: &Program<'a>,
        code: &[Instruction],
        frame: &Frame,
        machine: &Machine,
    ) -> Self {
        let mut claims = vec![Vec::new(); code.len()];
        let (mut on_stack, mut ranges) = (Vec::new(), Vec::new());
        for variable in &program.function.variables {
            let [first, end] = [variable.code.start, variable.code.end]
                .map(|address| code.partition_point(|it| it.address < address));
            let Some(ty) = (first < end).then(|| program.type_of(variable.ty)).flatten() else {
                continue;
            };
            if let Some(offset) = offset_in_frame(variable.location, first, frame, machine) {
                let ty = program.defined(ty).unwrap_or(ty);
                let is_indirect = matches!(variable.location, Location::Indirect(..));
                let piece = variable.piece.clone().unwrap_or(0..ty.size);
                let size = if is_indirect { WORD } else { piece.end - piece.start };
                ranges.push((
                    stack_key(offset)..stack_key(offset).saturating_add(size),
                    on_stack.len(),
                ));
                let start = offset.wrapping_sub(piece.start.cast_signed());
                on_stack.push(OnStack { during: first..end, start, ty, is_indirect });
            } else if let Some(claim) = claim(program, variable, ty)
                && claim.register < machine.registers
                && claim.register != machine.stack_pointer
            {
                let lacking = claims[first..end].iter_mut().filter(|it| !it.contains(&claim));
                lacking.for_each(|claims| claims.push(claim));
            }
        }
        Self { claims, on_stack, by_offset: Ranges::new(ranges) }
    }

    pub fn claims(&self, at: usize) -> &[Claim<'a>] {
        &self.claims[at]
    }

    fn at_offset(&self, at: usize, offset: i64) -> impl Iterator<Item = &OnStack<'a>> {
        let all = self.by_offset.at(stack_key(offset)).map(|index| &self.on_stack[index]);
        all.filter(move |variable| variable.during.contains(&at))
    }

    /// The place that a pointer has before the instruction at a position. For a part of the stack
    /// where no variable is, the error is [`Unknown::NoVariable`].
    pub fn place(
        &self,
        program: &Program<'a>,
        at: usize,
        value: Value<'a>,
    ) -> Result<Place<'a>, Unknown> {
        if value.base != Base::Frame {
            return place::outside_stack(program, value);
        }
        let here = || self.at_offset(at, value.offset).filter(|it| !it.is_indirect);
        // A variable that was moved or copied may still share its bytes with the new one.
        let outer = here().max_by_key(|it| (it.ty.size, layout::nested(it.ty, 0).count()));
        let outer = outer.ok_or(Unknown::NoVariable)?;
        let is_part = |inner: &OnStack| {
            let offset = u64::try_from(inner.start.wrapping_sub(outer.start));
            offset.is_ok_and(|it| layout::holds(outer.ty, it, inner.ty) != Holding::Not)
                || !layout::is_composite(inner.ty)
        };
        here().all(is_part).then_some(()).ok_or(Unknown::Conflict)?;
        let (offset, stride) =
            (value.offset.wrapping_sub(outer.start), value.stride.unsigned_abs());
        Ok(Place { ty: outer.ty, offset, stride, neighbours: Neighbours::Variables })
    }

    /// The pointers that variables say are in the word at an offset in the frame.
    pub fn pointers_in_slot(
        &self,
        program: &Program<'a>,
        at: usize,
        offset: i64,
    ) -> Vec<Value<'a>> {
        let pointer = |variable: &OnStack<'a>| match variable.is_indirect {
            true => Some(Value::object(variable.ty, 0, false)),
            false => place::pointer_in(
                program,
                variable.ty,
                offset.wrapping_sub(variable.start).cast_unsigned(),
            ),
        };
        self.at_offset(at, offset).filter_map(pointer).collect()
    }
}

/// Where a location is in the frame, from the instruction at the position `first` on.
fn offset_in_frame(
    location: Location,
    first: usize,
    frame: &Frame,
    machine: &Machine,
) -> Option<i64> {
    let (Location::Memory(origin, offset) | Location::Indirect(origin, offset)) = location else {
        return None;
    };
    let origin = match origin {
        Origin::FrameAddress => 0,
        Origin::FrameBase(it) | Origin::Register(it) if it == machine.frame_pointer => {
            frame.frame_pointer?
        }
        // A location for the whole function cannot mean the stack pointer in the prologue.
        Origin::Register(it) if it == machine.stack_pointer && first != frame.entry => {
            frame.stack_pointer[first]?
        }
        Origin::FrameBase(it) | Origin::Register(it) if it == machine.stack_pointer => {
            frame.settled_stack_pointer?
        }
        _ => return None,
    };
    Some(origin.wrapping_add(offset))
}

fn claim<'a>(program: &Program<'a>, variable: &Variable, ty: TypeRef<'a>) -> Option<Claim<'a>> {
    let (register, value, offset) = match (variable.location, &variable.piece) {
        (Location::Register(register, offset), piece) => {
            let piece = piece.clone().unwrap_or(0..ty.size);
            let is_word = piece.end - piece.start == WORD;
            (register, is_word.then(|| place::pointer_in(program, ty, piece.start))??, offset)
        }
        // A scalar that is said to be in memory is mostly just equal to some field.
        (Location::Memory(Origin::Register(register), offset), None)
            if layout::is_composite(ty) =>
        {
            (register, Value::object(ty, 0, false), offset)
        }
        _ => return None,
    };
    let value = match value.base {
        _ if offset == 0 => value,
        Base::Object(object) => Value::object(object.ty, offset.wrapping_neg(), false),
        _ => return None,
    };
    Some(Claim { register, value })
}
