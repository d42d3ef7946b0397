//! The key `symbol_size`: the length of the function in bytes.

use hists_core::model::{ColumnId, ColumnKind, Profile, SymbolId};
use hists_core::report::Query;
use rustc_hash::FxHashMap;

use super::{DerivedKey, relabelled};

pub const KEY: DerivedKey =
    DerivedKey { name: "symbol_size", title: "Symbol size", kind: ColumnKind::LocationKey, fill };

fn fill(profile: &mut Profile, column: ColumnId, _: &Query) {
    profile.set_numeric(column);
    let tables = &mut profile.tables;
    let (mut locations, mut known) = (std::mem::take(&mut tables.locations), FxHashMap::default());
    for location in locations.items_mut() {
        let size =
            (location.symbol != SymbolId::NONE).then(|| tables.symbols[location.symbol].size);
        location.labels = *known.entry((location.labels, size)).or_insert_with(|| {
            let text = size.map_or("unknown".into(), |size| size.to_string());
            let text = tables.strings.intern(text);
            relabelled(tables, location.labels, column, text)
        });
    }
    tables.locations = locations;
}
