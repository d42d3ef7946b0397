//! Keys that are computed from data that rows already have. Each becomes a column on request.

mod branch_ends;
mod caller;
mod dso_size;
mod event;
mod key;
mod symbol_size;

use hists_core::Result;
use hists_core::model::{BUILT_IN_PREFIX, Column, ColumnId, Meta, Profile};
use hists_core::report::{Key, Query};
use hists_core::ui::Ui;

use self::key::DerivedKey;

const KEYS: [DerivedKey; 4] = [caller::KEY, event::KEY, symbol_size::KEY, dso_size::KEY];

fn all() -> impl Iterator<Item = &'static DerivedKey> {
    KEYS.iter().chain(&branch_ends::KEYS)
}

/// Whether `name` is the unabbreviated name of a derived key.
pub fn has_key(name: &str) -> bool {
    all().any(|key| key.name == name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name))
}

/// The derived key that `name` stands for. A user's column of that name takes precedence, and so
/// does any other key that `name` abbreviates.
fn named(name: &str, meta: &Meta) -> Option<&'static DerivedKey> {
    if let Some(reserved) = name.strip_prefix(BUILT_IN_PREFIX) {
        return all().find(|key| key.name == reserved);
    }
    // `srcline` and `addr` are not short for the keys of branches.
    let abbreviated = || KEYS.iter().find(|key| key.name.starts_with(&name.to_lowercase()));
    let key = all().find(|key| key.name == name).or_else(abbreviated)?;
    let is_taken = match Key::parse(name, meta) {
        Ok(Key::Column(column)) if meta.built_in_column(key.name) == Some(column) => false,
        other => meta.column_named(name).is_some() || other.is_ok() && key.name != name,
    };
    (!is_taken).then_some(key)
}

/// The derived keys that the options name, with their columns.
pub struct Derived(Vec<(&'static DerivedKey, ColumnId)>);

impl Derived {
    /// Declares a column for each derived key among `names`, so that a query can refer to it.
    pub fn declare<'a>(names: impl Iterator<Item = &'a str>, meta: &mut Meta) -> Self {
        let mut keys = Vec::new();
        for name in names {
            let Some(key) = named(name, meta) else { continue };
            let name = format!("{BUILT_IN_PREFIX}{}", key.name);
            let column = meta.declare(Column::new(name, key.title, key.scope));
            if keys.iter().all(|&(_, known)| known != column) {
                keys.push((key, column));
            }
        }
        Self(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Computes the keys' labels. Call it after every step that changes names, stacks or locations.
    pub fn fill(&self, profile: &mut Profile, query: &Query, ui: &Ui) -> Result<()> {
        for &(key, column) in &self.0 {
            (key.fill)(profile, column, query, ui);
        }
        event::join_if_key(profile, query)
    }
}
