//! A function's variables, by the instructions during which they are in a register or on the stack.

use std::ops::Range;

use super::place::{self, Place};
use super::value::{Base, Value};
use crate::dwarf::ranges::Ranges;
use crate::types::access::Unknown;
use crate::types::code::Machine;
use crate::types::code::frame::Frame;
use crate::types::code::instruction::{Instruction, Register, WORD};
use crate::types::function::{Location, Origin, Variable};
use crate::types::layout::{self, Holding};
use crate::types::model::Neighbours;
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
    /// Whether only a piece of the variable is there, as happens when a register is spilled.
    is_piece: bool,
}

pub struct Variables<'a> {
    /// The claims that hold before each instruction, in the order of their registers.
    claims: Vec<Vec<Claim<'a>>>,
    changed: Vec<u64>,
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
                on_stack.push(OnStack {
                    during: first..end,
                    start,
                    ty,
                    is_indirect,
                    is_piece: variable.piece.is_some(),
                });
            } else if let Some(claim) = claim(program, variable, ty)
                && claim.register < machine.registers
                && claim.register != machine.stack_pointer
            {
                let lacking = claims[first..end].iter_mut().filter(|it| !it.contains(&claim));
                lacking.for_each(|claims| claims.push(claim));
            }
        }
        claims[frame.entry].extend(result_claim(program, machine));
        claims.iter_mut().for_each(|claims| claims.sort_by_key(|claim| claim.register));
        let differing = |pair: &[Vec<Claim>]| {
            let only_in =
                |side: usize| pair[side].iter().filter(move |it| !pair[1 - side].contains(it));
            if pair[0] == pair[1] {
                0
            } else {
                only_in(0).chain(only_in(1)).fold(0, |bits, it| bits | 1 << it.register)
            }
        };
        let changed = [u64::MAX].into_iter().chain(claims.windows(2).map(differing)).collect();
        Self { claims, changed, on_stack, by_offset: Ranges::new(ranges) }
    }

    /// The claims about each register that has any, before the instruction at a position.
    pub fn claims(&self, at: usize) -> impl Iterator<Item = &[Claim<'a>]> {
        self.claims[at].chunk_by(|a, b| a.register == b.register)
    }

    pub fn claims_about(&self, at: usize, register: Option<Register>) -> &[Claim<'a>] {
        self.claims(at).find(|it| Some(it[0].register) == register).unwrap_or_default()
    }

    /// The registers whose claims differ from those at the instruction before, as bits.
    pub fn changed(&self, at: usize) -> u64 {
        self.changed[at]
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
        if !here().all(is_part) {
            let is_spill = here().any(|it| it.is_piece);
            return Err(if is_spill { Unknown::NoVariable } else { Unknown::Conflict });
        }
        let (offset, stride) =
            (value.offset.wrapping_sub(outer.start), value.stride.unsigned_abs());
        Ok(Place { ty: outer.ty, offset, stride, neighbours: Neighbours::Variables })
    }

    /// Whether an offset in the frame belongs to a variable that is all there, and so has an
    /// address.
    pub fn has_whole_variable(&self, at: usize, offset: i64) -> bool {
        self.at_offset(at, offset).any(|it| !it.is_piece && !it.is_indirect)
    }

    /// The pointers that variables say are in the word at an offset in the frame.
    pub fn pointers_in_slot(
        &self,
        program: &Program<'a>,
        at: usize,
        offset: i64,
    ) -> Vec<Value<'a>> {
        let pointer = |variable: &OnStack<'a>| match variable.is_indirect {
            true => Some(Value::object(variable.ty, 0, Neighbours::Unknown)),
            false => place::pointer_in(
                program,
                variable.ty,
                offset.wrapping_sub(variable.start).cast_unsigned(),
            ),
        };
        self.at_offset(at, offset).filter_map(pointer).collect()
    }
}

/// A large result is written to memory, whose address the caller passes.
fn result_claim<'a>(program: &Program<'a>, machine: &Machine) -> Option<Claim<'a>> {
    let (function, register) = (program.function, machine.result_address);
    let result = program.type_of(function.result?).filter(|ty| ty.size > 2 * WORD)?;
    // The compiler may have dropped a result that no caller uses, and given its register away.
    let is_taken = function.variables.iter().any(|it| {
        it.code.contains(&function.entry)
            && matches!(it.location, Location::Register(at, _) | Location::Memory(Origin::Register(at), _) if at == register)
    });
    (!is_taken).then(|| Claim { register, value: Value::object(result, 0, Neighbours::Unknown) })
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
            (register, Value::object(ty, 0, Neighbours::Unknown), offset)
        }
        _ => return None,
    };
    let value = match value.base {
        _ if offset == 0 => value,
        Base::Object(object) => {
            Value::object(object.ty, offset.wrapping_neg(), Neighbours::Unknown)
        }
        _ => return None,
    };
    Some(Claim { register, value })
}
