//! Writes the labels of derived keys.

use std::hash::Hash;

use hists_core::engine::with_label;
use hists_core::model::{ColumnId, Label, Location, Tables};
use rustc_hash::FxHashMap;

/// Labels each location with the `text` of its `subject`.
pub fn label_locations<T: Copy + Eq + Hash>(
    tables: &mut Tables,
    column: ColumnId,
    subject: impl Fn(&Tables, &Location) -> T,
    text: impl Fn(&Tables, T) -> String,
) {
    relabel_locations(tables, subject, |tables, subject| {
        let text = text(tables, subject);
        Label::text(column, tables.strings.intern(text))
    });
}

/// Labels each location with its `number`, or else as `unknown`.
pub fn number_locations(
    tables: &mut Tables,
    column: ColumnId,
    number: impl Fn(&Tables, &Location) -> Option<u64>,
) {
    relabel_locations(tables, number, |tables, number| match number {
        Some(number) => Label::whole(column, number, tables),
        None => Label::text(column, tables.strings.intern_ref("unknown")),
    });
}

/// Calls `label` once for each distinct pair of a subject and old labels.
fn relabel_locations<T: Copy + Eq + Hash>(
    tables: &mut Tables,
    subject: impl Fn(&Tables, &Location) -> T,
    label: impl Fn(&mut Tables, T) -> Label,
) {
    let (mut locations, mut known) = (std::mem::take(&mut tables.locations), FxHashMap::default());
    for location in locations.items_mut() {
        let subject = subject(tables, location);
        location.labels = *known.entry((location.labels, subject)).or_insert_with(|| {
            let label = label(tables, subject);
            with_label(tables, location.labels, label)
        });
    }
    tables.locations = locations;
}
