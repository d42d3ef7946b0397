//! Filters and merges the rows of a run as they arrive, because a raw stream may be far larger than
//! memory. Everything that depends on an individual sample must therefore be decided here.

mod field_labels;
mod filter;
mod held;
mod intervals;
mod kept_time;
mod name_filter;
mod quiet_lines;
mod sample;
mod unmerged;
mod weight;

use std::ops::Range;

use hists_core::engine::{Merger, filtered};
use hists_core::model::{ColumnId, Detail, Measured, Profile, Row, Rows, Stage};
use hists_core::ongoing::{Ongoing, OngoingColumns};
use hists_core::stream::{Batch, Ending, Sample};
use hists_core::{Error, Result};

use self::field_labels::FieldLabels;
use self::filter::SampleFilter;
use self::held::HeldBatches;
use self::intervals::Intervals;
use self::kept_time::KeptTime;
pub use self::kept_time::coarsen_merged;

use self::quiet_lines::QuietLines;
pub use self::unmerged::Unmerged;
use self::weight::Reweigher;
use crate::needs;
use crate::options::Options;

/// What was learnt while reading the inputs that is needed to build the query.
#[derive(Default)]
pub struct Findings {
    /// For each `--where`, whether it was already tested on samples.
    pub tested: Vec<bool>,
    pub warnings: Vec<String>,
}

/// A run or a tick, with its rows merged.
pub struct Arrival {
    pub profile: Profile,
    /// Whether this part showed that `--where` rejects every row of the earlier runs and ticks.
    pub rejects_earlier: bool,
}

pub struct Intake<'a> {
    options: &'a Options,
    wanted: Detail,
    filter: SampleFilter<'a>,
    weight: Option<Reweigher<'a>>,
    field_labels: FieldLabels<'a>,
    /// `None` unless the view will drop the lines that are not contended.
    quiet_lines: Option<QuietLines>,
    time: KeptTime,
    held: HeldBatches,
    merger: Merger,
    /// Rows that an earlier perf-collapse has already merged to the wanted detail.
    merged: Rows,
    rejects_earlier: bool,
    /// Whether the current run or tick has had any row.
    has_rows: bool,
    /// The columns for [ongoing](hists_core::ongoing) calls, and the measure `max` of their length.
    ongoing: Option<OngoingColumns>,
    max: Option<ColumnId>,
    /// A buffer that is reused for each row.
    measures: Vec<Measured>,
}

impl<'a> Intake<'a> {
    pub fn new(options: &'a Options, wanted: Detail) -> Self {
        Self {
            options,
            wanted,
            filter: SampleFilter::new(options),
            weight: options.weight.as_deref().map(Reweigher::new),
            field_labels: FieldLabels::new(options),
            // A diff judges its runs by all their samples.
            quiet_lines: (options.c2c && !options.show_all && !options.diff).then(Default::default),
            time: KeptTime::new(wanted.time, needs::keeps_fine_time(options)),
            held: HeldBatches::default(),
            merger: Merger::default(),
            merged: Rows::default(),
            rejects_earlier: false,
            has_rows: false,
            ongoing: None,
            max: None,
            measures: Vec::new(),
        }
    }

    pub fn add(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.has_rows |= !batch.rows.rows.is_empty();
        if !self.filter.lacks_start(&profile.meta) {
            return self.add_batch(profile, batch);
        }
        if self.held.hold(batch) { self.release_held(profile) } else { Ok(()) }
    }

    fn release_held(&mut self, profile: &Profile) -> Result<()> {
        let held = self.held.release(&mut self.filter);
        held.iter().try_for_each(|batch| self.add_batch(profile, batch))
    }

    fn add_batch(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let meta = &profile.meta;
        if self.filter.prepare(profile, batch)? {
            (self.merger, self.merged) = Default::default();
            self.quiet_lines.iter_mut().for_each(|it| *it = QuietLines::default());
            self.rejects_earlier = true;
        }
        if let Some(weight) = &mut self.weight {
            weight.prepare(profile, &batch.fields)?;
        }
        self.field_labels.prepare(profile, &batch.fields)?;
        // Unlike a period, a weight is not spread over the row's interval.
        let uses_time = !self.options.time.is_empty() || self.time.quantum().is_some();
        let cuts_intervals = uses_time && self.weight.is_none();
        let intervals = if cuts_intervals { Intervals::of(profile) } else { Intervals::default() };
        self.time.prepare(meta, &batch.rows, &intervals);
        let keeps_costs = self.filter.passes_all() && self.weight.is_none() && intervals.is_empty();
        let is_plain = keeps_costs && self.field_labels.is_idle();
        let is_merged_enough = meta.stage != Stage::Raw
            && meta.detail.cpu == (meta.detail.cpu && self.wanted.cpu)
            && meta.detail.time == meta.detail.time.and(self.time.quantum());
        (self.ongoing, self.max) = (OngoingColumns::of(meta), meta.built_in_column("max"));
        let has_ongoing = self.ongoing.is_some() && meta.stage != Stage::Raw;
        if is_plain && is_merged_enough {
            self.merged.extend_from(&batch.rows);
        } else if is_plain && !has_ongoing {
            let coarsen = |row: &Row| coarsened(row, self.wanted, &self.time);
            self.merger.add_all(&batch.rows, coarsen, meta)?;
        } else if keeps_costs && !has_ongoing && self.quiet_lines.is_none() {
            self.add_labelled(profile, batch)?;
        } else {
            self.quiet_lines.iter_mut().for_each(|it| it.prepare(profile, batch));
            for ((row, measures), values) in batch.rows.iter().zip(batch.fields.by_row()) {
                let sample = Sample { profile, row, measures, fields: &batch.fields, values };
                match intervals.extent(row, measures) {
                    None => self.add_sample(sample)?,
                    Some(extent) => self.add_interval(sample, extent)?,
                }
            }
        }
        self.time.grow(&mut self.merger, meta)
    }

    /// Adds a batch whose samples only need the labels of their fields, and merges it as a whole.
    fn add_labelled(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let mut labelled = batch.rows.clone();
        for (row, values) in labelled.rows.iter_mut().zip(batch.fields.by_row()) {
            let sample = Sample { profile, row, measures: &[], fields: &batch.fields, values };
            row.labels = self.field_labels.of(&sample);
        }
        self.merger.add_all(&labelled, |row| coarsened(row, self.wanted, &self.time), &profile.meta)
    }

    #[inline]
    fn add_sample(&mut self, sample: Sample) -> Result<()> {
        let goes_on = self.filter.passes(&sample)
            && self.quiet_lines.as_mut().is_none_or(|lines| !lines.hold(&sample));
        if goes_on { self.merge_sample(sample) } else { Ok(()) }
    }

    #[inline]
    fn merge_sample(&mut self, sample: Sample) -> Result<()> {
        let period = match &mut self.weight {
            Some(weight) => weight.period(&sample)?,
            None => Some(sample.row.period),
        };
        let Some(period) = period else { return Ok(()) };
        let labels = self.field_labels.of(&sample);
        let mut row = Row { period, labels, ..coarsened(sample.row, self.wanted, &self.time) };
        let mut measures = sample.measures;
        if let Some(columns) = self.ongoing
            && let Some(Ongoing { count, since }) = columns.read(measures)
        {
            // A call's whole weight is at its start, so a weighted call is counted only there.
            let counts_here =
                self.weight.is_none() && self.filter.is_first_selected_slice(&sample, since);
            if counts_here {
                row.count = row.count.checked_add(count).ok_or_else(Error::overflow)?;
            }
            if counts_here || row.time != sample.row.time || self.weight.is_some() {
                self.measures.splice(.., columns.others(measures));
                measures = &self.measures;
            }
        }
        self.merger.add(&row, measures, &sample.profile.meta)
    }

    /// Adds a wait or a call, split by time slice. The first part has the sample count and the
    /// measures. In each later slice the call is marked as [ongoing](hists_core::ongoing).
    fn add_interval(&mut self, sample: Sample, extent: Range<u64>) -> Result<()> {
        let parts = match self.filter.ranges(&sample) {
            Some(ranges) => intervals::within(extent, ranges),
            None => vec![extent],
        };
        let Some(first) = parts.first() else { return Ok(()) };
        if !self.filter.passes(&Sample { row: &Row { time: first.start, ..*sample.row }, ..sample })
        {
            return Ok(());
        }
        let (meta, whole) = (&sample.profile.meta, sample.row);
        self.time.grow(&mut self.merger, meta)?;
        self.measures.clear();
        if let Some(columns) = self.ongoing.filter(|_| whole.count > 0) {
            self.measures.extend(sample.measures.iter().filter(|it| Some(it.column) == self.max));
            self.measures
                .extend(columns.measures(Ongoing { count: whole.count, since: first.start }));
        }
        let (labels, cost_end) =
            (self.field_labels.of(&sample), whole.time.saturating_add(whole.period));
        let mut last_slice = None;
        for part in parts {
            for Range { start, end } in intervals::slices(part, self.time.quantum())? {
                let time = self.time.round(start);
                let (count, measures) = match last_slice.replace(time) {
                    None => (whole.count, sample.measures),
                    Some(last) if last == time => (0, &[][..]),
                    Some(_) => (0, &self.measures[..]),
                };
                let period = end.min(cost_end).saturating_sub(start);
                let row = Row { labels, time, count, period, ..*whole };
                self.merger.add(&coarsened(&row, self.wanted, &self.time), measures, meta)?;
            }
        }
        Ok(())
    }

    /// Completes a run or a tick. Any rows that are still in `profile` are added first.
    pub fn finish(&mut self, mut profile: Profile, ending: Ending) -> Result<Arrival> {
        let mut rest = Batch { rows: std::mem::take(&mut profile.rows), ..Batch::default() };
        rest.rows.extend_from(&filtered::take_dropped(&mut profile)?);
        if !rest.rows.rows.is_empty() {
            self.add(&profile, &rest)?;
        }
        refuse_entries_alone(&profile, std::mem::take(&mut self.has_rows))?;
        self.release_held(&profile)?;
        if let Some(lines) = self.quiet_lines.as_mut().map(std::mem::take) {
            lines.samples_that_go_on(&profile, ending).try_for_each(|it| self.merge_sample(it))?;
            self.quiet_lines.take_if(|_| ending == Ending::Tick);
        }
        self.time.prepare(&profile.meta, &Rows::default(), &Intervals::default());
        let detail = profile.meta.detail;
        if let Some((had, quantum)) = detail.time.zip(self.time.quantum())
            && quantum % had != 0
        {
            return Err(Error::usage(format!(
                "its times are in slices of {had} ns; give a multiple of that as --time-quantum"
            )));
        }
        profile.meta.detail.cpu &= self.wanted.cpu;
        self.time.describe(&mut profile.meta);

        let (mut rows, mut merged) =
            (std::mem::take(&mut self.merger).finish(), std::mem::take(&mut self.merged));
        if rows.rows.len() < merged.rows.len() {
            std::mem::swap(&mut rows, &mut merged);
        }
        rows.extend_from(&merged);
        (profile.rows, profile.report) = (rows, None);
        self.field_labels.finish(&mut profile);
        if let Some(weight) = &mut self.weight {
            weight.finish(&mut profile);
        }
        if ending == Ending::End {
            self.filter.end_run();
            self.time = KeptTime::new(self.wanted.time, needs::keeps_fine_time(self.options));
        }
        Ok(Arrival { profile, rejects_earlier: std::mem::take(&mut self.rejects_earlier) })
    }

    /// The findings so far. After the last input, it is an error if no input had the `--weight`.
    pub fn findings(&self, merged: &Profile, ending: Ending) -> Result<Findings> {
        let mut warnings = self.filter.warnings();
        if let Some(weight) = self.weight.as_ref().filter(|_| ending == Ending::End) {
            warnings.extend(weight.warnings(merged)?);
        }
        Ok(Findings { tested: self.filter.tested(merged), warnings })
    }
}

/// Entries are added up anew from rows, so those of `--json=entries` would all be lost.
fn refuse_entries_alone(profile: &Profile, has_rows: bool) -> Result<()> {
    let mut sections = profile.report.iter().flat_map(|report| &report.sections);
    if has_rows || sections.all(|section| section.entries.is_empty()) {
        return Ok(());
    }
    Err(Error::usage(
        "it holds entries but no samples; show it with `perf-sort FILE | perf-render`, or write it \
         with --json=ids",
    ))
}

/// The row without the CPU and the precision of time that the options do not need.
#[inline]
fn coarsened(row: &Row, wanted: Detail, time: &KeptTime) -> Row {
    let cpu = if wanted.cpu { row.cpu } else { Row::NO_CPU };
    Row { cpu, time: time.round(row.time), ..*row }
}
