//! Comparing the sides of a diff.

mod by_line;
pub(super) mod change;
pub(super) mod compare;
mod failed_runs;
mod hidden_entries;
pub(super) mod interval;

pub use by_line::LineChanges;
pub use change::repetitions;
pub use failed_runs::{EMPTY_RUN, SHORT_RUN, vet_runs};
pub use hidden_entries::with_hidden_entries;
pub use interval::ASSUMED_SPREAD;

/// The kind of note which says that a function may be missing from a side because it is inlined.
pub const INLINING: &str = "inlining";
/// The kind of note which says how programs or events were matched between the sides, or were not.
pub const PAIRING: &str = "pairing";
