//! Details and checks for a diff: the source lines that changed, the runs that failed, and the
//! entries that a limit has cut from the table.

mod by_line;
mod failed_runs;
mod hidden_entries;

pub use super::comparison::change::{repetitions, runs_of_side};
pub use super::comparison::interval::ASSUMED_SPREAD;
pub use by_line::LineChanges;
pub use failed_runs::{EMPTY_RUN, SHORT_RUN, vet_runs};
pub use hidden_entries::with_hidden_entries;

/// The kind of note which says that a function may be missing from a side because it is inlined.
pub const INLINING: &str = "inlining";
/// The kind of note which says how programs or events were matched between the sides, or were not.
pub const PAIRING: &str = "pairing";
