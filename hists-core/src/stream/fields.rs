//! The fields of single samples, such as data addresses and the payloads of tracepoints.
//!
//! Nearly every sample has different values. As labels, each would add a string and a list to the
//! profile's tables, which are kept to the end of the run. Fields are instead stored beside a batch
//! of raw rows, and are dropped with it. `perf-collapse` turns into labels only the fields that its
//! options need.

use std::ops::Range;

pub use crate::model::FieldId;
use crate::model::{Column, Datum, Id, Label, Profile, Rows};

/// One value as [`Fields`] stores it. [`Fields::datum`] gives its content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldValue {
    /// A position among the batch's rows.
    pub row: u32,
    /// The field that has this value.
    pub field: FieldId,
    pub(crate) number: u64,
    pub(crate) text_start: u32,
    pub(crate) text_length: u32,
}

impl FieldValue {
    /// Where its text is among the texts of its batch.
    #[inline]
    pub(crate) fn text_range(&self) -> Range<usize> {
        let start = self.text_start as usize;
        start..start + self.text_length as usize
    }
}

/// The fields of a batch of rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    pub(crate) declared: Vec<Column>,
    /// In the order of their rows.
    pub(crate) values: Vec<FieldValue>,
    /// The texts of all values. Values that are [repeated](Self::repeat) share theirs.
    pub(crate) text: String,
}

impl Fields {
    /// Adds `field` unless one with its name exists, and returns the id. Declarations last from
    /// batch to batch, and their list only grows.
    pub fn declare(&mut self, field: Column) -> FieldId {
        let known = self.declared.iter().position(|known| known.name == field.name);
        FieldId::at(known.unwrap_or_else(|| {
            self.declared.push(field);
            self.declared.len() - 1
        }))
    }

    /// The declarations, by [`FieldId`].
    pub fn declared(&self) -> &[Column] {
        &self.declared
    }

    /// Gives a value to the row at position `row`. Values must be pushed in the order of their
    /// rows.
    #[inline]
    pub fn push(&mut self, row: usize, field: FieldId, datum: Datum) {
        let (text_start, text_length) = (self.text.len() as u32, datum.text.len() as u32);
        if !datum.text.is_empty() {
            self.text.push_str(datum.text);
        }
        let (row, number) = (row as u32, datum.number);
        self.values.push(FieldValue { row, field, number, text_start, text_length });
    }

    /// Copies `values` from `other` to the row at position `row`. Both must use the same field ids.
    #[inline]
    pub fn copy(&mut self, other: &Self, values: &[FieldValue], row: usize) {
        values.iter().for_each(|value| self.push(row, value.field, other.datum(value)));
    }

    /// Gives the values at the positions `earlier` to the row at position `row` too, without
    /// copying their texts. [`len`](Self::len) is the position that the next value gets.
    #[inline]
    pub fn repeat(&mut self, earlier: Range<usize>, row: usize) {
        for at in earlier {
            self.values.push(FieldValue { row: row as u32, ..self.values[at] });
        }
    }

    /// Copies all values of `other`, whose rows now start at the position `first_row`. Both must
    /// use the same field ids.
    pub fn append(&mut self, other: &Self, first_row: usize) {
        let (first_row, first_text) = (first_row as u32, self.text.len() as u32);
        self.text.push_str(&other.text);
        self.values.extend(other.values.iter().map(|value| FieldValue {
            row: first_row + value.row,
            text_start: first_text + value.text_start,
            ..*value
        }));
    }

    /// The content of `value`, which must come from these fields.
    #[inline]
    pub fn datum(&self, value: &FieldValue) -> Datum<'_> {
        let text = if value.text_length == 0 { "" } else { &self.text[value.text_range()] };
        Datum { number: value.number, text }
    }

    /// The values of each row in turn. The iterator is endless, so zip it with the rows.
    #[inline]
    pub fn by_row(&self) -> impl Iterator<Item = &[FieldValue]> {
        let mut rest = self.values.as_slice();
        (0..).map(move |row| {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|value| value.row == row).count());
            own
        })
    }

    /// Turns every value into a label of its row, and removes the values.
    pub(super) fn move_to_labels(&mut self, rows: &mut Rows, profile: &mut Profile) {
        let mut columns = vec![None; self.declared.len()];
        let (mut labels, mut text) = (Vec::new(), String::new());
        for values in self.values.chunk_by(|a, b| a.row == b.row) {
            let row = &mut rows.rows[values[0].row as usize];
            labels.clone_from(&profile.tables.labels[row.labels]);
            for value in values {
                let field = &self.declared[value.field.index()];
                let column = *columns[value.field.index()]
                    .get_or_insert_with(|| profile.meta.declare(field.clone()));
                text.clear();
                field.value_type.write(self.datum(value), &mut text);
                let number = field.value_type.label_number(self.datum(value));
                labels.push(Label {
                    column,
                    value: profile.tables.strings.intern_ref(&*text),
                    number,
                });
            }
            labels.sort_unstable();
            row.labels = profile.tables.labels.intern_ref(labels.as_slice());
        }
        self.clear();
    }

    /// The number of values in all rows.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether no row has a value.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Removes the values, and keeps the declarations.
    pub fn clear(&mut self) {
        self.values.clear();
        self.text.clear();
    }
}
