//! Finds the instruction that caused a sample which landed after it.
//!
//! An interrupt is taken once the slow instruction is done, so its sample shows the next one to
//! run. In `while (o) { o = o->next; sum += o->quantity; }` the load of `quantity` misses the
//! cache, and the samples land on the load of `next`. Going back is certain where one instruction
//! leads to the sample. Where several do, it is done only if the others cannot have caused the
//! sample.

use super::access::Landing;
use super::code::graph::Graph;
use super::code::instruction::{Flow, Instruction, Quirk};

#[derive(Clone, Copy, PartialEq)]
pub enum Culprit {
    /// The instruction at this position.
    Instruction(usize),
    /// The return from the function that the instruction at this position called.
    Return(usize),
    /// One of several instructions, none of which touches memory.
    NoAccess,
    /// An instruction of another function.
    Caller,
    /// Several instructions could have caused the sample.
    Doubtful,
}

/// The instructions that can run just before each instruction.
pub struct Predecessors {
    /// For each instruction, the culprit of a sample that lands after any instruction, and that of
    /// one that lands after an access.
    culprits: Vec<[Culprit; 2]>,
}

impl Predecessors {
    pub fn new(code: &[Instruction], graph: &Graph) -> Self {
        let mut culprits = vec![[Culprit::Doubtful; 2]; code.len()];
        for (index, block) in graph.blocks.iter().enumerate() {
            let mut before = Vec::new();
            for &from in &block.predecessors {
                let from_block = &graph.blocks[from];
                let jumps = match from_block.instructions.is_empty() {
                    true => &from_block.predecessors[..],
                    false => &[from],
                };
                before.extend(
                    jumps.iter().map(|&it| (graph.blocks[it].instructions.end - 1, from >= index)),
                );
            }
            for at in block.instructions.clone() {
                if !block.is_root || at != block.instructions.start {
                    culprits[at] =
                        [after_instruction(code, at, &before), after_access(code, at, &before)];
                }
                before.clear();
                before.push((at, false));
            }
        }
        culprits[graph.entry] = [Culprit::Caller; 2];
        Self { culprits }
    }

    pub fn culprit(&self, at: usize, landing: Landing) -> Culprit {
        match landing {
            Landing::Exact => Culprit::Instruction(at),
            Landing::AfterInstruction => self.culprits[at][0],
            Landing::AfterAccess => self.culprits[at][1],
        }
    }
}

/// `before` has each predecessor of the instruction at `at`, and whether it closes a loop.
fn after_instruction(code: &[Instruction], at: usize, before: &[(usize, bool)]) -> Culprit {
    // The processor retires a comparison together with the jump that follows it.
    let fused_start = |from: usize| {
        let compares = |it: &Instruction| it.quirk == Quirk::Fusible && it.memory.is_some();
        let is_fused =
            matches!(code[from].flow, Flow::Branch(_)) && from > 0 && compares(&code[from - 1]);
        from - usize::from(is_fused)
    };
    let mut accesses = before.iter().filter(|(from, _)| code[fused_start(*from)].memory.is_some());
    let rounds = before.iter().filter(|(_, closes_loop)| *closes_loop).count();
    match (before, accesses.next(), accesses.next()) {
        _ if code[at].quirk == Quirk::Repeated => Culprit::Instruction(at),
        (&[(from, _)], ..) => blame(code, fused_start(from)),
        (_, None, _) => Culprit::NoAccess,
        // Only the loop's back edge touches memory. The other predecessors run once, to enter the
        // loop, so they are unlikely to have caused the sample.
        (_, Some(&(from, true)), None) if rounds == 1 => blame(code, fused_start(from)),
        _ => Culprit::Doubtful,
    }
}

fn after_access(code: &[Instruction], at: usize, before: &[(usize, bool)]) -> Culprit {
    let unfinished = (code[at].quirk == Quirk::Repeated).then_some(at);
    let mut accesses =
        before.iter().map(|it| it.0).chain(unfinished).filter(|&it| code[it].memory.is_some());
    match (accesses.next(), accesses.next()) {
        (Some(from), None) => blame(code, from),
        _ => Culprit::Doubtful,
    }
}

fn blame(code: &[Instruction], from: usize) -> Culprit {
    if code[from].is_call() { Culprit::Return(from) } else { Culprit::Instruction(from) }
}
