//! What stays the same while a function is analysed.

use super::place::Place;
use super::value::Value;
use super::variables::Variables;
use crate::types::access::Unknown;
use crate::types::code::Machine;
use crate::types::code::frame::Frame;
use crate::types::code::graph::Graph;
use crate::types::code::instruction::Instruction;
use crate::types::program::Program;

pub struct Facts<'f, 'a> {
    pub program: &'f Program<'a>,
    pub machine: &'static Machine,
    pub code: &'f [Instruction],
    pub graph: &'f Graph,
    pub frame: Frame,
    pub variables: Variables<'a>,
}

impl<'f, 'a> Facts<'f, 'a> {
    pub fn new(
        program: &'f Program<'a>,
        machine: &'static Machine,
        code: &'f [Instruction],
        graph: &'f Graph,
    ) -> Self {
        let frame = Frame::new(code, graph, machine);
        let variables = Variables::new(program, code, &frame, machine);
        Self { program, machine, code, graph, frame, variables }
    }

    /// The place that a pointer has before the instruction at a position.
    pub fn place(&self, at: usize, value: Value<'a>) -> Result<Place<'a>, Unknown> {
        let place = |value| self.place_on_all_paths(at, value);
        if value.slack == 0 {
            return place(value);
        }
        // The slack is a part of either the index or the field's offset. Both readings are tried,
        // and the place is unknown if they lead to different fields.
        let readings = [value.moved(-i64::from(value.slack)), value].map(|value| {
            let place = place(value)?;
            Ok((place, place.field()?))
        });
        match readings {
            [Ok((_, a)), Ok((_, b))] if !a.is_same_field(&b) => Err(Unknown::Arithmetic),
            [Ok((place, _)), _] | [_, Ok((place, _))] => Ok(place),
            [Err(cause), _] => Err(cause),
        }
    }

    fn place_on_all_paths(&self, at: usize, value: Value<'a>) -> Result<Place<'a>, Unknown> {
        let place = |value| self.variables.place(self.program, at, value);
        let field =
            |by: i32| place(Value { stride: 0, ..value.moved(by.into()) }).ok()?.field().ok();
        match (value.spread != 0).then(|| field(0).zip(field(value.spread))).flatten() {
            Some((a, b)) if !a.is_same_field(&b) => Err(Unknown::Arithmetic),
            _ => place(value),
        }
    }
}
