//! Assigns a section's rows to the lanes of its call tree, and compares the sides of a diff.
//!
//! An ordinary report has one lane, for its first series. A diff has a lane for each side and then
//! one for each run, because an interval depends on the variance between runs.

use super::prefix_sums::Weight;
use super::tree::TreeBranch;
use crate::durations::sample_count;
use crate::engine::comparison::change::{ENTRIES_RISK, compare_sides, repetitions};
use crate::engine::comparison::interval::{Moments, Observed};
use crate::model::{Id, Meta, Profile, Row, SeriesId};
use crate::report::{Comparison, Cost, Section};

pub(super) struct Lanes {
    series: Vec<SeriesId>,
    /// The number of runs on each side.
    runs: Vec<f64>,
    /// The side of each lane. The first lanes, one for each side, take the rows that have no run.
    side_of: Vec<usize>,
    by_run: bool,
    /// The baseline's mean total per run.
    unit: f64,
    /// The cost of all entries on all sides. A path's part of the probability of a false alarm is
    /// in proportion to its share of this cost.
    tested: f64,
    sample_count: fn(u64, u64) -> u64,
}

impl Lanes {
    pub fn new(meta: &Meta, section: &Section) -> Self {
        let sides = if meta.sides.is_empty() { 1 } else { section.series.len() };
        let series = section.series[..sides].to_vec();
        let runs: Vec<f64> = series.iter().map(|&id| repetitions(meta, id) as f64).collect();
        let by_run = meta.detail.runs && runs.iter().any(|&runs| runs > 1.0);
        let position = |side| series.iter().position(|id| meta.series[id.index()].side == side);
        let of_runs =
            meta.runs.iter().filter(|_| by_run).map(|run| position(run.side).unwrap_or(0));
        let pooled = |costs: &[Cost]| costs.iter().map(|cost| cost.children as f64).sum::<f64>();
        let keys = section.entries.iter().map(|entry| entry.values.len()).max();
        let members = section.entries.iter().filter(|entry| Some(entry.values.len()) == keys);
        Self {
            side_of: (0..sides).chain(of_runs).collect(),
            by_run,
            unit: section.totals[0].period.max(1) as f64 / runs[0],
            tested: pooled(&section.selected).max(members.map(|it| pooled(&it.costs)).sum()),
            sample_count: sample_count(&meta.series[series[0].index()]),
            series,
            runs,
        }
    }

    pub fn is_diff(&self) -> bool {
        self.series.len() > 1
    }

    pub fn lane(&self, profile: &Profile, row: &Row) -> Option<usize> {
        let side = self.series.iter().position(|&series| series == row.series)?;
        let run = profile.tables.threads[row.thread].run.filter(|_| self.by_run);
        let lane = run.map(|run| self.series.len() + run.index());
        Some(lane.filter(|&lane| self.side_of[lane] == side).unwrap_or(side))
    }

    /// The cost of `branches` in each lane.
    pub fn weigh<'a>(&self, branches: impl IntoIterator<Item = &'a TreeBranch>) -> Vec<Weight> {
        let mut lanes = vec![Weight::default(); self.side_of.len()];
        branches.into_iter().for_each(|branch| branch.weigh(&mut lanes));
        lanes
    }

    pub fn by_side(&self, lanes: &[Weight]) -> Vec<Weight> {
        let mut sides = vec![Weight::default(); self.series.len()];
        self.side_of.iter().zip(lanes).for_each(|(&side, &weight)| sides[side] += weight);
        sides
    }

    /// A side's mean cost per run, as a percentage of the baseline's total per run.
    pub fn share(&self, side: usize, period: u64) -> f64 {
        100.0 * period as f64 / self.runs[side] / self.unit
    }

    /// The smallest period, summed over all lanes, with which any side could reach `share`.
    pub fn least_period(&self, share: f64) -> u64 {
        let fewest_runs = self.runs.iter().copied().fold(f64::MAX, f64::min);
        (share / 100.0 * self.unit * fewest_runs) as u64
    }

    /// Compares each later side with the baseline, for a path that has forked `forks` times.
    pub fn compare(&self, lanes: &[Weight], forks: u32) -> Vec<Comparison> {
        let mut moments = vec![Moments::default(); self.series.len()];
        for (&side, lane) in self.side_of.iter().zip(lanes).skip(self.series.len()) {
            moments[side].add(lane.period);
        }
        let weights = self.by_side(lanes);
        let observe = |(side, weight): (usize, &Weight)| {
            let samples = (self.sample_count)(weight.samples, weight.period);
            Observed::new(samples, weight.period, self.runs[side], moments[side])
        };
        // Paths with n forks share no cost, so together they get 1/(n(n+1)) of the risk. Those
        // fractions add up to 1, so all paths together risk no more than all entries do.
        let part = 1.0 / (f64::from(forks) * f64::from(forks + 1)).max(1.0);
        let pooled: f64 = weights.iter().map(|weight| weight.period as f64).sum();
        let risk = ENTRIES_RISK * part * (pooled / self.tested.max(1.0)).min(1.0);
        compare_sides(&Vec::from_iter(weights.iter().enumerate().map(observe)), risk)
    }
}
