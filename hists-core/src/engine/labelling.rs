//! Computes labels such as `caller` from rows. The labels must be computed again whenever stacks
//! change, and both perf-collapse and the browser change stacks.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::model::{ColumnId, Label, LabelsId, LocationId, Profile, Row, StrId, SymbolId, Tables};

/// A copy of `labels` with `new` in its column. An empty text removes the label.
pub fn with_label(tables: &mut Tables, labels: LabelsId, new: Label) -> LabelsId {
    let others = tables.labels[labels].iter().filter(|label| label.column != new.column).copied();
    let mut labels: Vec<Label> = others.chain((new.value != StrId::EMPTY).then_some(new)).collect();
    labels.sort_unstable();
    tables.labels.intern(labels)
}

/// Fills `column` with a text for each row, which depends only on the row's `subject` and its
/// labels. `text` is called once for each distinct pair of those.
pub fn label_rows<T: Copy + Eq + Hash>(
    rows: &mut [Row],
    tables: &mut Tables,
    column: ColumnId,
    subject: impl Fn(&Row, &Tables) -> T,
    text: impl Fn(T, LabelsId, &mut Tables) -> StrId,
) {
    let mut known = FxHashMap::default();
    for row in rows {
        let subject = subject(row, tables);
        row.labels = *known.entry((row.labels, subject)).or_insert_with(|| {
            let text = text(subject, row.labels, tables);
            with_label(tables, row.labels, Label::text(column, text))
        });
    }
}

/// Fills `column` with the key `caller`: the function that called the sampled one.
pub fn label_callers(profile: &mut Profile, column: ColumnId) {
    let Profile { meta, tables, rows, .. } = profile;
    label_rows(&mut rows.rows, tables, column, caller, |caller, _, tables| {
        let Some(caller) = caller else { return StrId::EMPTY };
        match tables.locations[caller] {
            known if known.symbol != SymbolId::NONE => tables.symbols[known.symbol].name,
            // Addresses cannot be matched between the sides of a diff.
            _ if !meta.sides.is_empty() => tables.strings.intern_ref("[unknown]"),
            _ => tables.strings.intern(tables.frame_name(caller).into_owned()),
        }
    });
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
