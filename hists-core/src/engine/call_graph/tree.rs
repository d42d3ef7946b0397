//! The call tree, unfolded one branch at a time.
//!
//! A branch is a set of *cursors* into the merged stacks, all on the same frame, so only what is
//! shown is ever built. Each cursor counts for a *lane*: whatever the tree's user weighs apart,
//! such as a series, or one run of one side of a diff.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::prefix_sums::{ChainSums, Span, SubtreeSums, Weight};
use super::shape::{FrameId, Shape};

/// From this many cursors, it pays to drop those of light frames before sorting them.
const MANY_CURSORS: usize = 64;

/// Which end of a call chain comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOrder {
    /// The outermost: a node's children are its callees.
    Caller,
    /// The innermost: a node's children are its callers.
    Callee,
}

/// Stacks merged by frame, with a weight for each lane.
pub struct CallTree {
    pub(super) shape: Shape,
    pub(super) roots: Vec<Root>,
    /// Every chain, by the entry that it was sampled in and then by node.
    pub(super) own: ChainSums,
    /// The chains that belong to the tree as a whole, if it is not divided into entries.
    pub(super) whole: Span,
    /// Every chain. It is empty unless entries are charged for chains that pass through them.
    pub(super) all: SubtreeSums,
}

#[derive(Clone, Copy)]
pub(super) struct Root {
    pub node: u32,
    pub lane: u32,
}

/// The chains that begin with the same frames.
#[derive(Clone, Debug)]
pub struct TreeBranch {
    /// The last of those frames.
    pub frame: FrameId,
    /// The cost in all lanes together.
    pub weight: Weight,
    cursors: Vec<Cursor>,
    order: CallOrder,
}

impl TreeBranch {
    /// Adds the cost in each lane to `lanes`.
    pub fn weigh(&self, lanes: &mut [Weight]) {
        self.cursors.iter().for_each(|cursor| lanes[cursor.lane as usize] += cursor.weight);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    node: u32,
    frame: FrameId,
    lane: u32,
    weight: Weight,
    /// The entry's own chains beneath the node. Only a cursor that leads inwards needs them.
    own: Span,
    /// Whether it follows all the chains but those.
    passing: bool,
}

impl CallTree {
    /// The first frames of all chains, hottest first.
    pub fn first(&self, order: CallOrder) -> Vec<TreeBranch> {
        let mut cursors = Vec::new();
        for &root in &self.roots {
            self.start(root, self.whole, &[], order, &mut cursors);
        }
        gather(cursors, order, 0)
    }

    /// The frames that come after `branch` and have a period of at least `least`, hottest first.
    pub fn next(&self, branch: &TreeBranch, least: u64) -> Vec<TreeBranch> {
        let mut next = Vec::with_capacity(branch.cursors.len());
        for at in &branch.cursors {
            match branch.order {
                CallOrder::Caller => self.step_inwards(at, &mut next),
                CallOrder::Callee => next.extend(
                    self.shape.caller(at.node).map(|node| self.outwards(node, at.lane, at.weight)),
                ),
            }
        }
        gather(next, branch.order, least)
    }

    /// Adds the cursors at which an entry's chains start under `root`: the whole of those in `own`,
    /// and the others from where they first meet one of its `nodes`, which are in preorder.
    pub(super) fn start(
        &self,
        root: Root,
        own: Span,
        nodes: &[u32],
        order: CallOrder,
        cursors: &mut Vec<Cursor>,
    ) {
        let own = self.own.within(own, self.shape.subtree(root.node));
        let top = Cursor { own, ..self.outwards(root.node, root.lane, Weight::default()) };
        match order {
            CallOrder::Caller => self.step_inwards(&top, cursors),
            CallOrder::Callee => cursors.extend(
                self.own.chains(own).map(|(node, weight)| self.outwards(node, root.lane, weight)),
            ),
        }
        let mut passing = Cursor { passing: true, ..top };
        // The entry's nodes that enclose the current one, as positions in `cursors`.
        let mut enclosing: Vec<usize> = Vec::new();
        for &node in nodes {
            let is_left = |outer: &mut usize| node >= self.shape.subtree(cursors[*outer].node).end;
            while enclosing.pop_if(is_left).is_some() {}
            let cursor = match (enclosing.last(), order) {
                (None, _) => self.inwards(node, &mut passing),
                (Some(_), CallOrder::Caller) => continue,
                // From the innermost end, a chain meets a recursive function at its deepest call.
                (Some(&outer), CallOrder::Callee) => {
                    let inner = self.inwards(node, &mut cursors[outer]);
                    cursors[outer].weight = cursors[outer].weight - inner.weight;
                    inner
                }
            };
            enclosing.push(cursors.len());
            cursors.push(cursor);
        }
    }

    #[inline]
    fn step_inwards(&self, at: &Cursor, next: &mut Vec<Cursor>) {
        let mut rest = *at;
        for callee in self.shape.callees(at.node) {
            if rest.own.is_empty() && !rest.passing {
                break;
            }
            let cursor = self.inwards(callee, &mut rest);
            if cursor.weight != Weight::default() {
                next.push(cursor);
            }
        }
    }

    /// A cursor on `node`, which lies beneath `outer`. That gives up its own chains as far as here,
    /// which shortens the search for each later node.
    #[inline]
    fn inwards(&self, node: u32, outer: &mut Cursor) -> Cursor {
        let own = self.own.within(outer.own, self.shape.subtree(node));
        outer.own.from = own.to;
        let weight = match outer.passing {
            true => self.all.weight(self.shape.subtree(node)) - self.own.weight(own),
            false => self.own.weight(own),
        };
        Cursor { node, frame: self.shape.frames[node as usize], weight, own, ..*outer }
    }

    #[inline]
    fn outwards(&self, node: u32, lane: u32, weight: Weight) -> Cursor {
        let frame = self.shape.frames[node as usize];
        Cursor { node, frame, lane, weight, own: Span::default(), passing: false }
    }
}

/// Makes a branch of the cursors that stand on the same frame, if its period reaches `least`.
pub(super) fn gather(mut cursors: Vec<Cursor>, order: CallOrder, least: u64) -> Vec<TreeBranch> {
    cursors.retain(|cursor| cursor.weight != Weight::default());
    if least > 0 && cursors.len() >= MANY_CURSORS {
        let mut periods: FxHashMap<FrameId, u64> = FxHashMap::default();
        cursors.iter().for_each(|at| *periods.entry(at.frame).or_default() += at.weight.period);
        cursors.retain(|cursor| periods[&cursor.frame] >= least);
    }
    // A stable sort, as the nodes of a frame are mostly in order, and should stay so.
    cursors.sort_by_key(|cursor| cursor.frame);
    if order == CallOrder::Callee {
        cursors.dedup_by(|next, kept| {
            if next.node == kept.node {
                kept.weight += next.weight;
            }
            next.node == kept.node
        });
    }
    let branch = |cursors: &[Cursor]| {
        let weight: Weight = cursors.iter().map(|cursor| cursor.weight).sum();
        let frame = cursors[0].frame;
        (weight.period >= least).then(|| TreeBranch {
            frame,
            weight,
            cursors: cursors.to_vec(),
            order,
        })
    };
    let mut branches: Vec<TreeBranch> =
        cursors.chunk_by(|a, b| a.frame == b.frame).filter_map(branch).collect();
    // Ties stay in the order of their frames.
    branches.sort_by_key(|branch| Reverse(branch.weight.period));
    branches
}
