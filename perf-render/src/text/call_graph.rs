//! Call graphs as text, in perf's four styles. A stack may be very deep, so nothing here recurses.

use std::io::{self, Write};
use std::sync::OnceLock;

use hists_core::Result;
use hists_core::engine::call_graph::{CallGraph, CallOrder, TreeBranch, Weight, frame_label};
use hists_core::model::{LocationId, Profile};
use hists_core::report::{Cost, Entry, Key, Report, Section, percent};
use hists_core::text::printable;

use crate::options::Options;
use crate::options::call_graph::{GraphStyle, Shown};

const MARGIN: &str = "            ";
const BAR: &str = "|          ";
const NO_BAR: &str = "           ";

/// Prints the call graphs of one section, which are those of its first series.
pub struct GraphPrinter<'a> {
    profile: &'a Profile,
    report: &'a Report,
    section: &'a Section,
    options: &'a Options,
    style: GraphStyle,
    order: CallOrder,
    threshold: f64,
    /// Built for the first entry that needs it.
    graph: OnceLock<Result<CallGraph>>,
}

/// A run of frames with no fork or sample in between, and the branches after its last frame.
struct UnbranchedRun {
    frames: Vec<LocationId>,
    next: Vec<TreeBranch>,
}

/// The branches at one level of a tree that are still to be printed.
struct Fork {
    /// In reverse order, so that `pop` gives the next one.
    branches: Vec<TreeBranch>,
    /// The period that counts as 100%.
    whole: u64,
    /// In the fractal style, the cost that no printed branch has.
    rest: Option<Weight>,
    /// The length of the lines' prefix at this level.
    prefix: usize,
}

impl<'a> GraphPrinter<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        options: &'a Options,
    ) -> Self {
        let option = &options.call_graph;
        let (order, threshold) = (option.order(report, options.inverted), option.threshold(report));
        let graph = OnceLock::new();
        Self { profile, report, section, options, style: option.style, order, threshold, graph }
    }

    /// Whether an entry is heavy enough for any of its chains to be printed.
    pub fn shows(&self, entry: &Entry, whole: &[Cost]) -> bool {
        self.style == GraphStyle::Fractal
            || entry.costs[0].children >= self.least(whole[0].children)
    }

    pub fn graph(&self) -> Result<&CallGraph> {
        let (query, key) = (&self.report.query, self.options.call_graph.key);
        let build = || {
            let shown =
                self.report.shares(self.section).filter(|&(it, whole)| self.shows(it, whole));
            let shown = shown.map(|(entry, _)| entry);
            CallGraph::of_entries(self.profile, query, self.section.series[0], key, shown)
        };
        self.graph.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    pub fn write(&self, out: &mut dyn Write, entry: &Entry, whole: &[Cost]) -> Result<()> {
        let graph = self.graph()?;
        // Under `--group-by`, a chain's percentage is of its group, as its entry's percentage is.
        let total = whole[0].children;
        let roots = graph.first(entry, self.order, self.least_built(total));
        match self.style {
            GraphStyle::Flat | GraphStyle::Folded => self.write_list(out, graph, roots, total)?,
            _ => self.write_tree(out, graph, roots, &entry.costs[0], total)?,
        }
        Ok(())
    }

    /// The period below which branches need not be built. The fractal style needs all branches,
    /// because its threshold is relative to the sum at each level.
    fn least_built(&self, total: u64) -> u64 {
        if self.style == GraphStyle::Fractal { 0 } else { self.least(total) }
    }

    /// The smallest period that is printed, when `whole` is 100%.
    fn least(&self, whole: u64) -> u64 {
        let exact = whole as f64 * self.threshold / 100.0;
        (if self.style == GraphStyle::Fractal { exact.ceil() } else { exact }) as u64
    }

    fn number(&self, Weight { period, samples }: Weight, whole: u64) -> String {
        match self.options.call_graph.shown {
            Shown::Percent => format!("{:.2}%", percent(period, whole)),
            Shown::Period => period.to_string(),
            Shown::Count => samples.to_string(),
        }
    }

    fn name(&self, frame: LocationId) -> String {
        printable(&frame_label(self.profile, frame, self.options.call_graph.key)).into_owned()
    }

    /// Keeps the branches that pass the threshold and the limit. In the fractal style, `whole`
    /// overrides the cost that counts as 100%.
    fn fork(
        &self,
        mut branches: Vec<TreeBranch>,
        whole: Option<Weight>,
        total: u64,
        prefix: usize,
    ) -> Fork {
        let onward = sum(&branches);
        let (base, whole) = match self.style {
            GraphStyle::Fractal => (onward.period, whole.unwrap_or(onward)),
            _ => (total, Weight { period: total, samples: 0 }),
        };
        branches.retain(|branch| branch.weight.period >= self.least(base));
        branches.truncate(self.options.call_graph.limit.unwrap_or(usize::MAX));
        branches.reverse();
        let shown = sum(&branches);
        let rest = Weight {
            period: whole.period.saturating_sub(shown.period),
            samples: whole.samples.saturating_sub(shown.samples),
        };
        let rest = Some(rest).filter(|rest| {
            self.style == GraphStyle::Fractal && rest.period > 0 && !branches.is_empty()
        });
        Fork { branches, whole: whole.period, rest, prefix }
    }

    fn write_tree(
        &self,
        out: &mut dyn Write,
        graph: &CallGraph,
        roots: Vec<TreeBranch>,
        cost: &Cost,
        total: u64,
    ) -> io::Result<()> {
        let mut prefix = MARGIN.to_owned();
        let whole = Some(Weight { period: cost.children, samples: cost.children_samples });
        let mut first = self.fork(roots, whole, total, prefix.len());
        let mut printed = false;
        // A sole root with all of the entry's cost needs no number.
        if let [root] = first.branches.as_slice()
            && root.weight.period == cost.children
        {
            let unbranched_run = unbranched_run(graph, root, self.least_built(total));
            let repeats_entry =
                self.report.query.keys[0] == Key::Symbol && self.options.fields.is_empty();
            for &frame in &unbranched_run.frames[usize::from(repeats_entry)..] {
                if std::mem::replace(&mut printed, true) {
                    writeln!(out, "{prefix}{}", self.name(frame))?;
                } else {
                    writeln!(out, "{prefix}|\n{prefix}---{}", self.name(frame))?;
                    prefix.push_str("   ");
                }
            }
            first = self.fork(unbranched_run.next, whole, total, prefix.len());
        }
        printed |= !first.branches.is_empty();
        let mut forks = vec![first];
        while let Some(fork) = forks.last_mut() {
            prefix.truncate(fork.prefix);
            let Some(branch) = fork.branches.pop() else {
                if let Some(rest) = fork.rest {
                    writeln!(out, "{prefix} --{}--[...]", self.number(rest, fork.whole))?;
                }
                forks.pop();
                continue;
            };
            let bar = if fork.branches.is_empty() && fork.rest.is_none() { NO_BAR } else { BAR };
            let UnbranchedRun { frames, next } =
                unbranched_run(graph, &branch, self.least_built(total));
            let number = self.number(branch.weight, fork.whole);
            writeln!(
                out,
                "{prefix}{BAR}\n{prefix}{}--{number}--{}",
                &bar[..1],
                self.name(frames[0])
            )?;
            prefix.push_str(bar);
            frames[1..]
                .iter()
                .try_for_each(|&frame| writeln!(out, "{prefix}{}", self.name(frame)))?;
            forks.push(self.fork(next, None, total, prefix.len()));
        }
        if printed { writeln!(out) } else { Ok(()) }
    }

    fn write_list(
        &self,
        out: &mut dyn Write,
        graph: &CallGraph,
        roots: Vec<TreeBranch>,
        total: u64,
    ) -> io::Result<()> {
        let least = self.least(total).max(1);
        // Each frame has the index of the previous frame, and each chain the index of its last
        // frame.
        let (mut frames, mut chains) = (Vec::<(Option<usize>, LocationId)>::new(), Vec::new());
        let mut waiting: Vec<(Option<usize>, TreeBranch)> =
            roots.into_iter().rev().map(|root| (None, root)).collect();
        while let Some((before, node)) = waiting.pop() {
            if node.weight.period < least {
                continue;
            }
            let (next, here) = (graph.next(&node, 0), Some(frames.len()));
            frames.push((before, graph.location(&node)));
            chains.push((node.weight - sum(&next), here));
            waiting.extend(next.into_iter().rev().map(|node| (here, node)));
        }
        chains.retain(|(weight, _)| weight.period >= least);
        chains.sort_by_key(|(weight, _)| std::cmp::Reverse(weight.period));
        for &(weight, last) in
            chains.iter().take(self.options.call_graph.limit.unwrap_or(usize::MAX))
        {
            let backwards = std::iter::successors(last, |&at| frames[at].0);
            let mut names: Vec<String> = backwards.map(|at| self.name(frames[at].1)).collect();
            names.reverse();
            let number = self.number(weight, total);
            if self.style == GraphStyle::Folded {
                writeln!(
                    out,
                    "{number} {}",
                    names.join(self.options.field_separator.as_deref().unwrap_or(";"))
                )?;
            } else {
                writeln!(out, "{NO_BAR}{number}")?;
                names.iter().try_for_each(|name| writeln!(out, "{MARGIN}    {name}"))?;
                writeln!(out)?;
            }
        }
        Ok(())
    }
}

fn sum(branches: &[TreeBranch]) -> Weight {
    branches.iter().map(|branch| branch.weight).sum()
}

fn unbranched_run(graph: &CallGraph, start: &TreeBranch, least: u64) -> UnbranchedRun {
    let (mut frames, mut next) = (vec![graph.location(start)], graph.next(start, least));
    while let [only] = next.as_slice()
        && only.weight == start.weight
    {
        frames.push(graph.location(only));
        next = graph.next(only, least);
    }
    UnbranchedRun { frames, next }
}
