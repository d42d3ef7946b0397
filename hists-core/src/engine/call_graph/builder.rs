//! Builds a call tree from stacks. The caller decides which locations count as the same frame.

use super::forest::{Forest, Merged};
use super::prefix_sums::{ChainSums, Span, SubtreeSums, Weight, check_sum};
use super::preorder::FrameId;
use super::tree::{CallTree, TreePart};
use crate::Result;
use crate::model::{LocationId, StackId, Tables};

/// Builds a [`CallTree`], one root after another. Roots may have frames in common: a branch of the
/// finished tree covers every root that has its frames.
pub struct TreeBuilder<'a> {
    forest: Forest<'a>,
    /// The cost of each chain.
    weights: Vec<Weight>,
}

/// A call tree as plain lists, with the nodes in preorder. Each root is a node whose frame is
/// meaningless, and roots are in the order in which they were started.
pub struct FlatTree {
    /// The position after each node's subtree.
    pub subtree_ends: Vec<u32>,
    /// Each node's frame.
    pub frames: Vec<FrameId>,
    /// The node at which each chain ends, in the order in which the chains were added.
    pub chain_nodes: Vec<u32>,
}

impl<'a> TreeBuilder<'a> {
    /// Reserves room for about `chains` chains, whose stacks are in `tables`.
    pub fn new(tables: &'a Tables, chains: usize) -> Self {
        Self { forest: Forest::new(tables, chains), weights: Vec::with_capacity(chains) }
    }

    /// Starts a root. The chains added after this count towards `lane`, and are placed beneath the
    /// frames of `trunk`.
    pub fn start_root(&mut self, lane: usize, trunk: impl IntoIterator<Item = FrameId>) {
        self.forest.start_root(lane as u32, trunk);
    }

    /// Adds a chain: the frames of `stack`, as `frame_of` maps its locations, and then the frames
    /// of `more`, outermost first. There must be at least one. Returns the number of the node at
    /// which the chain ends. Nodes are numbered in the order in which they are made.
    #[inline]
    pub fn add(
        &mut self,
        stack: StackId,
        frame_of: impl FnMut(LocationId) -> FrameId,
        more: impl IntoIterator<Item = FrameId>,
        weight: Weight,
    ) -> usize {
        self.weights.push(weight);
        self.forest.add(stack, frame_of, more) as usize
    }

    /// How many nodes there are so far.
    pub fn node_count(&self) -> usize {
        self.forest.node_count()
    }

    /// Keeps only the `kept` costliest nodes, and those directly beneath them at which a chain
    /// ends. Any other chain keeps its costly outer frames, and goes on with the two frames that
    /// `shortcut` gives for its position. No chain may be added afterwards.
    pub fn thin(&mut self, kept: usize, shortcut: impl FnMut(usize) -> [FrameId; 2]) {
        self.forest.thin(self.weights.iter().map(|weight| weight.period), kept, shortcut);
    }

    /// Finishes the tree. Fails if the sum of all weights overflows.
    pub fn finish(self) -> Result<CallTree> {
        check_sum(self.weights.iter().copied())?;
        let Merged { preorder, roots, chain_nodes } = self.forest.finish();
        let mut chains = Vec::from_iter(chain_nodes.into_iter().zip(self.weights));
        chains.sort_unstable_by_key(|&(node, _)| node);
        let whole = Span { from: 0, to: chains.len() as u32 };
        let own = ChainSums::new(chains.into_iter());
        let part = TreePart { number: 0, preorder, roots, own, whole, all: SubtreeSums::default() };
        Ok(CallTree { parts: vec![part] })
    }

    /// Finishes the tree without its weights, for a reader that adds up the costs itself.
    pub fn flatten(self) -> FlatTree {
        let Merged { preorder, chain_nodes, .. } = self.forest.finish();
        let (subtree_ends, frames) = preorder.nodes().iter().map(|it| (it.end, it.frame)).unzip();
        FlatTree { subtree_ends, frames, chain_nodes }
    }
}
