//! The key `symbol_size`: the length of the function in bytes.

use hists_core::model::{ColumnId, Location, Profile, SymbolId, Tables};
use hists_core::report::Query;
use hists_core::ui::Ui;

use super::labels::number_locations;

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, _: &Ui) {
    let size = |tables: &Tables, location: &Location| {
        (location.symbol != SymbolId::NONE).then(|| tables.symbols[location.symbol].size)
    };
    number_locations(&mut profile.tables, column, size);
}
