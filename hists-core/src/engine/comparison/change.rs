//! The change in absolute cost between two sides, and how much of it may be noise.

use rustc_hash::FxHashMap;

use super::interval::{Moments, Observed, change};
use crate::Result;
use crate::durations::sample_count;
use crate::engine::classify::Classifier;
use crate::engine::tally::tally;
use crate::model::{Id, Meta, Profile, SeriesId};
use crate::report::{Comparison, Cost, Entry, Mode, Query, Section, Value};

/// The probability that the total's confidence interval misses the true change.
const TOTAL_RISK: f64 = 0.01;
/// The probability that the interval of any entry misses the true change. It is divided among the
/// entries by their share of the cost, so that a thousand cold functions do not widen the interval
/// of a hot one.
pub(crate) const ENTRIES_RISK: f64 = 0.04;
/// Below this probability, quantiles lose their precision.
const LEAST_RISK: f64 = 1e-9;

/// How each entry's cost varies from run to run, on each side.
pub(crate) struct Spreads {
    runs: Vec<f64>,
    entries: FxHashMap<Vec<Value>, Vec<Moments>>,
    selected: Vec<Moments>,
    sample_count: fn(u64, u64) -> u64,
    /// For each side, how many of a cost's counts come from one sample.
    counts_per_sample: Vec<u64>,
}

impl Spreads {
    pub fn new(profile: &Profile, query: &Query, section: &Section) -> Result<Self> {
        let (meta, rows, sides) = (&profile.meta, &profile.rows.rows, section.series.len());
        let runs = section.series.iter().map(|&id| repetitions(meta, id) as f64).collect();
        let sample_count = sample_count(&meta.series[section.series[0].index()]);
        let mut spreads = Self {
            runs,
            entries: FxHashMap::default(),
            selected: vec![Moments::default(); sides],
            sample_count,
            counts_per_sample: Vec::from_iter(section.series.iter().map(|&id| match query.mode {
                Mode::Branches => branches_per_sample(profile, id),
                _ => 1,
            })),
        };
        if !meta.detail.runs || spreads.runs.iter().all(|&runs| runs == 1.0) {
            return Ok(spreads);
        }
        let mut rows_of_run = vec![Vec::new(); meta.runs.len()];
        for (index, row) in rows.iter().enumerate() {
            if let Some(run) = profile.tables.threads[row.thread].run {
                rows_of_run[run.index()].push(index);
            }
        }
        let (mut classifier, mut used) =
            (Classifier::new(profile, query)?, vec![false; rows.len()]);
        let add = |moments: &mut Vec<Moments>, costs: &[Cost]| {
            moments.resize(sides, Moments::default());
            moments.iter_mut().zip(costs).for_each(|(moments, cost)| moments.add(cost.children));
        };
        for rows in rows_of_run {
            let run = tally(&mut classifier, &section.series, rows.into_iter(), &mut used)?;
            add(&mut spreads.selected, &run.selected);
            for entry in run.entries {
                add(spreads.entries.entry(entry.values).or_default(), &entry.costs);
            }
        }
        Ok(spreads)
    }

    /// Sets the comparisons of `entries`, and those of the section as a whole.
    pub fn compare(&self, entries: &mut [Entry], section: &mut Section) {
        let pooled =
            |entry: &Entry| entry.costs.iter().map(|cost| cost.children as f64).sum::<f64>();
        let all: f64 = entries.iter().map(pooled).sum();
        for entry in entries {
            let moments = self.entries.get(&entry.values).map_or(&[][..], Vec::as_slice);
            entry.comparisons =
                self.sides(&entry.costs, moments, ENTRIES_RISK * pooled(entry) / all.max(1.0));
        }
        section.comparisons = self.sides(&section.selected, &self.selected, TOTAL_RISK);
    }

    fn sides(&self, costs: &[Cost], moments: &[Moments], risk: f64) -> Vec<Comparison> {
        let observe = |(side, cost): (usize, &Cost)| {
            let moments = moments.get(side).copied().unwrap_or_default();
            let samples = (self.sample_count)(cost.children_samples, cost.children);
            let samples = samples.div_ceil(self.counts_per_sample[side]);
            Observed::new(samples, cost.children, self.runs[side], moments)
        };
        compare_sides(&Vec::from_iter(costs.iter().enumerate().map(observe)), risk)
    }
}

/// The mean length of a series' branch stacks. A report counts every branch, but those of one
/// sample are often turns of one loop, so together they are evidence of only one sample.
fn branches_per_sample(profile: &Profile, series: SeriesId) -> u64 {
    let (mut samples, mut branches) = (0.0, 0.0);
    for row in profile.rows.rows.iter().filter(|row| row.series == series) {
        samples += row.count as f64;
        branches += row.count as f64 * profile.tables.branches[row.branches].len() as f64;
    }
    ((branches / samples).round() as u64).max(1)
}

/// Compares each later side with the first. `risk` is divided equally among the comparisons.
pub(crate) fn compare_sides(sides: &[Observed], risk: f64) -> Vec<Comparison> {
    let risk = (risk / (sides.len() - 1).max(1) as f64).max(LEAST_RISK);
    sides[1..].iter().map(|&side| change(sides[0], side, risk)).collect()
}

/// How many runs a series' cost is spread over. Sides with unequal numbers of runs compare only
/// by the cost of each run. Outside a diff, runs simply add up.
pub fn repetitions(meta: &Meta, series: SeriesId) -> u64 {
    runs_of_side(meta, meta.series[series.index()].side)
}

/// The number of runs on one side of a diff. It is at least one, and one outside a diff.
pub fn runs_of_side(meta: &Meta, side: u32) -> u64 {
    let runs = meta.runs.iter().filter(|run| !meta.sides.is_empty() && run.side == side);
    runs.count().max(1) as u64
}

/// The sort key of a change from the cost `old` to `new`, which are both for one run. Changes
/// beyond noise rank higher, and are ordered by the least change in cost that their interval
/// allows. The others are ordered by their estimated change in cost.
pub(crate) fn certainly_moved(old: f64, new: f64, comparison: &Comparison) -> (u8, f64) {
    match (comparison.interval.filter(|_| !comparison.is_noise()), comparison.value) {
        (Some((low, _)), None) => (1, new * low / (low + 100.0)),
        (Some((low, high)), Some(_)) => {
            (1, old * low.abs().min(high.unwrap_or(f64::MAX).abs()) / 100.0)
        }
        (None, value) => (0, value.map_or(new, |value| old * value.abs() / 100.0)),
    }
}
