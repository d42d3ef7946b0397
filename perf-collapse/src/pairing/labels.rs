//! Editing the labels of locations.

use hists_core::model::{ColumnId, Label, LabelsId, LocationId, Tables};

/// The text in `labels` for `column`, which is `None` if the stream lacks the column.
pub fn text(tables: &Tables, labels: LabelsId, column: Option<ColumnId>) -> Option<&str> {
    Some(&tables.strings[tables.label(labels, column?)?])
}

/// A copy of `labels` with `edits` applied. An edit has a column's new text, and its new line
/// number if that changes too. An edit for a column that `labels` lacks is ignored.
pub fn edited(
    tables: &mut Tables,
    labels: LabelsId,
    edits: impl IntoIterator<Item = (ColumnId, String, Option<u32>)>,
) -> LabelsId {
    let mut list: Vec<Label> = tables.labels[labels].clone();
    for (column, text, line) in edits {
        if let Some(label) = list.iter_mut().find(|label| label.column == column) {
            label.value = tables.strings.intern(text);
            label.number = line.map(|line| u64::from(line).into()).or(label.number);
        }
    }
    tables.labels.intern(list)
}

pub fn replace(tables: &mut Tables, new: impl IntoIterator<Item = (LocationId, LabelsId)>) {
    let locations = tables.locations.items_mut();
    new.into_iter().for_each(|(location, labels)| locations[location.0 as usize].labels = labels);
}
