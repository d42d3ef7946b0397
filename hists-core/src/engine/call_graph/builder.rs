//! Merges stacks by frame. The tree has millions of nodes, so it is kept as lists of numbers.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::prefix_sums::{ChainSums, Span, SubtreeSums, Weight};
use super::shape::{FrameId, NO_NODE, Shape};
use super::tree::{CallTree, Root};
use crate::model::{Id, LocationId, StackId, Tables};
use crate::{Error, Result};

/// Builds a [`CallTree`], one root after another. Any two roots may have frames in common: a
/// branch of the finished tree spans all the roots that it is in.
pub struct TreeBuilder<'a> {
    tables: &'a Tables,
    callers: Vec<u32>,
    frames: Vec<FrameId>,
    /// The nodes that do not directly follow their caller.
    later_callees: HashTable<u32>,
    roots: Vec<Root>,
    /// The node under which chains are being added.
    base: u32,
    /// For each of the profile's stacks, its node here. It is stale unless it is past `base`.
    merged: Vec<u32>,
    ahead: Vec<StackId>,
    /// The node at which each chain ends, and its cost.
    chains: Vec<(u32, Weight)>,
}

/// The merged frames, with each chain's end and cost in the order in which they were added.
pub(super) struct Merged {
    pub shape: Shape,
    pub roots: Vec<Root>,
    pub chains: Vec<(u32, Weight)>,
}

/// Merged stacks as lists, with their nodes in preorder. Each root is a node, in the order in which
/// they were started, and its frame means nothing.
pub struct FlatTree {
    /// The position after each node's subtree.
    pub subtree_ends: Vec<u32>,
    /// Each node's frame.
    pub frames: Vec<FrameId>,
    /// The node at which each chain ends, in the order in which they were added.
    pub chain_nodes: Vec<u32>,
}

impl<'a> TreeBuilder<'a> {
    /// For about so many chains, whose stacks are in `tables`.
    pub fn new(tables: &'a Tables, chains: usize) -> Self {
        Self {
            tables,
            callers: Vec::with_capacity(tables.stacks.len()),
            frames: Vec::with_capacity(tables.stacks.len()),
            later_callees: HashTable::with_capacity(chains),
            roots: Vec::new(),
            base: NO_NODE,
            merged: vec![0; tables.stacks.len()],
            ahead: Vec::new(),
            chains: Vec::with_capacity(chains),
        }
    }

    /// The chains that follow count for `lane`, and lie beneath the frames of `trunk`.
    pub fn start_root(&mut self, lane: usize, trunk: impl IntoIterator<Item = FrameId>) {
        let node = self.push(NO_NODE, FrameId(0));
        self.roots.push(Root { node, lane: lane as u32 });
        self.base = trunk.into_iter().fold(node, |caller, frame| self.push(caller, frame));
    }

    /// Adds a chain by its stack. `frame_of` tells which locations are one frame.
    #[inline]
    pub fn add_stack(
        &mut self,
        mut stack: StackId,
        weight: Weight,
        mut frame_of: impl FnMut(LocationId) -> FrameId,
    ) {
        let stacks = &self.tables.stacks;
        while stack != StackId::EMPTY && self.merged[stack.index()] <= self.base {
            self.ahead.push(stack);
            stack = stacks[stack].caller;
        }
        let mut node = self.merged[stack.index()].max(self.base);
        while let Some(stack) = self.ahead.pop() {
            node = self.callee(node, frame_of(stacks[stack].location));
            self.merged[stack.index()] = node;
        }
        self.chains.push((node, weight));
    }

    /// Adds a chain by its frames, outermost first. There must be at least one.
    pub fn add_frames(&mut self, frames: impl IntoIterator<Item = FrameId>, weight: Weight) {
        let node = frames.into_iter().fold(self.base, |caller, frame| self.callee(caller, frame));
        self.chains.push((node, weight));
    }

    /// The tree. It fails if the sum of all weights does not fit.
    pub fn finish(self) -> Result<CallTree> {
        let Merged { shape, roots, mut chains } = self.merge()?;
        chains.sort_unstable_by_key(|&(node, _)| node);
        let whole = Span { from: 0, to: chains.len() as u32 };
        let own = ChainSums::new(chains.into_iter());
        Ok(CallTree { shape, roots, own, whole, all: SubtreeSums::default() })
    }

    /// The merged stacks without their weights, for a reader that adds them up itself.
    pub fn flatten(self) -> Result<FlatTree> {
        let Merged { shape, chains, .. } = self.merge()?;
        let ends = chains.into_iter().map(|(node, _)| node).collect();
        Ok(FlatTree { subtree_ends: shape.ends, frames: shape.frames, chain_nodes: ends })
    }

    pub(super) fn merge(self) -> Result<Merged> {
        let Self { callers, frames, roots, mut chains, later_callees, merged, .. } = self;
        drop((later_callees, merged));
        let mut weights = chains.iter().map(|&(_, weight)| weight);
        weights.try_fold(Weight::default(), Weight::checked_add).ok_or_else(Error::overflow)?;
        let (shape, positions) = Shape::new(&callers, &frames);
        chains.iter_mut().for_each(|(node, _)| *node = positions[*node as usize]);
        Ok(Merged { shape, roots, chains })
    }

    fn push(&mut self, caller: u32, frame: FrameId) -> u32 {
        self.callers.push(caller);
        self.frames.push(frame);
        self.frames.len() as u32 - 1
    }

    #[inline]
    fn callee(&mut self, caller: u32, frame: FrameId) -> u32 {
        let wanted = (caller, frame);
        let next = self.frames.len() as u32;
        let key = |&node: &u32| (self.callers[node as usize], self.frames[node as usize]);
        let node = if caller + 1 == next || key(&(caller + 1)) == wanted {
            caller + 1
        } else {
            let hash = FxBuildHasher.hash_one(wanted);
            let rehash = |node: &u32| FxBuildHasher.hash_one(key(node));
            let entry = self.later_callees.entry(hash, |node| key(node) == wanted, rehash);
            *entry.or_insert(next).get()
        };
        if node == next { self.push(caller, frame) } else { node }
    }
}
