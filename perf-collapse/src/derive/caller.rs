//! The key `caller`: the function that called the sampled one.

use hists_core::model::{ColumnId, LocationId, Profile, Row, SymbolId, Tables};
use hists_core::report::Query;
use hists_core::ui::Ui;
use rustc_hash::FxHashMap;

use super::labels::relabelled;

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, _: &Ui) {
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
            relabelled(tables, row.labels, column, name.unwrap_or_default())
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
