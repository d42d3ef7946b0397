//! Merges stacks into trees, frame by frame. There can be millions of nodes, so they are stored as
//! parallel lists of numbers.

use super::preorder::{FrameId, NO_NODE, Preorder};
use crate::index::Index;
use crate::model::{Id, LocationId, StackId, StackNode, Tables};

#[derive(Clone, Copy)]
pub(super) struct Root {
    pub node: u32,
    pub lane: u32,
}

/// Trees that are built one after another, so the nodes of each have consecutive numbers.
pub(super) struct Forest<'a> {
    nodes: Nodes,
    roots: Vec<Root>,
    /// The node under which chains are being added.
    base: u32,
    stacks: &'a [StackNode],
    /// A cache of the node at which each stack ended when it was last added. An item is valid for
    /// the current root only if it is greater than `base`, so a new root need not clear the cache.
    node_of_stack: Vec<u32>,
    /// A buffer for the frames of a stack that have no node yet, innermost first.
    new_frames: Vec<StackId>,
    chain_nodes: Vec<u32>,
}

/// A finished [`Forest`].
pub(super) struct Merged {
    pub preorder: Preorder,
    pub roots: Vec<Root>,
    /// The node at which each chain ends, in the order in which the chains were added.
    pub chain_nodes: Vec<u32>,
}

#[derive(Default)]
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
        Self {
            nodes,
            roots: Vec::new(),
            base: NO_NODE,
            stacks,
            node_of_stack: vec![0; stacks.len()],
            new_frames: Vec::new(),
            chain_nodes: Vec::with_capacity(chains),
        }
    }

    /// Starts a root. Later chains count towards `lane`, and go beneath the frames of `trunk`.
    pub fn start_root(&mut self, lane: u32, trunk: impl IntoIterator<Item = FrameId>) {
        let node = self.nodes.push(NO_NODE, FrameId(0));
        self.roots.push(Root { node, lane });
        self.base = trunk.into_iter().fold(node, |caller, frame| self.nodes.push(caller, frame));
    }

    /// Adds a chain of the frames of `stack` and then of `more`, and returns its last node.
    #[inline]
    pub fn add(
        &mut self,
        mut stack: StackId,
        mut frame_of: impl FnMut(LocationId) -> FrameId,
        more: impl IntoIterator<Item = FrameId>,
    ) -> u32 {
        let Self { nodes, stacks, node_of_stack, new_frames, .. } = self;
        while stack != StackId::EMPTY && node_of_stack[stack.index()] <= self.base {
            new_frames.push(stack);
            stack = stacks[stack.index()].caller;
        }
        let mut node = node_of_stack[stack.index()].max(self.base);
        for stack in new_frames.drain(..).rev() {
            node = nodes.callee(node, frame_of(stacks[stack.index()].location));
            node_of_stack[stack.index()] = node;
        }
        node = more.into_iter().fold(node, |node, frame| nodes.callee(node, frame));
        self.chain_nodes.push(node);
        node
    }

    pub fn node_count(&self) -> usize {
        self.nodes.frames.len()
    }

    /// See [`TreeBuilder::thin`](super::TreeBuilder::thin). `periods` has the cost of each chain.
    pub fn thin(
        &mut self,
        periods: impl Iterator<Item = u64>,
        kept: usize,
        mut shortcut: impl FnMut(usize) -> [FrameId; 2],
    ) {
        self.node_of_stack = Vec::new();
        let Nodes { callers, frames, .. } = std::mem::take(&mut self.nodes);
        let mut is_kept = costliest(&callers, self.chain_nodes.iter().copied().zip(periods), kept);
        // For each old node, the new number of the nearest node on its path that is kept.
        let mut nearest_kept = vec![0; callers.len()];
        let mut chains = self.chain_nodes.iter_mut().enumerate().peekable();
        let ends = Vec::from_iter(self.roots.iter().skip(1).map(|root| root.node as usize));
        for (root, end) in self.roots.iter_mut().zip(ends.into_iter().chain([callers.len()])) {
            let start = std::mem::replace(&mut root.node, self.nodes.push(NO_NODE, FrameId(0)));
            (nearest_kept[start as usize], is_kept[start as usize]) = (root.node, true);
            for node in start as usize + 1..end {
                let outer = nearest_kept[callers[node] as usize];
                nearest_kept[node] =
                    if is_kept[node] { self.nodes.callee(outer, frames[node]) } else { outer };
            }
            while let Some((chain, last)) = chains.next_if(|(_, last)| (**last as usize) < end) {
                let (node, outer) = (*last as usize, nearest_kept[*last as usize]);
                *last = if is_kept[node] {
                    outer
                } else if is_kept[callers[node] as usize] {
                    self.nodes.callee(outer, frames[node])
                } else {
                    shortcut(chain).into_iter().fold(outer, |at, it| self.nodes.callee(at, it))
                };
            }
        }
    }

    pub fn finish(self) -> Merged {
        let Self {
            nodes: Nodes { callers, frames, later_callees },
            roots,
            mut chain_nodes,
            node_of_stack,
            ..
        } = self;
        drop((later_callees, node_of_stack));
        Merged { preorder: Preorder::new(callers, &frames, &mut chain_nodes), roots, chain_nodes }
    }
}

/// Whether each node is among the `count` whose subtrees cost most. Nodes that tie at the boundary
/// are all left out. `chains` has each chain's last node and its period.
fn costliest(callers: &[u32], chains: impl Iterator<Item = (u32, u64)>, count: usize) -> Vec<bool> {
    let mut costs = vec![0_u64; callers.len()];
    for (node, period) in chains {
        costs[node as usize] = costs[node as usize].saturating_add(period);
    }
    for (node, &caller) in callers.iter().enumerate().rev().filter(|it| *it.1 != NO_NODE) {
        costs[caller as usize] = costs[caller as usize].saturating_add(costs[node]);
    }
    let boundary = costs.len().checked_sub(count + 1);
    let too_light = boundary.map_or(0, |at| *costs.clone().select_nth_unstable(at).1);
    costs.into_iter().map(|cost| cost > too_light).collect()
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
