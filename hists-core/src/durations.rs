//! Waits and calls: series whose rows are intervals of time.
//!
//! A raw row of such a series starts at its time and lasts for its period. If the interval was
//! timed, the row's label `duration` is the [`bucket`] of its length, and its measure `max` is the
//! length itself. Merged rows therefore form a histogram of durations, and need no special rule for
//! merging. The engine computes an entry's [`Statistic`]s from that histogram.
//!
//! A call that contains other calls costs only the time outside them, and has a row for each part
//! of that time. The first row counts as the sample, and has the time in the inner calls as its
//! measure [`NESTED`].

use std::ops::RangeInclusive;

use crate::keys;
use crate::model::{
    BUILT_IN_PREFIX, Column, ColumnId, Id, Merge, Profile, Scope, Series, SeriesId,
};
use crate::ongoing::OngoingColumns;

/// The event of `perf-ingest --wall`.
pub const WALL: &str = "wall";
/// The event of `perf-ingest --critical-path`.
pub const CRITICAL_PATH: &str = "critical-path";
/// The event of `perf-ingest --spans`.
pub const SPANS: &str = "spans";
/// The event that `perf-ingest --elapsed` adds.
pub const ELAPSED: &str = "elapsed";
/// The event whose samples are recorded only to give stacks to the waits in [`ELAPSED`].
pub const WAIT_STACKS_EVENT: &str = "wait-stacks";
/// The kind of note which says that [`ELAPSED`] has waits for which [`WAIT_STACKS_EVENT`] is worth
/// recording.
pub const WAITS_LACK_STACKS: &str = "wait-stacks";
/// The unit of these events.
pub const NANOSECONDS: &str = "nanoseconds";
/// The built-in key that holds the start of a row's [`bucket`].
pub const DURATION: &str = keys::DURATION.name;
/// The measure that holds the time that a call spent in the calls within it.
pub const NESTED: &str = "perf._nested";

/// Marks a series as one whose raw rows are intervals.
pub fn declare_intervals(profile: &mut Profile, series: SeriesId) {
    profile.set_unit(series, NANOSECONDS);
    profile.meta.series[series.index()].has_intervals = true;
    OngoingColumns::declare(&mut profile.meta);
}

/// Whether the raw rows of a series are intervals.
pub fn has_intervals(profile: &Profile, series: SeriesId) -> bool {
    profile.meta.series[series.index()].has_intervals
}

/// For waits and calls, the cost that a diff's confidence interval counts as one sample. They are
/// measured exactly, so one that lasts a second is far better evidence than one sample. It counts
/// as if it were sampled at 250 Hz.
pub fn cost_of_sample(series: &Series) -> Option<u64> {
    [WALL, CRITICAL_PATH, SPANS, ELAPSED].contains(&&*series.event).then_some(COST_OF_SAMPLE)
}

const COST_OF_SAMPLE: u64 = 4_000_000;

/// Returns a function from a cost's samples and period to the number of samples that a diff's
/// confidence interval should assume.
pub(crate) fn sample_count(series: &Series) -> fn(u64, u64) -> u64 {
    match cost_of_sample(series) {
        Some(_) => |samples, period| samples.max(period.div_ceil(COST_OF_SAMPLE)),
        None => |samples, _| samples,
    }
}

/// Declares the key [`DURATION`] and the measure `max`, and returns them.
pub fn declare_columns(profile: &mut Profile) -> (ColumnId, ColumnId) {
    (profile.meta.declare(keys::DURATION.column()), Statistic::Max.declare(profile))
}

/// Declares the measure [`NESTED`].
pub fn declare_nested(profile: &mut Profile) -> ColumnId {
    profile.meta.declare(Column::new(NESTED, "Nested", Scope::Measure(Merge::Sum)))
}

/// The histogram bucket that holds a duration. A bucket is less than 2% wide, and 1, 2, 3 or 5
/// times a power of ten always starts one.
pub fn bucket(nanoseconds: u64) -> RangeInclusive<u64> {
    let hundredth = 10_u64.pow(nanoseconds.checked_ilog10().unwrap_or(0).saturating_sub(2));
    let width = match nanoseconds / hundredth {
        ..100 => 1,
        100..200 => 2,
        200..500 => 4,
        _ => 10,
    } * hundredth;
    let start = nanoseconds - nanoseconds % width;
    start..=start.saturating_add(width - 1)
}

/// A number that describes the durations in an entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// The mean duration.
    Mean,
    /// The least duration that this percentage of the durations do not exceed.
    Percentile(f64),
    /// The longest duration.
    Max,
}

impl Statistic {
    /// The statistic that a column holds, if any.
    pub fn of(column: &Column) -> Option<Self> {
        let name = column.name.strip_prefix(BUILT_IN_PREFIX);
        match name.filter(|_| matches!(column.scope, Scope::Measure(_)))? {
            "mean" => Some(Self::Mean),
            "max" => Some(Self::Max),
            name => Self::percentile(name.strip_prefix('p')?).ok(),
        }
    }

    /// Reads `99.9` or `p99.9`.
    pub fn percentile(text: &str) -> Result<Self, String> {
        let percent = text.trim().trim_start_matches('p').parse().ok();
        let percent = percent.filter(|percent| *percent > 0.0 && *percent <= 100.0);
        percent.map(Self::Percentile).ok_or_else(|| "write it like 50,90,99.9".into())
    }

    /// Its place in a table: the mean, then the percentiles rising, then the maximum.
    pub fn rank(self) -> u64 {
        match self {
            Self::Mean => 0,
            Self::Percentile(percent) => percent.to_bits(),
            Self::Max => u64::MAX,
        }
    }

    /// The statistic's name in options, such as `p99`.
    pub fn name(self) -> String {
        match self {
            Self::Mean => "mean".into(),
            Self::Percentile(percent) => format!("p{percent}"),
            Self::Max => "max".into(),
        }
    }

    /// Adds the statistic's column. The engine fills it when it makes entries.
    pub fn declare(self, profile: &mut Profile) -> ColumnId {
        let name = self.name();
        let title = match self {
            Self::Mean => "Mean",
            Self::Percentile(_) => &name,
            Self::Max => "Max",
        };
        let column =
            Column::new(format!("{BUILT_IN_PREFIX}{name}"), title, Scope::Measure(Merge::Max));
        profile.meta.declare(column.with_unit(NANOSECONDS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_are_narrow_and_leave_no_gap() {
        let mut next = 0;
        while next < u64::MAX {
            let (start, end) = bucket(next).into_inner();
            assert_eq!((start, bucket(end)), (next, start..=end));
            assert!(end == start || ((end - start) as f64) <= 0.02 * start as f64, "{start}");
            next = end.saturating_add(1);
        }
        for round in [1_000, 2_000_000, 30_000, 5_000_000_000] {
            assert_eq!(*bucket(round).start(), round);
        }
    }
}
