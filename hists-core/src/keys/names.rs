//! The keys that a stream has, with their names and headings.

use super::definition::{KeyDefinition, ValueSource};
use super::table::{ALL, TYPE};
use crate::model::report::{Field, Key};
use crate::model::{BUILT_IN_PREFIX, Column, ColumnId, Id, Meta, Scope};

/// The names that exports give to the parts of an entry other than keys. A built-in column with one
/// of these names keeps its `perf.` prefix, so that the two do not collide.
const ENTRY_FIELDS: &str = "type event side samples period children overhead about beside";

impl Key {
    /// The keys that the engine computes, and the keys of the columns in `meta`.
    pub fn all(meta: &Meta) -> Vec<Self> {
        let is_key = |id: &ColumnId| !matches!(meta.columns[id.index()].scope, Scope::Measure(_));
        let of_engine = ALL.iter().filter_map(|key| match key.source {
            ValueSource::Engine(key) => Some(key),
            _ => None,
        });
        let columns = (0..meta.columns.len()).map(ColumnId::at).filter(is_key);
        let totals = ALL.iter().filter_map(|key| match key.source {
            ValueSource::TotalOf(column) => column.find(meta).filter(is_key),
            _ => None,
        });
        of_engine.chain(columns.map(Self::Column)).chain(totals.map(Self::Total)).collect()
    }

    /// The key's entry in the table of keys. A script's column or a tracepoint's field has none.
    pub fn definition(self, meta: &Meta) -> Option<&'static KeyDefinition> {
        ALL.iter().copied().find(|key| match (key.source, self) {
            (ValueSource::Engine(own), _) => own == self,
            (ValueSource::TotalOf(column), Self::Total(id)) => column.find(meta) == Some(id),
            (ValueSource::TotalOf(_) | ValueSource::Unsupported, _) => false,
            (_, Self::Column(id)) => key.find(meta) == Some(id),
            _ => false,
        })
    }

    /// The key's full name.
    pub fn name(self, meta: &Meta) -> &str {
        match self {
            Self::Column(id) => column_name(id, meta),
            Self::Total(id) => self.definition(meta).map_or(column_name(id, meta), |key| key.name),
            _ => self.definition(meta).map_or("", |key| key.name),
        }
    }

    /// The key's heading in a table.
    pub fn title(self, meta: &Meta) -> &str {
        match self {
            Self::Column(id) => &meta.columns[id.index()].title,
            Self::Total(id) => meta.columns[id.index()].title.trim_start_matches("Local "),
            _ => self.definition(meta).map_or("", |key| key.title),
        }
    }
}

impl Field {
    /// The name of its column in CSV and JSON.
    pub fn name(self, meta: &Meta) -> &str {
        match self {
            Self::Overhead => "overhead",
            Self::Children => "children",
            Self::Sys => "sys",
            Self::Usr => "usr",
            Self::Samples => "samples",
            Self::Period => "period",
            Self::Measure(column) => column_name(column, meta),
            Self::Key(key) => key.name(meta),
        }
    }
}

/// A column's name, without the prefix of built-in keys where the rest is unambiguous.
fn column_name(id: ColumnId, meta: &Meta) -> &str {
    let column @ Column { name, .. } = &meta.columns[id.index()];
    // The key of data types may be called `type`. Only JSON Lines use that name for something else,
    // and their writer calls the key `perf.type`.
    let is_data_type = |short: &str| short == TYPE.name && column.title == TYPE.title;
    let is_free = |short: &&str| {
        let is_taken = ENTRY_FIELDS.split(' ').any(|own| own == *short) && !is_data_type(short);
        !is_taken && meta.column_named(short).is_none()
    };
    name.strip_prefix(BUILT_IN_PREFIX).filter(is_free).unwrap_or(name)
}
