//! The callers and the callees of entries, and in a diff how each path has changed.
//!
//! perf's graph of an entry mixes both: it has the whole chain of the entry's own samples, even in
//! caller order. Here each path starts at the entry and goes one way.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::chains::{Chains, Reach};
use super::frame_ids::FrameKey;
use super::graph::{CallGraph, Start};
use super::lanes::Lanes;
use super::prefix_sums::Weight;
use super::tree::{CallOrder, TreeBranch};
use crate::Result;
use crate::engine::classify::{ContextId, PlaceId};
use crate::engine::comparison::change::certainly_moved;
use crate::model::{LocationId, Profile};
use crate::report::{Comparison, Entry, Key, Query, Section};

/// The first few entries each get a small graph of their own chains. After that, one graph is built
/// for all entries.
const SINGLE_ENTRIES: usize = 4;

/// Which way paths lead from their entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the entry towards `main`.
    Callers,
    /// From the entry towards the sampled functions.
    Callees,
}

/// A sequence of calls that starts at an entry. The fields describe its last frame.
#[derive(Clone)]
pub struct CallPath {
    /// One of the locations that the frame stands for.
    pub location: LocationId,
    /// The cost of the chains that follow this path, in the section's first series or, in a diff,
    /// on the second side.
    pub period: u64,
    /// The samples in those chains.
    pub samples: u64,
    /// In a diff, each side's cost, summed over its runs.
    pub weights: Vec<Weight>,
    /// In a diff, each side's mean cost per run, as a percentage of the baseline's total per run.
    pub shares: Vec<f64>,
    /// In a diff, the change from the baseline to each later side, with its interval.
    pub comparisons: Vec<Comparison>,
    /// How many times the chains have forked between the entry and this frame.
    forks: u32,
    branch: TreeBranch,
    graph: Arc<CallGraph>,
}

impl CallPath {
    fn as_parent(&self) -> Parent<'_> {
        let Self { weights, comparisons, forks, graph, .. } = self;
        Parent { weights, comparisons, forks: *forks, graph }
    }
}

impl fmt::Debug for CallPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.branch.fmt(out)
    }
}

/// The entry or path that other paths continue, and from which they inherit.
struct Parent<'a> {
    weights: &'a [Weight],
    comparisons: &'a [Comparison],
    forks: u32,
    graph: &'a Arc<CallGraph>,
}

/// The paths of one section's entries. Nothing is built before it is needed.
pub struct CallPaths<'a> {
    profile: &'a Profile,
    query: &'a Query,
    key: FrameKey,
    lanes: Lanes,
    /// The classified rows for each [`Reach`], made when they are first needed.
    chains: [OnceLock<Result<Arc<Chains>>>; 2],
    graphs: [OnceLock<Result<Arc<CallGraph>>>; 2],
    entries_asked: AtomicUsize,
}

impl<'a> CallPaths<'a> {
    /// Prepares for one section of the report that `query` makes of `profile`.
    pub fn new(profile: &'a Profile, query: &'a Query, section: &Section, key: FrameKey) -> Self {
        Self {
            profile,
            query,
            key,
            lanes: Lanes::new(&profile.meta, section),
            chains: Default::default(),
            graphs: Default::default(),
            entries_asked: AtomicUsize::new(0),
        }
    }

    /// Declares that most entries will be unfolded, so they share one graph from the start.
    pub fn expect_all_entries(&self) {
        self.entries_asked.store(SINGLE_ENTRIES, Ordering::Relaxed);
    }

    /// Builds the shared graph ahead of need. An error is left for [`first`](Self::first) to
    /// report.
    pub fn prepare(&self, direction: Direction) {
        self.chains(self.reach(direction)).and_then(|chains| self.shared_graph(chains)).ok();
    }

    /// The direct callers or callees of an entry, hottest first or, in a diff, ordered
    /// [`by_what_moved`]. A diff omits paths whose [shares](CallPath::shares) are all below
    /// `least`.
    pub fn first(&self, entry: &Entry, direction: Direction, least: f64) -> Result<Vec<CallPath>> {
        let reach = self.reach(direction);
        let chains = self.chains(reach)?;
        let Some(ids) = chains.entries.split(&entry.values) else { return Ok(Vec::new()) };
        let graph = self.graph(chains, ids)?;
        let (order, start) = match (reach, direction) {
            (Reach::Own, _) => (CallOrder::Callee, Start::Whole),
            (_, Direction::Callers) => (CallOrder::Callee, Start::AtEntry),
            (_, Direction::Callees) => (CallOrder::Caller, Start::AtEntry),
        };
        let mut branches = graph.first_from(ids, order, start, 0);
        if let ([itself], true) = (&branches[..], self.entries_are_frames()) {
            branches = graph.next(itself, self.lanes.least_period(least));
        }
        let weights: Vec<Weight> = (entry.costs.iter())
            .map(|cost| Weight { period: cost.children, samples: cost.children_samples })
            .collect();
        let comparisons = &entry.comparisons;
        let parent = Parent { weights: &weights, comparisons, forks: 0, graph: &graph };
        Ok(self.paths(branches, &parent, least))
    }

    /// The frames that continue `path`, ordered and filtered as in [`first`](Self::first).
    pub fn next(&self, path: &CallPath, least: f64) -> Vec<CallPath> {
        let branches = path.graph.next(&path.branch, self.lanes.least_period(least));
        self.paths(branches, &path.as_parent(), least)
    }

    /// In a diff, the cost of `path` that ends at its last frame. `onward` lists the paths that
    /// continue it.
    pub fn ending(&self, path: &CallPath, onward: &[CallPath]) -> CallPath {
        let mut lanes = self.lanes.weigh([&path.branch]);
        let passed_on = self.lanes.weigh(onward.iter().map(|next| &next.branch));
        lanes.iter_mut().zip(passed_on).for_each(|(lane, passed_on)| *lane = *lane - passed_on);
        self.compared(path.clone(), &lanes, &path.as_parent())
    }

    /// Converts a period on one side of a diff to the unit of [`CallPath::shares`].
    pub fn share(&self, side: usize, period: u64) -> f64 {
        self.lanes.share(side, period)
    }

    fn entries_are_frames(&self) -> bool {
        self.query.keys.contains(&Key::Symbol) && self.key == FrameKey::Function
    }

    /// Callers explain the cost that the table ranks by: Children if it has them, otherwise Self.
    /// An entry that does not stand for code, such as a thread, has no frame to start from, so its
    /// callers start at its samples.
    fn reach(&self, direction: Direction) -> Reach {
        let is_place = self.query.keys.iter().any(|key| key.is_of_location(&self.profile.meta));
        let through = direction == Direction::Callees || (is_place && self.query.has_children());
        if through { Reach::Through } else { Reach::Own }
    }

    fn chains(&self, reach: Reach) -> Result<&Arc<Chains>> {
        let Self { profile, query, key, lanes, .. } = self;
        let list = || {
            let mut chains =
                Chains::new(profile, query, *key, reach, |row| lanes.lane(profile, row))?;
            // Builds inline differently, and the inlined frames would scatter each caller's cost.
            if reach == Reach::Own && lanes.is_diff() && self.entries_are_frames() {
                chains.drop_sampled_inline_frames(&profile.tables);
            }
            Ok(Arc::new(chains))
        };
        self.chains[reach as usize].get_or_init(list).as_ref().map_err(Clone::clone)
    }

    /// A graph that contains one entry's chains. Unfolding a single entry must not pay for all.
    fn graph(&self, chains: &Arc<Chains>, ids: (ContextId, PlaceId)) -> Result<Arc<CallGraph>> {
        let tables = &self.profile.tables;
        let shared = &self.graphs[chains.reach as usize];
        let is_early = self.entries_asked.fetch_add(1, Ordering::Relaxed) < SINGLE_ENTRIES;
        if is_early && shared.get().is_none() {
            let own = chains.of_entry(tables, ids.0, ids.1);
            if own.len() < chains.list.len() / 2 {
                return CallGraph::of_chains(tables, chains, &own).map(Arc::new);
            }
        }
        self.shared_graph(chains)
    }

    fn shared_graph(&self, chains: &Arc<Chains>) -> Result<Arc<CallGraph>> {
        let build =
            || CallGraph::of_chains(&self.profile.tables, chains, &chains.list).map(Arc::new);
        self.graphs[chains.reach as usize].get_or_init(build).clone()
    }

    fn paths(&self, branches: Vec<TreeBranch>, parent: &Parent<'_>, least: f64) -> Vec<CallPath> {
        let path = |branch: TreeBranch| CallPath {
            location: parent.graph.location(&branch),
            period: branch.weight.period,
            samples: branch.weight.samples,
            weights: Vec::new(),
            shares: Vec::new(),
            comparisons: Vec::new(),
            forks: parent.forks,
            branch,
            graph: Arc::clone(parent.graph),
        };
        let paths = branches.into_iter().map(path);
        if !self.lanes.is_diff() {
            return paths.collect();
        }
        let compare = |path: CallPath| {
            let lanes = self.lanes.weigh([&path.branch]);
            self.compared(path, &lanes, parent)
        };
        let reaches = |path: &CallPath| path.shares.iter().any(|&share| share >= least);
        let mut paths: Vec<CallPath> = paths.map(compare).filter(reaches).collect();
        paths.sort_by(by_what_moved);
        paths
    }

    /// Gives `path` the costs in `lanes`, and compares the sides.
    fn compared(&self, path: CallPath, lanes: &[Weight], parent: &Parent<'_>) -> CallPath {
        let weights = self.lanes.by_side(lanes);
        let has_interval = |comparison: &Comparison| comparison.interval.is_some();
        let forks = parent.forks + u32::from(weights != parent.weights);
        // A path with exactly its parent's samples must get its parent's verdict.
        let comparisons = match forks == parent.forks && parent.comparisons.iter().any(has_interval)
        {
            true => parent.comparisons.to_vec(),
            false => self.lanes.compare(lanes, forks),
        };
        let share = |(side, weight): (usize, &Weight)| self.lanes.share(side, weight.period);
        CallPath {
            period: weights[1].period,
            samples: weights[1].samples,
            shares: weights.iter().enumerate().map(share).collect(),
            weights,
            comparisons,
            forks,
            ..path
        }
    }
}

/// Orders the paths of a diff as its entries are ordered, with the largest certain change first.
pub fn by_what_moved(a: &CallPath, b: &CallPath) -> std::cmp::Ordering {
    let moved =
        |path: &CallPath| certainly_moved(path.shares[0], path.shares[1], &path.comparisons[0]);
    let ((a_class, a), (b_class, b)) = (moved(a), moved(b));
    b_class.cmp(&a_class).then(b.total_cmp(&a))
}
