//! Writes the labels of derived keys.

use std::hash::Hash;

use hists_core::model::{ColumnId, Label, LabelsId, Location, StrId, Tables};
use rustc_hash::FxHashMap;

/// Labels each location with the `text` of its `subject`, calling `text` once for each
/// distinct pair of subject and old labels.
pub fn label_locations<T: Copy + Eq + Hash>(
    tables: &mut Tables,
    column: ColumnId,
    subject: impl Fn(&Tables, &Location) -> T,
    text: impl Fn(&Tables, T) -> String,
) {
    let (mut locations, mut known) = (std::mem::take(&mut tables.locations), FxHashMap::default());
    for location in locations.items_mut() {
        let subject = subject(tables, location);
        location.labels = *known.entry((location.labels, subject)).or_insert_with(|| {
            let text = text(tables, subject);
            let text = tables.strings.intern(text);
            relabelled(tables, location.labels, column, text)
        });
    }
    tables.locations = locations;
}

/// A copy of `labels` in which `column` has `value`. An empty value removes the label.
pub fn relabelled(
    tables: &mut Tables,
    labels: LabelsId,
    column: ColumnId,
    value: StrId,
) -> LabelsId {
    let others = tables.labels[labels].iter().filter(|label| label.column != column).copied();
    let own = (value != StrId::EMPTY).then_some(Label { column, value });
    let mut labels: Vec<Label> = others.chain(own).collect();
    labels.sort_unstable();
    tables.labels.intern(labels)
}
