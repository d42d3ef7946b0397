//! Finds the lines that a map's command is asked: the values of its keys, in each location or row.

use std::hash::Hash;

use hists_core::engine::{Membership, check_keys};
use hists_core::model::{Id, LabelsId, LocationId, Profile};
use hists_core::names::NamePattern;
use hists_core::report::{Cell, Key, Query, Value};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use super::command::question;

#[derive(Default)]
pub struct Questions {
    /// The lines, of which some may be equal.
    pub lines: Vec<String>,
    /// For each location or row, the position of its line.
    pub positions: Vec<u32>,
}

impl Questions {
    pub fn of_locations(profile: &Profile, keys: &[Key]) -> Result<Self> {
        let (query, tables) = (query(keys, profile)?, &profile.tables);
        let membership = Membership::new(profile, &query)?;
        let has_offsets = keys.contains(&Key::SymbolOffset);
        let has_columns = keys.iter().any(|key| matches!(key, Key::Column(_)));
        let (mut questions, mut known) = (Self::default(), FxHashMap::default());
        for (id, location) in tables.locations.items().iter().enumerate() {
            let labels = if has_columns { location.labels } else { LabelsId::NONE };
            let address = has_offsets.then_some(location.address);
            questions.add(&mut known, (location.object, location.symbol, labels, address), || {
                let value = |key| membership.of_location(key, LocationId::at(id));
                question(keys.iter().map(|&key| text(profile, key, value(key))))
            });
        }
        Ok(questions)
    }

    pub fn of_rows(profile: &Profile, keys: &[Key], parent: Option<&NamePattern>) -> Result<Self> {
        let parent = parent.map(ToString::to_string);
        let query = Query { parent, ..query(keys, profile)? };
        let mut membership = Membership::new(profile, &query)?;
        let (mut questions, mut known) = (Self::default(), FxHashMap::default());
        for row in &profile.rows.rows {
            questions.add(&mut known, membership.entry_number(row), || {
                let values = keys.iter().zip(membership.values(row).unwrap_or_default());
                question(values.map(|(&key, value)| text(profile, key, value)))
            });
        }
        Ok(questions)
    }

    /// Adds a location or a row. Those with an equal `identity` share their line.
    fn add<T: Eq + Hash>(
        &mut self,
        known: &mut FxHashMap<T, u32>,
        identity: T,
        line: impl FnOnce() -> String,
    ) {
        self.positions.push(*known.entry(identity).or_insert_with(|| {
            self.lines.push(line());
            self.lines.len() as u32 - 1
        }));
    }
}

fn query(keys: &[Key], profile: &Profile) -> Result<Query> {
    if let Some(key) = keys.iter().find(|key| key.needs_branches()) {
        let name = key.name(&profile.meta);
        return Err(Error::usage(format!("`{name}` is a key of branches, which --map cannot use")));
    }
    let query = Query { keys: keys.into(), ..Query::default() };
    check_keys(&query, &profile.meta).map(|()| query)
}

/// The text that the command gets for a value. It is the same as in CSV, except that an inlined
/// function has its plain name, and an address without a function is empty.
fn text(profile: &Profile, key: Key, value: Value) -> String {
    match value {
        Value::Address { .. } => String::new(),
        Value::Symbol { name, .. } if key == Key::Symbol => profile.tables.strings[name].clone(),
        _ => Cell::new(profile, key, value).in_full().name().into_owned(),
    }
}
