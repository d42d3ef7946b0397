//! Rows of cost.

use super::ids::*;
use super::{Amount, make_room};

/// One sample or, after merging, all the samples that agree in everything but their cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// The event that was counted.
    pub series: SeriesId,
    /// The thread that was running.
    pub thread: ThreadId,
    /// The sampled address. This is never an inline frame, because Self belongs to the function
    /// that contains the inlined code.
    pub location: LocationId,
    /// The call stack, the sampled frame included.
    pub stack: StackId,
    /// The last taken branches.
    pub branches: BranchesId,
    /// Key columns of the row, such as the memory level of a load.
    pub labels: LabelsId,
    /// The processor, or [`Row::NO_CPU`].
    pub cpu: i32,
    /// Nanoseconds on the recording's clock. Zero if it is unknown.
    pub time: u64,
    /// The number of samples.
    pub count: u64,
    /// The number of events that the samples stand for.
    pub period: u64,
}

impl Row {
    /// The `cpu` of a sample that recorded none.
    pub const NO_CPU: i32 = -1;
}

/// The value of a measure column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measured {
    /// What the value belongs to: a position in [`Rows::rows`], or in an entry's costs.
    pub index: u32,
    /// The measure.
    pub column: ColumnId,
    /// Its value.
    pub amount: Amount,
}

/// Rows with their measures. Most rows have no measures, so those are in a list of their own, which
/// keeps [`Row`] small.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// The rows, in no particular order.
    pub rows: Vec<Row>,
    /// The measures of those rows that have any, in the order of the rows.
    pub measures: Vec<Measured>,
}

impl Rows {
    /// Appends a row with its measures.
    pub fn push(&mut self, row: Row, measures: impl IntoIterator<Item = (ColumnId, Amount)>) {
        let index = self.rows.len() as u32;
        self.rows.push(row);
        self.measures.extend(measures.into_iter().map(|(column, amount)| Measured {
            index,
            column,
            amount,
        }));
    }

    /// Appends all of `other`.
    pub fn extend_from(&mut self, other: &Self) {
        let before = self.rows.len() as u32;
        let moved = |measured: &Measured| Measured { index: before + measured.index, ..*measured };
        self.measures.extend(other.measures.iter().map(moved));
        make_room(&mut self.rows, other.rows.len());
        self.rows.extend_from_slice(&other.rows);
    }

    /// Each row with its measures.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&Row, &[Measured])> {
        let mut rest = self.measures.as_slice();
        self.rows.iter().enumerate().map(move |(index, row)| {
            let own = rest.iter().take_while(|measured| measured.index as usize == index).count();
            let measures;
            (measures, rest) = rest.split_at(own);
            (row, measures)
        })
    }

    /// Keeps the rows, with their measures, whose position passes `keep`.
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let all = std::mem::take(self);
        for (_, (row, measures)) in all.iter().enumerate().filter(|(index, _)| keep(*index)) {
            self.push(*row, measures.iter().map(|measured| (measured.column, measured.amount)));
        }
    }

    /// Like [`retain`](Self::retain), but appends the other rows to `rejected`.
    pub fn move_rejected(&mut self, mut keep: impl FnMut(usize) -> bool, rejected: &mut Self) {
        let all = std::mem::take(self);
        for (index, (row, measures)) in all.iter().enumerate() {
            let rows = if keep(index) { &mut *self } else { &mut *rejected };
            rows.push(*row, measures.iter().map(|measured| (measured.column, measured.amount)));
        }
    }

    /// Removes all rows, and keeps their memory for reuse.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.measures.clear();
    }
}
