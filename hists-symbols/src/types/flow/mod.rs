//! Follows pointers through a function, to find what each instruction touches.
//!
//! This is an abstract interpretation. Variables say what some registers point to. Each instruction
//! turns what is known before it into what is known after it, and where paths meet, only what holds
//! on all of them is kept. The blocks are run until nothing changes.

mod calls;
mod execute;
mod facts;
mod merge;
mod operand;
mod place;
mod reconcile;
mod state;
mod value;
mod variables;

pub use self::calls::written_target;
use self::facts::Facts;
use self::merge::Edge;
use self::state::State;
use self::value::{Base, Value};
use super::access::{Target, Unknown};
use super::code::Machine;
use super::code::graph::Graph;
use super::code::instruction::Instruction;
use super::program::Program;

/// The most passes over a function. A real function needs only a few more passes than the depth to
/// which its loops are nested.
const MOST_PASSES: usize = 100;

/// What each instruction touches.
pub fn targets(
    program: &Program,
    machine: &'static Machine,
    code: &[Instruction],
    graph: &Graph,
) -> Vec<Target> {
    let facts = Facts::new(program, machine, code, graph);
    let unreached = |it: &Instruction| match it.memory {
        Some(_) => Target::Unknown(Unknown::UnsupportedCode),
        None => Target::Nothing,
    };
    let mut targets = Vec::from_iter(code.iter().map(unreached));
    for (block, mut state) in graph.blocks.iter().zip(solve(&facts).into_iter().flatten()) {
        execute::run(&facts, block, &mut state, |at, operand| targets[at] = operand.target(&facts));
    }
    targets
}

/// The state before each block. `None` if the states do not settle.
fn solve<'a>(facts: &Facts<'_, 'a>) -> Option<Vec<State<'a>>> {
    let blocks = &facts.graph.blocks;
    let (mut before, mut after) = (vec![None; blocks.len()], vec![None; blocks.len()]);
    let mut is_stale = vec![true; blocks.len()];
    for _ in 0..MOST_PASSES {
        for (index, block) in blocks.iter().enumerate() {
            if !std::mem::take(&mut is_stale[index]) {
                continue;
            }
            let mut state = arriving(facts, index, before[index].as_ref(), &after)?;
            if before[index].as_ref() == Some(&state) {
                continue;
            }
            before[index] = Some(state.clone());
            execute::run(facts, block, &mut state, |_, _| {});
            if after[index].as_ref() != Some(&state) {
                after[index] = Some(state);
                block.successors.iter().for_each(|&next| is_stale[next] = true);
            }
        }
        if !is_stale.contains(&true) {
            return before.into_iter().collect();
        }
    }
    None
}

/// Merges the states that arrive at a block. The head of a loop also keeps what it had `earlier`,
/// so that it only ever loses knowledge, and the passes end.
fn arriving<'a>(
    facts: &Facts<'_, 'a>,
    index: usize,
    earlier: Option<&State<'a>>,
    after: &[Option<State<'a>>],
) -> Option<State<'a>> {
    let block = &facts.graph.blocks[index];
    let at = block.instructions.start;
    let (forward, back) =
        block.predecessors.split_at(block.predecessors.partition_point(|&it| it < index));
    let mut forward = forward.iter().filter_map(|&it| after[it].as_ref());
    let mut state = if block.is_root { at_root(facts, at) } else { forward.next()?.clone() };
    forward.for_each(|other| state.merge(facts, at, other, Edge::Forward));
    if let Some(earlier) = earlier.filter(|_| !back.is_empty()) {
        let entering = std::mem::replace(&mut state, earlier.clone());
        state.merge(facts, at, &entering, Edge::Forward);
    }
    for other in back.iter().filter_map(|&it| after[it].as_ref()) {
        state.merge(facts, at, other, Edge::Back);
    }
    Some(state)
}

fn at_root<'a>(facts: &Facts<'_, 'a>, at: usize) -> State<'a> {
    let mut state = State::unknown();
    if let Some(offset) = facts.frame.frame_pointer.filter(|_| at != facts.graph.entry) {
        state.set(facts.machine.frame_pointer, Value::exact(Base::Frame, offset));
    }
    state
}
