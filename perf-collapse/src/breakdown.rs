//! Splits each entry's cost by how its samples accessed memory, as perf's `-F op,cache` does.
//!
//! If one of [`keys::BREAKDOWNS`] is kept without being a sort key, each of its values becomes a
//! measure. `perf.cache.L2`, say, holds the period of the rows whose `cache` is `L2`.

use std::collections::BTreeMap;

use hists_core::engine::Weigher;
use hists_core::model::{Amount, Column, ColumnId, Merge, Profile, Rows, Scope, StrId};
use hists_core::report::{Key, Query};
use hists_core::{Result, keys};

use crate::needs;
use crate::options::Options;

pub fn apply(profile: &mut Profile, options: &Options, query: &Query) -> Result<()> {
    for key in keys::BREAKDOWNS {
        let is_kept = needs::kept_names(options).any(|name| name == key);
        if let Some(column) = profile.meta.built_in_column(key)
            && is_kept
            && !query.keys.contains(&Key::Column(column))
        {
            add_measures(profile, column, query)?;
        }
    }
    Ok(())
}

fn add_measures(profile: &mut Profile, key: ColumnId, query: &Query) -> Result<()> {
    let measures = declare_measures(profile, key);
    let (weigher, mut rows) = (Weigher::new(profile, query.mode), Rows::default());
    for (row, old) in profile.rows.iter() {
        let (value, period) = (profile.tables.label(row.labels, key), weigher.period(row)?);
        let others = old.iter().filter(|old| measures.values().all(|&it| it != old.column));
        let part =
            |(&text, &column)| (column, Amount::from(if Some(text) == value { period } else { 0 }));
        let others = others.map(|old| (old.column, old.amount));
        let mut all = Vec::from_iter(others.chain(measures.iter().map(part)));
        all.sort_by_key(|&(column, _)| column);
        rows.push(*row, all);
    }
    profile.rows = rows;
    Ok(())
}

/// A measure for each value that the key has.
fn declare_measures(profile: &mut Profile, key: ColumnId) -> BTreeMap<StrId, ColumnId> {
    let Profile { meta, tables, .. } = profile;
    let labels = tables.labels.items().iter().flatten().filter(|label| label.column == key);
    let mut values = Vec::from_iter(labels.map(|it| (tables.strings[it.value].as_str(), it.value)));
    // This puts the caches in the order of their levels.
    values.sort_by_key(|&(text, _)| (text == "Other", text.len(), text));
    values.dedup();
    let Column { name, title, .. } = meta.columns[key.0 as usize].clone();
    let declare = |(text, value): (&str, StrId)| {
        let title = if text == "Other" { format!("Other {title}") } else { text.to_owned() };
        let measure = Column::new(format!("{name}.{text}"), title, Scope::Measure(Merge::Sum));
        (value, meta.declare(measure.with_unit(keys::PART_OF_PERIOD)))
    };
    values.into_iter().map(declare).collect()
}
