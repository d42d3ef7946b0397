//! The samples behind a report, for the formats that hold stacks rather than entries.

use std::borrow::Cow;

use hists_core::engine::call_graph::{frame_label, object_label};
use hists_core::engine::{FrameKey, Membership, Weigher};
use hists_core::model::{Id, LocationId, Measured, Profile, Row, StackId, StrId};
use hists_core::report::{Mode, Report, Value};
use hists_core::{Error, Result};
use rustc_hash::FxHashSet;

/// The frames of a sample.
#[derive(Clone, Copy)]
pub enum Frames {
    /// A stack that is not empty.
    Stack(StackId),
    /// The sampled address of a row that has no stack.
    Alone(LocationId),
    Branch {
        from: LocationId,
        to: LocationId,
    },
}

/// A row, or in branch mode one of its branches.
pub struct StackSample<'a> {
    pub row: &'a Row,
    /// The key values of the entry that has this sample's Self.
    pub values: &'a [Value],
    pub frames: Frames,
    /// The cost, as the report's mode defines it.
    pub period: u64,
    pub measures: &'a [Measured],
}

/// Calls `visit` with each sample that passed the filters. If perf-sort removed entries, only the
/// samples that contribute to a remaining entry are visited.
pub fn each(
    profile: &Profile,
    report: &Report,
    mut visit: impl FnMut(StackSample) -> Result<()>,
) -> Result<()> {
    let (tables, query) = (&profile.tables, &report.query);
    let has_entries = report.sections.iter().any(|section| !section.entries.is_empty());
    if profile.rows.rows.is_empty() && has_entries {
        return Err(Error::failed(
            "the stream has entries but no rows, and stacks come from the rows; keep the `row` \
             lines, or use --format csv",
        ));
    }
    let mut section_of = vec![None; profile.meta.series.len()];
    for (index, section) in report.sections.iter().enumerate() {
        section.series.iter().for_each(|series| section_of[series.index()] = Some(index));
    }
    let shown = shown_entries(report);
    let weigher = Weigher::new(profile, query.mode);
    let mut membership = Membership::new(profile, query)?;
    for (row, measures) in profile.rows.iter() {
        let Some(section) = section_of[row.series.index()] else { continue };
        let is_shown = |values: &[Value]| {
            shown.as_ref().is_none_or(|shown| shown.contains(&(section, values)))
        };
        if query.mode == Mode::Branches {
            for branch in &tables.branches[row.branches] {
                let values = membership.branch_values(row, branch);
                if let Some(values) = &values.filter(|values| is_shown(values)) {
                    let frames = Frames::Branch { from: branch.from, to: branch.to };
                    visit(StackSample {
                        row,
                        values,
                        frames,
                        period: weigher.period(row)?,
                        measures: &[],
                    })?;
                }
            }
        } else if let Some(values) = &membership.values(row) {
            let frames = match row.stack {
                StackId::EMPTY => Frames::Alone(row.location),
                stack => Frames::Stack(stack),
            };
            let is_shown_caller = |location: LocationId| {
                membership.values(&Row { location, ..*row }).is_some_and(|values| is_shown(&values))
            };
            if is_shown(values)
                || query.has_children() && tables.frames(row.stack).any(is_shown_caller)
            {
                visit(StackSample { row, values, frames, period: weigher.period(row)?, measures })?;
            }
        }
    }
    Ok(())
}

/// The section index and key values of each remaining entry, or `None` if perf-sort removed none.
fn shown_entries(report: &Report) -> Option<FxHashSet<(usize, &[Value])>> {
    let layout = &report.layout;
    let was_cut = layout.is_cut() || layout.baseline_only || layout.symbol_filter.is_some();
    let entries = report.sections.iter().enumerate().flat_map(|(index, section)| {
        section.entries.iter().map(move |entry| (index, &entry.values[..]))
    });
    was_cut.then(|| entries.collect())
}

pub fn too_large() -> Error {
    Error::failed("a cost is too large for this format; use --format csv")
}

/// A frame's name. A frame with neither a function nor an address is named after its object.
pub fn frame_name(profile: &Profile, frame: LocationId) -> Cow<'_, str> {
    let (tables, location) = (&profile.tables, &profile.tables.locations[frame]);
    if tables.symbols[location.symbol].name == StrId::EMPTY && location.virtual_address() == 0 {
        return object_label(tables, location.object);
    }
    frame_label(profile, frame, FrameKey::Function)
}
