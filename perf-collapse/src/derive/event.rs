//! The key `event`, which ranks all events in one table.

use hists_core::model::{ColumnId, ColumnKind, Id, Profile, Series, SeriesId};
use hists_core::report::{Key, Query};
use hists_core::stage;
use rustc_hash::FxHashMap;

use super::{DerivedKey, relabelled};

pub const KEY: DerivedKey =
    DerivedKey { name: "event", title: "Event", kind: ColumnKind::RowKey, fill };

const ALL_EVENTS: &str = "all events";

fn fill(profile: &mut Profile, column: ColumnId, query: &Query) {
    let Profile { meta, tables, rows, .. } = profile;
    let mut known = FxHashMap::default();
    for row in &mut rows.rows {
        row.labels = *known.entry((row.labels, row.series)).or_insert_with(|| {
            // Where an earlier stage has joined the series, only the label still knows the event.
            let event = tables.label(row.labels, column).unwrap_or_else(|| {
                tables.strings.intern_ref(meta.series[row.series.index()].event.as_str())
            });
            relabelled(tables, row.labels, column, event)
        });
    }
    if query.keys.contains(&Key::Column(column)) && meta.series.len() > meta.sides.len().max(1) {
        join_series(profile);
    }
}

/// Leaves one series, or in a diff one for each side.
fn join_series(profile: &mut Profile) {
    let ids = (0..profile.meta.series.len()).map(SeriesId::at);
    let mut units: Vec<_> = ids.map(|id| profile.unit(id).map(String::from)).collect();
    units.dedup();
    let meta = &mut profile.meta;
    let joined = (0..meta.sides.len().max(1) as u32).map(|side| Series {
        event: ALL_EVENTS.into(),
        group: None,
        side,
        call_stacks: meta.series.iter().any(|series| series.call_stacks),
        branch_stacks: meta.has_branch_stacks(),
    });
    let joined = joined.collect();
    let apart = std::mem::replace(&mut meta.series, joined);
    for row in &mut profile.rows.rows {
        row.series = SeriesId(apart[row.series.index()].side);
    }
    match &units[..] {
        [Some(unit)] => profile.set_unit(SeriesId(0), unit),
        [None] => {}
        _ => stage::warn("the key `event` adds up events that count different things"),
    }
}
