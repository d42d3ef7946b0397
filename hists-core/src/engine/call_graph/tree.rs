//! The call tree, unfolded one branch at a time.
//!
//! A branch is a set of *cursors* into the merged stacks, all on the same frame. Unfolding a branch
//! moves its cursors one step and regroups them by frame, so only what is shown is built. Each
//! cursor counts towards one lane. *Inwards* is towards callees, *outwards* towards callers.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::forest::Root;
use super::prefix_sums::{ChainSums, Span, SubtreeSums, Weight};
use super::preorder::{FrameId, Preorder};

/// From this many cursors, hashing their frames is faster than sorting them.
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
    pub(super) parts: Vec<TreePart>,
}

/// A share of the tree's chains, merged separately so that workers can build parts in parallel.
pub(super) struct TreePart {
    /// The index of this part in the tree.
    pub number: u8,
    pub preorder: Preorder,
    pub roots: Vec<Root>,
    /// Every chain, sorted by the entry that it was sampled in and then by node.
    pub own: ChainSums,
    /// The span of all chains, in a tree that is not divided among entries.
    pub whole: Span,
    /// The cost of each subtree. Empty unless entries are charged for chains that pass through
    /// them.
    pub all: SubtreeSums,
}

/// The chains that begin with the same frames.
#[derive(Clone, Debug)]
pub struct TreeBranch {
    /// The last of those frames.
    pub frame: FrameId,
    /// The cost in all lanes together.
    pub weight: Weight,
    cursors: Vec<TreeCursor>,
    order: CallOrder,
}

impl TreeBranch {
    /// Adds the cost in each lane to `lanes`.
    pub fn weigh(&self, lanes: &mut [Weight]) {
        self.cursors.iter().for_each(|cursor| lanes[cursor.lane as usize] += cursor.weight);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TreeCursor {
    part: u8,
    node: u32,
    frame: FrameId,
    lane: u32,
    weight: Weight,
    /// The chains beneath the node that were sampled in the entry. Only used when moving inwards.
    own: Span,
    /// If set, the cursor follows the chains that pass through the entry, which are all but `own`.
    passing: bool,
}

impl CallTree {
    /// The first frames of all chains, hottest first.
    pub fn first(&self, order: CallOrder) -> Vec<TreeBranch> {
        let mut cursors = Vec::new();
        for part in &self.parts {
            part.roots
                .iter()
                .for_each(|&root| part.start(root, part.whole, &[], order, &mut cursors));
        }
        gather(cursors, order, 0)
    }

    /// The frames that come after `branch` and have a period of at least `least`, hottest first.
    pub fn next(&self, branch: &TreeBranch, least: u64) -> Vec<TreeBranch> {
        let mut next = Vec::with_capacity(branch.cursors.len() + branch.cursors.len() / 2);
        for group in branch.cursors.chunk_by(|a, b| a.part == b.part) {
            let part = &self.parts[usize::from(group[0].part)];
            match branch.order {
                CallOrder::Caller => {
                    group.iter().for_each(|at| part.step_inwards(at, &mut next));
                }
                CallOrder::Callee => next.extend(group.iter().filter_map(|at| {
                    part.preorder
                        .caller(at.node)
                        .map(|node| part.outwards(node, at.lane, at.weight))
                })),
            }
        }
        gather(next, branch.order, least)
    }
}

impl TreePart {
    /// Adds the cursors at which an entry's graph starts under `root`. The chains in `own` are
    /// taken whole. Other chains start where they first meet one of the entry's `nodes`, which must
    /// be in preorder.
    pub fn start(
        &self,
        root: Root,
        own: Span,
        nodes: &[u32],
        order: CallOrder,
        cursors: &mut Vec<TreeCursor>,
    ) {
        let own = self.own.within(own, self.preorder.subtree(root.node));
        let top = TreeCursor { own, ..self.outwards(root.node, root.lane, self.own.weight(own)) };
        match order {
            CallOrder::Caller => self.step_inwards(&top, cursors),
            CallOrder::Callee => cursors.extend(
                self.own.chains(own).map(|(node, weight)| self.outwards(node, root.lane, weight)),
            ),
        }
        let mut passing = TreeCursor { passing: true, ..top };
        // The entry's nodes that enclose the current one, as positions in `cursors`.
        let mut enclosing: Vec<usize> = Vec::new();
        for &node in nodes {
            let is_left =
                |outer: &mut usize| node >= self.preorder.subtree(cursors[*outer].node).end;
            while enclosing.pop_if(is_left).is_some() {}
            let cursor = match (enclosing.last(), order) {
                (None, _) => self.inwards(node, &mut passing),
                (Some(_), CallOrder::Caller) => continue,
                // Read from its innermost end, a chain meets a recursive function at the deepest
                // call.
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
    fn step_inwards(&self, at: &TreeCursor, next: &mut Vec<TreeCursor>) {
        if let Some(callee) = self.preorder.sole_callee(at.node) {
            return next.push(TreeCursor { node: at.node + 1, frame: callee.frame, ..*at });
        }
        let mut rest = *at;
        for callee in self.preorder.callees(at.node) {
            if rest.own.is_empty() && !rest.passing {
                break;
            }
            let cursor = self.inwards(callee, &mut rest);
            if cursor.weight != Weight::default() {
                next.push(cursor);
            }
        }
    }

    /// Makes a cursor on `node`, which lies beneath `outer`. The own chains up to the end of the
    /// node's subtree are removed from `outer`, which shortens the search for each later node.
    #[inline]
    fn inwards(&self, node: u32, outer: &mut TreeCursor) -> TreeCursor {
        let own = self.own.within(outer.own, self.preorder.subtree(node));
        outer.own.from = own.to;
        let weight = match outer.passing {
            true => {
                self.all.weight(&self.preorder, self.preorder.subtree(node)) - self.own.weight(own)
            }
            false => self.own.weight(own),
        };
        TreeCursor { node, frame: self.preorder.node(node).frame, weight, own, ..*outer }
    }

    #[inline]
    fn outwards(&self, node: u32, lane: u32, weight: Weight) -> TreeCursor {
        let frame = self.preorder.node(node).frame;
        TreeCursor {
            part: self.number,
            node,
            frame,
            lane,
            weight,
            own: Span::default(),
            passing: false,
        }
    }
}

/// Groups the cursors by frame into branches, hottest first, and drops those below `least`.
pub(super) fn gather(
    mut cursors: Vec<TreeCursor>,
    order: CallOrder,
    least: u64,
) -> Vec<TreeBranch> {
    cursors.retain(|cursor| cursor.weight != Weight::default());
    let mut branches = Vec::new();
    let mut add = |cursors: Vec<TreeCursor>| {
        let weight: Weight = cursors.iter().map(|cursor| cursor.weight).sum();
        if let Some(first) = cursors.first().filter(|_| weight.period >= least) {
            branches.push(TreeBranch { frame: first.frame, weight, cursors, order });
        }
    };
    if cursors.iter().all(|cursor| cursor.frame == cursors[0].frame) {
        add(cursors);
    } else if cursors.len() >= MANY_CURSORS {
        heavy_frames(&cursors, least).into_iter().for_each(add);
    } else {
        cursors.sort_by_key(|cursor| cursor.frame);
        cursors.chunk_by(|a, b| a.frame == b.frame).for_each(|alike| add(alike.to_vec()));
    }
    if order == CallOrder::Callee {
        branches.iter_mut().for_each(|branch| join_at_callers(&mut branch.cursors));
    }
    branches.sort_unstable_by_key(|branch| (Reverse(branch.weight.period), branch.frame));
    branches
}

/// Groups the cursors by frame, keeping their order. A frame below `least` gets an empty list.
fn heavy_frames(cursors: &[TreeCursor], least: u64) -> Vec<Vec<TreeCursor>> {
    let mut numbers: FxHashMap<FrameId, usize> = FxHashMap::default();
    let mut sums: Vec<(u64, usize)> = Vec::new();
    let number = |cursor: &TreeCursor| {
        let number = *numbers.entry(cursor.frame).or_insert(sums.len());
        sums.resize(numbers.len(), (0, 0));
        sums[number] = (sums[number].0 + cursor.weight.period, sums[number].1 + 1);
        number as u32
    };
    let numbers = Vec::from_iter(cursors.iter().map(number));
    let room = |&(period, count): &(u64, usize)| if period >= least { count } else { 0 };
    let mut lists = Vec::from_iter(sums.iter().map(room).map(Vec::with_capacity));
    for (cursor, number) in cursors.iter().zip(numbers) {
        if sums[number as usize].0 >= least {
            lists[number as usize].push(*cursor);
        }
    }
    lists
}

/// Merges the cursors that have reached the same node from different callees.
fn join_at_callers(cursors: &mut Vec<TreeCursor>) {
    cursors.dedup_by(|next, kept| {
        let meets = (next.part, next.node) == (kept.part, kept.node);
        if meets {
            kept.weight += next.weight;
        }
        meets
    });
}
