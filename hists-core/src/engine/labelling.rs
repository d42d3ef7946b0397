//! Gives rows the labels that are computed from them. That must be done again whenever their stacks
//! change, which both perf-collapse and the browser do.

use rustc_hash::FxHashMap;

use crate::model::{ColumnId, Label, LabelsId, LocationId, Profile, Row, StrId, SymbolId, Tables};

/// A copy of `labels` with `new` in its column. An empty text removes the label.
pub fn with_label(tables: &mut Tables, labels: LabelsId, new: Label) -> LabelsId {
    let others = tables.labels[labels].iter().filter(|label| label.column != new.column).copied();
    let mut labels: Vec<Label> = others.chain((new.value != StrId::EMPTY).then_some(new)).collect();
    labels.sort_unstable();
    tables.labels.intern(labels)
}

/// Fills `column` with the key `caller`: the function that called the sampled one.
pub fn label_callers(profile: &mut Profile, column: ColumnId) {
    let Profile { meta, tables, rows, .. } = profile;
    let mut known = FxHashMap::default();
    for row in &mut rows.rows {
        let caller = caller(row, tables);
        row.labels = *known.entry((row.labels, caller)).or_insert_with(|| {
            let name = caller.map(|caller| match tables.locations[caller] {
                known if known.symbol != SymbolId::NONE => tables.symbols[known.symbol].name,
                // Addresses cannot be matched between the sides of a diff.
                _ if !meta.sides.is_empty() => tables.strings.intern_ref("[unknown]"),
                _ => tables.strings.intern(tables.frame_name(caller).into_owned()),
            });
            with_label(tables, row.labels, Label::text(column, name.unwrap_or_default()))
        });
    }
}

/// The caller of the function that has the row's Self. Inlined frames count as part of that
/// function.
fn caller(row: &Row, tables: &Tables) -> Option<LocationId> {
    let sampled = tables.locations[row.location].symbol;
    let has_self = |&frame: &LocationId| {
        let symbol = tables.locations[frame].symbol;
        symbol == sampled || !tables.symbols[symbol].inlined
    };
    let symbol_of = |frame: LocationId| &tables.symbols[tables.locations[frame].symbol];
    let mut frames = tables.frames(row.stack);
    let own = *symbol_of(frames.find(has_self)?);
    // GCC may inline the first lines of a function into its caller, and call only the rest.
    frames.find(|&frame| !(symbol_of(frame).inlined && symbol_of(frame).name == own.name))
}
