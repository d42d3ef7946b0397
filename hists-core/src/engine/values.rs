//! The value that a key has for a row, a branch or a location.

use rustc_hash::{FxHashMap, FxHashSet};

use super::weigher::whole_label;
use crate::keys::{self, KeyDefinition};
use crate::model::*;
use crate::names::NamePattern;
use crate::report::{Key, Query, Value};
use crate::{Error, Result};

/// perf's default: system calls and page faults.
const DEFAULT_PARENT: &str = "^sys_|^do_page_fault";

/// The column of locations from which branches get the keys `addr_from` and `addr_to`.
pub const BRANCH_END: &str = "perf.branch_end";

/// Keys whose value for a branch is a label of one of its ends: the key, the label's column, and
/// whether the end is the branch's source.
const OF_BRANCH_ENDS: [(&KeyDefinition, &str, bool); 4] = [
    (keys::SRCLINE_FROM, keys::SRCLINE.name, true),
    (keys::SRCLINE_TO, keys::SRCLINE.name, false),
    (keys::ADDR_FROM, BRANCH_END, true),
    (keys::ADDR_TO, BRANCH_END, false),
];

pub(super) struct Values<'a> {
    profile: &'a Profile,
    /// Whether functions are identified by name, as they must be across recordings. Within one
    /// recording they are identified by address.
    by_name: bool,
    /// The names that stand for one function even within one recording.
    joined: FxHashSet<StrId>,
    /// Whether functions of the same name in different objects are different functions.
    by_object: bool,
    /// For each run, the first run with the same label.
    first_run_with_label: Vec<RunId>,
    /// A name for each thread id, where the stream has no last name for it.
    names: FxHashMap<(Option<RunId>, i32), StrId>,
    /// For each stack, the name of its parent frame. Empty unless the query needs it.
    parents: Vec<StrId>,
    /// Those [`OF_BRANCH_ENDS`] that the profile has.
    of_branch_ends: FxHashMap<ColumnId, (ColumnId, bool)>,
}

impl<'a> Values<'a> {
    pub fn new(profile: &'a Profile, query: &Query) -> Result<Self> {
        let (runs, threads) = (&profile.meta.runs, profile.tables.threads.items());
        let mut first_with_label = FxHashMap::default();
        let first = |(at, run): (usize, &'a Run)| {
            *first_with_label.entry(&run.label).or_insert(RunId::at(at))
        };
        let processes = threads.iter().rev().map(|thread| ((thread.run, thread.pid), thread.comm));
        let tasks = threads.iter().map(|thread| ((thread.run, thread.tid), thread.comm));
        let selects_parent = query.selections.iter().any(|selection| selection.key == Key::Parent);
        let needs_parents =
            query.exclude_other || selects_parent || query.keys.contains(&Key::Parent);
        let by_name = !profile.meta.is_one_recording();
        let of_branch_ends = OF_BRANCH_ENDS.iter().filter_map(|&(key, label, is_source)| {
            Some((key.find(&profile.meta)?, (profile.meta.column_named(label)?, is_source)))
        });
        Ok(Self {
            of_branch_ends: of_branch_ends.collect(),
            profile,
            by_name,
            joined: joined_names(profile),
            by_object: !by_name || query.keys.contains(&Key::Dso),
            first_run_with_label: runs.iter().enumerate().map(first).collect(),
            names: processes.chain(tasks).collect(),
            parents: if needs_parents { parents(&profile.tables, query)? } else { Vec::new() },
        })
    }

    pub fn parent(&self, stack: StackId) -> StrId {
        self.parents.get(stack.index()).copied().unwrap_or_default()
    }

    /// The value in `row` or `branch` of a key that is not [of the location](Key::is_of_location).
    pub fn of_row(&self, key: Key, row: &Row, branch: Option<&Branch>) -> Value {
        let tables = &self.profile.tables;
        let thread = &tables.threads[row.thread];
        match (key, branch) {
            (Key::Comm, _) => text(thread.comm),
            (Key::Pid | Key::Tid, _) => self.task(thread, thread.tid),
            (Key::Tgid, _) => self.task(thread, thread.pid),
            (Key::Run, _) => thread
                .run
                .map_or(Value::Missing, |run| Value::Run(self.first_run_with_label[run.index()])),
            (Key::Cpu, _) => u64::try_from(row.cpu).map_or(Value::Missing, Value::Number),
            (Key::Time, _) => Value::Number(row.time),
            (Key::Parent, _) => text(self.parent(row.stack)),
            (Key::Column(column), Some(branch))
                if let Some(&(label, is_source)) = self.of_branch_ends.get(&column) =>
            {
                self.of_location(
                    Key::Column(label),
                    if is_source { branch.from } else { branch.to },
                )
            }
            (Key::Column(column), _) => {
                tables.label(row.labels, column).map_or(Value::Missing, text)
            }
            (Key::Total(column), _) => Value::Number(whole_label(tables, row.labels, column)),
            (Key::DsoFrom, Some(branch)) => self.of_location(Key::Dso, branch.from),
            (Key::DsoTo, Some(branch)) => self.of_location(Key::Dso, branch.to),
            (Key::SymbolFrom, Some(branch)) => self.branch_end(branch.from),
            (Key::SymbolTo, Some(branch)) => self.branch_end(branch.to),
            (Key::Mispredict, Some(branch)) => {
                branch.mispredicted.map_or(Value::Missing, Value::Flag)
            }
            (Key::Cycles, Some(branch)) if branch.cycles > 0 => Value::Number(branch.cycles.into()),
            (Key::Abort, Some(branch)) => Value::Flag(branch.aborted),
            (Key::InTx, Some(branch)) => Value::Flag(branch.in_transaction),
            _ => Value::Missing,
        }
    }

    /// The value at `location` of a key that is [of the location](Key::is_of_location).
    #[inline]
    pub fn of_location(&self, key: Key, location: LocationId) -> Value {
        let tables = &self.profile.tables;
        let Location { object, symbol, address, level, labels, .. } = tables.locations[location];
        let object = tables.objects[object].name;
        match key {
            Key::Dso => text(object),
            Key::Column(column) => tables.label(labels, column).map_or(Value::Missing, text),
            // Addresses do not pair across builds, so a diff has one entry for all the unresolved
            // addresses of an object.
            _ if symbol == SymbolId::NONE && self.profile.meta.sides.is_empty() => {
                Value::Address { level, address, bias: 0 }
            }
            _ => {
                let Symbol { name, start, inlined, .. } = tables.symbols[symbol];
                let has_offset = key == Key::SymbolOffset && !inlined && symbol != SymbolId::NONE;
                let offset = if has_offset { address.wrapping_sub(start) as u32 } else { 0 };
                let start = if self.by_name || self.joined.contains(&name) { 0 } else { start };
                let object =
                    if self.by_object || symbol == SymbolId::NONE { object } else { StrId::EMPTY };
                Value::Symbol { level, inlined, object, name, start, offset }
            }
        }
    }

    /// The value for one end of a branch: its function or, if it is unresolved, its virtual
    /// address.
    pub fn branch_end(&self, location: LocationId) -> Value {
        match self.of_location(Key::Symbol, location) {
            Value::Address { level, address, .. } => Value::Address {
                level,
                address,
                bias: self.profile.tables.locations[location].bias,
            },
            function => function,
        }
    }

    fn task(&self, thread: &Thread, id: i32) -> Value {
        let last = thread.run.and_then(|run| self.profile.tables.last_names.get(&(run, id)));
        let name = last.or_else(|| self.names.get(&(thread.run, id))).unwrap_or(&thread.comm);
        Value::Task { id, name: *name }
    }
}

/// The parts of a location other than its function and its address.
type LocationContext = (ObjectId, Level, LabelsId);

/// Caches a result for each function, so that it is computed for only one of the function's
/// addresses.
pub(super) struct ByFunction<T>(Vec<Option<(LocationContext, T)>>);

impl<T: Copy> ByFunction<T> {
    pub fn new(tables: &Tables) -> Self {
        // A profile from `BySection` has all symbols but few locations. Allocating the cache would
        // then cost more than it saves.
        let is_worthwhile = tables.locations.len() >= tables.symbols.len() / 2;
        Self(vec![None; if is_worthwhile { tables.symbols.len() } else { 0 }])
    }

    #[inline]
    pub fn get_or_insert_with(&mut self, location: &Location, make: impl FnOnce() -> T) -> T {
        let rest = (location.object, location.level, location.labels);
        let slot = self.0.get_mut(location.symbol.index());
        let Some(slot) = slot.filter(|_| location.symbol != SymbolId::NONE) else { return make() };
        match slot {
            Some((known, made)) if *known == rest => *made,
            other => other.insert((rest, make())).1,
        }
    }
}

fn joined_names(profile: &Profile) -> FxHashSet<StrId> {
    let tables = &profile.tables;
    if tables.joined_functions.is_empty() {
        return FxHashSet::default();
    }
    let names = tables.symbols.items().iter().map(|symbol| symbol.name);
    names.filter(|&name| tables.joined_functions.contains(&tables.strings[name])).collect()
}

fn text(text: StrId) -> Value {
    if text == StrId::EMPTY { Value::Missing } else { Value::Text(text) }
}

/// The pattern for the functions that can be the value of [`Key::Parent`].
pub fn parent_pattern(query: &Query) -> Result<NamePattern> {
    let text = query.parent.as_deref().unwrap_or(DEFAULT_PARENT);
    text.parse()
        .map_err(|_| Error::usage(format!("the parent `{text}` is not a regular expression")))
}

/// For each stack, the name of the frame that matches the parent pattern. Like perf, this takes the
/// outermost match with Children, and the innermost without.
fn parents(tables: &Tables, query: &Query) -> Result<Vec<StrId>> {
    let pattern = parent_pattern(query)?;
    let matching =
        |symbol: &Symbol| Some(symbol.name).filter(|&name| pattern.is_match(&tables.strings[name]));
    let names: Vec<StrId> =
        tables.symbols.items().iter().map(|symbol| matching(symbol).unwrap_or_default()).collect();
    let mut parents = vec![StrId::EMPTY];
    for node in &tables.stacks.items()[1..] {
        let inner = names[tables.locations[node.location].symbol.index()];
        let outer = parents[node.caller.index()];
        let (first, second) = if query.has_children() { (outer, inner) } else { (inner, outer) };
        parents.push(if first == StrId::EMPTY { second } else { first });
    }
    Ok(parents)
}
