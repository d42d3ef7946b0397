//! Turns a name into a key or a column of a table, or else into an error that gives the remedy.

use super::definition::ValueSource;
use super::resolve::{Meaning, exact_key, find_column, named_fields, resolve};
use super::table::ALL;
use super::tracepoints;
use crate::model::report::{Field, Key};
use crate::model::{Column, Meta, Scope};
use crate::spelling::did_you_mean;
use crate::{Error, Result};

/// The names of an entry's own numbers: first perf's, and then those that exports use.
const NUMBERS: [(&str, Field); 11] = [
    ("overhead", Field::Overhead),
    ("overhead_sys", Field::Sys),
    ("overhead_us", Field::Usr),
    ("overhead_children", Field::Children),
    ("sample", Field::Samples),
    ("period", Field::Period),
    ("self", Field::Overhead),
    ("children", Field::Children),
    ("sys", Field::Sys),
    ("usr", Field::Usr),
    ("samples", Field::Samples),
];

impl Key {
    /// The key of the stream that `name` stands for, by the rules of [`resolve`].
    pub fn parse(name: &str, meta: &Meta) -> Result<Self> {
        let absent = match resolve(name, meta, &[]) {
            Some(Meaning::Key(key)) => return Ok(key),
            // A measure may share its name with a key, as `cycles` does.
            Some(Meaning::Measure(_)) => return exact_key(name, meta).ok_or_else(|| measure(name)),
            Some(Meaning::Absent(key)) => key,
            _ => return Err(unknown(name, meta)),
        };
        let (full, remedy) = (absent.name, absent.remedy);
        Err(Error::usage(match absent.source {
            ValueSource::Unsupported => format!("perf's key `{name}` is not supported; {remedy}"),
            source if source == ValueSource::Derived || was_merged_away(full, meta) => {
                format!("the entries have no key `{full}`; add it to perf-collapse --sort")
            }
            _ if remedy.is_empty() => return Err(unknown(name, meta)),
            _ => format!("the profile has no data for the key `{full}`; {remedy}"),
        }))
    }
}

impl Field {
    /// The field that `name` stands for. As in perf, a key wins an abbreviation that both fit.
    pub fn parse(name: &str, meta: &Meta) -> Result<Self> {
        if let Some(Meaning::Measure(column)) = resolve(name, meta, &[]) {
            return Ok(Self::Measure(column));
        }
        let lower = name.to_lowercase();
        Key::parse(name, meta).map(Self::Key).or_else(|unknown| {
            let found =
                NUMBERS.iter().find(|(known, _)| !name.is_empty() && known.starts_with(&lower));
            found.map(|&(_, field)| field).ok_or(unknown)
        })
    }
}

/// Like [`Key::parse`], for a stage that splits rows by the key. An error also says how a field of
/// the samples can reach that stage.
pub fn parse_key_of_rows(name: &str, meta: &Meta) -> Result<Key> {
    Key::parse(name, meta).map_err(|unknown| match was_merged_away(name, meta) {
        true => Error::usage(format!(
            "an earlier perf-collapse merged away the field `{name}`; add --keep {name} there"
        )),
        false => tracepoints::explain(name, unknown, meta),
    })
}

fn was_merged_away(name: &str, meta: &Meta) -> bool {
    let dropped = meta.omitted.fields.iter().map(|name| Column::new(name, "", Scope::Row));
    named_fields(name, &Vec::from_iter(dropped)).is_some()
}

fn measure(name: &str) -> Error {
    Error::usage(format!(
        "`{name}` is a measure, not a key; write its values as text to split rows by it"
    ))
}

fn unknown(name: &str, meta: &Meta) -> Error {
    let present = Key::all(meta).into_iter().filter(|key| !key.is_internal(meta));
    let derivable = ALL.iter().filter(|key| key.source == ValueSource::Derived).map(|key| key.name);
    let derivable = derivable.filter(|name| find_column(name, meta).is_none());
    let mut names = Vec::from_iter(present.map(|key| key.name(meta)));
    derivable.for_each(|name| names.push(name));
    // The user may also have meant a number, or a key that the stream lacks so far.
    let numbers = NUMBERS.iter().map(|&(name, _)| name);
    let columns = meta.columns.iter().filter(|it| !it.is_internal()).map(|it| it.name.as_str());
    let built_in =
        ALL.iter().filter(|key| key.source != ValueSource::Unsupported).map(|key| key.name);
    let hint =
        did_you_mean(name, names.iter().copied().chain(numbers).chain(built_in).chain(columns));
    Error::usage(format!("unknown key `{name}`{hint}; the keys are {}", names.join(", ")))
}
