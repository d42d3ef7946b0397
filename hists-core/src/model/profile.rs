//! The profile.

use super::report::Report;
use super::{Attachments, ColumnId, Id, Meta, Rows, SeriesId, Tables, ValueType};

/// One run, one tick of a live run, or several runs merged.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Where the rows came from, and what they measure.
    pub meta: Meta,
    /// What the ids in rows and entries stand for.
    pub tables: Tables,
    /// The cost.
    pub rows: Rows,
    /// The entries. A raw profile has none.
    pub report: Option<Report>,
}

impl Profile {
    /// The profile's attachments, which every stage passes on.
    pub fn attachments(&self) -> &Attachments {
        &self.tables.attachments
    }

    /// The profile's attachments, for editing.
    pub fn attachments_mut(&mut self) -> &mut Attachments {
        &mut self.tables.attachments
    }

    /// Adds an attachment, or replaces the one with this kind and name.
    pub fn attach(&mut self, kind: &str, name: &str, bytes: impl AsRef<[u8]>) {
        self.attachments_mut().insert(kind, name, bytes.as_ref());
    }

    /// The unit of a series' periods, such as `nanoseconds` or `bytes`. `None` means that the
    /// periods count events.
    pub fn unit(&self, series: SeriesId) -> Option<&str> {
        self.meta.series[series.index()].unit.as_deref()
    }

    /// Sets the unit of a series' periods, and so of every series with the same event name.
    pub fn set_unit(&mut self, series: SeriesId, unit: &str) {
        let event = self.meta.series[series.index()].event.clone();
        for series in self.meta.series.iter_mut().filter(|series| series.event == event) {
            series.unit = Some(unit.to_owned());
        }
    }

    /// The unit of a column's numbers, if it is known.
    pub fn column_unit(&self, column: ColumnId) -> Option<&str> {
        self.meta.columns[column.index()].unit.as_deref()
    }

    /// Whether a column's values order and compare as numbers.
    pub fn is_numeric(&self, column: ColumnId) -> bool {
        self.meta.columns[column.index()].value_type.is_numeric()
    }

    /// Marks a key column as numeric, so that the numbers of its labels count.
    pub fn set_numeric(&mut self, column: ColumnId) {
        self.meta.columns[column.index()].value_type = ValueType::Number;
    }
}
