//! The stacks behind a report, for the formats that have no entries.

use std::borrow::Cow;

use hists_core::engine::calls::{frame_label, object_label};
use hists_core::engine::{FrameKey, Membership, diff};
use hists_core::model::{LocationId, Measured, Profile, Row, SeriesId, StackId, StrId};
use hists_core::report::{Mode, Report, Section, Value};
use hists_core::{Error, Result};
use rustc_hash::FxHashSet;

/// A row, or in branch mode one of its branches.
pub struct Sample<'a> {
    pub row: &'a Row,
    /// The values of the entry that holds its Self.
    pub values: &'a [Value],
    /// Innermost first, and never empty. A branch is its target, then its source.
    pub frames: &'a [LocationId],
    /// Its cost, as the report's mode defines it.
    pub period: u64,
    pub measures: &'a [Measured],
}

/// Calls `visit` with each sample of `section` that passed the filters and, where perf-sort cut
/// the list of entries, adds to one that is left.
pub fn each(
    profile: &Profile,
    report: &Report,
    section: &Section,
    mut visit: impl FnMut(Sample) -> Result<()>,
) -> Result<()> {
    let (tables, Report { query, layout, .. }) = (&profile.tables, report);
    if profile.rows.rows.is_empty() && !section.entries.is_empty() {
        return Err(Error::failed(
            "the stream has entries but no rows, and stacks come from the rows; keep the `row` \
             lines, or use --format csv",
        ));
    }
    let was_cut = layout.top.is_some() || layout.percent_limit.is_some() || layout.baseline_only;
    let shown: Option<FxHashSet<&[Value]>> = (was_cut || layout.symbol_filter.is_some())
        .then(|| section.entries.iter().map(|entry| &entry.values[..]).collect());
    let is_shown = |values: &[Value]| shown.as_ref().is_none_or(|shown| shown.contains(values));
    let (mut membership, mut frames) = (Membership::new(profile, query)?, Vec::new());
    for (row, measures) in
        profile.rows.iter().filter(|(row, _)| section.series.contains(&row.series))
    {
        if query.mode == Mode::Branches {
            for branch in &tables.branches[row.branches] {
                if let Some(values) = membership.branch_values(row, branch).filter(|v| is_shown(v))
                {
                    let frames = &[branch.to, branch.from];
                    visit(Sample {
                        row,
                        values: &values,
                        frames,
                        period: row.count,
                        measures: &[],
                    })?;
                }
            }
        } else if let Some(values) = membership.values(row) {
            frames.clear();
            frames.extend(tables.frames(row.stack));
            frames.extend((row.stack == StackId::EMPTY).then_some(row.location));
            let is_shown_caller = |&location: &LocationId| {
                membership.values(&Row { location, ..*row }).is_some_and(|values| is_shown(&values))
            };
            if is_shown(&values) || query.has_children() && frames.iter().any(is_shown_caller) {
                let period = period(profile, query.mode, row)?;
                visit(Sample { row, values: &values, frames: &frames, period, measures })?;
            }
        }
    }
    Ok(())
}

fn period(profile: &Profile, mode: Mode, row: &Row) -> Result<u64> {
    if mode != Mode::Memory {
        return Ok(row.period);
    }
    let column = profile.meta.column_named("local_weight");
    let text = column.and_then(|column| profile.tables.label(row.labels, column));
    let weight: u64 = text.and_then(|text| profile.tables.strings[text].parse().ok()).unwrap_or(0);
    weight.max(1).checked_mul(row.count).ok_or_else(too_large)
}

pub fn too_large() -> Error {
    Error::failed("a cost is too large for this format; use --format csv")
}

/// How many runs a series' cost is spread over.
pub fn repetitions(profile: &Profile, series: SeriesId) -> u64 {
    diff::repetitions(&profile.meta, series)
}

/// A frame's name. Where it has not even an address, it goes by its object.
pub fn frame_name(profile: &Profile, frame: LocationId) -> Cow<'_, str> {
    let (tables, location) = (&profile.tables, &profile.tables.locations[frame]);
    if tables.symbols[location.symbol].name == StrId::EMPTY && location.virtual_address() == 0 {
        return object_label(tables, location.object);
    }
    frame_label(profile, frame, FrameKey::Function)
}
