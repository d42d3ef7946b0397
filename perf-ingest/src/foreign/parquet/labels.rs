//! Turns the cells of the columns that a user has added into labels.

use hists_core::keys;
use hists_core::model::*;

use super::column::Cell;
use super::row::FileRow;
use crate::foreign::builder::Builder;

/// The id of a column. `None` if a column of another scope already has its name. A column is
/// declared at its first value, so that one of nulls alone never shows in a table.
pub fn declared(column: &Column, builder: &mut Builder) -> Option<ColumnId> {
    let meta = &mut builder.profile().meta;
    let id = meta.column_named(&column.name).unwrap_or_else(|| meta.declare(column.clone()));
    let scope = meta.columns[id.index()].scope;
    (scope == column.scope).then_some(id)
}

pub fn label(column: &Column, cell: Cell, row: FileRow, builder: &mut Builder) -> Option<Label> {
    let text = Some(row.text(cell)).filter(|text| !text.is_empty())?;
    let id = declared(column, builder)?;
    let Profile { meta, tables, .. } = builder.profile();
    Some(keys::label_of_text(id, &text, meta, tables))
}

/// The location with these labels too, which replace its own in the same columns.
pub fn with_labels(
    builder: &mut Builder,
    location: LocationId,
    mut labels: Vec<Label>,
) -> LocationId {
    if labels.is_empty() {
        return location;
    }
    let tables = &builder.profile().tables;
    let location = tables.locations[location];
    labels.extend(&tables.labels[location.labels]);
    let labels = interned(builder, labels);
    builder.profile().tables.locations.intern(Location { labels, ..location })
}

pub fn interned(builder: &mut Builder, mut labels: Vec<Label>) -> LabelsId {
    labels.sort_by_key(|label| label.column);
    labels.dedup_by_key(|label| label.column);
    builder.profile().tables.labels.intern(labels)
}
