//! Interns the key values of entries' contexts, or of their places, as a tree with a level for each
//! key. A group's values are then simply the parent cell of its members' values.

use hists_core::engine::position_of_symbol;
use hists_core::model::{Id, Profile, Table, typed_ids};
use hists_core::names::containing;
use hists_core::report::{Cell, Key, Report, Value};
use hists_core::source::describes_line;
use serde_json::json;

use super::packed::Packed;
use super::strings::Strings;

typed_ids! {
    /// Identifies the values of the first few keys.
    #[derive(serde::Serialize)]
    CellId(
        /// No values.
        TOP
    );
}

pub struct Cells {
    pub keys: Vec<Key>,
    /// Each cell's parent, the index of its key, and its value.
    cells: Table<CellId, (CellId, usize, Value)>,
}

impl Cells {
    pub fn new(keys: Vec<Key>) -> Self {
        Self { keys, cells: vec![(CellId::TOP, usize::MAX, Value::Missing)].into() }
    }

    pub fn intern(&mut self, values: impl IntoIterator<Item = Value>) -> CellId {
        let values = values.into_iter().enumerate();
        values.fold(CellId::TOP, |parent, (key, value)| self.cells.intern((parent, key, value)))
    }

    pub fn pack(&self, profile: &Profile, strings: &mut Strings) -> serde_json::Value {
        let cells = self.cells.items();
        let cell = |at: usize| Cell::new(profile, self.keys[cells[at].1], cells[at].2);
        let [mut marker, mut text, mut full] = [(); 3].map(|()| Packed::from_iter([0_u32]));
        for cell in (1..cells.len()).map(cell) {
            // The marker, such as `[.]`, is stored apart so the stacks can share the name's string.
            let (shown, name) = (cell.to_string(), cell.name());
            let before = shown.strip_suffix(name.as_ref()).filter(|_| !name.is_empty());
            marker.push(strings.add(before.unwrap_or("").trim_start()));
            text.push(strings.add(if before.is_some() { &name } else { &shown }));
            full.push(strings.add(&cell.in_full().name()));
        }
        let mut order: Vec<usize> = (1..cells.len()).collect();
        let compare = |&one: &usize, &other: &usize| {
            cells[one].1.cmp(&cells[other].1).then_with(|| cell(one).compare(cells[other].2))
        };
        order.sort_by(compare);
        let mut ranks = vec![0_u32; cells.len()];
        for (rank, equal) in (1..).zip(order.chunk_by(|one, other| compare(one, other).is_eq())) {
            equal.iter().for_each(|&at| ranks[at] = rank);
        }
        let parent = Packed::from_iter(cells.iter().map(|&(parent, ..)| parent.0));
        let is_of_line = |key: &Key| matches!(key, Key::Column(it) if describes_line(&profile.meta.columns[it.index()]));
        json!({
            "parent": parent,
            "marker": marker,
            "text": text,
            "fullText": full,
            "rank": Packed::from_iter(ranks),
            "isOfLine": Vec::from_iter(self.keys.iter().map(is_of_line)),
        })
    }

    /// For each cell, 0 if the report's `--symbol-filter` rejects its value, and otherwise 1.
    pub fn pack_passes(&self, profile: &Profile, report: &Report) -> Packed {
        let tested = position_of_symbol(&self.keys);
        let test = report.layout.symbol_filter.as_deref().map(containing);
        let passes = |&(_, key, value): &(CellId, usize, Value)| {
            let name = || Cell::new(profile, self.keys[key], value).in_full().name();
            test.as_ref().filter(|_| tested == Some(key)).is_none_or(|test| test(&name()))
        };
        self.cells.items().iter().map(passes).collect()
    }

    /// For each cell, a string that tells apart the functions which have one name. The page matches
    /// the entries of two sections by it, so the strings are empty unless `is_needed` says that the
    /// page will do so.
    pub fn pack_function_identities(&self, is_needed: bool, strings: &mut Strings) -> Packed {
        let home = |&(.., value): &(CellId, usize, Value)| match value {
            Value::Symbol { object, start, .. } if is_needed => {
                strings.add(&format!("{}:{start:x}", object.0))
            }
            _ => 0,
        };
        self.cells.items().iter().map(home).collect()
    }
}
