//! The argument of `-F`.

use hists_core::engine::rekey;
use hists_core::events::latency;
use hists_core::keys::BREAKDOWNS;
use hists_core::model::{BUILT_IN_PREFIX, ColumnId, Id, Meta, Profile};
use hists_core::needs::names_in;
use hists_core::report::{Field, Key, Nesting, Report};
use hists_core::{Error, Result};

use super::kind::Column;
use crate::options::Options;

/// The columns that the user named.
pub struct NamedColumns {
    pub columns: Vec<Column>,
    /// Whether they are added to the default columns, as with `-F +sample`.
    pub added: bool,
}

impl NamedColumns {
    pub fn parse(options: &Options, meta: &Meta) -> Result<Self> {
        let text = options.table_fields().unwrap_or("+");
        let mut columns = Vec::new();
        for name in names_in(text) {
            match name {
                "ipc" if meta.column_named(name).is_none() => {
                    columns.extend([Column::Ipc, Column::Coverage])
                }
                _ if let Some(field) = latency::field(name, meta) => {
                    if !meta.series.iter().any(|it| it.event.starts_with(latency::PREFIX)) {
                        return Err(Error::usage(latency::REMEDY));
                    }
                    columns.push(Column::Latency(field));
                }
                _ if let Some(parts) = breakdown(name, meta) => columns.extend(parts),
                _ => columns.push(Column::Field(Field::parse(name, meta)?)),
            }
        }
        Ok(Self { added: text.starts_with('+') || columns.is_empty(), columns })
    }

    /// Like [`parse`](Self::parse), but fails for a key that is not among the entries' `keys`.
    pub fn of_entries(options: &Options, meta: &Meta, keys: &[Key]) -> Result<Self> {
        let fields = Self::parse(options, meta)?;
        match fields
            .columns
            .iter()
            .filter_map(|column| column.key())
            .find(|key| !keys.contains(key))
        {
            Some(key) => Err(Error::usage(format!(
                "the entries have no key `{}`; add it to perf-collapse --sort",
                key.name(meta)
            ))),
            None => Ok(fields),
        }
    }
}

/// The measures of the breakdown called `name`, if perf-collapse has made one.
fn breakdown(name: &str, meta: &Meta) -> Option<Vec<Column>> {
    let prefix = BREAKDOWNS.contains(&name).then(|| format!("{BUILT_IN_PREFIX}{name}."))?;
    let parts = meta.columns.iter().enumerate().filter(|(_, it)| it.name.starts_with(&prefix));
    let parts = parts.map(|(at, _)| Column::Field(Field::Measure(ColumnId::at(at))));
    Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty())
}

/// Re-keys the report by the keys in `-F`. In perf, `-F overhead,sym` without `--sort` is a report
/// by function alone. Merely hiding the other default keys would repeat a function on many lines.
pub fn narrow_default_keys(
    profile: &Profile,
    report: &mut Report,
    options: &Options,
) -> Result<()> {
    let NamedColumns { columns, added } = NamedColumns::parse(options, &profile.meta)?;
    let mut keys: Vec<Key> = columns.iter().filter_map(|column| column.key()).collect();
    keys.dedup();
    let defaults = [Key::Comm, Key::Dso, Key::Symbol];
    let plain = report.query.keys == defaults && report.layout.nesting == Nesting::Flat;
    let same = keys.len() == defaults.len() && defaults.iter().all(|key| keys.contains(key));
    if added || !plain || same || keys.is_empty() || profile.rows.rows.is_empty() {
        return Ok(());
    }
    *report = rekey(profile, report, keys)?;
    Ok(())
}
