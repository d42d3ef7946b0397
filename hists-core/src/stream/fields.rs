//! The fields of single samples, such as data addresses and the payloads of tracepoints.
//!
//! Nearly every sample has different values. As labels, each would add a string and a list to the
//! profile's tables, which are kept to the end of the run. Fields are instead stored beside a batch
//! of raw rows, and are dropped with it. `perf-collapse` turns into labels only the fields that its
//! options need.

use std::fmt::Write;

use crate::model::{Column, ColumnId, ColumnKind, Id, Label, Profile, Rows, typed_ids};

typed_ids! {
    /// Names a [`FieldDeclaration`].
    FieldId;
}

/// The name and the type of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldDeclaration {
    /// What options and JSON call it. `EVENT.FIELD` also answers to `FIELD`.
    pub name: String,
    /// Its heading in a table.
    pub title: String,
    /// How its values are interpreted and printed.
    pub notation: Notation,
    /// What its numbers count, such as `bytes`. Empty if that is not known.
    pub unit: String,
}

impl FieldDeclaration {
    /// The key column of `profile` that holds this field's values as labels. The column is added if
    /// it is missing.
    pub fn column_in(&self, profile: &mut Profile) -> ColumnId {
        let (name, title) = (self.name.clone(), self.title.clone());
        let column = profile.meta.declare(Column { name, title, kind: ColumnKind::RowKey });
        if self.notation.is_numeric() {
            profile.set_numeric(column);
        }
        if !self.unit.is_empty() {
            profile.set_column_unit(column, &self.unit);
        }
        column
    }
}

/// How a [`Datum`] is interpreted and printed. If a number also has text, such as a task state and
/// its letter, a table shows the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    /// The text alone. There is no number.
    Text,
    /// In decimal.
    Unsigned,
    /// In decimal, with the bits of an `i64`.
    Signed,
    /// As `0x1f`.
    Hex,
    /// A data address as perf prints it: the text, followed by the number. The number is a short
    /// offset if the text ends in `+`, and otherwise has 16 hex digits.
    Address,
    /// An array. The text has two parts: what a table shows, and then a JSON array of numbers. The
    /// number is the length of the first part in bytes.
    List,
}

/// The value of one field of one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Datum<'a> {
    /// Its number, or zero.
    pub number: u64,
    /// Its text, or the empty string.
    pub text: &'a str,
}

impl Notation {
    /// Whether its values are numbers.
    pub fn is_numeric(self) -> bool {
        self.number(Datum::default()).is_some()
    }

    /// The number that filters and weights use, if there is one.
    #[inline]
    pub fn number(self, datum: Datum) -> Option<i128> {
        match self {
            Self::Text | Self::Address | Self::List => None,
            Self::Signed => Some(datum.number.cast_signed().into()),
            Self::Unsigned | Self::Hex => Some(datum.number.into()),
        }
    }

    /// Appends the text that a table shows.
    pub fn write(self, Datum { number, text }: Datum, out: &mut String) {
        let written = match self {
            Self::Text => out.write_str(text),
            Self::List => out.write_str(text.get(..number as usize).unwrap_or(text)),
            Self::Unsigned | Self::Signed | Self::Hex if !text.is_empty() => out.write_str(text),
            Self::Unsigned => write!(out, "{number}"),
            Self::Signed => write!(out, "{}", number.cast_signed()),
            Self::Hex => write!(out, "{number:#x}"),
            Self::Address if text.ends_with('+') => write!(out, "{text}{number:#x}"),
            Self::Address if number == 0 => write!(out, "{text}{number:016}"),
            Self::Address => write!(out, "{text}{number:#018x}"),
        };
        written.expect("a string takes any text");
    }
}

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

/// The fields of a batch of rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    pub(crate) declared: Vec<FieldDeclaration>,
    /// In the order of their rows.
    pub(crate) values: Vec<FieldValue>,
    pub(crate) text: String,
}

impl Fields {
    /// Adds `field` unless one with its name exists, and returns the id. Declarations last from
    /// batch to batch, and their list only grows.
    pub fn declare(&mut self, field: FieldDeclaration) -> FieldId {
        let known = self.declared.iter().position(|known| known.name == field.name);
        FieldId::at(known.unwrap_or_else(|| {
            self.declared.push(field);
            self.declared.len() - 1
        }))
    }

    /// The declarations, by [`FieldId`].
    pub fn declared(&self) -> &[FieldDeclaration] {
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

    /// The content of `value`, which must come from these fields.
    #[inline]
    pub fn datum(&self, value: &FieldValue) -> Datum<'_> {
        let (start, length) = (value.text_start as usize, value.text_length as usize);
        let text = if length == 0 { "" } else { &self.text[start..start + length] };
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
                let column =
                    *columns[value.field.index()].get_or_insert_with(|| field.column_in(profile));
                text.clear();
                field.notation.write(self.datum(value), &mut text);
                labels.push(Label { column, value: profile.tables.strings.intern_ref(&*text) });
            }
            labels.sort_unstable();
            row.labels = profile.tables.labels.intern_ref(labels.as_slice());
        }
        self.clear();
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
