//! A diff's call paths as text, each with its cost on every side, the change, and the verdict. A
//! stack may be very deep, so nothing here recurses.

use std::io::Write;

use hists_core::Result;
use hists_core::engine::CallOrder;
use hists_core::engine::call_graph::{
    CallPath, CallPaths, Direction, Weight, by_what_moved, frame_label,
};
use hists_core::engine::diff::repetitions;
use hists_core::model::{LocationId, Profile};
use hists_core::report::{Cost, Entry, Report, Section};
use hists_core::text::printable;

use crate::diff::comparison;
use crate::options::Options;
use crate::options::call_graph::{GraphStyle, Shown};

/// The indent of each level of a tree.
const INDENT: usize = 3;
/// How many frames are shown after a path's last fork. Further frames distinguish no paths.
const TAIL: usize = 3;

pub struct ChangedPaths<'a> {
    profile: &'a Profile,
    options: &'a Options,
    paths: CallPaths<'a>,
    direction: Direction,
    /// The least share that a path must have on some side.
    threshold: f64,
    /// The number of runs on each side.
    runs: Vec<u64>,
}

impl<'a> ChangedPaths<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        options: &'a Options,
    ) -> Self {
        let option = &options.call_graph;
        let paths = CallPaths::new(profile, &report.query, section, option.key);
        paths.expect_all_entries();
        let direction = match option.order(report, options.inverted) {
            CallOrder::Caller => Direction::Callees,
            CallOrder::Callee => Direction::Callers,
        };
        let runs = section.series.iter().map(|&id| repetitions(&profile.meta, id)).collect();
        Self { profile, options, paths, direction, threshold: option.threshold(report), runs }
    }

    pub fn prepare(&self) {
        self.paths.prepare(self.direction);
    }

    pub fn legend(&self) -> String {
        let paths = if self.direction == Direction::Callers { "Callers" } else { "Callees" };
        let unit = match self.options.call_graph.shown {
            Shown::Percent => "cost for each run, in % of the baseline's total",
            Shown::Period => "period for each run",
            Shown::Count => "samples for each run",
        };
        format!("{paths} show each side's {unit}, and the change.")
    }

    pub fn shows(&self, entry: &Entry) -> bool {
        let reaches =
            |(side, cost): (usize, &Cost)| self.paths.share(side, cost.children) >= self.threshold;
        entry.costs.iter().enumerate().any(reaches)
    }

    pub fn write(&self, out: &mut dyn Write, entry: &Entry) -> Result<()> {
        let first = self.paths.first(entry, self.direction, self.threshold)?;
        let printed = match self.options.call_graph.style {
            GraphStyle::Flat | GraphStyle::Folded => self.write_list(out, first)?,
            _ => self.write_tree(out, first)?,
        };
        if printed {
            writeln!(out)?;
        }
        Ok(())
    }

    fn limit(&self) -> usize {
        self.options.call_graph.limit.unwrap_or(usize::MAX)
    }

    fn write_tree(&self, out: &mut dyn Write, first: Vec<CallPath>) -> Result<bool> {
        let printed = !first.is_empty();
        let at_depth = |paths: Vec<CallPath>, depth| {
            paths.into_iter().take(self.limit()).rev().map(move |path| (path, depth))
        };
        let mut waiting: Vec<(CallPath, usize)> = at_depth(first, 0).collect();
        while let Some((path, depth)) = waiting.pop() {
            let numbers = self.numbers(&path);
            let indent = INDENT * depth;
            writeln!(out, "{numbers}{:indent$}{} {}", "", self.arrow(), self.name(path.location))?;
            let (unbranched_run, next) = self.unbranched_run(&path);
            let is_cut = next.is_empty() && self.threshold > 0.0 && unbranched_run.len() > TAIL + 1;
            let shown = if is_cut { &unbranched_run[..TAIL] } else { &unbranched_run };
            let indent = numbers.len() + indent + INDENT;
            shown
                .iter()
                .try_for_each(|&frame| writeln!(out, "{:indent$}{}", "", self.name(frame)))?;
            if is_cut {
                writeln!(out, "{:indent$}[{} more]", "", unbranched_run.len() - TAIL)?;
            }
            waiting.extend(at_depth(next, depth + 1));
        }
        Ok(printed)
    }

    /// The frames that all chains of `path` continue through, which are printed without numbers,
    /// and the paths after those frames.
    fn unbranched_run(&self, path: &CallPath) -> (Vec<LocationId>, Vec<CallPath>) {
        let mut frames = Vec::new();
        let mut next = self.paths.next(path, self.threshold);
        while let [only] = &next[..]
            && only.weights == path.weights
        {
            frames.push(only.location);
            next = self.paths.next(only, self.threshold);
        }
        (frames, next)
    }

    /// Prints whole chains, each with the cost that ends at its last frame. Returns whether any
    /// was.
    fn write_list(&self, out: &mut dyn Write, first: Vec<CallPath>) -> Result<bool> {
        let reaches = |path: &CallPath| {
            path.shares.iter().any(|&share| share >= self.threshold)
                && path.weights.iter().any(|&weight| weight != Weight::default())
        };
        // Each frame has the index of the previous frame.
        let mut frames: Vec<(Option<usize>, LocationId)> = Vec::new();
        let mut chains: Vec<(CallPath, usize)> = Vec::new();
        let mut waiting: Vec<_> = first.into_iter().rev().map(|path| (None, path)).collect();
        while let Some((before, path)) = waiting.pop() {
            let here = frames.len();
            frames.push((before, path.location));
            let next = self.paths.next(&path, 0.0);
            chains.extend(Some(self.paths.ending(&path, &next)).filter(reaches).zip(Some(here)));
            waiting.extend(next.into_iter().filter(reaches).rev().map(|path| (Some(here), path)));
        }
        chains.sort_by(|(a, _), (b, _)| by_what_moved(a, b));
        for (chain, last) in chains.iter().take(self.limit()) {
            let backwards = std::iter::successors(Some(*last), |&at| frames[at].0);
            let mut names: Vec<String> = backwards.map(|at| self.name(frames[at].1)).collect();
            names.reverse();
            let numbers = self.numbers(chain);
            let between = match self.options.call_graph.style {
                GraphStyle::Folded => {
                    self.options.field_separator.as_deref().unwrap_or(";").to_owned()
                }
                _ => format!("\n{}", " ".repeat(numbers.len() + INDENT)),
            };
            writeln!(out, "{numbers}{} {}", self.arrow(), names.join(&between))?;
        }
        Ok(!chains.is_empty())
    }

    fn numbers(&self, path: &CallPath) -> String {
        let cost = |side: usize, share: String| {
            let for_each_run = |sum: u64| sum as f64 / self.runs[side] as f64;
            match self.options.call_graph.shown {
                Shown::Percent => format!("{share:>7}"),
                Shown::Period => format!("{:12.0}", for_each_run(path.weights[side].period)),
                Shown::Count => format!("{:8.0}", for_each_run(path.weights[side].samples)),
            }
        };
        let mut text = String::new();
        for side in 1..self.runs.len() {
            let [old, new, change, verdict] = comparison::path_cells(path, side);
            if side == 1 {
                text = format!("{:12}{} ", "", cost(0, old));
            }
            text += &format!("to {} {change:>9}  {verdict:6}  ", cost(side, new));
        }
        text
    }

    fn arrow(&self) -> &'static str {
        if self.direction == Direction::Callers { "<-" } else { "->" }
    }

    fn name(&self, frame: LocationId) -> String {
        printable(&frame_label(self.profile, frame, self.options.call_graph.key)).into_owned()
    }
}
