//! The keys `srcline_from`, `srcline_to`, `addr_from` and `addr_to`. The engine reads their values
//! from a label of the branch's source or target location: `srcline` for lines, and
//! `perf.branch_end` for addresses. Only locations are therefore labelled here.

use hists_core::engine::BRANCH_END;
use hists_core::keys;
use hists_core::model::{Column, ColumnId, Location, Profile, Scope, SymbolId, Tables};
use hists_core::report::{Mode, Query};
use hists_core::ui::Ui;

use super::labels::label_locations;

pub fn lines(profile: &mut Profile, _: ColumnId, query: &Query, ui: &Ui) {
    warn_without_branches(query, ui);
    if keys::SRCLINE.find(&profile.meta).is_none() {
        ui.warn("the source lines of branches need perf-ingest --srcline");
    }
}

pub fn addresses(profile: &mut Profile, _: ColumnId, query: &Query, ui: &Ui) {
    warn_without_branches(query, ui);
    let column = profile.meta.declare(Column::new(BRANCH_END, "Address", Scope::Location));
    label_locations(&mut profile.tables, column, |_, location| *location, address);
}

fn address(tables: &Tables, location: Location) -> String {
    let (function, marker) = (tables.symbols[location.symbol], location.level.marker());
    match location.address.wrapping_sub(function.start) {
        _ if location.symbol == SymbolId::NONE => format!("[{marker}] {:#018x}", location.address),
        0 => format!("[{marker}] {}", tables.strings[function.name]),
        offset => format!("[{marker}] {}+{offset:#x}", tables.strings[function.name]),
    }
}

fn warn_without_branches(query: &Query, ui: &Ui) {
    if query.mode != Mode::Branches {
        ui.warn("only branches have a source and a target; record with `perf record -b`");
    }
}
