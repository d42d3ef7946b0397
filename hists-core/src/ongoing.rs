//! Counting the waits and calls in a range of time, once they have been cut into slices.
//!
//! A call counts as a sample in its first slice only, so that slices add up to the whole run. A
//! range that starts in the middle of the call would then have its time but not the call itself.
//! The rows of the later slices therefore have two more measures: how many calls were already
//! *ongoing* when the slice began, and since when. A range has the calls that start in it, and
//! those that were ongoing in its first slice:
//!
//! | Slice | 1 | 2 | 3 | 4 |
//! |---|---|---|---|---|
//! | samples | 1 | 0 | 1 | 0 |
//! | ongoing | 0 | 1 | 1 | 1 |
//!
//! Here one call ends in slice 3, where another starts. Slices 2 to 4 have both calls, and slice 4
//! alone has one.

use crate::model::{Column, ColumnId, Measured, Merge, Meta, Scope};

const COUNT: &str = "perf._ongoing";
const SINCE: &str = "perf._ongoing_since";

/// The calls of a row that began before the row's slice of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ongoing {
    /// How many there are.
    pub count: u64,
    /// When the earliest began, in nanoseconds.
    pub since: u64,
}

/// The measures that hold a row's [`Ongoing`] calls.
#[derive(Clone, Copy, Debug)]
pub struct OngoingColumns {
    count: ColumnId,
    since: ColumnId,
}

impl OngoingColumns {
    pub(crate) fn declare(meta: &mut Meta) {
        for (name, title, merge) in [(COUNT, "Ongoing", Merge::Sum), (SINCE, "Since", Merge::Min)] {
            meta.declare(Column::new(name, title, Scope::Measure(merge)));
        }
    }

    /// `None` unless the profile is of waits or calls.
    pub fn of(meta: &Meta) -> Option<Self> {
        Some(Self { count: meta.column_named(COUNT)?, since: meta.column_named(SINCE)? })
    }

    /// The ongoing calls of the row that has these measures.
    #[inline]
    pub fn read(self, measures: &[Measured]) -> Option<Ongoing> {
        let read = |column| {
            let measured = measures.iter().find(|measured| measured.column == column)?;
            u64::try_from(measured.amount.rounded().0).ok()
        };
        Some(Ongoing { count: read(self.count)?, since: read(self.since)? })
    }

    /// The two measures that store `Ongoing` calls in a row.
    pub fn measures(self, Ongoing { count, since }: Ongoing) -> [Measured; 2] {
        [(self.count, count), (self.since, since)].map(|(column, number)| Measured {
            index: 0,
            column,
            amount: number.into(),
        })
    }

    /// A row's other measures. Only these remain when the row's slice becomes a later part of a
    /// longer slice, or when its ongoing calls have been counted as samples.
    pub fn others(self, measures: &[Measured]) -> impl Iterator<Item = Measured> {
        measures
            .iter()
            .copied()
            .filter(move |it| it.column != self.count && it.column != self.since)
    }
}
