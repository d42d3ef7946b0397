//! The options that turn rows into entries.

use serde::{Deserialize, Serialize};

use super::Key;

/// What to add up, and by what. It travels with the report, so that later stages can tell which
/// rows belong to an entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// The sort keys. Each distinct combination of their values is an entry.
    pub keys: Vec<Key>,
    /// What counts as a sample.
    pub mode: Mode,
    /// Whether callers are charged for their callees.
    pub children: Children,
    /// Which events stand side by side.
    pub grouping: Grouping,
    /// The filters that cost must pass to get an entry. The totals also count the cost that fails.
    pub selections: Vec<Selection>,
    /// The regular expression of [`Key::Parent`]. By default it finds system calls and faults.
    pub parent: Option<String>,
    /// Whether to leave out the cost that has no parent.
    pub exclude_other: bool,
}

impl Query {
    /// Whether entries have Children of their own.
    pub fn has_children(&self) -> bool {
        self.children != Children::Off
    }
}

/// What counts as a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Each sample, with its period.
    #[default]
    Samples,
    /// Each branch of a branch stack, with period 1, at the branch's target.
    Branches,
    /// Each sample, with its memory latency in place of its period.
    Memory,
}

/// Whether callers are charged for their callees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Children {
    /// Callers are not charged.
    #[default]
    Off,
    /// Callers are charged because there are call stacks. A hierarchy turns this off again, as in
    /// perf.
    Default,
    /// Callers are charged because the user gave `--children`.
    Asked,
}

/// Which events share a table. In a diff, none do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// Events that were recorded as a group share a table.
    #[default]
    Recorded,
    /// Like [`Recorded`](Self::Recorded), but if no group was recorded, all events share one table.
    Forced,
    /// Each event has a table of its own.
    Apart,
}

/// A filter by one key. A key of the location is tested on each frame by itself, so with
/// Children a selected caller keeps the cost of callees that are not selected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The key, which need not be one of the query's.
    pub key: Key,
    /// The [names](crate::report::Cell::name) that pass. A thread also passes by its number alone.
    pub names: Vec<String>,
}
