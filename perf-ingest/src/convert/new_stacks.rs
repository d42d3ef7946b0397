//! Builds the nodes that a batch adds to the tree of stacks.
//!
//! Suppose that the tree has `main;parse`, and a sample has `main;parse;lex;getc`. The frames
//! `lex;getc` are the sample's *gap*. Workers find the gaps in parallel, as that only reads the
//! tree. One thread then makes the nodes for all gaps in order, so no node is made twice and the
//! ids do not depend on the number of threads.

use hists_core::index::Index;
use hists_core::model::{Id, StackId, StackNode, Table};

use super::sites::{PackedLocation, Sites};

/// The tree of stacks.
pub type Nodes = Table<StackId, StackNode>;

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

/// Appends one batch's new nodes to the tree.
///
/// The tree lacked every gap's outermost node when the batch began, so a node can only be found
/// among those that the batch has made. Their index is small, and stays in the processor's cache.
#[derive(Default)]
pub struct NewNodes {
    /// The id of the batch's first node.
    first: u32,
    /// The batch's nodes that do not directly follow their caller, by key and in a list.
    later_children: Index<2>,
    later_ids: Vec<StackId>,
}

impl NewNodes {
    /// Starts a batch, whose nodes will follow those of `tree`.
    pub fn restart(&mut self, tree: &Nodes) {
        self.first = tree.len() as u32;
        self.later_children.clear();
    }

    /// Makes the nodes for a chunk's `gaps`, and writes the whole stack of each gap's sample to
    /// `stacks`. It leaves `gaps` empty.
    #[inline(never)]
    pub fn fill(
        &mut self,
        gaps: &mut Gaps,
        stacks: &mut [StackId],
        sites: &Sites,
        tree: &mut Nodes,
    ) {
        let mut all_frames = &gaps.frames[..];
        for Gap { sample, mut stack, frames } in gaps.list.drain(..) {
            let mut frames = all_frames.split_off(..frames as usize).unwrap_or_default();
            while let [frame, rest @ ..] = frames {
                let node = StackNode { caller: stack, location: frame.frame() };
                let Some(child) = self.child(node, tree.items()) else { break };
                (stack, frames) = (sites.innermost(child, *frame), rest);
            }
            if !frames.is_empty() {
                stack = append(stack, frames, sites, tree);
            }
            stacks[sample as usize] = stack;
        }
        gaps.frames.clear();
    }

    /// The id of `node`, if the batch has made it. Otherwise the caller must append `node` next,
    /// because the index may already hold that id for it.
    #[inline(always)]
    fn child(&mut self, node: StackNode, tree: &[StackNode]) -> Option<StackId> {
        let new = StackId::at(tree.len());
        if node.caller.0 >= self.first && *tree.get(node.caller.index() + 1)? == node {
            return Some(StackId(node.caller.0 + 1));
        }
        let id = self.later_children.get_or_insert_with(key(node), || {
            self.later_ids.push(new);
            new.0
        });
        (id != new.0).then_some(StackId(id))
    }

    /// Ends the batch. Its nodes that do not directly follow their caller join the whole tree's
    /// index of `later_children`.
    pub fn finish(&mut self, tree: &Nodes, later_children: &mut Index<2>) {
        if !self.later_ids.is_empty() {
            later_children.extend(self.later_ids.drain(..).map(|id| (key(tree[id]), id.0)));
        }
    }
}

/// Appends a node for each of `frames`, and returns the innermost.
#[inline(always)]
fn append(caller: StackId, frames: &[PackedLocation], sites: &Sites, tree: &mut Nodes) -> StackId {
    let (start, before) = (tree.len(), tree.len() as u32 - 1);
    let node = |(location, caller)| StackNode { caller: StackId(caller), location };
    if sites.has_inlined() {
        let locations = frames.iter().flat_map(|&frame| sites.frames(frame).outermost_first());
        tree.extend(locations.zip(before..).map(node));
    } else {
        let callers = before..before + frames.len() as u32;
        tree.extend(frames.iter().map(|frame| frame.frame()).zip(callers).map(node));
    }
    tree.items_mut()[start].caller = caller;
    StackId::at(tree.len() - 1)
}

#[inline(always)]
pub fn key(node: StackNode) -> [u32; 2] {
    [node.caller.0, node.location.0]
}
