//! Merges stacks into trees, frame by frame. There can be millions of nodes, so they are stored as
//! parallel lists of numbers.

use super::preorder::{FrameId, NO_NODE, Preorder};
use crate::engine::stack_path::StackPath;
use crate::index::Index;
use crate::model::{LocationId, StackId, Tables};

#[derive(Clone, Copy)]
pub(super) struct Root {
    pub node: u32,
    pub lane: u32,
}

/// Trees that are built one after another. Building is fastest when consecutive chains share their
/// outer frames.
pub(super) struct Forest<'a> {
    nodes: Nodes,
    roots: Vec<Root>,
    /// The node under which chains are being added.
    base: u32,
    /// The previous stack, with the node of each of its frames.
    path: StackPath<'a, u32>,
    chain_nodes: Vec<u32>,
}

/// A finished [`Forest`].
pub(super) struct Merged {
    pub preorder: Preorder,
    pub roots: Vec<Root>,
    /// The node at which each chain ends, in the order in which the chains were added.
    pub chain_nodes: Vec<u32>,
}

struct Nodes {
    callers: Vec<u32>,
    frames: Vec<FrameId>,
    /// Finds a node by its caller and frame. A node that directly follows its caller in the lists
    /// is found without this index, and is left out of it.
    later_callees: Index<2>,
}

impl<'a> Forest<'a> {
    /// Reserves room for about `chains` chains, whose stacks are in `tables`.
    pub fn new(tables: &'a Tables, chains: usize) -> Self {
        let stacks = tables.stacks.items();
        let room = stacks.len().min(16 * chains);
        let nodes = Nodes {
            callers: Vec::with_capacity(room),
            frames: Vec::with_capacity(room),
            later_callees: Index::default(),
        };
        let (path, chain_nodes) = (StackPath::new(stacks), Vec::with_capacity(chains));
        Self { nodes, roots: Vec::new(), base: NO_NODE, path, chain_nodes }
    }

    /// Starts a root. Later chains count towards `lane`, and go beneath the frames of `trunk`.
    pub fn start_root(&mut self, lane: u32, trunk: impl IntoIterator<Item = FrameId>) {
        let node = self.nodes.push(NO_NODE, FrameId(0));
        self.roots.push(Root { node, lane });
        self.base = trunk.into_iter().fold(node, |caller, frame| self.nodes.push(caller, frame));
        self.path.clear();
    }

    #[inline]
    pub fn add_stack(&mut self, stack: StackId, mut frame_of: impl FnMut(LocationId) -> FrameId) {
        let Self { nodes, path, base, .. } = self;
        path.aim_at(stack);
        path.enter(|location, caller| nodes.callee(caller.unwrap_or(*base), frame_of(location)));
        self.chain_nodes.push(*path.innermost().unwrap_or(base));
    }

    pub fn add_frames(&mut self, frames: impl IntoIterator<Item = FrameId>) {
        let node = frames.into_iter().fold(self.base, |node, frame| self.nodes.callee(node, frame));
        self.chain_nodes.push(node);
    }

    pub fn finish(self) -> Merged {
        let Self {
            nodes: Nodes { callers, frames, later_callees }, roots, mut chain_nodes, ..
        } = self;
        drop(later_callees);
        Merged { preorder: Preorder::new(callers, &frames, &mut chain_nodes), roots, chain_nodes }
    }
}

impl Nodes {
    #[inline]
    fn push(&mut self, caller: u32, frame: FrameId) -> u32 {
        self.callers.push(caller);
        self.frames.push(frame);
        self.frames.len() as u32 - 1
    }

    /// Finds or adds the child of `caller` that has `frame`.
    #[inline]
    fn callee(&mut self, caller: u32, frame: FrameId) -> u32 {
        let (follower, next) = (caller as usize + 1, self.frames.len() as u32);
        let node = if caller + 1 == next
            || (self.callers[follower], self.frames[follower]) == (caller, frame)
        {
            caller + 1
        } else {
            self.later_callees.get_or_insert_with([caller, frame.0], || next)
        };
        if node == next { self.push(caller, frame) } else { node }
    }
}
