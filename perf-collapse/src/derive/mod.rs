//! Keys that follow from what rows already have. Each becomes a column when it is asked for.

mod caller;
mod event;
mod symbol_size;

use hists_core::model::{
    BUILT_IN_PREFIX, Column, ColumnId, ColumnKind, Label, LabelsId, Meta, Profile, StrId, Tables,
};
use hists_core::report::{Key, Query};

pub struct DerivedKey {
    name: &'static str,
    title: &'static str,
    kind: ColumnKind,
    /// Gives rows or locations their labels.
    fill: fn(&mut Profile, ColumnId, &Query),
}

const KEYS: [DerivedKey; 3] = [caller::KEY, event::KEY, symbol_size::KEY];

/// Whether `name` is that of a derived key, in full.
pub fn has_key(name: &str) -> bool {
    KEYS.iter().any(|key| key.name == name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name))
}

/// The derived key that `name` stands for. A user's column wins, and any other key wins an
/// abbreviation.
fn named(name: &str, meta: &Meta) -> Option<&'static DerivedKey> {
    if let Some(reserved) = name.strip_prefix(BUILT_IN_PREFIX) {
        return KEYS.iter().find(|key| key.name == reserved);
    }
    let key = KEYS.iter().find(|key| key.name.starts_with(&name.to_lowercase()))?;
    let is_taken = match Key::parse(name, meta) {
        Ok(Key::Column(column)) if meta.built_in_column(key.name) == Some(column) => false,
        other => meta.column_named(name).is_some() || other.is_ok() && key.name != name,
    };
    (!is_taken).then_some(key)
}

/// The derived keys among some names.
pub struct Derived(Vec<(&'static DerivedKey, ColumnId)>);

impl Derived {
    /// Declares their columns, so that a query can name them.
    pub fn declare<'a>(names: impl Iterator<Item = &'a str>, meta: &mut Meta) -> Self {
        let mut keys = Vec::new();
        for name in names {
            let Some(key) = named(name, meta) else { continue };
            let name = format!("{BUILT_IN_PREFIX}{}", key.name);
            let column = meta.declare(Column { name, title: key.title.into(), kind: key.kind });
            if keys.iter().all(|&(_, known)| known != column) {
                keys.push((key, column));
            }
        }
        Self(keys)
    }

    /// Fills them in. It comes after all that changes names, stacks or locations.
    pub fn fill(&self, profile: &mut Profile, query: &Query) {
        for &(key, column) in &self.0 {
            (key.fill)(profile, column, query);
        }
    }
}

/// `labels`, with `value` in place of any that they had for `column`.
fn relabelled(tables: &mut Tables, labels: LabelsId, column: ColumnId, value: StrId) -> LabelsId {
    let others = tables.labels[labels].iter().filter(|label| label.column != column).copied();
    let own = (value != StrId::EMPTY).then_some(Label { column, value });
    let mut labels: Vec<Label> = others.chain(own).collect();
    labels.sort_unstable();
    tables.labels.intern(labels)
}
