//! Folded stacks: frames from the root, then the period. A diff has a number for each side.

use std::collections::BTreeMap;
use std::io::Write;

use hists_core::Result;
use hists_core::engine::CallOrder;
use hists_core::engine::call_graph::{CallTree, FrameId, TreeBranch, TreeBuilder, Weight};
use hists_core::engine::diff::repetitions;
use hists_core::events::latency;
use hists_core::model::{Id, LocationId, Profile, SeriesId, StackId, Table};
use hists_core::report::{Cell, Nesting, Report};
use hists_core::text::{FOLDED_SEMICOLON, printable};

use super::stack_samples::{self, Frames};

/// Interns frame names. Frames with the same text are merged.
#[derive(Default)]
struct Names(Table<FrameId, String>);

impl Names {
    fn id(&mut self, text: &str) -> FrameId {
        self.0.intern(printable(text).replace(';', FOLDED_SEMICOLON))
    }
}

/// Samples grouped by side and by *trunk*: the extra frames that precede a sample's own stack.
/// These name the event, if there are several, and the sample's groups.
type Trunks = BTreeMap<(usize, Vec<FrameId>), Vec<(Frames, Weight)>>;

pub fn write(out: &mut dyn Write, profile: &Profile, report: &Report) -> Result<()> {
    let mut runs = vec![1; profile.meta.sides.len().max(1)];
    for &id in report.sections.iter().flat_map(|section| &section.series) {
        runs[side(profile, id)] = u128::from(repetitions(&profile.meta, id));
    }
    let mut names = Names::default();
    let tree = merge(profile, trunks(profile, report, &mut names)?, &mut names)?;
    let names = names.0;

    // Each branch is queued with the length of its line's prefix. They pop in order of name.
    let queue = |mut branches: Vec<TreeBranch>, length: usize| {
        branches.sort_unstable_by(|a, b| names[b.frame].cmp(&names[a.frame]));
        branches.into_iter().map(move |branch| (branch, length))
    };
    let mut waiting: Vec<_> = queue(tree.first(CallOrder::Caller), 0).collect();
    let mut line = String::new();
    while let Some((branch, length)) = waiting.pop() {
        line.truncate(length);
        line.push_str(&names[branch.frame]);
        let next = tree.next(&branch, 0);
        if branch.weight != next.iter().map(|callee| callee.weight).sum() {
            out.write_all(line.as_bytes())?;
            for (weight, runs) in ending(&branch, &next, runs.len()).zip(&runs) {
                write!(out, " {}", (u128::from(weight.period) + runs / 2) / runs)?;
            }
            writeln!(out)?;
        }
        line.push(';');
        waiting.extend(queue(next, line.len()));
    }
    Ok(())
}

/// For each side, the cost of `branch` that does not continue into any of `next`.
fn ending(branch: &TreeBranch, next: &[TreeBranch], sides: usize) -> impl Iterator<Item = Weight> {
    let mut whole = vec![Weight::default(); sides];
    let mut onward = whole.clone();
    branch.weigh(&mut whole);
    next.iter().for_each(|callee| callee.weigh(&mut onward));
    whole.into_iter().zip(onward).map(|(whole, onward)| whole - onward)
}

fn trunks(profile: &Profile, report: &Report, names: &mut Names) -> Result<Trunks> {
    let keys = &report.query.keys;
    let group_keys = match report.layout.nesting {
        Nesting::Flat => &[],
        Nesting::GroupBy(leading) => &keys[..leading as usize],
        Nesting::Hierarchy => &keys[..keys.len() - 1],
    };
    // The periods of different events must never be added up.
    let series = Vec::from_iter(report.sections.iter().flat_map(|section| &section.series));
    // Latency and overhead weigh the same samples, so only the one that leads is written.
    let is_latency = |id| latency::is_series(&profile.meta, id);
    let is_written = |id| series.first().is_none_or(|&&first| is_latency(first) == is_latency(id));
    let series = series.iter().filter(|&&&id| is_written(id)).count();
    let names_events = series > profile.meta.sides.len().max(1);
    let mut trunks = Trunks::new();
    stack_samples::each(profile, report, |sample| {
        let row = sample.row;
        if !is_written(row.series) {
            return Ok(());
        }
        let event = &profile.meta.series[row.series.index()].event;
        let mut trunk = Vec::from_iter(names_events.then(|| names.id(event)));
        for (&key, &value) in group_keys.iter().zip(sample.values) {
            let text = Cell::new(profile, key, value).name();
            trunk.push(names.id(if text.is_empty() { "[unknown]" } else { &text }));
        }
        // Counting one sample gives a row its line even if `--decay` has reduced its period to
        // zero.
        let weight = Weight { period: sample.period, samples: 1 };
        trunks.entry((side(profile, row.series), trunk)).or_default().push((sample.frames, weight));
        Ok(())
    })?;
    Ok(trunks)
}

fn merge(profile: &Profile, trunks: Trunks, names: &mut Names) -> Result<CallTree> {
    let mut known = vec![None; profile.tables.locations.len()];
    let mut frame_of = |location: LocationId| {
        let name = || names.id(&stack_samples::frame_name(profile, location));
        *known[location.index()].get_or_insert_with(name)
    };
    let mut builder = TreeBuilder::new(&profile.tables, profile.rows.rows.len());
    for ((side, trunk), chains) in trunks {
        builder.start_root(side, trunk);
        for (chain, weight) in chains {
            let (stack, more) = match chain {
                Frames::Stack(stack) => (stack, [None, None]),
                Frames::Alone(location) => (StackId::EMPTY, [None, Some(location)]),
                Frames::Branch { from, to } => (StackId::EMPTY, [Some(from), Some(to)]),
            };
            let more = more.map(|location| location.map(&mut frame_of));
            builder.add(stack, &mut frame_of, more.into_iter().flatten(), weight);
        }
    }
    builder.finish()
}

fn side(profile: &Profile, series: SeriesId) -> usize {
    profile.meta.series[series.index()].side as usize
}
