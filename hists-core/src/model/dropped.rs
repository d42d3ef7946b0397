//! The cost that filters have taken out of a profile's rows, and that its totals still count.
//!
//! [`engine::filtered`](crate::engine::filtered) makes and restores these rows.

use super::{Amount, Level};

/// Rows without their names and stacks. They refer to series and columns by name, because a script
/// may add, remove or reorder those before the rows are restored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DroppedRows {
    /// The event and the side of each series.
    pub series: Vec<(String, u32)>,
    /// The name of each column.
    pub columns: Vec<String>,
    /// The merged rows.
    pub rows: Vec<DroppedRow>,
}

/// What `--time`, `--cpu`, `--weight` and the totals need of a [`Row`](super::Row).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DroppedRow {
    /// A position in [`DroppedRows::series`].
    pub series: usize,
    /// A position in the profile's runs, if rows still tell those apart.
    pub run: Option<u32>,
    /// The processor.
    pub cpu: i32,
    /// Nanoseconds on the recording's clock.
    pub time: u64,
    /// The number of samples.
    pub count: u64,
    /// The number of events that the samples stand for.
    pub period: u64,
    /// The privilege level.
    pub level: Level,
    /// Whether the sampled address had a function.
    pub has_function: bool,
    /// The length of the branch stack.
    pub branches: usize,
    /// The numbers of the numeric labels, each with a position in [`DroppedRows::columns`].
    pub labels: Vec<(usize, Amount)>,
    /// The measures, each with such a position too.
    pub measures: Vec<(usize, Amount)>,
}
