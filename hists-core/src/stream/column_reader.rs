//! Reading a column's value from a sample, wherever the value is stored.
//!
//! A value may be a label of the row or of its location, a measure, or a field of the batch, and a
//! [`SampleValue`] reads all three alike. A stage that needs one column resolves its name to a
//! [`ColumnReader`] once for each batch. A stage that needs them all calls
//! [`Sample::for_each_value`].

use std::borrow::Cow;
use std::fmt::Write;

use super::fields::{FieldId, FieldValue, Fields};
use crate::model::{
    Amount, Column, ColumnId, Datum, Id, Label, LocationId, Measured, Profile, Row, Scope, StrId,
    ValueType,
};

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

impl<'a> Sample<'a> {
    /// Calls `visit` with each of the sample's values and the position of its declaration. The
    /// positions count the columns of the meta first, and then the batch's fields.
    #[inline]
    pub fn for_each_value(&self, mut visit: impl FnMut(usize, SampleValue<'a>)) {
        self.for_each_own_value(&mut visit);
        SampleValue::of_location(self.profile, self.row.location, visit);
    }

    /// Like [`for_each_value`](Self::for_each_value), without the values of the sampled location.
    #[inline]
    pub fn for_each_own_value(&self, mut visit: impl FnMut(usize, SampleValue<'a>)) {
        for label in &self.profile.tables.labels[self.row.labels] {
            visit(label.column.index(), self.of_label(label));
        }
        for measured in self.measures {
            visit(measured.column.index(), SampleValue(Stored::Measure(measured.amount)));
        }
        for value in self.values {
            visit(self.profile.meta.columns.len() + value.field.index(), self.of_field(value));
        }
    }

    /// The declaration at a position that [`for_each_value`](Self::for_each_value) gives.
    pub fn column(&self, position: usize) -> &'a Column {
        let columns = &self.profile.meta.columns;
        columns.get(position).unwrap_or_else(|| &self.fields.declared()[position - columns.len()])
    }

    /// The labels of the row, and then those of its location.
    #[inline]
    fn labels(&self) -> impl Iterator<Item = &'a Label> + use<'a> {
        let (tables, row) = (&self.profile.tables, self.row);
        let of_location =
            std::iter::once_with(move || &tables.labels[tables.locations[row.location].labels]);
        tables.labels[row.labels].iter().chain(of_location.flatten())
    }

    #[inline]
    fn of_label(&self, label: &'a Label) -> SampleValue<'a> {
        SampleValue(Stored::Label(label, self.profile))
    }

    #[inline]
    fn of_field(&self, value: &FieldValue) -> SampleValue<'a> {
        let value_type = self.fields.declared()[value.field.index()].value_type;
        SampleValue(Stored::Field(value_type, self.fields.datum(value)))
    }
}

/// One column's value in one sample.
#[derive(Clone, Copy)]
pub struct SampleValue<'a>(Stored<'a>);

#[derive(Clone, Copy)]
enum Stored<'a> {
    Label(&'a Label, &'a Profile),
    Measure(Amount),
    Field(ValueType, Datum<'a>),
}

/// A value in the form in which a script gets it.
pub(super) enum Plain<'a> {
    Text(Cow<'a, str>),
    /// Text in a numeric column. It may be no number, as the page size `4K` is not.
    Numeral(&'a str),
    Whole(i128),
    Amount(Amount),
    Hex(u64),
    /// A JSON array of numbers.
    List(&'a str),
}

impl<'a> SampleValue<'a> {
    /// Calls `visit` with each value of a location, and the position of its column.
    #[inline]
    pub fn of_location(profile: &'a Profile, id: LocationId, mut visit: impl FnMut(usize, Self)) {
        for label in &profile.tables.labels[profile.tables.locations[id].labels] {
            visit(label.column.index(), Self(Stored::Label(label, profile)));
        }
    }

    /// The value for a script, which gets a field's number even where a table shows a word for it.
    pub(super) fn plain(self) -> Plain<'a> {
        match self.0 {
            Stored::Label(label, profile) => {
                let text = profile.tables.strings[label.value].as_str();
                match profile.meta.columns[label.column.index()].value_type {
                    ValueType::QuotedNumber => Plain::Text(text.into()),
                    other if other.is_numeric() => Plain::Numeral(text),
                    _ => Plain::Text(text.into()),
                }
            }
            Stored::Measure(amount) => Plain::Amount(amount),
            Stored::Field(ValueType::Hex, datum) => Plain::Hex(datum.number),
            Stored::Field(ValueType::List, Datum { number, text }) => {
                Plain::List(text.get(number as usize..).unwrap_or_default())
            }
            Stored::Field(..) => {
                self.whole().map_or_else(|| Plain::Text(self.text()), Plain::Whole)
            }
        }
    }

    /// The value's number, if it has one and its column is numeric.
    #[inline]
    pub fn number(self) -> Option<Amount> {
        match self.0 {
            Stored::Label(label, profile) => {
                label.number.filter(|_| profile.is_numeric(label.column))
            }
            Stored::Measure(amount) => Some(amount),
            Stored::Field(value_type, datum) => value_type.number(datum).map(Amount::of_whole),
        }
    }

    /// The [`number`](Self::number), rounded to a whole one.
    #[inline]
    pub fn whole(self) -> Option<i128> {
        match self.0 {
            Stored::Field(value_type, datum) => value_type.number(datum),
            _ => Some(self.number()?.rounded().0),
        }
    }

    /// The id of the value's text, if the profile's strings have it. A caller can cache by this id.
    #[inline]
    pub fn interned(self) -> Option<StrId> {
        if let Stored::Label(label, _) = self.0 { Some(label.value) } else { None }
    }

    /// The text that a table shows.
    pub fn text(self) -> Cow<'a, str> {
        if let Stored::Label(label, profile) = self.0 {
            return profile.tables.strings[label.value].as_str().into();
        }
        let mut text = String::new();
        self.write(&mut text);
        text.into()
    }

    /// Appends that text to `out`.
    #[inline]
    pub fn write(self, out: &mut String) {
        match self.0 {
            Stored::Label(label, profile) => out.push_str(&profile.tables.strings[label.value]),
            Stored::Measure(amount) => write!(out, "{amount}").expect("a string takes any text"),
            Stored::Field(value_type, datum) => value_type.write(datum, out),
        }
    }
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

    /// The sample's value, if it has one.
    #[inline]
    pub fn value<'a>(&self, sample: &Sample<'a>) -> Option<SampleValue<'a>> {
        let is_wanted = |value: &&FieldValue| self.fields.iter().any(|(id, _)| *id == value.field);
        if !self.fields.is_empty()
            && let Some(value) = sample.values.iter().find(is_wanted)
        {
            return Some(sample.of_field(value));
        }
        match self.column? {
            (column, Scope::Measure(_), _) => {
                let measured = sample.measures.iter().find(|own| own.column == column)?;
                Some(SampleValue(Stored::Measure(measured.amount)))
            }
            (column, ..) => {
                Some(sample.of_label(sample.labels().find(|own| own.column == column)?))
            }
        }
    }

    /// The sample's number, if it has one.
    #[inline]
    pub fn number(&self, sample: &Sample) -> Option<Amount> {
        self.value(sample)?.number()
    }

    /// The text that a table shows for the sample, if it has a value. `buffer` is scratch space.
    #[inline]
    pub fn text<'b>(&self, sample: &Sample, buffer: &'b mut String) -> Option<&'b str> {
        buffer.clear();
        self.value(sample)?.write(buffer);
        Some(buffer)
    }
}
