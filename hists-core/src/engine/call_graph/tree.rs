//! The stacks of one series, merged by frame into a tree in preorder, with a root for each context.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::FrameKey;
use super::growing::{Growing, NO_NODE, Preorder};
use super::ledger::{Ledger, Span, Weight};
use super::marks::{FrameId, MarkId, Marks};
use crate::engine::classify::{Classifier, ContextId, EntryIndex, PlaceId};
use crate::model::*;
use crate::report::{Query, Value};
use crate::{Error, Result};

pub(super) struct Tree {
    ends: Vec<u32>,
    marks: Vec<MarkId>,
    /// Only graphs that lead outwards need them.
    callers: OnceLock<Vec<u32>>,
    frames: Table<MarkId, FrameId>,
    locations: Table<FrameId, LocationId>,
    roots: FxHashMap<ContextId, u32>,
    /// Every chain, by node. Empty without Children.
    pub all: Ledger,
    /// Every chain, by the place of its sample and then by node.
    pub own: Ledger,
    own_spans: FxHashMap<PlaceId, Span>,
    passed: NodesByPlace,
    entries: EntryIndex,
}

/// Where an entry is in the tree.
pub(super) struct Found<'a> {
    pub root: u32,
    /// Its own samples, in [`Tree::own`].
    pub own: Span,
    /// The nodes that belong to it, in preorder. There are none without Children.
    pub frames: &'a [u32],
}

/// A row that has a stack.
struct Chain {
    context: ContextId,
    place: Option<PlaceId>,
    /// Where it ends: at first among the profile's stacks, then in the growing tree, and last here.
    node: u32,
    weight: Weight,
}

fn chains(classifier: &mut Classifier<'_>, series: SeriesId) -> Result<Vec<Chain>> {
    let rows = &classifier.profile.rows.rows;
    let (mut chains, mut total) = (Vec::with_capacity(rows.len()), Weight::default());
    for row in rows.iter().filter(|row| row.series == series && row.stack != StackId::EMPTY) {
        classifier.samples(row, |classifier, sample| {
            let weight = Weight { period: sample.period, samples: sample.count };
            let sums = total.period.checked_add(weight.period);
            let sums = sums.zip(total.samples.checked_add(weight.samples));
            (total.period, total.samples) = sums.ok_or_else(Error::overflow)?;
            let (place, node) = (classifier.place(sample.location), row.stack.0);
            chains.extend(sample.context.map(|context| Chain { context, place, node, weight }));
            Ok(())
        })?;
    }
    chains.sort_unstable_by_key(|chain| chain.context);
    Ok(chains)
}

/// The nodes of each place, in preorder.
#[derive(Default)]
struct NodesByPlace {
    nodes: Vec<u32>,
    /// Where each place's nodes start, and last where they all end.
    starts: Vec<usize>,
}

impl NodesByPlace {
    fn new(marks: &[MarkId], places: &Table<MarkId, Option<PlaceId>>, mut nodes: Vec<u32>) -> Self {
        let Some(last) = places.items().iter().flatten().max() else { return Self::default() };
        let placed =
            || marks.iter().enumerate().filter_map(|(node, &it)| Some((node, places[it]?)));
        let (mut starts, mut sum) = (vec![0; last.index() + 2], 0);
        placed().for_each(|(_, place)| starts[place.index()] += 1);
        for start in &mut starts {
            sum += *start;
            *start = sum;
        }
        nodes.resize(sum, 0);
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

impl Tree {
    pub fn new(profile: &Profile, query: &Query, series: SeriesId, key: FrameKey) -> Result<Self> {
        let mut marker = Marks::new(Classifier::new(profile, query)?, key);
        let mut chains = chains(&mut marker.classifier, series)?;
        let mut growing = Growing::new(profile.tables.stacks.len(), chains.len());
        let mut roots = FxHashMap::default();
        for alike in chains.chunk_by_mut(|a, b| a.context == b.context) {
            let root = growing.push(NO_NODE, marker.of(LocationId::UNKNOWN));
            roots.insert(alike[0].context, root);
            for chain in alike {
                chain.node = growing.insert(root, StackId(chain.node), &mut marker);
            }
        }
        let Preorder { positions, ends, marks } = growing.into_preorder();
        chains.iter_mut().for_each(|chain| chain.node = positions[chain.node as usize]);
        let passed = NodesByPlace::new(&marks, &marker.places(), positions);

        let ledger = |chains: &[Chain]| Ledger::new(chains.iter().map(|it| (it.node, it.weight)));
        let with_children = if query.has_children() { &mut chains[..] } else { &mut [] };
        with_children.sort_unstable_by_key(|chain| chain.node);
        let all = ledger(with_children);
        chains.sort_unstable_by_key(|chain| (chain.place, chain.node));
        let (mut own_spans, mut span) = (FxHashMap::default(), Span::default());
        for alike in chains.chunk_by(|a, b| a.place == b.place) {
            span = Span(span.1, span.1 + alike.len() as u32);
            own_spans.extend(alike[0].place.map(|place| (place, span)));
        }
        let (own, (frames, locations)) = (ledger(&chains), marker.frames());
        let (callers, entries) = (OnceLock::new(), marker.classifier.into_index());
        Ok(Self {
            ends,
            marks,
            callers,
            frames,
            locations,
            roots,
            all,
            own,
            own_spans,
            passed,
            entries,
        })
    }

    pub fn find(&self, values: &[Value]) -> Option<Found<'_>> {
        let (context, place) = self.entries.split(values)?;
        let root = *self.roots.get(&context)?;
        let own = self.own_spans.get(&place).copied().unwrap_or_default();
        let below = root + 1..self.subtree(root).end;
        let (own, frames) = (self.own.within(own, below.clone()), self.passed.within(place, below));
        Some(Found { root, own, frames })
    }

    #[inline]
    pub fn subtree(&self, node: u32) -> Range<u32> {
        node..self.ends[node as usize]
    }

    #[inline]
    pub fn frame(&self, node: u32) -> FrameId {
        self.frames[self.marks[node as usize]]
    }

    pub fn location(&self, frame: FrameId) -> LocationId {
        self.locations[frame]
    }

    /// The caller, unless that is a root, which is no frame.
    #[inline]
    pub fn caller(&self, node: u32) -> Option<u32> {
        Some(self.callers.get_or_init(|| self.list_callers())[node as usize])
            .filter(|&caller| caller != NO_NODE)
    }

    fn list_callers(&self) -> Vec<u32> {
        let mut path: Vec<u32> = Vec::new();
        let caller = |node: u32| {
            while path.pop_if(|outer| self.ends[*outer as usize] <= node).is_some() {}
            let caller = if let [_, .., caller] = path[..] { caller } else { NO_NODE };
            path.push(node);
            caller
        };
        (0..self.ends.len() as u32).map(caller).collect()
    }

    pub fn callees(&self, node: u32) -> impl Iterator<Item = u32> {
        let end = self.subtree(node).end;
        let within = move |callee: u32| Some(callee).filter(|&callee| callee < end);
        std::iter::successors(within(node + 1), move |&callee| within(self.subtree(callee).end))
    }
}
