//! What a row costs.

use crate::model::{Amount, ColumnId, LabelsId, Profile, Row, Tables};
use crate::report::Mode;
use crate::{Error, Result, keys};

/// Gives the period that a report's mode assigns to a row.
#[derive(Clone, Copy)]
pub struct Weigher<'a> {
    tables: &'a Tables,
    mode: Mode,
    latency: Option<ColumnId>,
}

impl<'a> Weigher<'a> {
    /// For the rows of `profile`.
    pub fn new(profile: &'a Profile, mode: Mode) -> Self {
        Self { tables: &profile.tables, mode, latency: keys::LOCAL_WEIGHT.find(&profile.meta) }
    }

    /// The period of `row` or, in [`Mode::Branches`], of each of its branches.
    #[inline]
    pub fn period(&self, row: &Row) -> Result<u64> {
        match self.mode {
            Mode::Samples => Ok(row.period),
            Mode::Branches => Ok(row.count),
            Mode::Memory => {
                let latency = self.latency.map_or(0, |it| whole_label(self.tables, row.labels, it));
                // As in perf, an access whose latency is unknown counts 1.
                latency.max(1).checked_mul(row.count).ok_or_else(Error::overflow)
            }
        }
    }
}

/// A key column's label as a whole number, or zero if it is missing or not a number.
pub(super) fn whole_label(tables: &Tables, labels: LabelsId, column: ColumnId) -> u64 {
    tables.label_number(labels, column).and_then(Amount::to_u64).unwrap_or(0)
}
