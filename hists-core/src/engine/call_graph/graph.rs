//! The call graphs of a report's entries: one call tree, with a root for each context and lane.
//!
//! As in perf, an entry's graph holds the whole chain of each sample taken in the entry. Any other
//! sample contributes its chain from the frame where the chain first meets the entry.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chains::{Chain, Chains, Reach};
use super::forest::{Forest, Merged};
use super::frame_ids::FrameKey;
use super::prefix_sums::{ChainSums, Span, SubtreeSums, accumulate, check_sum};
use super::preorder::Node;
use super::tree::{CallOrder, CallTree, TreeBranch, TreePart, gather};
use crate::Result;
use crate::engine::classify::{ContextId, PlaceId};
use crate::model::{Id, LocationId, Profile, Row, SeriesId, Tables};
use crate::report::{Entry, Query};

/// The tree is built in parts, in parallel. Small parts need less memory while they are built, but
/// every part repeats the outer frames, so their number is limited.
const MOST_PARTS: usize = 16;
const LEAST_PART_CHAINS: usize = 16 << 10;
const PARTS_PER_WORKER: usize = 3;

/// A [`CallTree`] with an index of where each of a report's entries is in it.
pub struct CallGraph {
    pub(super) chains: Arc<Chains>,
    tree: CallTree,
    /// One index for each part of the tree.
    entries: Vec<PartEntries>,
}

/// Locates the entries within one part of the tree.
struct PartEntries {
    /// The context of each root, in order.
    contexts: Vec<ContextId>,
    own_chains: FxHashMap<PlaceId, Span>,
    nodes: NodesByPlace,
}

/// Where the chains of an entry's own samples begin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// At the very end of the chain, as in perf.
    Whole,
    /// At the entry's frame, like the chains that only pass through the entry.
    AtEntry,
}

impl CallGraph {
    /// Builds the graphs of `entries`, which `query` made of `profile`, for one series. The graph
    /// of any other entry may be empty.
    pub fn of_entries<'a>(
        profile: &Profile,
        query: &Query,
        series: SeriesId,
        key: FrameKey,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Result<Self> {
        let reach = if query.has_children() { Reach::Through } else { Reach::Own };
        let lane_of = |row: &Row| (row.series == series).then_some(0);
        let mut chains = Chains::new(profile, query, key, reach, lane_of)?;
        let mut list = std::mem::take(&mut chains.list);
        if reach == Reach::Own {
            let ids = entries.into_iter().filter_map(|entry| chains.entries.split(&entry.values));
            let wanted = FxHashSet::from_iter(ids);
            list.retain(|chain| {
                chain.place.is_some_and(|place| wanted.contains(&(chain.context, place)))
            });
        }
        Self::of_chains(&profile.tables, &Arc::new(chains), &list)
    }

    /// Merges `list`, which is all or some of the chains that `chains` classified.
    pub(super) fn of_chains(tables: &Tables, chains: &Arc<Chains>, list: &[Chain]) -> Result<Self> {
        check_sum(list.iter().map(|chain| chain.weight))?;
        // A rayon worker may be building the graph while other tasks wait for it. If that worker
        // waited for parallel parts, it could steal one of those tasks and deadlock.
        let is_worker = rayon::current_thread_index().is_some();
        let parts = if is_worker { 1 } else { PARTS_PER_WORKER * rayon::current_num_threads() };
        let pieces =
            list.par_chunks(list.len().div_ceil(parts.min(MOST_PARTS)).max(LEAST_PART_CHAINS));
        let merge = |(number, piece)| merge_part(number as u8, tables, chains, piece);
        let (parts, entries) =
            Vec::from_par_iter(pieces.with_max_len(1).enumerate().map(merge)).into_iter().unzip();
        Ok(Self { chains: Arc::clone(chains), tree: CallTree { parts }, entries })
    }

    /// The first frames of an entry's graph as perf prints it, hottest first. Branches whose period
    /// is below `least` are never built. A group of entries has no graph.
    pub fn first(&self, entry: &Entry, order: CallOrder, least: u64) -> Vec<TreeBranch> {
        let ids = self.chains.entries.split(&entry.values);
        ids.map_or_else(Vec::new, |ids| self.first_from(ids, order, Start::Whole, least))
    }

    /// The frames that follow `branch` and have a period of at least `least`, hottest first.
    pub fn next(&self, branch: &TreeBranch, least: u64) -> Vec<TreeBranch> {
        self.tree.next(branch, least)
    }

    /// One of the locations that the last frame of `branch` stands for.
    pub fn location(&self, branch: &TreeBranch) -> LocationId {
        self.chains.locations[branch.frame]
    }

    /// Like [`first`](Self::first), with a choice of where the entry's own chains start.
    pub(super) fn first_from(
        &self,
        (context, place): (ContextId, PlaceId),
        order: CallOrder,
        start: Start,
        least: u64,
    ) -> Vec<TreeBranch> {
        let mut cursors = Vec::new();
        for (part, entries) in self.tree.parts.iter().zip(&self.entries) {
            let own = entries.own_chains.get(&place).filter(|_| start == Start::Whole);
            let from = entries.contexts.partition_point(|&other| other < context);
            let to = entries.contexts.partition_point(|&other| other <= context);
            for &root in &part.roots[from..to] {
                let beneath = root.node + 1..part.preorder.subtree(root.node).end;
                let nodes = entries.nodes.within(place, beneath);
                part.start(root, own.copied().unwrap_or_default(), nodes, order, &mut cursors);
            }
        }
        gather(cursors, order, least)
    }
}

fn merge_part(
    number: u8,
    tables: &Tables,
    chains: &Chains,
    list: &[Chain],
) -> (TreePart, PartEntries) {
    let (mut forest, mut contexts) = (Forest::new(tables, list.len()), Vec::new());
    for alike in list.chunk_by(|a, b| (a.context, a.lane) == (b.context, b.lane)) {
        contexts.push(alike[0].context);
        forest.start_root(alike[0].lane, []);
        alike.iter().for_each(|chain| _ = forest.add(chain.stack, |at| chains.merged_as[at], []));
    }
    let Merged { mut preorder, roots, chain_nodes } = forest.finish();
    let ends = chain_nodes.iter().zip(list).map(|(&node, chain)| (node, chain.weight));
    let (nodes, all) = match chains.reach {
        Reach::Own => Default::default(),
        Reach::Through => {
            (NodesByPlace::new(preorder.nodes(), chains), SubtreeSums::new(&preorder, ends))
        }
    };
    preorder.change_frames(|pair| chains.pairs[pair].0);
    let (own, own_chains) = by_place(list, &chain_nodes);
    let part = TreePart { number, preorder, roots, own, whole: Span::default(), all };
    (part, PartEntries { contexts, own_chains, nodes })
}

/// Sorts the chains by sampled place and then by node, and returns each place's span of them.
fn by_place(list: &[Chain], nodes: &[u32]) -> (ChainSums, FxHashMap<PlaceId, Span>) {
    let key = |(at, (chain, &node)): (u32, (&Chain, &u32))| Some((chain.place?, node, at));
    let mut order: Vec<_> = (0..).zip(list.iter().zip(nodes)).filter_map(key).collect();
    order.sort_unstable_by_key(|&(place, node, _)| u64::from(place.0) << 32 | u64::from(node));
    let mut spans = FxHashMap::default();
    let mut span = Span::default();
    for alike in order.chunk_by(|a, b| a.0 == b.0) {
        span = Span { from: span.to, to: span.to + alike.len() as u32 };
        spans.insert(alike[0].0, span);
    }
    (ChainSums::new(order.iter().map(|&(_, node, at)| (node, list[at as usize].weight))), spans)
}

/// The nodes of each place, in preorder.
#[derive(Default)]
struct NodesByPlace {
    nodes: Vec<u32>,
    /// The offset of each place's nodes in `nodes`, followed by the total length.
    starts: Vec<usize>,
}

impl NodesByPlace {
    fn new(merged: &[Node], chains: &Chains) -> Self {
        let places = chains.pairs.items().iter().filter_map(|&(_, place)| place);
        let Some(last) = places.max() else { return Self::default() };
        let place = |(at, node): (usize, &Node)| Some((at, chains.pairs[node.frame].1?));
        let placed = || merged.iter().enumerate().filter_map(place);
        let mut starts = vec![0; last.index() + 2];
        placed().for_each(|(_, place)| starts[place.index()] += 1);
        accumulate(&mut starts);
        let mut nodes = vec![0; starts[last.index()]];
        // This is a counting sort. Each place is filled backwards, so its end becomes its start.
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
