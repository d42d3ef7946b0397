//! Finds the values of incoming samples by the names that options give them.

use hists_core::Error;
use hists_core::durations::{DURATION, Statistic};
use hists_core::keys::{self, FieldColumn, Meaning, find_column};
use hists_core::model::{Id, Meta, Profile};
use hists_core::stream::{ColumnReader, Fields};

/// The fields that `name` stands for, unless it names a key or a column, which take precedence.
pub fn field_column(name: &str, profile: &Profile, fields: &Fields) -> Option<FieldColumn> {
    match keys::resolve(name, &profile.meta, fields.declared())? {
        Meaning::Fields(column) => Some(column),
        _ => None,
    }
}

/// The error for an `option` that needs a measure of each sample but is given merged rows.
pub fn merged_measure(option: &str, name: &str, meta: &Meta) -> Error {
    let statistic = find_column(name, meta).and_then(|id| Statistic::of(&meta.columns[id.index()]));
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
    if let Some(column) = find_column(name, &profile.meta) {
        let unit = profile.column_unit(column).map(String::from);
        return (ColumnReader::new(profile, Some(column), fields, []), unit);
    }
    let Some(column) = field_column(name, profile, fields) else { return Default::default() };
    (ColumnReader::new(profile, None, fields, column.fields), column.declaration.unit)
}
