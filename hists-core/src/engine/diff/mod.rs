//! Comparing the sides of a diff. What is public here is for our own stages, and no promise.

mod by_line;
pub(super) mod change;
pub(super) mod compare;
mod failed_runs;
mod hidden_entries;
pub(super) mod interval;

pub use by_line::LineChanges;
pub use change::repetitions;
pub use failed_runs::vet_runs;
pub use hidden_entries::with_hidden_entries;
pub use interval::ASSUMED_SPREAD;

/// The kind of note which says that a run without samples was left out.
pub const EMPTY_RUN: &str = "empty-run";
/// The kind of note which says that a run has far less cost than the others of its side.
pub const SHORT_RUN: &str = "short-run";
/// The kind of note which says that a function may be missing from a side because it is inlined.
pub const INLINING: &str = "inlining";
