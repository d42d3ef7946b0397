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
    /// Those that have been added since the workers last looked. They are few, and so in the cache.
    newest: Index<2>,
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
}

/// The frames of a stack that the tree lacks, by their positions in [`KnownStacks::ids`].
struct Gap {
    caller: u32,
    frames: Range<u32>,
}

impl Stacks {
    /// Must come between [`complete`](Self::complete) and the next [`find`](Self::find).
    pub fn settle(&mut self) {
        self.later_children.take_from(&mut self.newest);
    }

    /// Fills `decoded.stacks`.
    pub fn find(&self, decoded: &mut Decoded, sites: &Sites, nodes: &Nodes) {
        let (KnownStacks { ids, gaps }, frames) = (&mut decoded.stacks, &decoded.frames.found);
        ids.clear();
        gaps.clear();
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
                    let found = self.callee(stack, frames[at as usize - 1], sites, nodes);
                    let Some(found) = found else { break };
                    (stack, ids[at as usize]) = (found, found);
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
    ) -> Option<StackId> {
        let step = |caller, location| self.child(StackNode { caller, location }, nodes);
        let frames = sites.frames(frame);
        frames.inlined().try_fold(step(caller, frames.frame)?, step)
    }

    #[inline(always)]
    fn child(&self, node: StackNode, nodes: &Nodes) -> Option<StackId> {
        let next = node.caller.index() + 1;
        if nodes.items().get(next) == Some(&node) {
            return Some(StackId::at(next));
        }
        self.later_children.get(key(node)).map(StackId)
    }

    /// Adds what [`find`](Self::find) has left, and gives the stack of each sample that has one.
    pub fn complete(&mut self, decoded: &Decoded, sites: &Sites, nodes: &mut Nodes) -> &[StackId] {
        let KnownStacks { ids: known, gaps } = &decoded.stacks;
        let (older, newest) = (&self.later_children, &mut self.newest);
        self.ids.clone_from(known);
        let ids = &mut self.ids[..];
        self.of_samples.clear();
        self.of_samples.extend(gaps.iter().map(|Gap { caller, frames }| {
            let (mut stack, gap) =
                (ids[*caller as usize], frames.start as usize..frames.end as usize);
            let found = &decoded.frames.found[gap.start - 1..gap.end - 1];
            let mut rest = ids[gap].iter_mut().zip(found);
            while (stack.index() + 1 < nodes.len() || sites.has_inlined())
                && let Some((id, &frame)) = rest.next()
            {
                let frames = sites.frames(frame);
                // The tree may have had some of a frame's inlined functions, and then lacked one.
                let older = Some(older).filter(|_| frames.inlined > 0);
                let mut step =
                    |caller, location| intern(older, newest, StackNode { caller, location }, nodes);
                stack = frames.inlined().fold(step(stack, frames.frame), step);
                *id = stack;
            }
            // Beneath the newest node, all are new.
            let last = StackId::at(stack.index() + rest.len());
            nodes.extend(rest.zip(stack.0..last.0).map(|((id, frame), caller)| {
                *id = StackId(caller + 1);
                StackNode { caller: StackId(caller), location: frame.frame() }
            }));
            last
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
fn intern(
    older: Option<&Index<2>>,
    newest: &mut Index<2>,
    node: StackNode,
    nodes: &mut Nodes,
) -> StackId {
    let next = node.caller.index() + 1;
    let Some(&follower) = nodes.items().get(next) else { return nodes.push(node) };
    if follower == node {
        return StackId::at(next);
    }
    let known = older.and_then(|older| older.get(key(node)));
    StackId(known.unwrap_or_else(|| newest.get_or_insert_with(key(node), || nodes.push(node).0)))
}
