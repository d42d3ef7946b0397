//! Builds the nodes that a batch adds to the tree of stacks, in parallel.
//!
//! Suppose that the tree has `main;parse`, and a sample has `main;parse;lex;getc`. The frames
//! `lex;getc` are the sample's *gap*. Two gaps share a node only if they start with the same frame
//! under the same caller. Gaps are divided into shards by that pair, so a different worker can
//! build each shard and no node is made twice. The shards are then appended to the tree in a fixed
//! order.

use hists_core::index::{GOLDEN_RATIO, Index};
use hists_core::model::{StackId, StackNode};
use hists_core::prefetch::{CACHE_LINE_BYTES, prefetch};

use super::sites::{PackedLocation, Sites};

/// The number of shards must not follow the number of threads, because the ids depend on it.
pub const SHARDS: usize = 16;
/// A gap list's buffer is shrunk to this, because one shard occasionally gets most of a chunk.
const KEPT_FRAMES: usize = 1024;

/// The inner frames of a sample's stack, which the tree lacks.
pub struct Gap {
    /// A position among its chunk's samples.
    pub sample: u32,
    /// The stack that calls the missing frames. [`Shard::build`] replaces it by the whole stack.
    pub stack: StackId,
    /// The number of missing frames.
    pub frames: u32,
}

/// The gaps of one chunk that go to one shard.
#[derive(Default)]
pub struct Gaps {
    pub list: Vec<Gap>,
    /// The frames of all gaps, with each gap's outermost frame first.
    pub frames: Vec<PackedLocation>,
}

impl Gaps {
    /// Writes the final stack ids of the gaps' samples to `stacks`, and empties the list. `earlier`
    /// is the number of nodes in the shards before this one.
    pub fn close(&mut self, stacks: &mut [StackId], earlier: u32) {
        for Gap { sample, stack, .. } in self.list.drain(..) {
            stacks[sample as usize] = StackId(stack.0 + earlier);
        }
        self.frames.clear();
        self.frames.shrink_to(KEPT_FRAMES);
    }

    #[inline]
    fn prefetch(&self) {
        for line in (0..4).map(|line| line * CACHE_LINE_BYTES) {
            prefetch(&self.list, line / size_of::<Gap>());
            prefetch(&self.frames, line / size_of::<PackedLocation>());
        }
    }
}

/// The shard for a gap that starts with `frame`.
#[inline]
pub fn shard_of(caller: StackId, frame: PackedLocation) -> usize {
    let mixed = (u64::from(caller.0) << 32 | u64::from(frame.0)).wrapping_mul(GOLDEN_RATIO);
    (mixed >> (u64::BITS - SHARDS.ilog2())) as usize
}

/// The new nodes of one shard. They are numbered as if no other shard came before this one, and are
/// renumbered when they join the tree.
#[derive(Default)]
#[repr(align(128))] // Avoids false sharing between workers.
pub struct Shard {
    /// The provisional id of the first node.
    first: u32,
    nodes: Vec<StackNode>,
    /// The nodes that do not directly follow their caller, by key and in a list.
    later_children: Index<2>,
    later_ids: Vec<StackId>,
}

impl Shard {
    /// Builds the nodes for the gaps of `chunks`, with ids from `first`, and gives each gap its
    /// whole stack.
    pub fn build(&mut self, first: StackId, mut chunks: &mut [&mut Gaps], sites: &Sites) {
        self.first = first.0;
        self.later_children.clear();
        while let Some(gaps) = chunks.split_off_first_mut() {
            chunks.first().inspect(|next| next.prefetch());
            self.fill(gaps, sites);
        }
    }

    /// Empties the shard after its nodes have joined the tree.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.later_ids.clear();
    }

    #[inline(never)]
    fn fill(&mut self, gaps: &mut Gaps, sites: &Sites) {
        let mut all_frames = &gaps.frames[..];
        for Gap { stack, frames, .. } in &mut gaps.list {
            let mut frames = all_frames.split_off(..*frames as usize).unwrap_or_default();
            while let [frame, rest @ ..] = frames {
                let node = StackNode { caller: *stack, location: frame.frame() };
                let Some(child) = self.child(node) else { break };
                (*stack, frames) = (sites.innermost(child, *frame), rest);
            }
            if !frames.is_empty() {
                *stack = self.append(*stack, frames, sites);
            }
        }
    }

    fn next_id(&self) -> StackId {
        StackId(self.first + self.nodes.len() as u32)
    }

    /// The id of `node`, if the shard has it. Otherwise the caller must append `node` next, because
    /// the index may already hold that id for it.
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

    pub fn node_count(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// The nodes with their callers' final ids. `earlier` is the number of nodes in the shards
    /// before this one.
    pub fn nodes(&self, earlier: u32) -> impl ExactSizeIterator<Item = StackNode> {
        self.nodes.iter().map(move |&node| self.moved(node, earlier))
    }

    /// The final key and id of each node that does not directly follow its caller.
    pub fn later_children(&self, earlier: u32) -> impl Iterator<Item = ([u32; 2], u32)> {
        self.later_ids.iter().map(move |id| {
            (key(self.moved(self.nodes[(id.0 - self.first) as usize], earlier)), id.0 + earlier)
        })
    }

    #[inline(always)]
    fn moved(&self, node: StackNode, earlier: u32) -> StackNode {
        let shift = if node.caller.0 < self.first { 0 } else { earlier };
        StackNode { caller: StackId(node.caller.0 + shift), ..node }
    }
}

#[inline(always)]
pub fn key(node: StackNode) -> [u32; 2] {
    [node.caller.0, node.location.0]
}
