//! Keys that are computed from data that rows already have. Each becomes a column on request.

mod branch_ends;
mod comm_nodigit;
mod dso_size;
mod event;
mod labels;
mod symbol_size;

use hists_core::Result;
use hists_core::engine::label_callers;
use hists_core::keys::{self, KeyDefinition, Meaning};
use hists_core::model::{ColumnId, Meta, Profile};
use hists_core::report::Query;
use hists_core::ui::Ui;

/// Gives rows or locations their labels in a column.
type Fill = fn(&mut Profile, ColumnId, &Query, &Ui);

/// The function of each key that the table of keys marks as derived.
const FUNCTIONS: &[(&KeyDefinition, Fill)] = &[
    (keys::CALLER, |profile, column, _, _| label_callers(profile, column)),
    (keys::COMM_NODIGIT, comm_nodigit::fill),
    (keys::EVENT, event::fill),
    (keys::SYMBOL_SIZE, symbol_size::fill),
    (keys::DSO_SIZE, dso_size::fill),
    (keys::SRCLINE_FROM, branch_ends::lines),
    (keys::SRCLINE_TO, branch_ends::lines),
    (keys::ADDR_FROM, branch_ends::addresses),
    (keys::ADDR_TO, branch_ends::addresses),
];

/// The derived key that `name` stands for. It is computed again even if the input has its column,
/// because this stage may change the stacks and names that it was derived from.
fn named(name: &str, meta: &Meta) -> Option<(&'static KeyDefinition, Fill)> {
    let key = match keys::resolve(name, meta, &[])? {
        Meaning::Key(key) => key.definition(meta)?,
        Meaning::Absent(key) => key,
        _ => return None,
    };
    FUNCTIONS.iter().copied().find(|&(derived, _)| derived == key)
}

/// Whether `name` stands for a derived key.
pub fn is_derived(name: &str, meta: &Meta) -> bool {
    named(name, meta).is_some()
}

/// The derived keys that the options name, with their columns.
pub struct Derived(Vec<(Fill, ColumnId)>);

impl Derived {
    /// Declares a column for each derived key among `names`, so that a query can refer to it.
    pub fn declare<'a>(names: impl Iterator<Item = &'a str>, meta: &mut Meta) -> Self {
        let mut keys = Vec::new();
        for name in names {
            let Some((key, fill)) = named(name, meta) else { continue };
            let column = meta.declare(key.column());
            if keys.iter().all(|&(_, known)| known != column) {
                keys.push((fill, column));
            }
        }
        Self(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Computes the keys' labels. Call it after every step that changes names, stacks or locations.
    pub fn fill(&self, profile: &mut Profile, query: &Query, ui: &Ui) -> Result<()> {
        for &(fill, column) in &self.0 {
            fill(profile, column, query, ui);
        }
        event::join_if_key(profile, query)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_derived_key_has_a_function() {
        for key in keys::ALL.iter().filter(|key| key.source == keys::ValueSource::Derived) {
            assert!(named(key.name, &Meta::default()).is_some(), "{}", key.name);
        }
    }
}
