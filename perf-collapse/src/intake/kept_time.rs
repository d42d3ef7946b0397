//! Chooses the length of time slices, the *quantum*. With `--keep time` slices grow with the run,
//! so a timeline has thousands of them however long the run is, and memory stays bounded.

use hists_core::Result;
use hists_core::engine::Merger;
use hists_core::model::{Meta, Profile, Row, Rows, Stage};
use hists_core::ongoing::OngoingColumns;

use super::intervals::Intervals;

const FINEST_SLICE: u64 = 1_000_000;
const MAX_SLICES: u64 = 20_000;
/// With more rows than this, slices grow for as long as there are more than [`FEW_SLICES`].
const MANY_ROWS: usize = 4 << 20;
const FEW_SLICES: u64 = 500;
/// A waiting thread has a row in every slice, so with intervals [`MAX_SLICES`] and [`MANY_ROWS`]
/// are divided by this.
const INTERVALS_FACTOR: u64 = 10;

pub struct KeptTime {
    quantum: Option<u64>,
    /// Whether the quantum may grow, because the user did not set it.
    may_grow: bool,
    /// The times of the run's first and last raw row so far.
    span: Option<(u64, u64)>,
    has_intervals: bool,
}

impl KeptTime {
    /// `asked` is the quantum of the key `time`, which takes precedence over `--keep time`.
    pub fn new(asked: Option<u64>, keeps: bool) -> Self {
        let may_grow = keeps && asked.is_none();
        Self {
            quantum: asked.or(may_grow.then_some(FINEST_SLICE)),
            may_grow,
            span: None,
            has_intervals: false,
        }
    }

    pub fn quantum(&self) -> Option<u64> {
        self.quantum
    }

    /// Extends the run's span with `rows`, which are about to be added.
    pub fn prepare(&mut self, meta: &Meta, rows: &Rows, intervals: &Intervals) {
        if !self.may_grow {
            return;
        }
        if let Some(chosen_earlier) = meta.detail.time.filter(|&had| had > 1) {
            self.quantum = Some(chosen_earlier);
        } else if meta.stage == Stage::Raw && meta.runs.len() == 1 {
            self.span = span(rows.rows.iter(), self.span);
            self.has_intervals |= !intervals.is_empty();
            let ends = rows
                .iter()
                .filter_map(|(row, measures)| Some(intervals.extent(row, measures)?.end));
            self.span = self.span.map(|(first, last)| (first, ends.fold(last, u64::max)));
        }
    }

    #[inline]
    pub fn round(&self, time: u64) -> u64 {
        self.quantum.map_or(0, |quantum| time - time % quantum)
    }

    /// Lengthens the slices as far as the rows so far require. More rows never require shorter
    /// slices, so the result does not depend on how the rows were divided into batches.
    pub fn grow(&mut self, merger: &mut Merger, meta: &Meta) -> Result<()> {
        let factor = if self.has_intervals { INTERVALS_FACTOR } else { 1 };
        while let Some((quantum, span)) = self.quantum.zip(self.span)
            && is_too_fine(quantum, span, merger.row_count(), factor)
        {
            self.quantum = Some(longer(quantum));
            *merger = remerge(&std::mem::take(merger).finish(), longer(quantum), meta)?;
        }
        Ok(())
    }

    /// Records the quantum in `meta`, and the span of a run that had none.
    pub fn describe(&self, meta: &mut Meta) {
        meta.detail.time = meta.detail.time.and(self.quantum);
        if let [run] = &mut meta.runs[..] {
            run.span = run.span.or(self.span.filter(|&(_, last)| last > 0));
        }
    }
}

/// Brings the merged rows of several runs or ticks to one slice length.
pub fn coarsen_merged(profile: &mut Profile) -> Result<()> {
    let Some(mut quantum) = profile.meta.detail.time else { return Ok(()) };
    // Each run has its own clock, so the times give a length only if there is one run.
    let is_one_run = profile.meta.runs.len() == 1;
    let span = span(profile.rows.rows.iter().filter(|_| is_one_run), None).unwrap_or_default();
    loop {
        if profile.rows.rows.iter().any(|row| row.time % quantum != 0) {
            profile.rows = remerge(&profile.rows, quantum, &profile.meta)?.finish();
        }
        if !is_too_fine(quantum, span, profile.rows.rows.len(), 1) {
            profile.meta.detail.time = Some(quantum);
            return Ok(());
        }
        quantum = longer(quantum);
    }
}

fn span<'a>(rows: impl Iterator<Item = &'a Row>, so_far: Option<(u64, u64)>) -> Option<(u64, u64)> {
    rows.fold(so_far, |span, &Row { time, .. }| {
        Some(span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))))
    })
}

fn is_too_fine(quantum: u64, (first, last): (u64, u64), rows: usize, factor: u64) -> bool {
    let has_many = rows > MANY_ROWS / factor as usize;
    (last - first) / quantum > if has_many { FEW_SLICES } else { MAX_SLICES / factor }
}

/// The next quantum in 1, 5, 10, 50 and so on. Each is a multiple of the earlier ones, so runs of
/// any length can be merged.
fn longer(quantum: u64) -> u64 {
    quantum * if 10_u64.pow(quantum.ilog10()) == quantum { 5 } else { 2 }
}

fn remerge(rows: &Rows, quantum: u64, meta: &Meta) -> Result<Merger> {
    let (mut merger, mut others) = (Merger::default(), Vec::new());
    let rounded = |row: &Row| Row { time: row.time - row.time % quantum, ..*row };
    let Some(ongoing) = OngoingColumns::of(meta) else {
        return merger.add_all(rows, rounded, meta).map(|()| merger);
    };
    for (row, mut measures) in rows.iter() {
        if row.time % quantum != 0 {
            others.splice(.., ongoing.others(measures));
            measures = &others;
        }
        merger.add(&rounded(row), measures, meta)?;
    }
    Ok(merger)
}
