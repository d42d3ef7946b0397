//! The filters by name, for `--no-merge`. A query tests names once it has all rows and tables,
//! whereas these filters must decide on each sample while the tables are still growing.

use std::borrow::Cow;

use hists_core::keys;
use hists_core::model::{Id, LocationId, Profile, Scope, Symbol, Tables};
use hists_core::names::{ChosenNames, NamePattern};
use hists_core::report::Key;
use hists_core::source::unqualified;
use hists_core::stream::{ColumnReader, Fields, Sample};
use hists_core::{Error, Result};

use super::sample::field_column;
use crate::arguments::name_list;
use crate::options::Options;

/// Where to find a sample's value for a key.
#[derive(Clone, PartialEq)]
enum KeySource {
    /// No input has had the name yet.
    Undeclared,
    Key(Key),
    Event,
    Column(ColumnReader),
    /// A measure, which `SampleFilter` tests instead.
    Number,
}

struct NameTest<'a> {
    key: &'a str,
    source: KeySource,
    /// Whether any input has had the key.
    is_known: bool,
    /// The names that pass. `None` for a numeric comparison.
    names: Option<ChosenNames>,
}

/// `--focus` or `--ignore`.
struct StackTest<'a> {
    pattern: &'a NamePattern,
    keeps_matches: bool,
    /// Whether each location matches the pattern.
    locations: Vec<bool>,
    /// Whether any frame of each stack matches.
    stacks: Vec<bool>,
}

pub struct NameFilter<'a> {
    selections: Vec<NameTest<'a>>,
    stack_tests: Vec<StackTest<'a>>,
}

impl<'a> NameFilter<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let listed = |lists: &[String]| name_list::split(lists, &Tables::default());
        let numbers = |ids: &[i32]| Vec::from_iter(ids.iter().map(i32::to_string));
        let selection = |key, names: Option<Vec<String>>| NameTest {
            key,
            source: KeySource::Undeclared,
            is_known: false,
            names: names.as_deref().map(ChosenNames::new),
        };
        let lists = [
            ("comm", listed(&options.comms)?),
            ("dso", listed(&options.dsos)?),
            ("symbol", listed(&options.symbols)?),
            ("tgid", numbers(&options.pid)),
            ("tid", numbers(&options.tid)),
        ];
        let given = lists.into_iter().filter(|(_, names)| !names.is_empty());
        let mut selections: Vec<_> =
            given.map(|(key, names)| selection(key, Some(names))).collect();
        for condition in &options.conditions {
            let names =
                condition.is_equality().then(|| listed(std::slice::from_ref(&condition.value)));
            selections.push(selection(&condition.name, names.transpose()?));
        }
        let test = |keeps_matches| {
            move |pattern| StackTest { pattern, keeps_matches, locations: vec![], stacks: vec![] }
        };
        let stack_tests =
            options.focus.iter().map(test(true)).chain(options.ignore.iter().map(test(false)));
        Ok(Self { selections, stack_tests: stack_tests.collect() })
    }

    /// Whether every sample passes.
    pub fn passes_all(&self) -> bool {
        self.selections.is_empty() && self.stack_tests.is_empty()
    }

    /// Prepares for a batch, which may have new columns, fields and stacks.
    pub fn prepare(&mut self, profile: &Profile, fields: &Fields) -> Result<()> {
        for selection in &mut self.selections {
            selection.source = KeySource::named(selection.key, profile, fields)?;
            selection.is_known |= selection.source != KeySource::Undeclared;
        }
        self.stack_tests.iter_mut().for_each(|test| test.catch_up(&profile.tables));
        Ok(())
    }

    /// Clears the cached matches, because the next run or tick has its own tables.
    pub fn forget_ids(&mut self) {
        for test in &mut self.stack_tests {
            (test.locations, test.stacks) = Default::default();
        }
    }

    pub fn passes(&mut self, sample: &Sample) -> bool {
        let row = sample.row;
        let is_kept = |test: &StackTest| {
            (test.stacks[row.stack.index()] || test.locations[row.location.index()])
                == test.keeps_matches
        };
        let is_selected = self.selections.iter_mut().fold(true, |all, it| all & it.passes(sample));
        is_selected && self.stack_tests.iter().all(is_kept)
    }

    /// Warns of names that matched nothing. It is an error if no input had a key at all.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for NameTest { key, is_known, names, source, .. } in &self.selections {
            if !is_known {
                Key::parse(key, &Default::default())?;
            }
            let names = names.iter().filter(|_| *source != KeySource::Number);
            let warning = |name| format!("the filter on {key} matches nothing for `{name}`");
            warnings.extend(names.flat_map(ChosenNames::unmatched).map(warning));
        }
        warnings.sort();
        Ok(warnings)
    }
}

impl KeySource {
    fn named(name: &str, profile: &Profile, fields: &Fields) -> Result<Self> {
        let meta = &profile.meta;
        let of_column = |column| Self::Column(ColumnReader::new(profile, Some(column), fields, []));
        if let Some(column) = keys::find_column(name, meta) {
            let is_measure = matches!(meta.columns[column.index()].scope, Scope::Measure(_));
            return Ok(if is_measure { Self::Number } else { of_column(column) });
        }
        Ok(match Key::parse(name, meta) {
            Ok(Key::Column(column)) => of_column(column),
            Ok(key @ (Key::Comm | Key::Pid | Key::Tid | Key::Tgid | Key::Run)) => Self::Key(key),
            Ok(key @ (Key::Dso | Key::Symbol | Key::Cpu)) => Self::Key(key),
            Ok(_) => {
                return Err(Error::usage(format!("single samples cannot be filtered by `{name}`")));
            }
            Err(_) if name == keys::EVENT.name => Self::Event,
            Err(_) => field_column(name, profile, fields).map_or(Self::Undeclared, |it| {
                Self::Column(ColumnReader::new(profile, None, fields, it.fields))
            }),
        })
    }

    /// The texts that match the sample's value, such as an object's name and its path.
    fn spellings<'a>(&self, sample: &Sample<'a>) -> [Option<Cow<'a, str>>; 2] {
        let (Profile { meta, tables, .. }, row) = (sample.profile, sample.row);
        let (thread, location) = (&tables.threads[row.thread], &tables.locations[row.location]);
        let text = |id| Some(Cow::from(tables.strings[id].as_str()));
        let number = |number: i32| Some(number.to_string().into());
        let only = match self {
            Self::Key(Key::Dso) => {
                let name = tables.object_name(location.object).into();
                return [Some(name), text(tables.objects[location.object].path)];
            }
            Self::Column(reader) => {
                let Some(value) = reader.value(sample) else { return [None, None] };
                return [Some(value.text()), value.number().map(|it| it.to_string().into())];
            }
            Self::Key(Key::Comm) => text(thread.comm),
            Self::Key(Key::Pid | Key::Tid) => number(thread.tid),
            Self::Key(Key::Tgid) => number(thread.pid),
            Self::Key(Key::Cpu) => number(row.cpu),
            Self::Key(Key::Run) => {
                thread.run.map(|run| meta.runs[run.index()].label.as_str().into())
            }
            Self::Key(_) => {
                // As in a report, a function without an address also answers to its bare name.
                let Symbol { name, start, .. } = tables.symbols[location.symbol];
                let stem = (start == 0).then(|| unqualified(&tables.strings[name]).into());
                return [text(name), stem];
            }
            Self::Event => Some(meta.series[row.series.index()].event.as_str().into()),
            Self::Undeclared | Self::Number => None,
        };
        [only, None]
    }
}

impl NameTest<'_> {
    fn passes(&mut self, sample: &Sample) -> bool {
        let names = self.names.as_mut().filter(|_| self.source != KeySource::Number);
        names.is_none_or(|names| names.matches(self.source.spellings(sample).into_iter().flatten()))
    }
}

impl StackTest<'_> {
    /// Tests the locations and stacks that were added since the last batch.
    fn catch_up(&mut self, tables: &Tables) {
        let matches = |location| {
            let location = &tables.locations[LocationId::at(location)];
            let names =
                [tables.symbols[location.symbol].name, tables.objects[location.object].name];
            names
                .iter()
                .map(|&name| &tables.strings[name])
                .any(|name| !name.is_empty() && self.pattern.is_match(name))
        };
        self.locations.extend((self.locations.len()..tables.locations.len()).map(matches));
        self.stacks.resize(self.stacks.len().max(1), false);
        for node in &tables.stacks.items()[self.stacks.len()..] {
            self.stacks
                .push(self.stacks[node.caller.index()] || self.locations[node.location.index()]);
        }
    }
}
