//! Grows the tree of call stacks.
//!
//! The tree has millions of nodes, so each visit to its hash table is a cache miss. Most are
//! avoided: a stack starts from the frames that it shares with its thread's last, and a child that
//! directly follows its parent in the table, as all do below a new node, is never hashed. Workers
//! take the others, as they [`find`](Stacks::find) how much of each stack is there already.

use hists_core::index::Index;
use hists_core::model::{Id, LocationId, StackId, StackNode, Table};

use super::decoded::{Decoded, KnownStacks};
use super::sites::{InlineFrames, PackedLocation, Sites};

type Nodes = Table<StackId, StackNode>;

#[derive(Default)]
pub struct Stacks {
    later_children: Index<2>,
    /// For each thread of the chunk, its last stack as it was after each frame.
    paths: Vec<Vec<StackId>>,
}

impl Stacks {
    /// Fills `decoded.stacks`.
    pub fn find(&self, decoded: &mut Decoded, sites: &Sites, nodes: &Nodes) {
        let KnownStacks { by_frame, missing } = &mut decoded.stacks;
        by_frame.clear();
        missing.clear();
        let frames = &decoded.frames.found;
        if frames.is_empty() {
            return;
        }
        // Each goes only as far as the tree does.
        let mut paths = vec![Vec::new(); decoded.threads.len()];
        for sample in decoded.samples.iter().filter(|sample| sample.kept + sample.fresh > 0) {
            let path = &mut paths[usize::from(sample.slot)];
            let fresh = by_frame.len()..by_frame.len() + usize::from(sample.fresh);
            if path.len() >= sample.kept.into() {
                path.truncate(sample.kept.into());
                let mut stack = path.last().copied().unwrap_or(StackId::EMPTY);
                for &frame in &frames[fresh.clone()] {
                    let mut locations = sites.frames(frame).locations();
                    let step = |caller, location| self.child(StackNode { caller, location }, nodes);
                    match locations.try_fold(stack, step) {
                        Ok(found) => stack = found,
                        Err(node) => {
                            missing.push(key(node));
                            break;
                        }
                    }
                    path.push(stack);
                    by_frame.push(stack);
                }
            }
            by_frame.resize(fresh.end, StackId::EMPTY);
        }
    }

    #[inline(always)]
    fn child(&self, node: StackNode, nodes: &Nodes) -> Result<StackId, StackNode> {
        let next = node.caller.index() + 1;
        if nodes.items().get(next) == Some(&node) {
            return Ok(StackId::at(next));
        }
        self.later_children.get(key(node)).map(StackId).ok_or(node)
    }

    pub fn start_chunk(&mut self, decoded: &Decoded) {
        self.paths.resize_with(decoded.threads.len().max(self.paths.len()), Vec::new);
        self.later_children.warm(decoded.stacks.missing.iter().copied());
    }

    /// The stack of the `kept` outer frames of a thread's last, and then the `fresh` ones. `known`
    /// is their part of [`KnownStacks::by_frame`].
    #[inline(always)]
    pub fn next(
        &mut self,
        (thread, kept): (usize, u16),
        (fresh, known): (&[PackedLocation], &[StackId]),
        sites: &Sites,
        nodes: &mut Nodes,
    ) -> StackId {
        let (path, index) = (&mut self.paths[thread], &mut self.later_children);
        path.truncate(kept.into());
        path.extend(known.iter().take_while(|&&stack| stack != StackId::EMPTY));
        let mut stack = path.last().copied().unwrap_or(StackId::EMPTY);
        for &frame in &fresh[path.len() - usize::from(kept)..] {
            for location in sites.frames(frame).locations() {
                stack = intern(index, StackNode { caller: stack, location }, nodes);
            }
            path.push(stack);
        }
        stack
    }
}

impl InlineFrames {
    /// The frame, and the functions inlined there.
    #[inline(always)]
    fn locations(self) -> impl Iterator<Item = LocationId> {
        (self.frame.0..self.frame.0 + 1 + self.inlined).map(LocationId)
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
