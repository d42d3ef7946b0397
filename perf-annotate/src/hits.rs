//! The sums that a listing shows: the cost of samples, and the counts of branches.

use std::collections::BTreeMap;

use hists_core::model::Branch;
use hists_core::report::percent;

use crate::options::PercentType;

/// The cost of a set of samples. Costs are ordered by period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hits {
    pub period: u64,
    pub samples: u64,
}

impl Hits {
    /// Adds `other`. The stream's reader has checked that a whole series' sums fit.
    pub fn add(&mut self, other: Self) {
        self.period = self.period.saturating_add(other.period);
        self.samples = self.samples.saturating_add(other.samples);
    }
}

/// One column of a listing's cost.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// The event's name. In a diff, the name of the side is added.
    pub name: String,
    /// The cost of the function or the type that is listed.
    pub local: Hits,
    /// The whole event's cost.
    pub global: Hits,
}

impl Event {
    /// `hits` as a percentage of the function's cost or of the whole event's.
    pub fn percent(&self, hits: Hits, kind: PercentType) -> f64 {
        let whole = if kind.is_global() { self.global } else { self.local };
        if kind.is_hits() {
            percent(hits.samples, whole.samples)
        } else {
            percent(hits.period, whole.period)
        }
    }
}

/// The share that a part, such as an instruction or a field, has of its function's or type's
/// period, in percent. Of several events, the greatest share counts. `hits` is the part's cost
/// under each of the `events`.
pub fn heat(events: &[Event], hits: impl Iterator<Item = Hits>) -> f64 {
    let share = |(event, hits): (&Event, Hits)| event.percent(hits, PercentType::LocalPeriod);
    events.iter().zip(hits).map(share).fold(0.0, f64::max)
}

/// Totals for a set of taken branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchCounts {
    pub taken: u128,
    pub mispredicted: u128,
    /// How many of the branches have a cycle count.
    pub timed: u128,
    /// The sum of those cycle counts.
    pub cycles: u128,
}

impl BranchCounts {
    /// The mean number of cycles since the previous taken branch, if any were counted.
    pub fn mean_cycles(&self) -> Option<f64> {
        (self.timed > 0).then(|| self.cycles as f64 / self.timed as f64)
    }

    /// Adds a branch that was taken this many `times`.
    pub fn add(&mut self, branch: &Branch, times: u64) {
        let times = u128::from(times);
        self.taken += times;
        self.mispredicted += times * u128::from(branch.mispredicted == Some(true));
        self.timed += times * u128::from(branch.cycles > 0);
        self.cycles += times * u128::from(branch.cycles);
    }
}

/// The cost of one function, by offset.
#[derive(Debug, Default)]
pub struct Histogram {
    /// Samples, by offset and by the position of their series in the table.
    pub hits: BTreeMap<(u64, usize), Hits>,
    /// Branches, by the offset of their source.
    pub branches: BTreeMap<u64, BranchCounts>,
    /// The branches that end a block run, by their offset and the run's number of instructions.
    pub runs: BTreeMap<(u64, u32), BranchCounts>,
}
