//! Finds the values of incoming samples by the names that options give them.

use hists_core::Error;
use hists_core::durations::{DURATION, Statistic};
use hists_core::model::{BUILT_IN_PREFIX, Id, Meta, Profile};
use hists_core::report::Key;
use hists_core::stream::{ColumnReader, Fields};

use crate::field_names::{self, FieldColumn};
use crate::{derive, tracepoints};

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

/// The reader of the column or the fields that `name` stands for, and the unit of their numbers.
pub fn reader(name: &str, profile: &Profile, fields: &Fields) -> (ColumnReader, Option<String>) {
    if let Some(column) = profile.meta.find_column(name) {
        let unit = profile.column_unit(column).map(String::from);
        return (ColumnReader::new(profile, Some(column), fields, []), unit);
    }
    let Some(column) = field_column(name, profile, fields) else { return Default::default() };
    (ColumnReader::new(profile, None, fields, column.fields), column.declaration.unit)
}
