//! `--rewrite` changes names in the tables, so that entries, call graphs and exports all agree.

use std::str::FromStr;

use hists_core::keys::number_in_text;
use hists_core::model::{Profile, StrId, Table};
use hists_core::names::regex_error;
use hists_core::report::Key;
use hists_core::{Error, Result};
use regex::Regex;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Rewrite {
    pub key: String,
    pattern: Regex,
    replacement: String,
}

impl FromStr for Rewrite {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The delimiter is taken from the end, because a key such as `EVENT.FIELD` has punctuation.
        let is_delimiter = |&last: &char| last.is_ascii_punctuation() && !"_-".contains(last);
        let delimiter = text.chars().next_back().filter(is_delimiter).unwrap_or('/');
        match text.split(delimiter).collect::<Vec<_>>()[..] {
            [key, regex, replacement, ""] => Ok(Self {
                key: key.to_owned(),
                pattern: Regex::new(regex).map_err(|error| regex_error(&error))?,
                replacement: replacement.to_owned(),
            }),
            _ => {
                Err("write it like 'comm/-[0-9]+$//', with a delimiter that is in neither part"
                    .into())
            }
        }
    }
}

impl Rewrite {
    /// Rewrites the names in `profile`. Returns a warning if nothing matched.
    pub fn apply(&self, profile: &mut Profile) -> Result<Option<String>> {
        let key = Key::parse(&self.key, &profile.meta)?;
        let mut matched = false;
        let new_name = |name: &str| {
            let renamed = self
                .pattern
                .is_match(name)
                .then(|| self.pattern.replace_all(name, &self.replacement));
            matched |= renamed.is_some();
            renamed.map(String::from)
        };
        rename(profile, key, new_name).map_err(|error| error.at("--rewrite"))?;
        Ok((!matched).then(|| format!("--rewrite matches no {} for `{}`", self.key, self.pattern)))
    }
}

/// Gives each name of `key` to `new_name`, and replaces it by the result, if there is one.
pub fn rename(
    profile: &mut Profile,
    key: Key,
    mut new_name: impl FnMut(&str) -> Option<String>,
) -> Result<()> {
    let tables = &mut profile.tables;
    let mut renamer = Renamer::new(&mut tables.strings, &mut new_name);
    match key {
        Key::Comm | Key::Pid | Key::Tid | Key::Tgid => {
            let comms = tables.threads.items_mut().iter_mut().map(|thread| &mut thread.comm);
            renamer.rename_all(comms.chain(tables.last_names.values_mut()));
        }
        Key::Dso | Key::DsoFrom | Key::DsoTo => {
            renamer
                .rename_all(tables.objects.items_mut().iter_mut().map(|object| &mut object.name));
        }
        Key::Symbol | Key::SymbolFrom | Key::SymbolTo | Key::Parent => {
            let symbols = tables.symbols.items_mut();
            let renamed: Vec<bool> =
                symbols.iter_mut().map(|symbol| renamer.rename(&mut symbol.name)).collect();
            join_namesakes(profile, &renamed);
        }
        Key::Column(column) => {
            let labels = tables.labels.items_mut().iter_mut().flatten();
            for label in labels.filter(|label| label.column == column) {
                if renamer.rename(&mut label.value) {
                    let declaration = &profile.meta.columns[column.0 as usize];
                    label.number = number_in_text(declaration, &renamer.strings[label.value]);
                }
            }
        }
        Key::Run => {
            for run in &mut profile.meta.runs {
                run.label = new_name(&run.label).unwrap_or_else(|| run.label.clone());
            }
        }
        _ => {
            return Err(Error::usage(format!(
                "it works on names, and `{}` is not one",
                key.name(&profile.meta)
            )));
        }
    }
    Ok(())
}

/// Joins the functions that the rewrite gave the same name. Each keeps its start address, from
/// which offsets are counted.
fn join_namesakes(profile: &mut Profile, renamed: &[bool]) {
    let mut uses: FxHashMap<StrId, usize> = FxHashMap::default();
    let symbols = profile.tables.symbols.items();
    symbols.iter().for_each(|symbol| *uses.entry(symbol.name).or_default() += 1);
    let new_names = symbols.iter().zip(renamed).filter(|(_, renamed)| **renamed);
    let shared: Vec<StrId> = new_names
        .filter_map(|(symbol, _)| (uses.remove(&symbol.name)? > 1).then_some(symbol.name))
        .collect();
    for name in shared {
        profile.tables.joined_functions.insert(profile.tables.strings[name].clone());
    }
}

/// Renames interned strings, calling `new_name` only once for each.
pub struct Renamer<'a, F> {
    strings: &'a mut Table<StrId, String>,
    new_name: F,
    known: FxHashMap<StrId, Option<StrId>>,
}

impl<'a, F: FnMut(&str) -> Option<String>> Renamer<'a, F> {
    pub fn new(strings: &'a mut Table<StrId, String>, new_name: F) -> Self {
        // The empty string means unknown, and is never renamed.
        Self { strings, new_name, known: FxHashMap::from_iter([(StrId::EMPTY, None)]) }
    }

    /// Returns whether `name` was given a new value.
    fn rename(&mut self, name: &mut StrId) -> bool {
        let look_up = || (self.new_name)(&self.strings[*name]).map(|new| self.strings.intern(new));
        let new = *self.known.entry(*name).or_insert_with(look_up);
        *name = new.unwrap_or(*name);
        new.is_some()
    }

    pub fn rename_all<'n>(&mut self, names: impl Iterator<Item = &'n mut StrId>) {
        for name in names {
            self.rename(name);
        }
    }
}
