//! Splits waits and calls, which last for an interval of time. `--time` keeps the part of an
//! interval that is within its ranges, and each time slice gets the part that is within that slice.

use std::ops::Range;

use hists_core::durations::{NESTED, has_intervals};
use hists_core::model::{ColumnId, Id, Measured, Profile, Row, SeriesId, Stage};
use hists_core::{Error, Result};

/// Each part is a row, so a tiny `--time-quantum` could ask for any amount of memory.
const MAX_PARTS: u64 = 100_000;

/// Which rows of a profile are intervals.
#[derive(Default)]
pub struct Intervals {
    /// Whether each series holds intervals. Empty if none does.
    of_series: Vec<bool>,
    /// The measures [`NESTED`] and `max`, if calls may lie within others.
    nesting: Option<(ColumnId, ColumnId)>,
}

impl Intervals {
    pub fn of(profile: &Profile) -> Self {
        let series = (0..profile.meta.series.len()).map(SeriesId::at);
        let of_series: Vec<_> = series.map(|series| has_intervals(profile, series)).collect();
        let has_any = profile.meta.stage == Stage::Raw && of_series.contains(&true);
        let nesting = profile.meta.column_named(NESTED).zip(profile.meta.built_in_column("max"));
        Self { of_series: if has_any { of_series } else { Vec::new() }, nesting }
    }

    pub fn is_empty(&self) -> bool {
        self.of_series.is_empty()
    }

    /// The time that a row covers, or `None` if it is an instant or has no time. The first row of a
    /// call with nested calls covers the whole call, although its period ends sooner.
    #[inline]
    pub fn extent(&self, row: &Row, measures: &[Measured]) -> Option<Range<u64>> {
        let is_interval = self.of_series.get(row.series.index()) == Some(&true);
        let read = |column| measures.iter().find(|measured| measured.column == column);
        let whole_call = self.nesting.and_then(|(nested, max)| read(nested).and(read(max)));
        let length = whole_call.and_then(|max| u64::try_from(max.amount.rounded().0).ok());
        let length = length.unwrap_or(0).max(row.period);
        (is_interval && row.time > 0 && length > 0)
            .then(|| row.time..row.time.saturating_add(length))
    }
}

/// The parts of `whole` that are within `ranges`, in order and without overlap.
pub fn within(whole: Range<u64>, ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let clip = |range: Range<u64>| whole.start.max(range.start)..whole.end.min(range.end);
    let mut parts: Vec<_> = ranges.map(clip).filter(|part| !part.is_empty()).collect();
    parts.sort_unstable_by_key(|part| part.start);
    parts.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    parts
}

/// Splits `whole` at each multiple of `quantum`.
pub fn slices(whole: Range<u64>, quantum: Option<u64>) -> Result<impl Iterator<Item = Range<u64>>> {
    let (length, quantum) = (whole.end - whole.start, quantum.unwrap_or(u64::MAX));
    if length / quantum > MAX_PARTS {
        return Err(Error::usage(format!(
            "a wait or a call of {length} ns is past the limit of 100,000 slices of time; \
             give a longer --time-quantum, or a shorter --time"
        )));
    }
    let from = move |start: u64| {
        let end = whole.end.min((start - start % quantum).saturating_add(quantum));
        (start < end).then_some(start..end)
    };
    Ok(std::iter::successors(from(whole.start), move |last| from(last.end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_that_overlap_count_once() {
        let ranges = [40..u64::MAX, 0..15, 12..20, 25..26];
        assert_eq!(within(10..50, ranges.into_iter()), [10..20, 25..26, 40..50]);
    }

    #[test]
    fn slices_end_at_multiples() {
        let sliced = |whole, quantum| Vec::from_iter(slices(whole, quantum).unwrap());
        assert_eq!(sliced(15..40, Some(10)), [15..20, 20..30, 30..40]);
        assert_eq!(sliced(15..u64::MAX, None).len(), 1);
        assert!(slices(1..u64::MAX, Some(1)).is_err());
    }
}
