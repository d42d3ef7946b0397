//! The question that turns rows into entries.

use serde::{Deserialize, Serialize};

use super::Key;

/// What to add up, and by what. It travels with the report, so that later stages can tell which
/// rows belong to an entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// What tells entries apart.
    pub keys: Vec<Key>,
    /// What counts as a sample.
    pub mode: Mode,
    /// Whether callers are charged for their callees.
    pub children: Children,
    /// Which events stand side by side.
    pub grouping: Grouping,
    /// What must hold for cost to get an entry. The totals count the rest too.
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
    /// Each sample, with its weight for a period.
    Memory,
}

/// Whether callers are charged for their callees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Children {
    /// No.
    #[default]
    Off,
    /// Yes, since there are call stacks. A hierarchy turns them off again, as in perf.
    Default,
    /// Yes, since the user asked.
    Asked,
}

/// Which events share a table. In a diff, none do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// Those that were recorded as a group.
    #[default]
    Recorded,
    /// As recorded or, if no group was, all of them.
    Forced,
    /// None.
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
