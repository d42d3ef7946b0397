//! The nodes of a forest in preorder, in which a subtree is a range of positions.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::OnceLock;

use crate::model::typed_ids;

typed_ids! {
    /// Identifies a set of locations that a call tree shows as one frame.
    FrameId;
}

/// The caller of a root.
pub(super) const NO_NODE: u32 = u32::MAX;

/// Everything that a step through the tree reads about a node, stored together to save cache
/// misses.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// The position just after this node's subtree.
    pub end: u32,
    /// Meaningless for a root.
    pub frame: FrameId,
    /// The number of earlier nodes at which a chain ends.
    pub rank: u32,
}

pub(super) struct Preorder {
    /// Ends with a sentinel node, of which only the rank is meaningful.
    nodes: Vec<Node>,
    /// Each node's caller, built on demand because only paths towards callers need it.
    callers: OnceLock<Vec<u32>>,
}

impl Preorder {
    /// Puts a forest in preorder. Each node must come after its caller, and each root's subtree
    /// must be contiguous. `chain_nodes`, the nodes at which chains end, are updated to the new
    /// positions.
    pub fn new(callers: Vec<u32>, frames: &[FrameId], chain_nodes: &mut [u32]) -> Self {
        let sizes = subtree_sizes(&callers);
        let mut nodes = vec![Node::default(); callers.len() + 1];
        // The list of callers is overwritten with the new positions, to save memory. A node's `end`
        // advances as each of its callees is placed.
        let mut positions = callers;
        for (node, (size, &frame)) in sizes.into_iter().zip(frames).enumerate() {
            let position = match positions[node] {
                NO_NODE => node as u32,
                caller => {
                    let end = &mut nodes[positions[caller as usize] as usize].end;
                    std::mem::replace(end, *end + size)
                }
            };
            positions[node] = position;
            nodes[position as usize] = Node { end: position + 1, frame, rank: 0 };
        }
        for node in chain_nodes {
            *node = positions[*node as usize];
            nodes[*node as usize].rank = 1;
        }
        nodes.iter_mut().fold(0, |rank, node| rank + std::mem::replace(&mut node.rank, rank));
        Self { nodes, callers: OnceLock::new() }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes[..self.nodes.len() - 1]
    }

    pub fn change_frames(&mut self, change: impl Fn(FrameId) -> FrameId) {
        let nodes = self.nodes.iter_mut().rev().skip(1);
        nodes.for_each(|node| node.frame = change(node.frame));
    }

    /// The position after the last node is valid too, and gives the sentinel.
    #[inline]
    pub fn node(&self, node: u32) -> Node {
        self.nodes[node as usize]
    }

    #[inline]
    pub fn subtree(&self, node: u32) -> Range<u32> {
        node..self.node(node).end
    }

    /// The only callee of `node`, provided that no chain ends at `node` itself.
    #[inline]
    pub fn sole_callee(&self, node: u32) -> Option<Node> {
        let (own, next) = (self.node(node), self.node(node + 1));
        ((next.end == own.end) & (next.rank == own.rank)).then_some(next)
    }

    #[inline]
    pub fn callees(&self, node: u32) -> impl Iterator<Item = u32> {
        let end = self.subtree(node).end;
        let within = move |callee: u32| Some(callee).filter(|&callee| callee < end);
        std::iter::successors(within(node + 1), move |&callee| within(self.subtree(callee).end))
    }

    /// The caller of `node`, or `None` if the caller is a root, since a root is not a frame.
    #[inline]
    pub fn caller(&self, node: u32) -> Option<u32> {
        Some(self.callers.get_or_init(|| self.list_callers())[node as usize])
            .filter(|&caller| caller != NO_NODE)
    }

    /// Each node passes a caller on to its first callee and to its next sibling. A node that lacks
    /// either writes to a spare slot, so the loop has no branch to mispredict.
    fn list_callers(&self) -> Vec<u32> {
        let spare = self.nodes().len() as u32;
        // Each caller is paired with the end of its subtree. For a root, that end is zero.
        let mut callers = vec![(NO_NODE, 0); self.nodes.len()];
        for (node, &Node { end, .. }) in (0..).zip(self.nodes()) {
            let own @ (_, callers_end) = callers[node as usize];
            callers[select_unpredictable(end < callers_end, end, spare) as usize] = own;
            let as_caller = (if callers_end == 0 { NO_NODE } else { node }, end);
            callers[select_unpredictable(node + 1 < end, node + 1, spare) as usize] = as_caller;
        }
        callers.into_iter().map(|(caller, _)| caller).collect()
    }
}

fn subtree_sizes(callers: &[u32]) -> Vec<u32> {
    let mut sizes = vec![1; callers.len()];
    for (node, &caller) in callers.iter().enumerate().rev() {
        if caller != NO_NODE {
            sizes[caller as usize] += sizes[node];
        }
    }
    sizes
}
