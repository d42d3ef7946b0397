//! The stacks of one series, merged by frame into a tree in preorder, with a root for each context.

use std::ops::{AddAssign, SubAssign};

use rustc_hash::FxHashMap;

use super::FrameKey;
use crate::engine::classify::{Classifier, ContextId, EntryIndex, PlaceId};
use crate::model::*;
use crate::report::{Cell, Key, Query, Value};
use crate::{Error, Result};

typed_ids! {
    /// Names the locations that a call graph shows as one.
    FrameId;
    /// Names a frame together with its place, which can be finer.
    MarkId;
}

/// The `caller` of a root.
const NO_NODE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Weight {
    pub period: u64,
    pub samples: u64,
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        *self = Self { period: self.period + other.period, samples: self.samples + other.samples };
    }
}

impl SubAssign for Weight {
    fn sub_assign(&mut self, other: Self) {
        *self = Self { period: self.period - other.period, samples: self.samples - other.samples };
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    caller: u32,
    /// The position after its subtree.
    end: u32,
    frame: FrameId,
    /// Of its whole subtree.
    weight: Weight,
}

/// A row, where its chain ends.
struct Sampled {
    place: Option<PlaceId>,
    node: u32,
    /// Once these are in order: the sum over this one and all before it.
    weight: Weight,
}

pub(super) struct Tree {
    nodes: Vec<Node>,
    /// A location for each frame. Frames are numbered in the order of their names.
    locations: Vec<LocationId>,
    roots: FxHashMap<ContextId, u32>,
    /// In the order of place and node.
    sampled: Vec<Sampled>,
    /// Each node by its place, in order. Empty without Children.
    passed: Vec<(PlaceId, u32)>,
    entries: EntryIndex,
}

/// Where an entry is in the tree.
pub(super) struct Found<Frames> {
    pub root: u32,
    /// Its own samples, as a range of `sampled`.
    pub own: (usize, usize),
    /// The nodes that belong to it, in preorder.
    pub frames: Frames,
}

/// Tells frames apart, once for each location.
struct Marks<'a> {
    classifier: Classifier<'a>,
    key: FrameKey,
    srcline: Option<ColumnId>,
    /// What a frame is known by, and the least of its locations.
    frames: Table<FrameId, (Value, Value, u64)>,
    locations: Vec<LocationId>,
    marks: Table<MarkId, (FrameId, Option<PlaceId>)>,
    mark_of: Vec<Option<MarkId>>,
}

impl Marks<'_> {
    #[inline]
    fn of(&mut self, id: LocationId) -> MarkId {
        self.mark_of[id.index()].unwrap_or_else(|| self.add(id))
    }

    fn add(&mut self, id: LocationId) -> MarkId {
        let (values, tables) = (&self.classifier.values, &self.classifier.profile.tables);
        let location = &tables.locations[id];
        let line = self.srcline.and_then(|column| tables.label(location.labels, column));
        let finer = match self.key {
            FrameKey::Function => 0,
            FrameKey::Address => location.address,
            FrameKey::SourceLine => line.unwrap_or_default().0.into(),
        };
        let frame =
            self.frames.intern((values.branch_end(id), values.of_location(Key::Dso, id), finer));
        self.locations.resize(self.frames.len(), id);
        let place =
            self.classifier.query.has_children().then(|| self.classifier.place(id)).flatten();
        *self.mark_of[id.index()].insert(self.marks.intern((frame, place)))
    }

    /// Numbers the frames in the order of their names, so that ties never depend on the input's.
    fn in_order(&self) -> (Vec<FrameId>, Vec<LocationId>) {
        let profile = self.classifier.profile;
        let compare = |a: Value, b| Cell::new(profile, Key::Symbol, a).compare(b);
        let mut frames: Vec<(FrameId, _)> = self.frames.iter().collect();
        frames.sort_unstable_by(|(_, a), (_, b)| {
            compare(a.0, b.0).then_with(|| compare(a.1, b.1)).then(a.2.cmp(&b.2))
        });
        let mut ranks = vec![FrameId(0); frames.len()];
        frames
            .iter()
            .enumerate()
            .for_each(|(rank, (frame, _))| ranks[frame.index()] = FrameId::at(rank));
        (ranks, frames.iter().map(|(frame, _)| self.locations[frame.index()]).collect())
    }
}

/// The merged tree while it grows, with each node after its caller.
#[derive(Default)]
struct Growing {
    nodes: Vec<(u32, MarkId)>,
    /// The callees that do not directly follow their caller.
    callees: FxHashMap<(u32, MarkId), u32>,
    /// For each node of the profile's stacks, its node here. Stale if it is before the root.
    merged: Vec<u32>,
    ahead: Vec<StackId>,
}

impl Growing {
    fn push(&mut self, caller: u32, mark: MarkId) -> u32 {
        self.nodes.push((caller, mark));
        self.nodes.len() as u32 - 1
    }

    fn insert(&mut self, root: u32, mut stack: StackId, marks: &mut Marks<'_>) -> u32 {
        let stacks = &marks.classifier.profile.tables.stacks;
        while stack != StackId::EMPTY && self.merged[stack.index()] <= root {
            self.ahead.push(stack);
            stack = stacks[stack].caller;
        }
        let mut node = self.merged[stack.index()].max(root);
        while let Some(stack) = self.ahead.pop() {
            let (wanted, next) =
                ((node, marks.of(stacks[stack].location)), self.nodes.len() as u32);
            node = match self.nodes.get(node as usize + 1) {
                Some(&first) if first != wanted => *self.callees.entry(wanted).or_insert(next),
                _ => node + 1,
            };
            if node == next {
                self.nodes.push(wanted);
            }
            self.merged[stack.index()] = node;
        }
        node
    }

    /// Each node's position in preorder, and the size of its subtree.
    fn preorder(&self) -> (Vec<u32>, Vec<u32>) {
        let mut sizes = vec![1; self.nodes.len()];
        for (node, &(caller, _)) in
            self.nodes.iter().enumerate().rev().filter(|(_, node)| node.0 != NO_NODE)
        {
            sizes[caller as usize] += sizes[node];
        }
        let (mut positions, mut next_callee) = (Vec::new(), Vec::<u32>::new());
        for (node, &(caller, _)) in self.nodes.iter().enumerate() {
            // A root's subtree was grown in one piece, so the root keeps its position.
            let position = match next_callee.get_mut(caller as usize) {
                Some(next) => std::mem::replace(next, *next + sizes[node]),
                None => node as u32,
            };
            positions.push(position);
            next_callee.push(position + 1);
        }
        (positions, sizes)
    }
}

/// The rows that have a chain: their context, their place, their stack and their cost.
type Chain = (ContextId, Option<PlaceId>, StackId, Weight);

fn chains(classifier: &mut Classifier<'_>, series: SeriesId) -> Result<Vec<Chain>> {
    let (rows, mut chains, mut total) =
        (&classifier.profile.rows.rows, Vec::new(), Weight::default());
    for row in rows.iter().filter(|row| row.series == series && row.stack != StackId::EMPTY) {
        classifier.samples(row, |classifier, sample| {
            let sums = total
                .period
                .checked_add(sample.period)
                .zip(total.samples.checked_add(sample.count));
            (total.period, total.samples) = sums.ok_or_else(Error::overflow)?;
            let weight = Weight { period: sample.period, samples: sample.count };
            let place = classifier.place(sample.location);
            chains.extend(sample.context.map(|context| (context, place, row.stack, weight)));
            Ok(())
        })?;
    }
    chains.sort_by_key(|chain| chain.0);
    Ok(chains)
}

impl Tree {
    pub fn new(profile: &Profile, query: &Query, series: SeriesId, key: FrameKey) -> Result<Self> {
        let mut marks = Marks {
            classifier: Classifier::new(profile, query)?,
            key,
            srcline: profile.meta.column_named("srcline"),
            frames: Table::default(),
            locations: Vec::new(),
            marks: Table::default(),
            mark_of: vec![None; profile.tables.locations.len()],
        };
        let root_mark = marks.of(LocationId::UNKNOWN);
        let mut growing =
            Growing { merged: vec![0; profile.tables.stacks.len()], ..Growing::default() };
        let (mut roots, mut sampled) = (FxHashMap::default(), Vec::new());
        for alike in chains(&mut marks.classifier, series)?.chunk_by(|a, b| a.0 == b.0) {
            let root = growing.push(NO_NODE, root_mark);
            roots.insert(alike[0].0, root);
            for &(_, place, stack, weight) in alike {
                sampled.push(Sampled {
                    place,
                    node: growing.insert(root, stack, &mut marks),
                    weight,
                });
            }
        }
        let (positions, sizes) = growing.preorder();
        let (ranks, locations) = marks.in_order();
        let (mut nodes, mut passed) = (vec![Node::default(); positions.len()], Vec::new());
        for ((&(caller, mark), &position), size) in growing.nodes.iter().zip(&positions).zip(sizes)
        {
            let (frame, place) = marks.marks[mark];
            let caller = positions.get(caller as usize).copied().unwrap_or(NO_NODE);
            nodes[position as usize] = Node {
                caller,
                end: position + size,
                frame: ranks[frame.index()],
                weight: Weight::default(),
            };
            passed.extend(place.filter(|_| caller != NO_NODE).map(|place| (place, position)));
        }
        sampled.iter_mut().for_each(|sampled| sampled.node = positions[sampled.node as usize]);
        passed.sort_unstable();
        let mut tree = Self {
            nodes,
            locations,
            roots,
            sampled,
            passed,
            entries: marks.classifier.into_index(),
        };
        tree.sum_weights();
        Ok(tree)
    }

    fn sum_weights(&mut self) {
        self.sampled.sort_unstable_by_key(|sampled| (sampled.place, sampled.node));
        let mut running = Weight::default();
        for sampled in &mut self.sampled {
            self.nodes[sampled.node as usize].weight += sampled.weight;
            running += sampled.weight;
            sampled.weight = running;
        }
        for node in (0..self.nodes.len()).rev() {
            let Node { caller, weight, .. } = self.nodes[node];
            if let Some(caller) = self.nodes.get_mut(caller as usize) {
                caller.weight += weight;
            }
        }
    }

    pub fn find(&self, values: &[Value]) -> Option<Found<impl Iterator<Item = u32>>> {
        let (context, place) = self.entries.split(values)?;
        let root = *self.roots.get(&context)?;
        let own =
            |node| self.sampled.partition_point(|at| (at.place, at.node) < (Some(place), node));
        let passed = |node| self.passed.partition_point(|&at| at < (place, node));
        let frames =
            self.passed[passed(root)..passed(self.end(root))].iter().map(|&(_, node)| node);
        Some(Found { root, own: (own(root), own(self.end(root))), frames })
    }

    fn sampled_weight(&self, from: usize, to: usize) -> Weight {
        let before = |at: usize| {
            at.checked_sub(1).map_or(Weight::default(), |last| self.sampled[last].weight)
        };
        let mut weight = before(to);
        weight -= before(from);
        weight
    }

    /// Where each of an entry's own samples ends.
    pub fn own_samples(&self, (from, to): (usize, usize)) -> impl Iterator<Item = (u32, Weight)> {
        (from..to).map(|at| (self.sampled[at].node, self.sampled_weight(at, at + 1)))
    }

    /// The cost of an entry's own samples in the subtree of `node`.
    pub fn own_weight(&self, (from, to): (usize, usize), node: u32) -> Weight {
        let first_from = |node| from + self.sampled[from..to].partition_point(|at| at.node < node);
        self.sampled_weight(first_from(node), first_from(self.end(node)))
    }

    pub fn weight(&self, node: u32) -> Weight {
        self.nodes[node as usize].weight
    }

    pub fn end(&self, node: u32) -> u32 {
        self.nodes[node as usize].end
    }

    pub fn frame(&self, node: u32) -> FrameId {
        self.nodes[node as usize].frame
    }

    pub fn location(&self, node: u32) -> LocationId {
        self.locations[self.frame(node).index()]
    }

    /// The caller, unless that is a root, which is no frame.
    pub fn caller(&self, node: u32) -> Option<u32> {
        Some(self.nodes[node as usize].caller)
            .filter(|&caller| self.nodes[caller as usize].caller != NO_NODE)
    }

    pub fn callees(&self, node: u32) -> impl Iterator<Item = u32> {
        let within = move |callee: u32| Some(callee).filter(|&callee| callee < self.end(node));
        std::iter::successors(within(node + 1), move |&callee| within(self.end(callee)))
    }
}
