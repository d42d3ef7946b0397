//! Selects the widest branches of the call tree as the bars of a static flame graph.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use hists_core::Result;
use hists_core::engine::CallOrder;
use hists_core::engine::call_graph::{CallTree, FrameId, TreeBranch, TreeBuilder, Weight};
use hists_core::model::{Id, Row, StackId};

use super::data::{FunctionId, Stacks};
use super::palette::STATES;

const MOST_BARS: usize = 8000;
/// A bar narrower than `1 / NARROWEST` of the graph is left out.
const NARROWEST: u64 = 10_000;

/// The tree has a lane for each thread state, one for cost without a state, and one for a diff's
/// baseline.
const STATELESS_LANE: usize = STATES.len();
const BASELINE_LANE: usize = STATES.len() + 1;
type Lanes = [Weight; STATES.len() + 2];

/// One box of a flame graph. In a list of bars, the root is first and parents precede children.
pub struct Bar {
    pub parent: usize,
    pub depth: usize,
    /// `None` for a bar that stands for all the omitted children of its parent.
    pub function: Option<FunctionId>,
    pub weight: Weight,
    pub baseline: Weight,
    pub states: [u64; STATES.len()],
}

impl Bar {
    fn new(parent: usize, depth: usize, function: Option<FunctionId>, lanes: &Lanes) -> Self {
        let states = std::array::from_fn(|state| lanes[state].period);
        Self {
            parent,
            depth,
            function,
            weight: drawn(lanes),
            baseline: lanes[BASELINE_LANE],
            states,
        }
    }

    /// In a diff, the mean cost per run of the baseline and of the side that is drawn.
    pub fn costs_for_each_run(&self, stacks: &Stacks<'_>) -> [f64; 2] {
        let sides = [(self.baseline, 0), (self.weight, stacks.drawn)];
        sides.map(|(weight, part)| weight.period as f64 / stacks.runs(part) as f64)
    }
}

fn drawn(lanes: &Lanes) -> Weight {
    lanes[..BASELINE_LANE].iter().copied().sum()
}

fn weigh<'a>(branches: impl IntoIterator<Item = &'a TreeBranch>) -> Lanes {
    let mut lanes = Lanes::default();
    branches.into_iter().for_each(|branch| branch.weigh(&mut lanes));
    lanes
}

/// The baseline's cost in paths that the drawn side lacks, which therefore have no bar.
pub fn vanished(stacks: &Stacks<'_>) -> u64 {
    let mut by_command: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for samples in stacks.samples.chunk_by(|one, other| one.root == other.root) {
        by_command.entry(command(stacks, samples[0].root.index())).or_default().push(samples);
    }
    let (mut builder, mut period) =
        (TreeBuilder::new(&stacks.profile.tables, stacks.samples.len()), 0);
    for lists in by_command.values() {
        let of_part = |part| {
            let own = lists.iter().filter(move |it| stacks.roots[it[0].root.index()].part == part);
            own.copied().flatten().filter(|sample| sample.period > 0)
        };
        builder.start_root(0, []);
        of_part(stacks.drawn)
            .for_each(|sample| _ = add(&mut builder, stacks, sample.row, sample.period));
        let drawn_nodes = builder.node_count();
        let lacking = of_part(0)
            .filter(|sample| add(&mut builder, stacks, sample.row, sample.period) >= drawn_nodes);
        period += lacking.map(|sample| sample.period).sum::<u64>();
    }
    period
}

/// The widest bars, plus a bar for each parent's omitted children, whose cost would otherwise look
/// like the parent's Self.
pub fn widest(stacks: &Stacks<'_>, inverted: bool) -> Result<Vec<Bar>> {
    let tree = by_function(stacks)?;
    let mut branches = tree.first(if inverted { CallOrder::Callee } else { CallOrder::Caller });
    let mut bars = vec![Bar::new(0, 0, Some(FunctionId::NONE), &weigh(&branches))];
    let least = bars[0].weight.period.div_ceil(NARROWEST).max(1);
    // `found` holds the candidate branches with their parent bars, and `waiting` ranks them by
    // width.
    let mut found: Vec<(usize, Option<TreeBranch>)> = Vec::new();
    let mut waiting = BinaryHeap::new();
    let mut rests = vec![Lanes::default()];
    loop {
        let parent = bars.len() - 1;
        for branch in branches {
            match drawn(&weigh([&branch])).period {
                period if period < least => branch.weigh(&mut rests[parent]),
                period => {
                    waiting.push((period, Reverse(found.len())));
                    found.push((parent, Some(branch)));
                }
            }
        }
        let widest = waiting.pop().filter(|_| bars.len() <= MOST_BARS);
        let Some((_, Reverse(at))) = widest else { break };
        let (parent, Some(branch)) = (found[at].0, found[at].1.take()) else { break };
        let function = Some(FunctionId(branch.frame.0));
        bars.push(Bar::new(parent, bars[parent].depth + 1, function, &weigh([&branch])));
        rests.push(Lanes::default());
        branches = tree.next(&branch, 0);
    }
    for (parent, branch) in found {
        branch.inspect(|branch| branch.weigh(&mut rests[parent]));
    }
    for (parent, rest) in rests.iter().enumerate().filter(|(_, rest)| drawn(rest).period > 0) {
        bars.push(Bar::new(parent, bars[parent].depth + 1, None, rest));
    }
    Ok(bars)
}

fn by_function(stacks: &Stacks<'_>) -> Result<CallTree> {
    let mut builder = TreeBuilder::new(&stacks.profile.tables, stacks.samples.len());
    for samples in stacks.samples.chunk_by(|one, other| one.root == other.root) {
        let root = stacks.roots[samples[0].root.index()];
        let lane = match root.part {
            part if part == stacks.drawn => root.state.unwrap_or(STATELESS_LANE),
            0 => BASELINE_LANE,
            _ => continue,
        };
        builder.start_root(lane, command(stacks, samples[0].root.index()));
        samples.iter().for_each(|sample| _ = add(&mut builder, stacks, sample.row, sample.period));
    }
    builder.finish()
}

/// The frame that names a root's thread, if it has a name.
fn command(stacks: &Stacks<'_>, root: usize) -> Option<FrameId> {
    let command = stacks.frames.list[root].function;
    (command != FunctionId::NONE).then_some(FrameId(command.0))
}

/// Adds the functions of a sample's stack, and returns the last one's node.
#[inline]
fn add(builder: &mut TreeBuilder, stacks: &Stacks<'_>, row: &Row, period: u64) -> usize {
    let frame_of = |location| FrameId(stacks.frames.function_at(location).0);
    let alone = (row.stack == StackId::EMPTY).then(|| frame_of(row.location));
    builder.add(row.stack, frame_of, alone, Weight { period, samples: row.count })
}
