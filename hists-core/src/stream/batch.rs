//! A batch: the rows that one stage hands to the next in one call.

use super::fields::{FieldValue, Fields};
use crate::model::{Column, Datum, Id, Measured, Row, Rows};

/// Some rows of a profile, usually a few thousand, so that they fit in the processor's cache.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The rows, with their measures.
    pub rows: Rows,
    /// The values that differ from sample to sample. Only raw rows have any.
    pub fields: Fields,
}

impl Batch {
    /// A batch with the same fields declared, and no rows.
    pub fn emptied(&self) -> Self {
        let fields = Fields { declared: self.fields.declared.clone(), ..Fields::default() };
        Self { rows: Rows::default(), fields }
    }

    /// Appends some rows of `other`, which is an earlier or later batch of the same run. Each row
    /// comes with its measures and the values of its fields.
    pub fn copy_from<'a>(
        &mut self,
        other: &Self,
        rows: impl Iterator<Item = ((&'a Row, &'a [Measured]), &'a [FieldValue])>,
    ) {
        let new = other.fields.declared.iter().skip(self.fields.declared.len());
        self.fields.declared.extend(new.cloned());
        for ((row, measures), values) in rows {
            for value in values {
                self.fields.push(self.rows.rows.len(), value.field, other.fields.datum(value));
            }
            self.rows.push(*row, measures.iter().map(|own| (own.column, own.amount)));
        }
    }

    /// A copy in which every row has one more field, whose value comes from `value_of`. The new
    /// field replaces any field of the same name.
    ///
    /// This is how a streaming stage adds a key. It cannot add labels, because they live in the
    /// profile's tables, and the stage before it is still assigning the ids there.
    pub fn with_field<'a>(
        &self,
        field: Column,
        mut value_of: impl FnMut(&Row) -> Datum<'a>,
    ) -> Self {
        // Declaring the new field first keeps all ids stable when later batches declare more.
        let mut fields = Fields::default();
        let added = fields.declare(field);
        let ids =
            Vec::from_iter(self.fields.declared.iter().map(|old| fields.declare(old.clone())));
        for (at, (row, values)) in self.rows.rows.iter().zip(self.fields.by_row()).enumerate() {
            fields.push(at, added, value_of(row));
            for value in values.iter().filter(|value| ids[value.field.index()] != added) {
                fields.push(at, ids[value.field.index()], self.fields.datum(value));
            }
        }
        Self { rows: self.rows.clone(), fields }
    }

    /// Removes the rows and their values. It keeps the memory, and the fields' declarations.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.fields.clear();
    }
}
