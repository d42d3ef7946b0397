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
        self.variables.place(self.program, at, value)
    }
}
