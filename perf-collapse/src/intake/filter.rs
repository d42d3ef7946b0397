//! The filters that discard individual samples, and so shrink the totals: `--cpu`, `--time`, and
//! `--where` on a number.

use std::ops::{Range, RangeInclusive};

use hists_core::durations::NANOSECONDS;
use hists_core::model::{Amount, Id, Measured, Meta, Profile, Row, Rows, Stage};
use hists_core::stage::command_line::WithText;
use hists_core::stream::{Batch, ColumnReader, Fields, Sample};
use hists_core::text::nanoseconds;
use hists_core::{Error, Result, units};

use super::sample;
use crate::arguments::condition::Condition;
use crate::arguments::time_ranges::TimeRanges;
use crate::options::Options;

/// A saved stream's times are in slices, so the ends of a range are rounded to the nearest slice.
/// Rounding by more than these percentages of the range gives a warning, or an error.
const REPORTED_ROUNDING: u128 = 1;
const REFUSED_ROUNDING: u128 = 10;

struct NumberTest<'a> {
    condition: &'a Condition,
    source: ColumnReader,
    /// The number to compare with. `None` if the condition is about a key, which the query tests.
    bound: Option<Amount>,
    /// Whether any input has had a number of this name.
    is_known: bool,
}

pub struct SampleFilter<'a> {
    cpus: &'a [RangeInclusive<i32>],
    /// Each use of `--time`.
    time: &'a [WithText<TimeRanges>],
    /// The time of the current run's first sample, if the run itself does not say.
    start: Option<u64>,
    /// The ranges of `--time` for each run of the current input.
    ranges: Vec<Vec<RangeInclusive<u64>>>,
    /// The length of the current input's time slices. A row is tested at the middle of its slice.
    slice: u64,
    /// A warning about a range whose ends were rounded.
    rounding: Option<String>,
    comparisons: Vec<NumberTest<'a>>,
}

impl<'a> SampleFilter<'a> {
    pub fn new(options: &'a Options) -> Self {
        let comparison = |condition| NumberTest {
            condition,
            source: ColumnReader::default(),
            bound: None,
            is_known: false,
        };
        Self {
            cpus: &options.cpu,
            time: &options.time,
            start: None,
            ranges: Vec::new(),
            slice: 1,
            rounding: None,
            comparisons: options.conditions.iter().map(|it| comparison(&**it)).collect(),
        }
    }

    /// Whether `--time` is relative to a start that must be found from the samples.
    pub fn lacks_start(&self, meta: &Meta) -> bool {
        self.time.iter().any(|time| matches!(**time, TimeRanges::FromStart(_)))
            && self.start.is_none()
            && meta.runs.iter().any(|run| run.span.is_none())
    }

    pub fn set_start(&mut self, start: u64) {
        self.start = Some(start);
    }

    pub fn end_run(&mut self) {
        self.start = None;
    }

    /// Prepares for a batch, and returns whether all earlier rows must be discarded. That happens
    /// when a batch first declares the measure `N` of `--where N=5`, which until then might be a
    /// key.
    pub fn prepare(&mut self, profile: &Profile, batch: &Batch) -> Result<bool> {
        let meta = &profile.meta;
        let gone = |option: &str, what: &str, kept: &str| {
            Error::usage(format!(
                "{option} needs each sample's {what}, which an earlier perf-collapse merged away; \
                 give it to that stage, or add --keep {kept} there"
            ))
        };
        if !self.cpus.is_empty() && !meta.detail.cpu {
            return Err(gone("--cpu", "processor", "cpu"));
        }
        if !self.time.is_empty() {
            let slice = meta.detail.time.ok_or_else(|| gone("--time", "time", "time"))?;
            self.prepare_ranges(slice, meta)?;
        }
        let mut rejects_earlier = false;
        for comparison in &mut self.comparisons {
            let Condition { name, value, .. } = comparison.condition;
            let value = value.trim();
            let unit;
            (comparison.source, unit) = sample::reader(name, profile, &batch.fields);
            let is_known = comparison.tests(&comparison.source);
            if comparison.bound.is_none() && (is_known || !comparison.condition.is_equality()) {
                let not_a_number =
                    || Error::usage(format!("--where {name}: `{value}` is not a number"));
                let time = nanoseconds(value).ok().filter(|_| unit.as_deref() == Some(NANOSECONDS));
                let bound = Amount::of_label(value).or(time.map(Amount::from));
                comparison.bound = Some(bound.ok_or_else(not_a_number)?);
                rejects_earlier = true;
            }
            comparison.is_known |= is_known;
            if comparison.meets_merged_measure(meta, &batch.rows) {
                return Err(sample::merged_measure("--where", name, meta));
            }
        }
        Ok(rejects_earlier)
    }

    fn prepare_ranges(&mut self, slice: u64, meta: &Meta) -> Result<()> {
        self.slice = slice.max(1);
        self.ranges.clear();
        for run in &meta.runs {
            let mut ranges = vec![0..=u64::MAX];
            for time in self.time {
                ranges = overlaps(&ranges, &time.resolve(run.span, self.start)?);
            }
            let span = run.span.unwrap_or((0, u64::MAX));
            let rounding = ranges.iter().map(|range| rounding_percent(range, self.slice, span));
            let percent = rounding.max().unwrap_or(0);
            if percent > REPORTED_ROUNDING {
                let text = format!(
                    "an earlier perf-collapse kept time in slices of {}, and rounding to those \
                     moves --time by {percent}% of its length; give a longer range, or give it to \
                     that stage",
                    units::time(slice as f64)
                );
                if percent > REFUSED_ROUNDING {
                    return Err(Error::usage(text));
                }
                self.rounding = Some(text);
            }
            self.ranges.push(ranges);
        }
        Ok(())
    }

    /// Whether every sample passes.
    pub fn passes_all(&self) -> bool {
        self.cpus.is_empty()
            && self.time.is_empty()
            && self.comparisons.iter().all(|comparison| comparison.bound.is_none())
    }

    #[inline]
    pub fn passes(&self, sample: &Sample) -> bool {
        let row = sample.row;
        let is_in_time = || {
            let run = sample.profile.tables.threads[row.thread].run.unwrap_or_default();
            let time = row.time.saturating_add(self.slice / 2);
            self.ranges.get(run.index()).into_iter().flatten().any(|range| range.contains(&time))
        };
        (self.cpus.is_empty() || self.cpus.iter().any(|cpus| cpus.contains(&row.cpu)))
            && (self.time.is_empty() || is_in_time())
            && self.comparisons.iter().all(|comparison| comparison.passes(sample))
    }

    /// For a call that began at `since` and is ongoing in the slice of `sample`, whether this is
    /// the first of its slices that `--time` selects.
    pub fn is_first_selected_slice(&self, sample: &Sample, since: u64) -> bool {
        let run = sample.profile.tables.threads[sample.row.thread].run.unwrap_or_default();
        let has_earlier_slice = |range: &RangeInclusive<u64>| {
            let first = nearest_slice(*range.start(), self.slice).max(since - since % self.slice);
            first < sample.row.time && range.contains(&first.saturating_add(self.slice / 2))
        };
        self.ranges.get(run.index()).is_some_and(|ranges| !ranges.iter().any(has_earlier_slice))
    }

    /// The ranges of `--time` in a sample's run, or `None` if there is no `--time`.
    pub fn ranges(&self, sample: &Sample) -> Option<impl Iterator<Item = Range<u64>>> {
        let run = sample.profile.tables.threads[sample.row.thread].run.unwrap_or_default();
        // A percentage range was shortened by a nanosecond so that neighbours share no sample.
        let short =
            u64::from(self.time.iter().any(|time| matches!(**time, TimeRanges::Relative(_))));
        let ranges = self.ranges.get(run.index())?.iter();
        Some(ranges.map(move |range| *range.start()..range.end().saturating_add(short)))
    }

    /// For each `--where`, whether this filter tests it. Even a run without rows may declare its
    /// number.
    pub fn tested(&self, merged: &Profile) -> Vec<bool> {
        let is_about_number = |comparison: &NumberTest| {
            let (source, _) =
                sample::reader(&comparison.condition.name, merged, &Fields::default());
            comparison.is_known || comparison.tests(&source)
        };
        self.comparisons.iter().map(is_about_number).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.rounding.iter().cloned().collect()
    }
}

/// The times that are in both lists of ranges.
fn overlaps(
    some: &[RangeInclusive<u64>],
    others: &[RangeInclusive<u64>],
) -> Vec<RangeInclusive<u64>> {
    let overlaps = some.iter().flat_map(|one| {
        others.iter().map(|other| *one.start().max(other.start())..=*one.end().min(other.end()))
    });
    overlaps.filter(|range| !range.is_empty()).collect()
}

/// The start of the first slice whose middle is not before `time`.
fn nearest_slice(time: u64, slice: u64) -> u64 {
    time.saturating_sub(slice / 2).div_ceil(slice).saturating_mul(slice)
}

/// How far rounding to slices moves a range's ends, as a percentage of its length. An end outside
/// the run's `span` cuts nothing off, and does not count.
fn rounding_percent(range: &RangeInclusive<u64>, slice: u64, (first, last): (u64, u64)) -> u128 {
    let (start, end) = (*range.start(), range.end().saturating_add(1));
    let cuts = |&time: &u64| time > first && time < last;
    let moved =
        [start, end].into_iter().filter(cuts).map(|it| it.abs_diff(nearest_slice(it, slice)));
    let length = end.min(last).saturating_sub(start.max(first));
    100 * moved.map(u128::from).sum::<u128>() / u128::from(length.max(1))
}

impl NumberTest<'_> {
    /// Whether this would test a measure of a row that is not exactly one sample: either several
    /// merged samples, or a later slice of a wait or a call.
    fn meets_merged_measure(&self, meta: &Meta, rows: &Rows) -> bool {
        let Some(column) = self.source.measure() else { return false };
        let is_merged = |(row, measures): (&Row, &[Measured])| {
            row.count == 0 || row.count > 1 && measures.iter().any(|it| it.column == column)
        };
        meta.stage != Stage::Raw && rows.iter().any(is_merged)
    }

    /// Whether this filter tests the condition. `=` on a key is instead a selection, which keeps
    /// totals.
    fn tests(&self, source: &ColumnReader) -> bool {
        source.is_numeric() && (source.measure().is_some() || !self.condition.is_equality())
    }

    #[inline]
    fn passes(&self, sample: &Sample) -> bool {
        let Some(bound) = self.bound else { return true };
        let Some(number) = self.source.number(sample) else { return false };
        self.condition.allowed.contains(&number.cmp(&bound))
    }
}
