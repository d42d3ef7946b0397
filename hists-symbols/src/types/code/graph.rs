//! A function's control flow graph.
//!
//! Some code is reached in ways that the instructions do not show, as the landing pads of
//! exceptions are. Such a block becomes a root, at which nothing is known about the registers.

use std::ops::Range;

use super::instruction::{Flow, Instruction, Quirk, position};
use super::jump_tables::IndirectJumps;

#[derive(Default)]
pub struct Block {
    /// The positions of the instructions. One block may have none: the artificial block that joins
    /// the unresolved indirect jumps to all their possible targets.
    pub instructions: Range<usize>,
    pub predecessors: Vec<usize>,
    pub successors: Vec<usize>,
    /// Whether the block can be entered from outside the graph.
    pub is_root: bool,
}

/// The blocks are in reverse postorder. So an edge closes a loop exactly if it does not lead to a
/// later block. Padding that never runs is in no block.
pub struct Graph {
    pub blocks: Vec<Block>,
    /// The position of the function's first instruction.
    pub entry: usize,
}

impl Graph {
    /// `returns` says whether the call at a position can return.
    pub fn new(
        code: &[Instruction],
        entry: usize,
        jumps: &IndirectJumps,
        returns: impl Fn(usize) -> bool,
    ) -> Self {
        // The position after the last instruction stands for the artificial block that leads to the
        // shared targets of indirect jumps.
        let shared = code.len();
        let mut edges = Vec::new();
        for (at, instruction) in code.iter().enumerate() {
            if let Flow::Jump(target) | Flow::Branch(target) = instruction.flow {
                edges.extend(position(code, target).map(|target| (at, target)));
            }
        }
        for (at, targets) in &jumps.resolved {
            edges.extend(targets.iter().map(|&target| (*at, target)));
        }
        let has_shared = !jumps.shared_targets.is_empty();
        edges.extend(jumps.sharing.iter().filter(|_| has_shared).map(|&at| (at, shared)));
        edges.extend(jumps.shared_targets.iter().map(|&target| (shared, target)));
        let mut is_target = vec![false; shared + 1];
        edges.iter().map(|edge| edge.1).chain([entry]).for_each(|at| is_target[at] = true);

        let mut runs = split(code, &is_target, &mut edges, returns);
        runs.extend(has_shared.then_some(shared..shared));
        let block_of = |at| runs.partition_point(|run| run.start <= at) - 1;
        let mut blocks = Vec::from_iter(
            runs.iter().map(|run| Block { instructions: run.clone(), ..Block::default() }),
        );
        edges.sort_unstable();
        edges.dedup();
        for (from, to) in edges.into_iter().map(|(from, to)| (block_of(from), block_of(to))) {
            blocks[from].successors.push(to);
            blocks[to].predecessors.push(from);
        }
        Self { blocks: in_reverse_postorder(blocks, block_of(entry)), entry }
    }
}

/// Cuts the code into runs that are entered only at their start, and adds the edges by which one
/// run falls into the next.
fn split(
    code: &[Instruction],
    is_target: &[bool],
    edges: &mut Vec<(usize, usize)>,
    returns: impl Fn(usize) -> bool,
) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut is_fallen_into = false;
    for (at, instruction) in code.iter().enumerate() {
        if !is_fallen_into && !is_target[at] && instruction.quirk == Quirk::Padding {
            continue;
        }
        let follows_branch = is_fallen_into && matches!(code[at - 1].flow, Flow::Branch(_));
        match runs.last_mut() {
            Some(run) if is_fallen_into && !is_target[at] && !follows_branch => run.end = at + 1,
            _ => {
                edges.extend(is_fallen_into.then(|| (at - 1, at)));
                runs.push(at..at + 1);
            }
        }
        // Only before a label does it matter whether a call returns, and finding out has a cost.
        let precedes_label = || {
            let next =
                (at + 1..code.len()).find(|&it| is_target[it] || code[it].quirk != Quirk::Padding);
            next.is_some_and(|next| is_target[next])
        };
        is_fallen_into = code.get(at + 1).is_some_and(|next| next.address == instruction.end())
            && match instruction.flow {
                Flow::Next | Flow::Branch(_) => true,
                Flow::Call(_) | Flow::IndirectCall(_) => !precedes_label() || returns(at),
                Flow::Jump(_) | Flow::IndirectJump(_) | Flow::Stop => false,
            };
    }
    runs
}

/// Sorts the blocks, and marks as roots those that the entry and earlier roots do not lead to.
fn in_reverse_postorder(mut blocks: Vec<Block>, entry: usize) -> Vec<Block> {
    let count = blocks.len();
    let orphans = Vec::from_iter((0..count).filter(|&it| blocks[it].predecessors.is_empty()));
    let (mut order, mut is_seen) = (Vec::new(), vec![false; count]);
    for root in [entry].into_iter().chain(orphans).chain(0..count) {
        if std::mem::replace(&mut is_seen[root], true) {
            continue;
        }
        blocks[root].is_root = true;
        let mut path = vec![(root, 0)];
        while let Some((block, visited)) = path.pop() {
            let Some(&next) = blocks[block].successors.get(visited) else {
                order.push(block);
                continue;
            };
            path.push((block, visited + 1));
            if !std::mem::replace(&mut is_seen[next], true) {
                path.push((next, 0));
            }
        }
    }
    let mut rank = vec![0; count];
    order.iter().rev().enumerate().for_each(|(place, &block)| rank[block] = place);
    let renumbered = order.iter().rev().map(|&block| {
        let mut block = std::mem::take(&mut blocks[block]);
        block.predecessors.iter_mut().chain(&mut block.successors).for_each(|it| *it = rank[*it]);
        block.predecessors.sort_unstable();
        block
    });
    renumbered.collect()
}
