//! The change in absolute cost between two sides, and how much of it may be noise.
//!
//! An interval covers two things, whichever is wider at each end: the error of counting samples,
//! and the spread between a side's runs. `docs/diff.md` gives the method in full.

use rustc_hash::FxHashMap;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::classify::Classifier;
use super::tally::tally;
use crate::Result;
use crate::model::{Id, Profile};
use crate::report::{Comparison, Cost, Entry, Query, Section, Value};

/// The chance that the total's interval misses the truth.
const TOTAL_RISK: f64 = 0.01;
/// The chance that any entry's does. Each gets a part of it by its share of the cost, so that a
/// thousand cold functions do not blunt the test of a hot one.
const ENTRIES_RISK: f64 = 0.04;
/// Beyond this, quantiles lose their precision.
const LEAST_RISK: f64 = 1e-9;

/// A cost, and its square, summed over the runs of one side.
#[derive(Clone, Copy, Default)]
struct Moments {
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, cost: &Cost) {
        self.sum += cost.children as f64;
        self.squares += (cost.children as f64).powi(2);
    }
}

/// How each entry's cost varies from run to run, on each side.
pub(super) struct Spreads {
    runs: Vec<f64>,
    entries: FxHashMap<Vec<Value>, Vec<Moments>>,
    selected: Vec<Moments>,
}

impl Spreads {
    pub fn new(profile: &Profile, query: &Query, section: &Section) -> Result<Self> {
        let (meta, rows, sides) = (&profile.meta, &profile.rows.rows, section.series.len());
        let runs_of = |side| meta.runs.iter().filter(|run| run.side == side).count().max(1) as f64;
        let runs: Vec<f64> =
            section.series.iter().map(|id| runs_of(meta.series[id.index()].side)).collect();
        let mut spreads =
            Self { runs, entries: FxHashMap::default(), selected: vec![Moments::default(); sides] };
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
            moments.iter_mut().zip(costs).for_each(|(moments, cost)| moments.add(cost));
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
        let side = |at: usize| {
            Side::new(&costs[at], self.runs[at], moments.get(at).copied().unwrap_or_default())
        };
        let risk = (risk / (costs.len() - 1).max(1) as f64).max(LEAST_RISK);
        (1..costs.len()).map(|at| change(side(0), side(at), risk)).collect()
    }
}

/// What one side saw of one entry.
#[derive(Clone, Copy)]
struct Side {
    samples: f64,
    /// The cost in the average run.
    mean: f64,
    runs: f64,
    /// The variance of `mean` over its square, from the spread between runs, if there are several.
    spread: Option<f64>,
}

impl Side {
    fn new(cost: &Cost, runs: f64, Moments { sum, squares }: Moments) -> Self {
        let spread = (runs > 1.0 && sum > 0.0)
            .then(|| (runs * squares / sum.powi(2) - 1.0).max(0.0) / (runs - 1.0));
        Self {
            samples: cost.children_samples as f64,
            mean: cost.children as f64 / runs,
            runs,
            spread,
        }
    }

    fn is_empty(self) -> bool {
        self.samples == 0.0 || self.mean == 0.0
    }
}

fn change(old: Side, new: Side, risk: f64) -> Comparison {
    if old.is_empty() && new.is_empty() {
        return Comparison::default();
    }
    let (low, high) = (least_ratio(old, new, risk), 1.0 / least_ratio(new, old, risk));
    let in_percent = |ratio: f64| Some(100.0 * (ratio - 1.0)).filter(|percent| percent.is_finite());
    Comparison {
        value: in_percent(new.mean / old.mean),
        interval: in_percent(low).map(|low| (low, in_percent(high))),
    }
}

/// The lower end of the interval for `new.mean / old.mean`.
fn least_ratio(old: Side, new: Side, risk: f64) -> f64 {
    if new.is_empty() {
        return 0.0;
    }
    // Given all the samples, the new side's are binomial. Wilson's bound holds down to none on the
    // old side, and leaving one out makes it cautious for a handful.
    let z = Normal::standard().inverse_cdf(1.0 - risk / 2.0);
    let (hits, all) = (new.samples - 1.0, old.samples + new.samples);
    let share =
        (hits + z * z / 2.0 - z * (hits * (all - hits) / all + z * z / 4.0).sqrt()) / (all + z * z);
    let cost_of_sample = |side: Side| side.mean / side.samples;
    let scale = if old.is_empty() {
        old.runs / new.runs
    } else {
        cost_of_sample(new) / cost_of_sample(old)
    };
    let counted = share.max(0.0) / (1.0 - share) * scale;
    let centre = if old.is_empty() { counted } else { new.mean / old.mean };
    welch_margin([old, new], risk).map_or(counted, |margin| counted.min(centre * (-margin).exp()))
}

/// Half the width of Welch's interval for the logarithm of the ratio, if any side has a spread.
fn welch_margin(sides: [Side; 2], risk: f64) -> Option<f64> {
    let seen = || sides.iter().filter(|side| !side.is_empty());
    let variance: f64 = seen().map(|side| side.spread.unwrap_or(1.0 / side.samples)).sum();
    let doubt: f64 = seen().filter_map(|side| Some(side.spread?.powi(2) / (side.runs - 1.0))).sum();
    if doubt <= 0.0 {
        return None;
    }
    // Past a thousand degrees of freedom the quantile no longer moves.
    let student = StudentsT::new(0.0, 1.0, (variance.powi(2) / doubt).min(1000.0)).ok()?;
    Some(student.inverse_cdf(1.0 - risk / 2.0) * variance.sqrt())
}

/// An entry's rank: first those that changed beyond noise, by the cost that moved at the least,
/// and then the rest, by the cost that seems to have moved.
pub(super) fn certainly_moved(entry: &Entry, comparison: &Comparison) -> (u8, f64) {
    let (old, new) = (entry.costs[0].children as f64, entry.costs[1].children as f64);
    match (comparison.interval.filter(|_| !comparison.is_noise()), comparison.value) {
        (Some((low, _)), None) => (1, new * low / (low + 100.0)),
        (Some((low, high)), Some(_)) => {
            (1, old * low.abs().min(high.unwrap_or(f64::MAX).abs()) / 100.0)
        }
        (None, value) => (0, value.map_or(new, |value| old * value.abs() / 100.0)),
    }
}
