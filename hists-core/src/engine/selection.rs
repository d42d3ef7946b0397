//! Tests the values of a key against the names that one of the query's selections lists.

use rustc_hash::FxHashMap;

use crate::model::{Profile, StrId};
use crate::names::ChosenNames;
use crate::report::{Cell, Key, Selection, Value};
use crate::source::unqualified;

/// Applies a selection, and caches the result for each value.
pub(super) struct SelectionFilter {
    pub key: Key,
    pub names: ChosenNames,
    cache: FxHashMap<(Value, StrId), bool>,
}

impl SelectionFilter {
    pub fn new(Selection { key, names }: &Selection) -> Self {
        Self { key: *key, names: ChosenNames::new(names), cache: FxHashMap::default() }
    }

    /// `alias` is another name for the value: an object's path.
    pub fn passes(&mut self, profile: &Profile, value: Value, alias: StrId) -> bool {
        *self.cache.entry((value, alias)).or_insert_with(|| {
            let cell = Cell::new(profile, self.key, value).in_full();
            let strings = &profile.tables.strings;
            let bare = match value {
                Value::Task { id, .. } => id.to_string(),
                Value::Symbol { name, .. } => strings[name].clone(),
                _ => strings[alias].clone(),
            };
            let stem = matches!(value, Value::Symbol { start: 0, .. }).then(|| unqualified(&bare));
            let (name, shown) = (cell.name(), cell.to_string());
            let others = [&*bare].into_iter().chain(stem).filter(|name| !name.is_empty());
            self.names.matches([&*name, &shown].into_iter().chain(others))
        })
    }
}
