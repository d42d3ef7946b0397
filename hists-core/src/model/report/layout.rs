//! How entries are arranged for output.

use serde::{Deserialize, Serialize};

use super::Key;
use crate::model::ColumnId;

/// The order, nesting and limits of a report. The default is perf's flat table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// Whether entries stand in groups.
    pub nesting: Nesting,
    /// The fields to order by first. Cost and then keys break the ties.
    pub order_by: Vec<OrderBy>,
    /// The least share that an entry or group must have, in percent.
    pub percent_limit: Option<f64>,
    /// How many entries to keep in each group, and how many groups.
    pub top: Option<u32>,
    /// Whether 100% is the cost that passed the filters, and not the whole event's.
    pub relative: bool,
    /// Text that an entry's symbol must contain.
    pub symbol_filter: Option<String>,
    /// How the sides of a diff are compared.
    pub method: Option<Method>,
    /// Whether a diff keeps only the entries that the baseline shares with another side.
    pub baseline_only: bool,
    /// How many entries to keep in each group, without a limit on the outermost groups.
    pub top_each: Option<u32>,
}

impl Layout {
    /// Whether a limit may have removed entries for their rank or their share.
    pub fn is_cut(&self) -> bool {
        self.top.is_some() || self.top_each.is_some() || self.percent_limit.is_some()
    }
}

/// Whether entries stand in groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nesting {
    /// No groups.
    #[default]
    Flat,
    /// A group for each value of this many leading keys. Its entries are shares of the group.
    GroupBy(u32),
    /// A level for each key. Every share is of the event.
    Hierarchy,
}

/// One field to order entries by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderBy {
    /// What to compare.
    pub field: Field,
    /// Whether the greatest comes first.
    pub descending: bool,
}

/// How a diff compares a side with the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The side's share minus the baseline's, in percentage points. There is no value where the
    /// side lacks the entry.
    Delta,
    /// Like [`Delta`](Self::Delta), but entries are ordered by the absolute value.
    DeltaAbs,
    /// The side's period divided by the baseline's. There is no value unless both have the entry.
    Ratio,
    /// The side's period times the second weight, less the baseline's times the first. No value
    /// unless both have the entry.
    Wdiff(i64, i64),
    /// The change in cost for each run, in percent, with a confidence interval. No value where
    /// the baseline lacks the entry.
    Change,
    /// The side's mean period for each sample, less the baseline's. For blocks of code, that is
    /// the change in the cycles of one run. No value unless both have the entry.
    Cycles,
}

impl Method {
    /// The argument of `perf-sort --compute` that selects this method.
    pub fn argument(self) -> String {
        match self {
            Self::DeltaAbs => "delta-abs".into(),
            Self::Wdiff(old, new) => format!("wdiff:{old},{new}"),
            _ => self.name().into(),
        }
    }

    /// The name of its column in CSV and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delta | Self::DeltaAbs => "delta",
            Self::Ratio => "ratio",
            Self::Wdiff(..) => "wdiff",
            Self::Change => "change",
            Self::Cycles => "cycles",
        }
    }
}

/// A column of a table, to print or to order by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    /// Self, as a share.
    Overhead,
    /// Children, as a share.
    Children,
    /// The kernel's part of Self.
    Sys,
    /// User space's part of Self.
    Usr,
    /// The number of samples.
    Samples,
    /// Self, as a number of events.
    Period,
    /// A measure column.
    Measure(ColumnId),
    /// A key.
    Key(Key),
}
