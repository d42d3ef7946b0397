//! Call stacks merged by function, and the widest part of that tree as bars.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::AddAssign;

use hists_core::engine::Membership;
use hists_core::model::{Id, Level, LocationId, ObjectKind, Row, StackId, StrId, Tables};
use hists_core::report::Value;
use rustc_hash::FxHashMap;

/// A bar narrower than this part of the whole is left out.
const NARROWEST: u64 = 10_000;
const ROOT: u32 = 0;

/// What a bar stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Frame {
    /// Everything.
    All,
    /// The threads of one name.
    Command(StrId),
    /// A function or, with an empty name, all of an object's unresolved addresses.
    Code { name: StrId, object: StrId, inlined: bool, origin: Origin },
    /// The bars above its parent that were left out.
    Rest,
}

/// The kinds of code that are told apart by colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    User,
    Kernel,
    Jit,
}

/// The cost of the series that is drawn, and of the baseline if there is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    pub period: u64,
    pub samples: u64,
    pub old_period: u64,
    pub old_samples: u64,
}

impl AddAssign for Weight {
    // The stream's reader has made sure that the sum of all rows fits.
    fn add_assign(&mut self, other: Self) {
        self.period += other.period;
        self.samples += other.samples;
        self.old_period += other.old_period;
        self.old_samples += other.old_samples;
    }
}

/// One box of a flame graph. In a list of them, the first is the root, and parents come first.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    pub parent: usize,
    pub frame: Frame,
    pub weight: Weight,
}

/// A tree with a node for each distinct path of functions from a command.
pub struct Stacks {
    frames: Vec<Frame>,
    /// Each node's parent, which is an earlier node, and its position in `frames`.
    nodes: Vec<(u32, u32)>,
    /// Where the samples ended.
    leaves: Vec<(u32, Weight)>,
}

struct Merger<'a> {
    tables: &'a Tables,
    names: &'a Membership<'a>,
    stacks: Stacks,
    frame_ids: FxHashMap<Frame, u32>,
    frame_at: Vec<Option<u32>>,
    node_ids: FxHashMap<(u32, u32), u32>,
    /// For each stack, the command's node under which it was last merged, and its own node there.
    merged: Vec<(Option<u32>, u32)>,
    unmerged: Vec<StackId>,
}

impl Merger<'_> {
    fn frame(&mut self, frame: Frame) -> u32 {
        *self.frame_ids.entry(frame).or_insert_with(|| {
            self.stacks.frames.push(frame);
            self.stacks.frames.len() as u32 - 1
        })
    }

    fn child(&mut self, parent: u32, frame: u32) -> u32 {
        *self.node_ids.entry((parent, frame)).or_insert_with(|| {
            self.stacks.nodes.push((parent, frame));
            self.stacks.nodes.len() as u32 - 1
        })
    }

    fn call(&mut self, parent: u32, id: LocationId) -> u32 {
        let frame = self.frame_at[id.index()].unwrap_or_else(|| self.frame(self.code(id)));
        self.frame_at[id.index()] = Some(frame);
        self.child(parent, frame)
    }

    fn leaf(&mut self, command: StrId, row: &Row) -> u32 {
        let frame = self.frame(Frame::Command(command));
        let base = if command == StrId::EMPTY { ROOT } else { self.child(ROOT, frame) };
        let mut stack = row.stack;
        if stack == StackId::EMPTY {
            return self.call(base, row.location);
        }
        while stack != StackId::EMPTY && self.merged[stack.index()].0 != Some(base) {
            self.unmerged.push(stack);
            stack = self.tables.stacks[stack].caller;
        }
        let mut node = if stack == StackId::EMPTY { base } else { self.merged[stack.index()].1 };
        while let Some(stack) = self.unmerged.pop() {
            node = self.call(node, self.tables.stacks[stack].location);
            self.merged[stack.index()] = (Some(base), node);
        }
        node
    }

    fn code(&self, id: LocationId) -> Frame {
        let location = &self.tables.locations[id];
        let object = &self.tables.objects[location.object];
        let origin = match (location.level, object.kind) {
            (Level::Kernel, _) => Origin::Kernel,
            (_, ObjectKind::Jit) => Origin::Jit,
            _ => Origin::User,
        };
        // These are the names under which a diff pairs functions.
        match self.names.symbol(id) {
            Value::Symbol { name, object, inlined, .. } => {
                Frame::Code { name, object, inlined, origin }
            }
            _ => Frame::Code { name: StrId::EMPTY, object: object.name, inlined: false, origin },
        }
    }
}

impl Stacks {
    /// Merges the stacks of `rows`, each of which counts for its weight.
    pub fn merge<'a>(
        tables: &Tables,
        names: &Membership<'_>,
        rows: impl Iterator<Item = (&'a Row, Weight)>,
    ) -> Self {
        let mut merger = Merger {
            tables,
            names,
            stacks: Self { frames: vec![Frame::All], nodes: vec![(ROOT, 0)], leaves: Vec::new() },
            frame_ids: FxHashMap::default(),
            frame_at: vec![None; tables.locations.len()],
            node_ids: FxHashMap::default(),
            merged: vec![(None, ROOT); tables.stacks.len()],
            unmerged: Vec::new(),
        };
        let command = |row: &Row| tables.threads[row.thread].comm;
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|(row, _)| command(row));
        let leaves = rows.into_iter().map(|(row, weight)| (merger.leaf(command(row), row), weight));
        Self { leaves: leaves.collect(), ..merger.stacks }
    }

    /// The baseline's cost in paths that the series drawn lacks, and that so have no bar.
    pub fn vanished(&self) -> u64 {
        let totals = self.totals();
        let gone = self.leaves.iter().filter(|&&(node, _)| totals[node as usize].period == 0);
        gone.map(|(_, weight)| weight.old_period).sum()
    }

    fn totals(&self) -> Vec<Weight> {
        let mut totals = vec![Weight::default(); self.nodes.len()];
        for &(node, weight) in &self.leaves {
            totals[node as usize] += weight;
        }
        for (node, &(parent, _)) in self.nodes.iter().enumerate().skip(1).rev() {
            let weight = totals[node];
            totals[parent as usize] += weight;
        }
        totals
    }

    /// The `limit` widest bars from callers to callees, and bars for the rest.
    pub fn by_caller(&self, limit: usize) -> Vec<Bar> {
        let totals = self.totals();
        let least = totals[0].period.div_ceil(NARROWEST).max(1);
        let mut kept: Vec<_> = (1..totals.len()).filter(|&at| totals[at].period >= least).collect();
        // A parent is as wide as its child and comes before it, so it is never the one to go.
        kept.sort_by_key(|&node| Reverse(totals[node].period));
        kept.truncate(limit);

        let mut bars = Bars::new(totals[0]);
        let mut bar_of = vec![None; self.nodes.len()];
        bar_of[0] = Some(0);
        for node in kept {
            let (parent, frame) = self.nodes[node];
            let add = |parent| bars.add(parent, self.frames[frame as usize], totals[node]);
            bar_of[node] = bar_of[parent as usize].map(add);
        }
        for (node, &(parent, _)) in self.nodes.iter().enumerate() {
            if let (None, Some(parent)) = (bar_of[node], bar_of[parent as usize]) {
                bars.rests[parent] += totals[node];
            }
        }
        bars.finish()
    }

    /// The `limit` widest bars from the sampled functions to their callers, and bars for the rest.
    pub fn by_callee(&self, limit: usize) -> Vec<Bar> {
        // Each walker is a leaf on its way to the root: its frame, the next node, and the leaf.
        let start = |(leaf, &(node, _)): (usize, &(u32, Weight))| (0, node, leaf as u32);
        let mut walkers: Vec<_> = self.leaves.iter().enumerate().map(start).collect();
        let weigh = |walkers: &[(u32, u32, u32)]| {
            let mut sum = Weight::default();
            walkers.iter().for_each(|&(.., leaf)| sum += self.leaves[leaf as usize].1);
            sum
        };
        let mut bars = Bars::new(weigh(&walkers));
        let least = bars.bars[0].weight.period.div_ceil(NARROWEST).max(1);
        let mut waiting = BinaryHeap::new();
        let (mut bar, mut start, mut end) = (0, 0, walkers.len());
        loop {
            for (frame, node, _) in &mut walkers[start..end] {
                (*node, *frame) = self.nodes[*node as usize];
            }
            walkers[start..end].sort_unstable_by_key(|&(frame, ..)| frame);
            for same in walkers[start..end].chunk_by(|one, other| one.0 == other.0) {
                let weight = weigh(same);
                match self.frames[same[0].0 as usize] {
                    Frame::All => {}
                    _ if weight.period < least => bars.rests[bar] += weight,
                    _ => waiting.push((weight.period, start, start + same.len(), bar)),
                }
                start += same.len();
            }
            let next = if bars.bars.len() > limit { None } else { waiting.pop() };
            let Some((_, from, to, parent)) = next else { break };
            let frame = self.frames[walkers[from].0 as usize];
            (bar, start, end) = (bars.add(parent, frame, weigh(&walkers[from..to])), from, to);
        }
        for (_, from, to, parent) in waiting {
            bars.rests[parent] += weigh(&walkers[from..to]);
        }
        bars.finish()
    }
}

/// Bars, each with the weight of its children that were left out.
struct Bars {
    bars: Vec<Bar>,
    rests: Vec<Weight>,
}

impl Bars {
    fn new(weight: Weight) -> Self {
        let root = Bar { parent: 0, frame: Frame::All, weight };
        Self { bars: vec![root], rests: vec![Weight::default()] }
    }

    fn add(&mut self, parent: usize, frame: Frame, weight: Weight) -> usize {
        self.bars.push(Bar { parent, frame, weight });
        self.rests.push(Weight::default());
        self.bars.len() - 1
    }

    /// Without a bar of their own, the callees that were left out would pass for Self.
    fn finish(mut self) -> Vec<Bar> {
        let rests = self.rests.into_iter().enumerate().filter(|(_, rest)| rest.period > 0);
        self.bars.extend(rests.map(|(parent, weight)| Bar { parent, frame: Frame::Rest, weight }));
        self.bars
    }
}
