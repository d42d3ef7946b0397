//! Grows the tree of call stacks.
//!
//! The tree has millions of nodes, so each visit to its hash table is a cache miss. Most are
//! avoided: a stack starts from the frames that it shares with its thread's last, and a child that
//! directly follows its parent in the table, as all do below a new node, is never hashed. Workers
//! take the others, as they [`find`](Stacks::find) how much of each stack is there already.

use std::ops::Range;

use hists_core::index::Index;
use hists_core::model::{Id, LocationId, StackId, StackNode, Table};

use super::decoded::Decoded;
use super::sites::{InlineFrames, PackedLocation, Sites};

type Nodes = Table<StackId, StackNode>;

#[derive(Default)]
pub struct Stacks {
    later_children: Index<2>,
    /// Both are kept for their memory.
    ids: Vec<StackId>,
    of_samples: Vec<StackId>,
}

/// The stacks of a chunk, as far as the tree has them.
#[derive(Default)]
pub struct KnownStacks {
    /// The empty stack, and then for each of the chunk's fresh frames the stack that ends in it.
    ids: Vec<StackId>,
    /// For each sample that has a stack.
    gaps: Vec<Gap>,
    /// The keys that were looked for in vain, and will be added.
    missing: Vec<[u32; 2]>,
}

/// The frames of a stack that the tree lacks, by their positions in [`KnownStacks::ids`].
struct Gap {
    caller: u32,
    frames: Range<u32>,
}

impl Stacks {
    /// Fills `decoded.stacks`.
    pub fn find(&self, decoded: &mut Decoded, sites: &Sites, nodes: &Nodes) {
        let (KnownStacks { ids, gaps, missing }, frames) =
            (&mut decoded.stacks, &decoded.frames.found);
        ids.clear();
        gaps.clear();
        missing.clear();
        if frames.is_empty() {
            return;
        }
        ids.resize(1 + frames.len(), StackId::EMPTY);
        // For each thread, the positions of the frames of its last stack.
        let (mut paths, mut fresh) = (vec![vec![0]; decoded.threads.len()], 1..1);
        for sample in decoded.samples.iter().filter(|sample| sample.kept + sample.fresh > 0) {
            fresh = fresh.end..fresh.end + u32::from(sample.fresh);
            let path = &mut paths[usize::from(sample.slot)];
            path.truncate(1 + usize::from(sample.kept));
            let mut gap = Gap { caller: path[path.len() - 1], frames: fresh.clone() };
            path.extend(fresh.clone());
            let mut stack = ids[gap.caller as usize];
            // Nothing can be beneath a frame that is itself missing.
            if stack != StackId::EMPTY || gap.caller == 0 {
                for at in fresh.clone() {
                    match self.callee(stack, frames[at as usize - 1], sites, nodes) {
                        Ok(found) => (stack, ids[at as usize]) = (found, found),
                        Err(node) => {
                            missing.push(key(node));
                            break;
                        }
                    }
                    (gap.caller, gap.frames.start) = (at, at + 1);
                }
            }
            gaps.push(gap);
        }
    }

    #[inline(always)]
    fn callee(
        &self,
        caller: StackId,
        frame: PackedLocation,
        sites: &Sites,
        nodes: &Nodes,
    ) -> Result<StackId, StackNode> {
        let step = |caller, location| self.child(StackNode { caller, location }, nodes);
        let frames = sites.frames(frame);
        frames.inlined().try_fold(step(caller, frames.frame)?, step)
    }

    #[inline(always)]
    fn child(&self, node: StackNode, nodes: &Nodes) -> Result<StackId, StackNode> {
        let next = node.caller.index() + 1;
        if nodes.items().get(next) == Some(&node) {
            return Ok(StackId::at(next));
        }
        self.later_children.get(key(node)).map(StackId).ok_or(node)
    }

    /// Adds what [`find`](Self::find) has left, and gives the stack of each sample that has one.
    pub fn complete(&mut self, decoded: &Decoded, sites: &Sites, nodes: &mut Nodes) -> &[StackId] {
        let (KnownStacks { ids: known, gaps, missing }, index) =
            (&decoded.stacks, &mut self.later_children);
        index.reserve(gaps.len());
        index.warm(missing.iter().copied());
        self.ids.clone_from(known);
        let ids = &mut self.ids[..];
        self.of_samples.clear();
        self.of_samples.extend(gaps.iter().map(|Gap { caller, frames }| {
            let (mut stack, gap) =
                (ids[*caller as usize], frames.start as usize..frames.end as usize);
            let found = &decoded.frames.found[gap.start - 1..gap.end - 1];
            for (id, &frame) in ids[gap].iter_mut().zip(found) {
                let mut step =
                    |caller, location| intern(index, StackNode { caller, location }, nodes);
                let frames = sites.frames(frame);
                stack = frames.inlined().fold(step(stack, frames.frame), step);
                *id = stack;
            }
            stack
        }));
        &self.of_samples
    }
}

impl InlineFrames {
    /// The functions inlined in the frame.
    #[inline(always)]
    fn inlined(self) -> impl Iterator<Item = LocationId> {
        (0..self.inlined).map(move |depth| LocationId(self.frame.0 + 1 + depth))
    }
}

#[inline(always)]
fn key(node: StackNode) -> [u32; 2] {
    [node.caller.0, node.location.0]
}

#[inline(always)]
fn intern(index: &mut Index<2>, node: StackNode, nodes: &mut Nodes) -> StackId {
    let next = node.caller.index() + 1;
    let Some(&follower) = nodes.items().get(next) else { return nodes.push(node) };
    if follower == node {
        return StackId::at(next);
    }
    StackId(index.get_or_insert_with(key(node), || nodes.push(node).0))
}
