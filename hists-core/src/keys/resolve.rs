//! What a name that the user typed stands for.

use super::definition::{KeyDefinition, ValueSource};
use super::table::ALL;
use super::tracepoints;
use crate::model::report::Key;
use crate::model::{BUILT_IN_PREFIX, Column, ColumnId, FieldId, Id, Meta, Scope};

/// What [`resolve`] finds.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// A key that the stream has.
    Key(Key),
    /// A measure that the stream has.
    Measure(ColumnId),
    /// Fields of raw samples, which become a key if merging keeps them.
    Fields(FieldColumn),
    /// A built-in key that the stream does not have, or not yet.
    Absent(&'static KeyDefinition),
}

/// A column that shows one or more fields. A sample has at most one of those fields.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldColumn {
    /// The column's name, title and unit.
    pub declaration: Column,
    /// The fields that it shows.
    pub fields: Vec<FieldId>,
}

/// What `name` stands for in a stream with this `meta`, whose samples have these `fields`. The
/// first of these that fits wins:
///
/// 1. The column of exactly that name. So a script's column wins over a built-in key, and a new
///    key breaks no script. The built-in key `caller` can then still be named as `perf.caller`.
/// 2. The built-in key of that name, if the stream has it or perf-collapse can derive it.
/// 3. The first key of the stream that the name abbreviates, in any case.
/// 4. The only column called `EVENT.name`.
/// 5. The built-in key that has this alias.
/// 6. Fields of the samples, and then a column whose event is spelled in another of perf's ways.
/// 7. A built-in key that the stream lacks.
pub fn resolve(name: &str, meta: &Meta, fields: &[Column]) -> Option<Meaning> {
    let of_column = |id: ColumnId| match meta.columns[id.index()].scope {
        Scope::Measure(_) => Meaning::Measure(id),
        _ => Meaning::Key(Key::Column(id)),
    };
    let lower = name.to_lowercase();
    let aliased = || ALL.iter().find(|key| key.aliases.contains(&lower.as_str()));
    let derivable = || built_in(name).filter(|key| key.source == ValueSource::Derived);
    let respelled = || find_column(&tracepoints::full_name(name, meta)?, meta);
    (exact_column(name, meta).map(of_column))
        .or_else(|| exact_key(name, meta).map(Meaning::Key))
        .or_else(|| derivable().map(Meaning::Absent))
        .or_else(|| abbreviated_key(&lower, meta).map(Meaning::Key))
        .or_else(|| find_column(name, meta).map(of_column))
        .or_else(|| {
            let key = aliased().filter(|key| key.source != ValueSource::Unsupported)?;
            resolve(key.name, meta, &[]).filter(|meaning| !matches!(meaning, Meaning::Absent(_)))
        })
        .or_else(|| field_column(name, meta, fields).map(Meaning::Fields))
        .or_else(|| respelled().map(of_column))
        .or_else(|| aliased().copied().or_else(|| candidates(name).next()).map(Meaning::Absent))
}

/// The column that `name` stands for where only a column will do, and so no abbreviation: the one
/// with exactly that name, else the built-in key's, else the only one called `EVENT.name`.
pub fn find_column(name: &str, meta: &Meta) -> Option<ColumnId> {
    exact_column(name, meta).or_else(|| {
        let fits = |&at: &usize| is_field_of_any_event(&meta.columns[at].name, name);
        let mut fitting = (0..meta.columns.len()).filter(fits);
        fitting.next().filter(|_| fitting.next().is_none()).map(ColumnId::at)
    })
}

/// Whether `column` is called `EVENT.field`, for any event.
pub fn is_field_of_any_event(column: &str, field: &str) -> bool {
    column.strip_suffix(field).is_some_and(|event| event.ends_with('.'))
}

/// Each built-in key that `name` may stand for in some stream, the likeliest first.
pub fn candidates(name: &str) -> impl Iterator<Item = &'static KeyDefinition> {
    let lower = name.to_lowercase();
    let in_full = built_in(&lower);
    let others = ALL.iter().copied().filter(move |key| {
        let is_abbreviated = key.source != ValueSource::Unsupported && key.name.starts_with(&lower);
        key.aliases.contains(&lower.as_str()) || !lower.is_empty() && is_abbreviated
    });
    in_full.into_iter().chain(others.filter(move |&key| Some(key) != in_full))
}

/// The key that `name` stands for, if it is one that every recording can give. That is known
/// before any stream is read.
pub fn known_in_advance(name: &str) -> Option<&'static KeyDefinition> {
    let meta = &Meta::default();
    match resolve(name, meta, &[])? {
        Meaning::Key(key) => key.definition(meta),
        Meaning::Absent(key) if key.source == ValueSource::DebugInfo => Some(key),
        _ => None,
    }
}

fn built_in(name: &str) -> Option<&'static KeyDefinition> {
    ALL.iter().copied().find(|key| key.is_named(name))
}

fn exact_column(name: &str, meta: &Meta) -> Option<ColumnId> {
    meta.column_named(name).or_else(|| meta.built_in_column(name))
}

pub(super) fn exact_key(name: &str, meta: &Meta) -> Option<Key> {
    Key::all(meta).into_iter().find(|key| key.name(meta) == name)
}

fn abbreviated_key(lower: &str, meta: &Meta) -> Option<Key> {
    // One built-in key is never short for another, as `srcline` would be for `srcline_from`.
    let is_built_in = built_in(lower).is_some();
    Key::all(meta).into_iter().find(|key| {
        let full = key.name(meta).to_lowercase();
        let is_other_key = || is_built_in && full != lower && built_in(&full).is_some();
        !lower.is_empty() && full.starts_with(lower) && !is_other_key()
    })
}

fn field_column(name: &str, meta: &Meta, declared: &[Column]) -> Option<FieldColumn> {
    named_fields(name, declared).or_else(|| {
        let mut column = named_fields(&tracepoints::full_name(name, meta)?, declared)?;
        column.declaration.name = format!("{BUILT_IN_PREFIX}{name}");
        Some(column)
    })
}

/// In order of precedence, `name` is a field's full name, the `FIELD` of `EVENT.FIELD` in any
/// number of events, or an abbreviation.
pub(super) fn named_fields(name: &str, declared: &[Column]) -> Option<FieldColumn> {
    fn short(name: &str) -> &str {
        name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name)
    }
    let first = |fits: &dyn Fn(&str) -> bool| {
        let at = declared.iter().position(|field| fits(&field.name))?;
        Some(FieldColumn { declaration: declared[at].clone(), fields: vec![FieldId::at(at)] })
    };
    let of_any_event = || {
        let fits = |&at: &usize| is_field_of_any_event(&declared[at].name, name);
        let fields = Vec::from_iter((0..declared.len()).filter(fits).map(FieldId::at));
        // The column takes the name as typed, because later stages will be given that name too.
        let name = format!("{BUILT_IN_PREFIX}{name}");
        let declaration = Column { name, ..declared[fields.first()?.index()].clone() };
        Some(FieldColumn { declaration, fields })
    };
    first(&|known| known == name || short(known) == name)
        .or_else(of_any_event)
        .or_else(|| first(&|known| short(known).starts_with(name) && !short(known).contains('.')))
}

#[cfg(test)]
mod tests {
    use super::super::table::*;
    use super::*;

    fn with_columns(columns: impl IntoIterator<Item = Column>) -> Meta {
        Meta { columns: Vec::from_iter(columns), ..Meta::default() }
    }

    fn column(position: usize) -> Option<Meaning> {
        Some(Meaning::Key(Key::Column(ColumnId::at(position))))
    }

    #[test]
    fn a_scripts_column_wins_over_every_built_in_key() {
        for key in ALL {
            let meta = with_columns([Column::new(key.name, "", Scope::Row)]);
            assert_eq!(resolve(key.name, &meta, &[]), column(0), "{}", key.name);
        }
        let meta = with_columns([Column::new("caller", "", Scope::Row)]);
        assert_eq!(resolve("perf.caller", &meta, &[]), Some(Meaning::Absent(CALLER)));
    }

    #[test]
    fn one_built_in_key_is_not_short_for_another() {
        let meta = with_columns([SRCLINE_FROM.column(), Column::new("span_id", "", Scope::Row)]);
        assert_eq!(resolve("srcline", &meta, &[]), Some(Meaning::Absent(SRCLINE)));
        assert_eq!(resolve("srcline_f", &meta, &[]), column(0));
        assert_eq!(resolve("span", &meta, &[]), column(1));
    }

    #[test]
    fn abbreviations_and_aliases_are_known_without_a_stream() {
        for (name, key) in [("s", SYMBOL), ("C", COMM), ("host", RUN), ("src", SRCLINE)] {
            assert_eq!(known_in_advance(name), Some(key), "{name}");
        }
        assert_eq!(["mem", "caller", ""].map(known_in_advance), [None; 3]);
    }
}
