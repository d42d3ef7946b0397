//! What the reader remembers between the lines of one run or tick.

use rustc_hash::FxHashMap;

use super::numbered::Numbered;
use crate::model::{ColumnId, LocationId, ObjectId, Profile, RunId, SeriesId, StackId, StrId};

/// What the lines of the current run or tick have declared, beyond what the profile holds.
#[derive(Default)]
pub(super) struct State {
    pub names: Names,
    /// A cache from a frame's JSON text to its location. Most frames occur many times.
    pub frames: FxHashMap<Box<str>, LocationId>,
    pub frame_ids: Numbered<LocationId>,
    pub stack_ids: Numbered<StackId>,
    pub report: ReportState,
}

/// Adds lines to a profile. Its methods are in the modules for each type of line.
pub(super) struct Builder<'a> {
    pub profile: &'a mut Profile,
    pub state: &'a mut State,
}

#[derive(Default)]
pub(super) struct Names {
    /// The series, by event name, side and `event_repeat`.
    pub series: FxHashMap<(StrId, u32, u32), SeriesId>,
    /// The runs that have each label.
    pub runs: FxHashMap<String, Vec<RunId>>,
    pub run_lines: usize,
    pub objects: FxHashMap<StrId, ObjectId>,
    /// The columns that a `column` line declared. The kind of any other column is guessed from its
    /// first value.
    pub stated_columns: Vec<ColumnId>,
    /// The columns whose values are arrays.
    pub lists: Vec<ColumnId>,
}

#[derive(Default)]
pub(super) struct ReportState {
    pub has_report_line: bool,
    pub entries: usize,
    /// For the first series of each section: its position, and whether a line gave its totals.
    pub sections: FxHashMap<SeriesId, (usize, bool)>,
}
