//! Call graphs, unfolded one node at a time.
//!
//! The stacks of a series are merged once, by function, into one tree in preorder. A subtree is
//! then a range of positions, and any part of its cost is a difference of running sums. A node of
//! an entry's graph is a set of *cursors* into that tree, so only what is shown is ever built.
//!
//! As in perf, an entry's graph holds the whole chain of its own samples, and the chain of other
//! samples from where it first meets the entry.

mod growing;
mod ledger;
mod marks;
mod tree;

use self::ledger::{Span, Weight};
use self::marks::FrameId;
use self::tree::Tree;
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
    order: CallOrder,
}

#[derive(Clone, Copy, Debug)]
struct Cursor {
    node: u32,
    frame: FrameId,
    weight: Weight,
    /// The entry's own chains beneath the node. Only a cursor that leads inwards needs them.
    own: Span,
    /// All the chains beneath it, if it follows those that are not the entry's own.
    all: Option<Span>,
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
        let own = if own_chains_whole { found.own } else { Span::default() };
        let mut cursors: Vec<Cursor> = match order {
            CallOrder::Caller => {
                tree.callees(found.root).map(|node| self.inwards(node, own, None)).collect()
            }
            CallOrder::Callee => {
                tree.own.lines(own).map(|(node, weight)| self.outwards(node, weight)).collect()
            }
        };
        // The frames of this entry that enclose the current one, as positions in `cursors`.
        let mut enclosing: Vec<usize> = Vec::new();
        for &node in found.frames {
            let is_left = |outer: &mut usize| node >= tree.subtree(cursors[*outer].node).end;
            while enclosing.pop_if(is_left).is_some() {}
            let cursor = match (enclosing.last(), order) {
                (None, _) => self.inwards(node, own, Some(tree.all.whole())),
                (Some(_), CallOrder::Caller) => continue,
                (Some(&outer), CallOrder::Callee) => {
                    let outer = &mut cursors[outer];
                    let inner = self.inwards(node, outer.own, outer.all);
                    outer.weight = outer.weight - inner.weight;
                    inner
                }
            };
            enclosing.push(cursors.len());
            cursors.push(cursor);
        }
        self.gather(cursors, order)
    }

    /// The frames that come after `node`, hottest first. What they leave of its cost ends there.
    pub fn children(&self, node: &CallNode) -> Vec<CallNode> {
        let mut next = Vec::with_capacity(node.cursors.len());
        for at in &node.cursors {
            match node.order {
                CallOrder::Caller => next
                    .extend(self.0.callees(at.node).map(|node| self.inwards(node, at.own, at.all))),
                CallOrder::Callee => {
                    next.extend(self.0.caller(at.node).map(|node| self.outwards(node, at.weight)));
                }
            }
        }
        self.gather(next, node.order)
    }

    /// A cursor on `node`, which lies beneath a cursor with these spans.
    #[inline]
    fn inwards(&self, node: u32, own: Span, all: Option<Span>) -> Cursor {
        let tree = &self.0;
        let own = tree.own.within(own, tree.subtree(node));
        let all = all.map(|all| tree.all.within(all, tree.subtree(node)));
        let own_weight = tree.own.weight(own);
        let weight = all.map_or(own_weight, |all| tree.all.weight(all) - own_weight);
        Cursor { node, frame: tree.frame(node), weight, own, all }
    }

    #[inline]
    fn outwards(&self, node: u32, weight: Weight) -> Cursor {
        Cursor { node, frame: self.0.frame(node), weight, own: Span::default(), all: None }
    }

    /// Makes a node of the cursors that stand on the same frame.
    fn gather(&self, mut cursors: Vec<Cursor>, order: CallOrder) -> Vec<CallNode> {
        cursors.retain(|cursor| cursor.weight != Weight::default());
        // A stable sort, as the nodes of a frame are mostly in order, and should stay so.
        cursors.sort_by_key(|cursor| cursor.frame);
        cursors.dedup_by(|next, kept| {
            let joins = order == CallOrder::Callee && next.node == kept.node;
            if joins {
                kept.weight += next.weight;
            }
            joins
        });
        let node = |cursors: &[Cursor]| {
            let mut sum = Weight::default();
            cursors.iter().for_each(|cursor| sum += cursor.weight);
            let (location, Weight { period, samples }) = (self.0.location(cursors[0].frame), sum);
            CallNode { location, period, samples, cursors: cursors.to_vec(), order }
        };
        let mut nodes: Vec<CallNode> =
            cursors.chunk_by(|a, b| a.frame == b.frame).map(node).collect();
        // Frames are numbered in the order of their names, which the stable sort keeps for ties.
        nodes.sort_by_key(|node| std::cmp::Reverse(node.period));
        nodes
    }
}
