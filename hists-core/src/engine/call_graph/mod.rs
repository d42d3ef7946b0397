//! Call graphs, unfolded one node at a time.
//!
//! The stacks of a series are merged once, by function, into one tree in preorder. A subtree is
//! then a range of positions, and any part of its cost is a difference of running sums. A node of
//! an entry's graph is a set of *cursors* into that tree, so only what is shown is ever built.
//!
//! As in perf, an entry's graph holds the whole chain of its own samples, and the chain of other
//! samples from where it first meets the entry.

mod tree;

use self::tree::{Tree, Weight};
use crate::Result;
use crate::model::{LocationId, Profile, SeriesId};
use crate::report::{Entry, Query};

/// Which end of a call chain comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOrder {
    /// The outermost: a node's children are its callees.
    Caller,
    /// The innermost: a node's children are its callers.
    Callee,
}

/// What makes two frames the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKey {
    /// Their function.
    Function,
    /// Their address.
    Address,
    /// Their function and the column `srcline`.
    SourceLine,
}

/// One frame of an entry's call graph.
#[derive(Clone, Debug)]
pub struct CallNode {
    /// One of the locations that it stands for.
    pub location: LocationId,
    /// The cost of the chains that reach it.
    pub period: u64,
    /// The samples in those chains.
    pub samples: u64,
    cursors: Vec<Cursor>,
    walk: Walk,
}

/// What all the nodes of one graph share.
#[derive(Clone, Copy, Debug)]
struct Walk {
    order: CallOrder,
    /// Where the entry's own samples lie among the tree's.
    own: (usize, usize),
}

#[derive(Clone, Copy, Debug)]
struct Cursor {
    node: u32,
    /// Whether it follows the entry's own samples, or all the others.
    own: bool,
    weight: Weight,
}

/// The call graphs of all entries, for one series.
pub struct CallGraph(Tree);

impl CallGraph {
    /// For the entries that `query` makes of `profile`.
    pub fn new(profile: &Profile, query: &Query, series: SeriesId, key: FrameKey) -> Result<Self> {
        Tree::new(profile, query, series, key).map(Self)
    }

    /// The first frames of an entry's chains, hottest first. A group has none.
    pub fn roots(&self, entry: &Entry, order: CallOrder) -> Vec<CallNode> {
        self.start(entry, order, true)
    }

    /// Like [`roots`](Self::roots), but every chain starts where it meets the entry, so only
    /// callees, or only callers, follow. The query must have Children.
    pub fn frames(&self, entry: &Entry, order: CallOrder) -> Vec<CallNode> {
        self.start(entry, order, false)
    }

    fn start(&self, entry: &Entry, order: CallOrder, own_chains_whole: bool) -> Vec<CallNode> {
        let tree = &self.0;
        let Some(found) = tree.find(&entry.values) else { return Vec::new() };
        let walk = Walk { order, own: if own_chains_whole { found.own } else { (0, 0) } };
        let mut cursors = Vec::new();
        match order {
            CallOrder::Caller => cursors.extend(self.callees(found.root, true, walk)),
            CallOrder::Callee => {
                cursors.extend(tree.own_samples(walk.own).map(|(node, weight)| Cursor {
                    node,
                    own: true,
                    weight,
                }));
            }
        }
        // The frames of this entry that enclose the current one, as positions in `cursors`.
        let mut enclosing: Vec<usize> = Vec::new();
        for node in found.frames {
            while enclosing.pop_if(|outer| node >= tree.end(cursors[*outer].node)).is_some() {}
            let cursor = self.cursor(node, false, walk);
            match (enclosing.last(), order) {
                (Some(_), CallOrder::Caller) => continue,
                (Some(&outer), CallOrder::Callee) => cursors[outer].weight -= cursor.weight,
                (None, _) => {}
            }
            enclosing.push(cursors.len());
            cursors.push(cursor);
        }
        self.gather(cursors, walk)
    }

    /// The frames that come after `node`, hottest first. What they leave of its cost ends there.
    pub fn children(&self, node: &CallNode) -> Vec<CallNode> {
        let cursors = node.cursors.iter();
        let next = match node.walk.order {
            CallOrder::Caller => {
                cursors.flat_map(|at| self.callees(at.node, at.own, node.walk)).collect()
            }
            CallOrder::Callee => cursors
                .filter_map(|at| Some(Cursor { node: self.0.caller(at.node)?, own: true, ..*at }))
                .collect(),
        };
        self.gather(next, node.walk)
    }

    fn cursor(&self, node: u32, own: bool, walk: Walk) -> Cursor {
        let own_weight = self.0.own_weight(walk.own, node);
        let mut others = self.0.weight(node);
        others -= own_weight;
        Cursor { node, own, weight: if own { own_weight } else { others } }
    }

    fn callees(&self, node: u32, own: bool, walk: Walk) -> impl Iterator<Item = Cursor> {
        self.0.callees(node).map(move |callee| self.cursor(callee, own, walk))
    }

    /// Makes a node of the cursors that stand on the same frame.
    fn gather(&self, mut cursors: Vec<Cursor>, walk: Walk) -> Vec<CallNode> {
        let tree = &self.0;
        cursors.retain(|cursor| cursor.weight != Weight::default());
        cursors.sort_by_cached_key(|cursor| (tree.frame(cursor.node), cursor.node, cursor.own));
        cursors.dedup_by(|next, kept| {
            let same = (next.node, next.own) == (kept.node, kept.own);
            if same {
                kept.weight += next.weight;
            }
            same
        });
        let node = |cursors: &[Cursor]| {
            let mut sum = Weight::default();
            cursors.iter().for_each(|cursor| sum += cursor.weight);
            let location = tree.location(cursors[0].node);
            CallNode {
                location,
                period: sum.period,
                samples: sum.samples,
                cursors: cursors.to_vec(),
                walk,
            }
        };
        let mut nodes: Vec<CallNode> =
            cursors.chunk_by(|a, b| tree.frame(a.node) == tree.frame(b.node)).map(node).collect();
        // Frames are numbered in the order of their names, which the stable sort keeps for ties.
        nodes.sort_by_key(|node| std::cmp::Reverse(node.period));
        nodes
    }
}
