//! What one column of a table shows.

use hists_core::report::{Field, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// A key, or a number for each of the section's series.
    Field(Field),
    /// In a diff, the first side's share.
    Baseline,
    /// In a diff, the method's result for the side at this position.
    Compared(usize),
    /// The confidence interval of that result.
    Interval(usize),
    /// What that interval amounts to: slower, faster or noise.
    Verdict(usize),
    /// The cost in the unit of its series. With Children, it is theirs.
    Quantity,
    /// The number of calls that make up the [`Quantity`](Self::Quantity).
    Calls,
    /// The function's instructions per cycle.
    Ipc,
    /// The share of its instructions on which that figure rests.
    Coverage,
}

impl Column {
    pub fn key(self) -> Option<Key> {
        if let Self::Field(Field::Key(key)) = self { Some(key) } else { None }
    }
}
