//! A call tree that is divided among entries, with a root for each context and lane.
//!
//! As in perf, an entry's graph holds the whole chain of its own samples, and the chain of other
//! samples from where it first meets the entry.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::builder::{Merged, TreeBuilder};
use super::chains::{Chain, Chains, Reach};
use super::prefix_sums::{ChainSums, Span, SubtreeSums, Weight, accumulate};
use super::shape::FrameId;
use super::tree::{CallOrder, CallTree, TreeBranch, gather};
use crate::Result;
use crate::engine::classify::{ContextId, PlaceId};
use crate::model::{Id, Tables};

pub(super) struct EntryTree {
    pub tree: CallTree,
    /// The context of each root, in order.
    contexts: Vec<ContextId>,
    own_chains: FxHashMap<PlaceId, Span>,
    nodes: NodesByPlace,
}

/// Where the chains of an entry's own samples begin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// At their very end, as in perf.
    Whole,
    /// At the entry, like all others.
    AtEntry,
}

impl EntryTree {
    /// Merges `list`, which is all of `chains` or a part of them.
    pub fn new(tables: &Tables, chains: &Chains, list: &[Chain]) -> Result<Self> {
        let mut builder = TreeBuilder::new(tables, list.len());
        let mut contexts = Vec::new();
        for alike in list.chunk_by(|a, b| (a.context, a.lane) == (b.context, b.lane)) {
            contexts.push(alike[0].context);
            builder.start_root(alike[0].lane as usize, []);
            for chain in alike {
                builder.add_stack(chain.stack, chain.weight, |at| chains.merged_as[at]);
            }
        }
        let Merged { mut shape, roots, chains: ends } = builder.merge()?;

        let (nodes, all) = match chains.reach {
            Reach::Own => Default::default(),
            Reach::Through => (
                NodesByPlace::new(&shape.frames, chains),
                SubtreeSums::new(shape.frames.len(), ends.iter().copied()),
            ),
        };
        shape.frames.iter_mut().for_each(|frame| *frame = chains.pairs[*frame].0);
        let (own, own_chains) = by_place(list, &ends);
        let tree = CallTree { shape, roots, own, whole: Span::default(), all };
        Ok(Self { tree, contexts, own_chains, nodes })
    }

    /// The first frames of an entry's chains that have a period of at least `least`.
    pub fn first(
        &self,
        (context, place): (ContextId, PlaceId),
        order: CallOrder,
        start: Start,
        least: u64,
    ) -> Vec<TreeBranch> {
        let own = self.own_chains.get(&place).filter(|_| start == Start::Whole);
        let from = self.contexts.partition_point(|&other| other < context);
        let to = self.contexts.partition_point(|&other| other <= context);
        let mut cursors = Vec::new();
        for &root in &self.tree.roots[from..to] {
            let beneath = root.node + 1..self.tree.shape.subtree(root.node).end;
            let nodes = self.nodes.within(place, beneath);
            self.tree.start(root, own.copied().unwrap_or_default(), nodes, order, &mut cursors);
        }
        gather(cursors, order, least)
    }
}

/// The chains by the place of their sample and then by node, and where each place's are.
fn by_place(list: &[Chain], ends: &[(u32, Weight)]) -> (ChainSums, FxHashMap<PlaceId, Span>) {
    let key =
        |(at, (chain, &(node, _))): (u32, (&Chain, &(u32, Weight)))| Some((chain.place?, node, at));
    let mut order: Vec<_> = (0..).zip(list.iter().zip(ends)).filter_map(key).collect();
    order.sort_unstable_by_key(|&(place, node, _)| u64::from(place.0) << 32 | u64::from(node));
    let mut spans = FxHashMap::default();
    let mut span = Span::default();
    for alike in order.chunk_by(|a, b| a.0 == b.0) {
        span = Span { from: span.to, to: span.to + alike.len() as u32 };
        spans.insert(alike[0].0, span);
    }
    (ChainSums::new(order.iter().map(|&(.., at)| ends[at as usize])), spans)
}

/// The nodes of each place, in preorder.
#[derive(Default)]
struct NodesByPlace {
    nodes: Vec<u32>,
    /// Where each place's nodes start, and last where they all end.
    starts: Vec<usize>,
}

impl NodesByPlace {
    fn new(merged_as: &[FrameId], chains: &Chains) -> Self {
        let places = chains.pairs.items().iter().filter_map(|&(_, place)| place);
        let Some(last) = places.max() else { return Self::default() };
        let place = |(node, &pair): (usize, &FrameId)| Some((node, chains.pairs[pair].1?));
        let placed = || merged_as.iter().enumerate().filter_map(place);
        let mut starts = vec![0; last.index() + 2];
        placed().for_each(|(_, place)| starts[place.index()] += 1);
        accumulate(&mut starts);
        let mut nodes = vec![0; starts[last.index()]];
        // Each place is filled from its end, which so becomes its start.
        for (node, place) in placed().rev() {
            starts[place.index()] -= 1;
            nodes[starts[place.index()]] = node as u32;
        }
        Self { nodes, starts }
    }

    fn within(&self, place: PlaceId, subtree: Range<u32>) -> &[u32] {
        let Some(&[from, to]) = self.starts.get(place.index()..place.index() + 2) else {
            return &[];
        };
        let nodes = &self.nodes[from..to];
        let first = |node| nodes.partition_point(|&at| at < node);
        &nodes[first(subtree.start)..first(subtree.end)]
    }
}
