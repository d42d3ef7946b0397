//! Reading a column's value from a sample, wherever the value is stored.
//!
//! A value may be a label of the row or of its location, a measure, or a field of the batch. A
//! stage resolves a name to a [`ColumnReader`] once for each batch, and then reads each [`Sample`]
//! through it.

use std::fmt::Write;

use super::fields::{FieldId, FieldValue, Fields};
use crate::model::{Amount, ColumnId, Id, Measured, Profile, Row, Scope, StrId, ValueType};

/// One row of a batch, with all that its columns' values may be stored in.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// The profile that the row's ids refer to.
    pub profile: &'a Profile,
    /// The row.
    pub row: &'a Row,
    /// The row's measures.
    pub measures: &'a [Measured],
    /// The fields of the whole batch.
    pub fields: &'a Fields,
    /// The row's values among them.
    pub values: &'a [FieldValue],
}

/// Reads one named value from samples. The default finds nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnReader {
    /// Several tracepoints may have a field of one name. A sample has at most one of those.
    fields: Vec<(FieldId, ValueType)>,
    column: Option<(ColumnId, Scope, ValueType)>,
}

impl ColumnReader {
    /// Reads whichever of the fields `ids` a sample has, and otherwise `column`.
    pub fn new(
        profile: &Profile,
        column: Option<ColumnId>,
        fields: &Fields,
        ids: impl IntoIterator<Item = FieldId>,
    ) -> Self {
        let typed_field = |id: FieldId| (id, fields.declared()[id.index()].value_type);
        let typed_column = |id: ColumnId| {
            let column = &profile.meta.columns[id.index()];
            (id, column.scope, column.value_type)
        };
        Self {
            fields: ids.into_iter().map(typed_field).collect(),
            column: column.map(typed_column),
        }
    }

    /// Whether there is anything to read. If not, a later batch may still declare the name.
    pub fn is_declared(&self) -> bool {
        self.column.is_some() || !self.fields.is_empty()
    }

    /// Whether any sample can have a [`number`](Self::number).
    pub fn is_numeric(&self) -> bool {
        self.column.is_some_and(|(.., value_type)| value_type.is_numeric())
            || self.fields.iter().any(|(_, value_type)| value_type.is_numeric())
    }

    /// The column, if it is a measure. A measure covers all samples of a merged row together,
    /// whereas a key's value applies to each of them.
    #[inline]
    pub fn measure(&self) -> Option<ColumnId> {
        self.column.and_then(|(id, scope, _)| matches!(scope, Scope::Measure(_)).then_some(id))
    }

    /// The sample's number, if it has one.
    #[inline]
    pub fn number(&self, sample: &Sample) -> Option<Amount> {
        if let Some((value, value_type)) = self.field(sample) {
            return value_type.number(sample.fields.datum(value)).map(Amount::of_whole);
        }
        match self.column.filter(|(.., value_type)| value_type.is_numeric())? {
            (column, Scope::Measure(_), _) => measure(sample, column),
            (column, ..) => {
                Amount::of_label(&sample.profile.tables.strings[label(sample, column)?])
            }
        }
    }

    /// The text that a table shows for the sample, if it has a value. `buffer` is scratch space.
    #[inline]
    pub fn text<'b>(&self, sample: &Sample, buffer: &'b mut String) -> Option<&'b str> {
        buffer.clear();
        if let Some((value, value_type)) = self.field(sample) {
            value_type.write(sample.fields.datum(value), buffer);
            return Some(buffer);
        }
        match self.column? {
            (column, Scope::Measure(_), _) => {
                write!(buffer, "{}", measure(sample, column)?).ok()?
            }
            (column, ..) => buffer.push_str(&sample.profile.tables.strings[label(sample, column)?]),
        }
        Some(buffer)
    }

    #[inline]
    fn field<'a>(&self, sample: &Sample<'a>) -> Option<(&'a FieldValue, ValueType)> {
        if self.fields.is_empty() {
            return None;
        }
        sample.values.iter().find_map(|value| {
            let &(_, value_type) = self.fields.iter().find(|(id, _)| *id == value.field)?;
            Some((value, value_type))
        })
    }
}

#[inline]
fn measure(sample: &Sample, column: ColumnId) -> Option<Amount> {
    sample.measures.iter().find(|own| own.column == column).map(|own| own.amount)
}

#[inline]
fn label(sample: &Sample, column: ColumnId) -> Option<StrId> {
    let (tables, row) = (&sample.profile.tables, sample.row);
    let of_location = || tables.label(tables.locations[row.location].labels, column);
    tables.label(row.labels, column).or_else(of_location)
}
