//! `--map NEW=KEYS:COMMAND` makes a key from a Unix filter.
//!
//! With `team=symbol:./owner`, each distinct function's name goes to `./owner` once, and the answer
//! labels every location in that function. The key is then one of frames, and has Children. If any
//! of the keys belongs to a whole row, as `comm` does, the answers label rows instead.

mod command;
mod questions;

use std::str::FromStr;

use hists_core::engine::with_label;
use hists_core::model::*;
use hists_core::names::NamePattern;
use hists_core::report::Key;
use hists_core::{Error, Result, keys, stream};
use rustc_hash::FxHashMap;

use self::command::{Answers, question};
use self::questions::Questions;
use crate::rewrite;

/// The argument of one `--map`.
#[derive(Clone)]
pub struct Map {
    pub name: String,
    pub keys: Vec<String>,
    command: String,
}

impl FromStr for Map {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = || {
            let (names, command) = text.split_once(':')?;
            let (name, keys) = names.split_once('=')?;
            let keys = Vec::from_iter(keys.split(',').map(|key| key.trim().to_owned()));
            // perf's usual spelling must rename the key, and not make a second one beside it.
            let name =
                if name.trim() == "sym" { keys::SYMBOL.name } else { name.trim() }.to_owned();
            let is_whole = keys.iter().chain([&name]).all(|name| !name.is_empty())
                && !name.contains(',')
                && !command.trim().is_empty();
            is_whole.then(|| Self { name, keys, command: command.to_owned() })
        };
        parts().ok_or("write it like 'team=symbol:sed s/_.*//', or 'NEW=KEY,KEY:COMMAND'")
    }
}

/// A map whose names have been looked up in a profile.
pub struct Resolved<'a> {
    map: &'a Map,
    sources: Vec<Key>,
    target: Key,
    /// Whether the target is among the sources, so that an empty answer leaves it as it is.
    renames: bool,
}

impl Map {
    /// Looks up the keys, and declares the column of the new one.
    pub fn declare(&self, meta: &mut Meta) -> Result<Resolved<'_>> {
        let sources = self.keys.iter().map(|name| keys::parse_key_of_rows(name, meta));
        let sources = sources.collect::<Result<Vec<_>>>().map_err(|error| self.place(error))?;
        let is_named =
            |(key, typed): &(&Key, &String)| [key.name(meta), typed].contains(&&*self.name);
        if let Some((&target, _)) = sources.iter().zip(&self.keys).find(is_named) {
            return Ok(Resolved { map: self, sources, target, renames: true });
        }
        let of_frames = sources.iter().all(|key| key.is_of_location(meta));
        let scope = if of_frames { Scope::Location } else { Scope::Row };
        let known = meta.column_named(&self.name).map(|id| meta.columns[id.index()].scope);
        if known.map_or_else(|| stream::is_reserved(&self.name, scope), |known| known != scope) {
            return Err(self.place(Error::usage(
                "the name is taken; choose another or, to rename its values, list it among the keys",
            )));
        }
        let target = Key::Column(meta.declare(Column::new(&self.name, &self.name, scope)));
        Ok(Resolved { map: self, sources, target, renames: false })
    }

    fn place(&self, error: Error) -> Error {
        error.at(format_args!("--map {}", self.name))
    }
}

/// Applies the maps to each run or tick, and remembers the answers of their commands.
#[derive(Default)]
pub struct Mapper(Vec<Answers>);

impl Mapper {
    /// `parent` is the pattern of `--parent`, whose key a map may read.
    pub fn apply(
        &mut self,
        maps: &[Resolved],
        profile: &mut Profile,
        parent: Option<&NamePattern>,
    ) -> Result<()> {
        self.0.resize_with(maps.len(), Answers::default);
        for (resolved, answers) in maps.iter().zip(&mut self.0) {
            resolved.apply(answers, profile, parent).map_err(|error| resolved.map.place(error))?;
        }
        Ok(())
    }
}

impl Resolved<'_> {
    fn apply(
        &self,
        answers: &mut Answers,
        profile: &mut Profile,
        parent: Option<&NamePattern>,
    ) -> Result<()> {
        if self.renames && self.sources.len() == 1 {
            return self.rename(answers, profile);
        }
        let of_frames = self.target.is_of_location(&profile.meta);
        let is_possible = matches!(self.target, Key::Symbol | Key::Dso | Key::Column(_))
            && (!of_frames || self.sources.iter().all(|key| key.is_of_location(&profile.meta)));
        if !is_possible {
            return Err(Error::usage("it cannot be renamed by these keys; make a new key instead"));
        }
        let questions = match of_frames {
            true => Questions::of_locations(profile, &self.sources)?,
            false => Questions::of_rows(profile, &self.sources, parent)?,
        };
        answers.ask(&self.map.command, questions.lines.iter().map(String::as_str))?;
        let strings = &mut profile.tables.strings;
        let interned = |line: &String| answers.get(line).map(|answer| strings.intern_ref(answer));
        let interned = Vec::from_iter(questions.lines.iter().map(interned));
        let unanswered = (!self.renames).then_some(StrId::EMPTY);
        let values = questions.positions.iter().map(|&at| interned[at as usize].or(unanswered));
        match self.target {
            Key::Column(column) => set_labels(profile, column, values),
            key => rename_locations(&mut profile.tables, key, values),
        }
        Ok(())
    }

    /// Changes the key's own names wherever the tables have them, as `--rewrite` does.
    fn rename(&self, answers: &mut Answers, profile: &mut Profile) -> Result<()> {
        let mut lines = Vec::new();
        rewrite::rename(profile, self.target, |name| {
            lines.push(question([name]));
            None
        })?;
        answers.ask(&self.map.command, lines.iter().map(String::as_str))?;
        rewrite::rename(profile, self.target, |name| {
            let line = question([name]);
            answers.get(&line).filter(|answer| *answer != line).map(String::from)
        })
    }
}

/// Gives each location or each row, as the column's scope says, its item of `values`.
fn set_labels(
    profile: &mut Profile,
    column: ColumnId,
    values: impl Iterator<Item = Option<StrId>>,
) {
    let Profile { meta, tables, rows, .. } = profile;
    let (mut locations, mut known) = (std::mem::take(&mut tables.locations), FxHashMap::default());
    let relabel = |(labels, value): (&mut LabelsId, Option<StrId>)| {
        let Some(value) = value else { return };
        let new = || with_label(tables, *labels, Label::text(column, value));
        *labels = *known.entry((*labels, value)).or_insert_with(new);
    };
    if meta.columns[column.index()].scope == Scope::Location {
        locations.items_mut().iter_mut().map(|it| &mut it.labels).zip(values).for_each(relabel);
    } else {
        rows.rows.iter_mut().map(|row| &mut row.labels).zip(values).for_each(relabel);
    }
    tables.locations = locations;
}

/// Gives each location a function or an object with its item of `names`.
fn rename_locations(tables: &mut Tables, key: Key, names: impl Iterator<Item = Option<StrId>>) {
    let Tables { locations, symbols, objects, strings, joined_functions, .. } = tables;
    for (location, name) in locations.items_mut().iter_mut().zip(names) {
        match name {
            Some(name) if key == Key::Dso => {
                location.object =
                    objects.intern(Object { name, ..objects[location.object].clone() });
            }
            Some(name) if name != symbols[location.symbol].name => {
                location.symbol = symbols.intern(Symbol { name, ..symbols[location.symbol] });
                joined_functions.insert(strings[name].clone());
            }
            _ => {}
        }
    }
}
