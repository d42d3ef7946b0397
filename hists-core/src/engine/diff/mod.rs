//! What explains a diff and vouches for it: the lines that changed, and the runs that failed.

mod by_line;
mod failed_runs;
mod hidden_entries;

pub use super::comparison::change::repetitions;
pub use super::comparison::interval::ASSUMED_SPREAD;
pub use by_line::LineChanges;
pub use failed_runs::{EMPTY_RUN, SHORT_RUN, vet_runs};
pub use hidden_entries::with_hidden_entries;

/// The kind of note which says that a function may be missing from a side because it is inlined.
pub const INLINING: &str = "inlining";
/// The kind of note which says how programs or events were matched between the sides, or were not.
pub const PAIRING: &str = "pairing";
