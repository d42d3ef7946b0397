//! An incoming row before merging, and access to its numbers by name.

use hists_core::Error;
use hists_core::durations::{DURATION, Statistic};
use hists_core::model::{
    Amount, BUILT_IN_PREFIX, ColumnId, ColumnKind, Id, Measured, Meta, Profile, Row,
};
use hists_core::report::Key;
use hists_core::stream::{FieldId, FieldValue, Fields, Notation};

use crate::field_names::{self, FieldColumn};
use crate::{derive, tracepoints};

#[derive(Clone, Copy)]
pub struct InputSample<'a> {
    pub profile: &'a Profile,
    pub row: &'a Row,
    pub measures: &'a [Measured],
    pub fields: &'a Fields,
    pub values: &'a [FieldValue],
}

/// The fields that `name` stands for, unless it names a key or a column, which take precedence.
pub fn field_column(name: &str, profile: &Profile, fields: &Fields) -> Option<FieldColumn> {
    let meta = &profile.meta;
    let is_taken = || {
        meta.find_column(name).is_some() || Key::parse(name, meta).is_ok() || derive::has_key(name)
    };
    if fields.declared().is_empty() || is_taken() {
        return None;
    }
    field_names::resolve(name, fields.declared()).or_else(|| {
        let mut column =
            field_names::resolve(&tracepoints::full_name(name, profile)?, fields.declared())?;
        column.declaration.name = format!("{BUILT_IN_PREFIX}{name}");
        Some(column)
    })
}

/// The error for an `option` that needs a measure of each sample but is given merged rows.
pub fn merged_measure(option: &str, name: &str, meta: &Meta) -> Error {
    let statistic = meta.find_column(name).and_then(|id| Statistic::of(&meta.columns[id.index()]));
    let other_way = match statistic {
        Some(_) => format!("use the key `{DURATION}`"),
        None => format!("declare `{name}` as a numeric key"),
    };
    Error::usage(format!(
        "{option} needs each sample's `{name}`, but an earlier perf-collapse has merged the \
         samples; give {option} to that stage, or {other_way}"
    ))
}

/// Where to find a named number in the samples of one batch.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum NumberSource {
    /// Nothing has the name, though a later batch may declare it.
    #[default]
    Undeclared,
    /// The name belongs to a column or a field that is not numeric.
    Text,
    Measure(ColumnId),
    Label(ColumnId),
    Fields(Vec<(FieldId, Notation)>),
}

impl NumberSource {
    /// Resolves `name`, and also returns the number's unit if it has one.
    pub fn named(name: &str, profile: &Profile, fields: &Fields) -> (Self, Option<String>) {
        let meta = &profile.meta;
        if let Some(column) = meta.find_column(name) {
            let source = match meta.columns[column.index()].kind {
                ColumnKind::Measure(_) => Self::Measure(column),
                _ if profile.is_numeric(column) => Self::Label(column),
                _ => Self::Text,
            };
            return (source, profile.column_unit(column).map(String::from));
        }
        let Some(column) = field_column(name, profile, fields) else {
            return (Self::Undeclared, None);
        };
        let notations =
            column.fields.iter().map(|&id| (id, fields.declared()[id.index()].notation));
        let numeric: Vec<_> = notations.filter(|(_, notation)| notation.is_numeric()).collect();
        let source = if numeric.is_empty() { Self::Text } else { Self::Fields(numeric) };
        (source, Some(column.declaration.unit).filter(|unit| !unit.is_empty()))
    }

    /// The sample's number, if it has one.
    #[inline]
    pub fn read(&self, sample: &InputSample) -> Option<Amount> {
        match self {
            Self::Undeclared | Self::Text => None,
            Self::Measure(column) => {
                sample.measures.iter().find(|own| own.column == *column).map(|own| own.amount)
            }
            Self::Label(column) => {
                let (tables, row) = (&sample.profile.tables, sample.row);
                let of_location = || tables.label(tables.locations[row.location].labels, *column);
                let text = tables.label(row.labels, *column).or_else(of_location)?;
                Amount::of_label(&tables.strings[text])
            }
            Self::Fields(fields) => sample.values.iter().find_map(|value| {
                let (_, notation) = fields.iter().find(|(id, _)| *id == value.field)?;
                notation.number(sample.fields.datum(value)).map(Amount::of_whole)
            }),
        }
    }
}
