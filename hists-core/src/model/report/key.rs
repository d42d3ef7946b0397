//! Sort keys. Their names are in the [table of keys](crate::keys).

use serde::{Deserialize, Serialize};

use crate::model::{ColumnId, Id, Meta, Scope};

/// A sort key. Rows belong to the same entry if they have the same value for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// The thread's name at the time.
    Comm,
    /// The *thread* id, as in perf, with the thread's last name.
    Pid,
    /// The same as [`Pid`](Self::Pid), under an accurate name.
    Tid,
    /// The process id, with its leader's last name.
    Tgid,
    /// The run's label.
    Run,
    /// The object's short name.
    Dso,
    /// The function, or the address where there is none.
    Symbol,
    /// The function and the offset within it.
    SymbolOffset,
    /// The processor.
    Cpu,
    /// The slice of time.
    Time,
    /// The frame that matches [`Query::parent`](super::Query::parent).
    Parent,
    /// The object of a branch's source.
    DsoFrom,
    /// The object of a branch's target.
    DsoTo,
    /// The function of a branch's source.
    SymbolFrom,
    /// The function of a branch's target.
    SymbolTo,
    /// Whether a branch was mispredicted.
    Mispredict,
    /// The cycles that led up to a branch.
    Cycles,
    /// Whether a branch aborted a transaction.
    Abort,
    /// Whether a branch was inside a transaction.
    InTx,
    /// A key column.
    Column(ColumnId),
    /// A numeric key column whose value is printed multiplied by the entry's samples, like perf's
    /// `weight`.
    Total(ColumnId),
}

impl Key {
    /// Whether it has a value only in [`Mode::Branches`](super::Mode::Branches).
    pub fn needs_branches(self) -> bool {
        matches!(self, Self::DsoFrom | Self::DsoTo | Self::SymbolFrom | Self::SymbolTo)
            || matches!(self, Self::Mispredict | Self::Cycles | Self::Abort | Self::InTx)
    }

    /// Whether it is a column that [only the stages use](crate::model::Column::is_internal).
    pub fn is_internal(self, meta: &Meta) -> bool {
        matches!(self, Self::Column(column) if meta.columns[column.index()].is_internal())
    }

    /// Whether each frame of a stack has a value of its own.
    pub fn is_of_location(self, meta: &Meta) -> bool {
        match self {
            Self::Dso | Self::Symbol | Self::SymbolOffset => true,
            Self::Column(column) => meta.columns[column.index()].scope == Scope::Location,
            _ => false,
        }
    }
}
