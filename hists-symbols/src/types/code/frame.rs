//! Where the stack pointer and the frame pointer are, at each instruction of a function.
//!
//! A place on the stack is an offset from the *frame address*, which is DWARF's CFA: the value of
//! the stack pointer before the call. The instructions are followed, and not the unwind tables,
//! because those describe only one of the two registers, and the kernel has none.

use std::collections::BTreeMap;

use super::Machine;
use super::graph::Graph;
use super::instruction::{Instruction, Quirk, Role, Step, Sum};

/// Aligning the stack pointer moves it by an unknown distance. The stack below the aligned pointer
/// is given offsets from this made-up value, which is far from all real offsets.
const ALIGNED_AREA: i64 = -1 << 40;

pub struct Frame {
    /// The position of the function's first instruction.
    pub entry: usize,
    /// The stack pointer before each instruction.
    pub stack_pointer: Vec<Option<i64>>,
    /// The stack pointer between the prologue and the epilogue, which LLVM's locations count from.
    pub settled_stack_pointer: Option<i64>,
    /// The frame pointer, if the function sets one up and keeps it.
    pub frame_pointer: Option<i64>,
}

impl Frame {
    pub fn new(code: &[Instruction], graph: &Graph, machine: &Machine) -> Self {
        let stack_pointer = vec![None; code.len()];
        let mut frame = Self {
            entry: graph.entry,
            stack_pointer,
            settled_stack_pointer: None,
            frame_pointer: None,
        };
        let mut starts = vec![None; graph.blocks.len()];
        let roots = || graph.blocks.iter().enumerate().filter(|(_, block)| block.is_root);
        for (entry, _) in roots().filter(|(_, block)| block.instructions.start == graph.entry) {
            frame.spread(
                code,
                graph,
                machine,
                &mut starts,
                entry,
                Some(machine.first_stack_pointer),
            );
        }
        frame.settled_stack_pointer = frame.commonest_stack_pointer(code, machine);
        for (root, _) in roots() {
            if starts[root].is_none() {
                frame.spread(code, graph, machine, &mut starts, root, frame.settled_stack_pointer);
            }
        }
        let is_restore = |it: &&Instruction| {
            it.memory.is_some_and(|it| {
                it.role == Role::Stack || it.address.base == Some(machine.stack_pointer)
            })
        };
        let writes = code.iter().filter(|it| it.writes(machine.frame_pointer) && !is_restore(it));
        frame.frame_pointer = frame.frame_pointer.filter(|_| writes.count() == 1);
        frame
    }

    /// Follows the stack pointer from a root. `starts` has its value at each block that has been
    /// reached.
    fn spread(
        &mut self,
        code: &[Instruction],
        graph: &Graph,
        machine: &Machine,
        starts: &mut [Option<Option<i64>>],
        root: usize,
        offset: Option<i64>,
    ) {
        // A call that does not return may seem to fall into code with another frame. So the edges
        // after calls are followed last, and never change a block that another edge has reached.
        let (mut pending, mut after_calls) = (vec![(root, offset)], Vec::<(usize, _)>::new());
        let was_reached = Vec::from_iter(starts.iter().map(Option::is_some));
        loop {
            let (block, offset) = match pending.pop() {
                Some(edge) => edge,
                None => match after_calls.pop() {
                    Some((block, _)) if starts[block].is_some() => continue,
                    Some(edge) => edge,
                    None => return,
                },
            };
            let mut offset = match starts[block] {
                None => offset,
                Some(known) if known.is_none() || known == offset || was_reached[block] => continue,
                Some(_) => None,
            };
            starts[block] = Some(offset);
            let block = &graph.blocks[block];
            for at in block.instructions.clone() {
                self.stack_pointer[at] = offset;
                offset = self.after(&code[at], offset, machine);
            }
            let mut backward = code[block.instructions.clone()].iter().rev();
            let last = backward.find(|it| it.quirk != Quirk::Padding);
            let edges = if last.is_some_and(Instruction::is_call) {
                &mut after_calls
            } else {
                &mut pending
            };
            edges.extend(block.successors.iter().map(|&next| (next, offset)));
        }
    }

    /// The stack pointer after an instruction.
    fn after(
        &mut self,
        instruction: &Instruction,
        mut offset: Option<i64>,
        machine: &Machine,
    ) -> Option<i64> {
        for step in &instruction.steps {
            let value = match *step {
                Step::Set(_, Sum { base: Some(base), index: None, constant, .. }) => {
                    let from_frame = self.frame_pointer.filter(|_| base == machine.frame_pointer);
                    let base = if base == machine.stack_pointer { offset } else { from_frame };
                    base.map(|base| base.wrapping_add(constant))
                }
                Step::And { .. } => Some(ALIGNED_AREA),
                _ => None,
            };
            if step.written() == Some(machine.stack_pointer) {
                offset = value;
            } else if step.written() == Some(machine.frame_pointer) && matches!(step, Step::Set(..))
            {
                self.frame_pointer = self.frame_pointer.or(value);
            }
        }
        offset
    }

    /// The most common value of the stack pointer among the instructions that make a call or
    /// address the stack.
    fn commonest_stack_pointer(&self, code: &[Instruction], machine: &Machine) -> Option<i64> {
        let is_based = |sum: &Sum| sum.base == Some(machine.stack_pointer);
        let takes_address = |step: &Step| matches!(step, Step::Set(to, sum) if is_based(sum) && *to != machine.stack_pointer);
        let mut counts = BTreeMap::new();
        for (instruction, offset) in code.iter().zip(&self.stack_pointer) {
            let is_use = instruction.is_call()
                || instruction
                    .memory
                    .is_some_and(|it| it.role != Role::Stack && is_based(&it.address))
                || instruction.steps.iter().any(takes_address);
            if let (true, Some(offset)) = (is_use, offset) {
                *counts.entry(*offset).or_insert(0_usize) += 1;
            }
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map(|(offset, _)| offset)
    }
}
