//! The kinds of column that a table can have.

use hists_core::report::{Field, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// A key, or a number for each of the section's series.
    Field(Field),
    /// A number of the series at this position alone. Tables with latency have these.
    Part(Field, usize),
    /// A share of latency as `-F` names it. A table turns it into [`Part`](Self::Part)s.
    Latency(Field),
    /// In a diff, the first side's share.
    Baseline,
    /// In a diff, the result of `--compute` for the side with this index.
    Compared(usize),
    /// The confidence interval of that result.
    Interval(usize),
    /// What that interval means: slower, faster or noise.
    Verdict(usize),
    /// The cost in its series' unit, such as a time. If the table has Children, this is their cost.
    Quantity,
    /// The number of calls that make up the [`Quantity`](Self::Quantity).
    Calls,
    /// The function's instructions per cycle.
    Ipc,
    /// The share of the function's instructions from which its IPC was measured.
    Coverage,
}

impl Column {
    /// The column and the series that stand for this column's value at `part`.
    pub fn resolve(self, part: usize) -> (Self, usize) {
        match self {
            Self::Part(field, position) => (Self::Field(field), position),
            _ => (self, part),
        }
    }

    pub fn key(self) -> Option<Key> {
        if let Self::Field(Field::Key(key)) = self { Some(key) } else { None }
    }
}
