//! The filters on single samples, which shrink the totals: `--cpu`, `--time`, and `--where` on a
//! number.

use std::ops::{Range, RangeInclusive};

use hists_core::durations::NANOSECONDS;
use hists_core::flow::Fields;
use hists_core::model::{Amount, Id, Meta, Profile, Stage};
use hists_core::text::nanoseconds;
use hists_core::{Error, Result};

use super::sample::{NumberSource, Sample};
use crate::condition::Condition;
use crate::options::Options;
use crate::time_ranges::TimeRanges;

/// Rounding a range to slices is worth a word if that moves its ends by more than one part in this.
const ROUNDING_PARTS: u64 = 100;

struct Comparison<'a> {
    condition: &'a Condition,
    source: NumberSource,
    /// What it compares with. A condition without one is left to the query, as one about a key.
    bound: Option<Amount>,
    /// Whether any input has had its number.
    is_known: bool,
    /// Whether it has met a row that stands for several samples, and has their merged measure.
    met_sums: bool,
}

pub struct SampleFilter<'a> {
    cpus: &'a [RangeInclusive<i32>],
    time: Option<&'a TimeRanges>,
    /// The time of the current run's first sample, if the run itself does not say.
    start: Option<u64>,
    /// For each run of the current input.
    ranges: Vec<Vec<RangeInclusive<u64>>>,
    /// How far into its slice of time a row is taken to be.
    half_slice: u64,
    /// The length of slices that were too coarse for the ranges.
    coarse_slice: Option<u64>,
    comparisons: Vec<Comparison<'a>>,
}

impl<'a> SampleFilter<'a> {
    pub fn new(options: &'a Options) -> Self {
        let comparison = |condition| Comparison {
            condition,
            source: NumberSource::Undeclared,
            bound: None,
            is_known: false,
            met_sums: false,
        };
        Self {
            cpus: &options.cpu,
            time: options.time.as_ref(),
            start: None,
            ranges: Vec::new(),
            half_slice: 0,
            coarse_slice: None,
            comparisons: options.conditions.iter().map(comparison).collect(),
        }
    }

    /// Whether `--time` counts from a start that only the samples can tell.
    pub fn lacks_start(&self, meta: &Meta) -> bool {
        matches!(self.time, Some(TimeRanges::FromStart(_)))
            && self.start.is_none()
            && meta.runs.iter().any(|run| run.span.is_none())
    }

    pub fn set_start(&mut self, start: u64) {
        self.start = Some(start);
    }

    pub fn end_run(&mut self) {
        self.start = None;
    }

    /// Gets ready for a batch. It returns whether all earlier rows turn out to be rejected: `N=5`
    /// may be about a key until the first row that has the measure `N` declares it.
    pub fn prepare(&mut self, profile: &Profile, fields: &Fields) -> Result<bool> {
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
        if let Some(time) = self.time {
            let slice = meta.detail.time.ok_or_else(|| gone("--time", "time", "time"))?;
            self.prepare_ranges(time, slice, meta)?;
        }
        let mut rejects_earlier = false;
        for comparison in &mut self.comparisons {
            let Condition { name, value, .. } = comparison.condition;
            let unit;
            (comparison.source, unit) = NumberSource::named(name, profile, fields);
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
        }
        Ok(rejects_earlier)
    }

    fn prepare_ranges(&mut self, time: &TimeRanges, slice: u64, meta: &Meta) -> Result<()> {
        self.half_slice = slice / 2;
        self.ranges.clear();
        for run in &meta.runs {
            let ranges = time.resolve(run.span, self.start)?;
            let (first, last) = run.span.unwrap_or((0, u64::MAX));
            let is_short = |range: &RangeInclusive<u64>| {
                let length = last.min(*range.end()).saturating_sub(first.max(*range.start()));
                let cuts = |time: u64| time > first && time < last && !time.is_multiple_of(slice);
                (cuts(*range.start()) || cuts(*range.end())) && length / ROUNDING_PARTS < slice
            };
            if ranges.iter().any(is_short) {
                self.coarse_slice = Some(slice);
            }
            self.ranges.push(ranges);
        }
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        self.cpus.is_empty()
            && self.time.is_none()
            && self.comparisons.iter().all(|comparison| comparison.bound.is_none())
    }

    #[inline]
    pub fn passes(&mut self, sample: &Sample) -> bool {
        let row = sample.row;
        let is_in_time = || {
            let run = sample.profile.tables.threads[row.thread].run.unwrap_or_default();
            let time = row.time.saturating_add(self.half_slice);
            self.ranges.get(run.index()).into_iter().flatten().any(|range| range.contains(&time))
        };
        (self.cpus.is_empty() || self.cpus.iter().any(|cpus| cpus.contains(&row.cpu)))
            && (self.time.is_none() || is_in_time())
            && self.comparisons.iter_mut().all(|comparison| comparison.passes(sample))
    }

    /// The times that pass in a sample's run, unless all do.
    pub fn ranges(&self, sample: &Sample) -> Option<impl Iterator<Item = Range<u64>>> {
        let run = sample.profile.tables.threads[sample.row.thread].run.unwrap_or_default();
        // Percentages stop a nanosecond short, so that neighbours share no sample.
        let short = u64::from(matches!(self.time, Some(TimeRanges::Relative(_))));
        let ranges = self.ranges.get(run.index())?.iter();
        Some(ranges.map(move |range| *range.start()..range.end().saturating_add(short)))
    }

    /// For each `--where`, whether it is about a number, which even a run without rows may declare.
    pub fn tested(&self, merged: &Profile) -> Vec<bool> {
        let is_about_number = |comparison: &Comparison| {
            let (source, _) =
                NumberSource::named(&comparison.condition.name, merged, &Fields::default());
            comparison.is_known || comparison.tests(&source)
        };
        self.comparisons.iter().map(is_about_number).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let on_sums = self.comparisons.iter().filter(|comparison| comparison.met_sums).map(|it| {
            format!(
                "--where tests `{}` on rows that an earlier perf-collapse has merged, and so on \
                 their sums; to test each sample, give it to that stage",
                it.condition.name
            )
        });
        let rounded = self.coarse_slice.map(|slice| {
            format!(
                "--time is rounded to the slices of {slice} ns that an earlier perf-collapse \
                 kept; for exact ends, give it to that stage"
            )
        });
        on_sums.chain(rounded).collect()
    }
}

impl Comparison<'_> {
    /// Whether it is for this filter. `=` on a key is a selection, which leaves the totals alone.
    fn tests(&self, source: &NumberSource) -> bool {
        match source {
            NumberSource::Undeclared | NumberSource::Text => false,
            NumberSource::Measure(_) => true,
            NumberSource::Label(_) | NumberSource::Fields(_) => !self.condition.is_equality(),
        }
    }

    #[inline]
    fn passes(&mut self, sample: &Sample) -> bool {
        let Some(bound) = self.bound else { return true };
        let Some(number) = self.source.read(sample) else { return false };
        self.met_sums |= sample.row.count > 1
            && sample.profile.meta.stage != Stage::Raw
            && matches!(self.source, NumberSource::Measure(_));
        self.condition.allowed.contains(&number.cmp(&bound))
    }
}
