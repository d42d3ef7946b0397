//! Builds the nodes that a batch adds to the tree of stacks.
//!
//! Suppose that the tree has `main;parse`, and a sample has `main;parse;lex;getc`. The frames
//! `lex;getc` are the sample's *gap*. Workers find the gaps in parallel, as that only reads the
//! tree. One thread then makes the nodes for all gaps in order, so no node is made twice and the
//! ids do not depend on the number of threads.

use hists_core::index::Index;
use hists_core::model::{StackId, StackNode, Table};

use super::sites::{PackedLocation, Sites};

/// The inner frames of a sample's stack, which the tree lacks.
pub struct Gap {
    /// A position among its chunk's samples.
    pub sample: u32,
    /// The stack that calls the missing frames.
    pub stack: StackId,
    /// The number of missing frames.
    pub frames: u32,
}

/// The gaps of one chunk.
#[derive(Default)]
pub struct Gaps {
    pub list: Vec<Gap>,
    /// The frames of all gaps, with each gap's outermost frame first.
    pub frames: Vec<PackedLocation>,
}

/// The nodes that have ids, and have yet to join the tree.
#[derive(Default)]
pub struct NewNodes {
    /// The id of the first node.
    first: u32,
    nodes: Vec<StackNode>,
    /// The nodes that do not directly follow their caller, by key and in a list.
    later_children: Index<2>,
    later_ids: Vec<StackId>,
}

impl NewNodes {
    /// Starts a batch, whose first new node gets the id `first`.
    pub fn restart(&mut self, first: StackId) {
        self.first = first.0;
        self.later_children.clear();
    }

    /// Makes the nodes for a chunk's `gaps`, and writes the whole stack of each gap's sample to
    /// `stacks`. It leaves `gaps` empty.
    #[inline(never)]
    pub fn fill(&mut self, gaps: &mut Gaps, stacks: &mut [StackId], sites: &Sites) {
        let mut all_frames = &gaps.frames[..];
        for Gap { sample, mut stack, frames } in gaps.list.drain(..) {
            let mut frames = all_frames.split_off(..frames as usize).unwrap_or_default();
            while let [frame, rest @ ..] = frames {
                let node = StackNode { caller: stack, location: frame.frame() };
                let Some(child) = self.child(node) else { break };
                (stack, frames) = (sites.innermost(child, *frame), rest);
            }
            if !frames.is_empty() {
                stack = self.append(stack, frames, sites);
            }
            stacks[sample as usize] = stack;
        }
        gaps.frames.clear();
    }

    fn next_id(&self) -> StackId {
        StackId(self.first + self.nodes.len() as u32)
    }

    /// The id of `node`, if the batch has made it. Otherwise the caller must append `node` next,
    /// because the index may already hold that id for it.
    #[inline(always)]
    fn child(&mut self, node: StackNode) -> Option<StackId> {
        let new = self.next_id();
        if let Some(caller) = node.caller.0.checked_sub(self.first)
            && *self.nodes.get(caller as usize + 1)? == node
        {
            return Some(StackId(node.caller.0 + 1));
        }
        let id = self.later_children.get_or_insert_with(key(node), || {
            self.later_ids.push(new);
            new.0
        });
        (id != new.0).then_some(StackId(id))
    }

    /// Appends a node for each of `frames`, and returns the innermost.
    #[inline(always)]
    fn append(&mut self, caller: StackId, frames: &[PackedLocation], sites: &Sites) -> StackId {
        let (start, before) = (self.nodes.len(), self.next_id().0 - 1);
        let node = |(location, caller)| StackNode { caller: StackId(caller), location };
        if sites.has_inlined() {
            let locations = frames.iter().flat_map(|&frame| sites.frames(frame).outermost_first());
            self.nodes.extend(locations.zip(before..).map(node));
        } else {
            let callers = before..before + frames.len() as u32;
            self.nodes.extend(frames.iter().map(|frame| frame.frame()).zip(callers).map(node));
        }
        self.nodes[start].caller = caller;
        StackId(self.next_id().0 - 1)
    }

    /// Moves the nodes to the end of `tree`, and adds those that do not directly follow their
    /// caller to its index of `later_children`.
    pub fn join(&mut self, tree: &mut Table<StackId, StackNode>, later_children: &mut Index<2>) {
        if !self.later_ids.is_empty() {
            let entry = |id: StackId| (key(self.nodes[(id.0 - self.first) as usize]), id.0);
            later_children.extend(self.later_ids.drain(..).map(entry));
        }
        tree.extend(self.nodes.drain(..));
    }
}

#[inline(always)]
pub fn key(node: StackNode) -> [u32; 2] {
    [node.caller.0, node.location.0]
}
