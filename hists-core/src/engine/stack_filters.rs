//! Filters over the frames of stacks. They apply in this order:
//!
//! 1. `--focus` and `--ignore` choose stacks, by all their frames.
//! 2. `--ignore-callees` ends stacks early.
//! 3. `--root-at`, `--own-code`, `--only` and `--hide` [take frames out](super::prune).
//! 4. `--fold-recursion` folds what is left.

use super::Merger;
use super::prune::{Pruner, Rules};
use super::values::ByFunction;
use crate::Result;
use crate::model::{Id, Location, Measured, Profile, Row, Rows, StackId, StrId, Tables};
use crate::names::NamePattern;
use crate::own_code::is_own_code;

/// What to keep of stacks. Patterns match the names of functions and of objects.
#[derive(Clone, Debug, Default)]
pub struct StackFilters {
    /// Keeps only the stacks that have a match for each of these.
    pub focus: Vec<NamePattern>,
    /// Drops the stacks with a frame that matches any of these.
    pub ignore: Vec<NamePattern>,
    /// Ends each stack at the outermost function that matches, which gets its Self.
    pub ignore_callees: Option<NamePattern>,
    /// Keeps only the stacks with a frame that matches, and starts each at the outermost one.
    pub root_at: Option<NamePattern>,
    /// Takes the frames that are not the [program's own](crate::own_code) out of stacks.
    pub own_code: bool,
    /// Takes the frames that do not match out of stacks.
    pub only: Option<NamePattern>,
    /// Takes the frames that match any of these out of stacks.
    pub hide: Vec<NamePattern>,
    /// Lets a function occur only once in a stack.
    pub fold_recursion: bool,
}

/// What [`StackFilters::apply`] did.
#[derive(Default)]
pub struct StacksFiltered {
    /// The rows that the filters removed. Their stack ids are no longer valid.
    pub dropped: Rows,
    /// A line for each pattern that matched nothing.
    pub warnings: Vec<String>,
}

impl StackFilters {
    /// Whether any row may be dropped.
    pub fn drops_rows(&self) -> bool {
        !self.focus.is_empty() || !self.ignore.is_empty() || self.removes_frames()
    }

    /// Whether any filter is set.
    pub fn changes_rows(&self) -> bool {
        self.drops_rows() || self.reshapes()
    }

    /// Whether any filter changes stacks, as opposed to choosing among them.
    pub fn reshapes(&self) -> bool {
        self.removes_frames() || self.ignore_callees.is_some() || self.fold_recursion
    }

    fn removes_frames(&self) -> bool {
        self.own_code || self.root_at.is_some() || self.only.is_some() || !self.hide.is_empty()
    }

    /// Changes the rows and stacks of `profile`.
    pub fn apply(&self, profile: &mut Profile) -> Result<StacksFiltered> {
        let StacksFiltered { mut dropped, mut warnings } = StacksFiltered::default();
        let mut matching =
            |option: &str, pattern: &NamePattern, by_object: bool, tables: &Tables| {
                let found = matching_locations(pattern, by_object, tables);
                if !found.contains(&true) {
                    warnings.push(format!("{option} matches nothing for `{pattern}`"));
                }
                found
            };
        let focus = self.focus.iter().map(|pattern| ("--focus", pattern, true));
        let ignore = self.ignore.iter().map(|pattern| ("--ignore", pattern, false));
        for (option, pattern, wanted) in focus.chain(ignore) {
            let locations = matching(option, pattern, true, &profile.tables);
            let outermost = outermost_matches(&locations, &profile.tables);
            let matches = |row: &Row| {
                outermost[row.stack.index()] != StackId::EMPTY || locations[row.location.index()]
            };
            let kept: Vec<bool> =
                profile.rows.rows.iter().map(|row| matches(row) == wanted).collect();
            profile.rows.move_rejected(|row| kept[row], &mut dropped);
        }
        if let Some(pattern) = &self.ignore_callees {
            let locations = matching("--ignore-callees", pattern, false, &profile.tables);
            let outermost = outermost_matches(&locations, &profile.tables);
            change_rows(profile, &mut dropped, |row, tables| match outermost[row.stack.index()] {
                StackId::EMPTY => Some(row),
                stack => Some(Row { stack, location: tables.real_frame(stack)?, ..row }),
            })?;
        }
        if self.removes_frames() {
            let mut matches = |option, patterns: &[NamePattern]| {
                let each = patterns.iter().map(|it| matching(option, it, true, &profile.tables));
                each.reduce(|any, own| any.iter().zip(own).map(|(any, own)| any | own).collect())
            };
            let rules = Rules {
                roots: matches("--root-at", self.root_at.as_slice()),
                only: matches("--only", self.only.as_slice()),
                hidden: matches("--hide", &self.hide),
                own: self.own_code.then(|| own_locations(profile)),
            };
            if rules.own.as_ref().is_some_and(|own| !own.contains(&true)) {
                warnings.push("--own-code finds only the kernel and libraries".into());
            }
            let mut pruned = Pruner::new(rules, &profile.meta, &mut profile.tables);
            change_rows(profile, &mut dropped, |row, tables| pruned.row(row, tables))?;
        }
        if self.fold_recursion {
            let moved = fold_recursion(&mut profile.tables);
            let fold = |row: Row, _: &mut _| Some(Row { stack: moved[row.stack.index()], ..row });
            change_rows(profile, &mut dropped, fold)?;
        }
        Ok(StacksFiltered { dropped, warnings })
    }
}

/// Drops the samples, frames and branches that have no function's name.
pub fn drop_unresolved(profile: &mut Profile) -> Result<()> {
    let tables = &profile.tables;
    let has_name = Vec::from_iter(tables.symbols.iter().map(|(id, _)| tables.has_name(id)));
    let locations = tables.locations.items().iter();
    let unresolved = Vec::from_iter(locations.map(|location| !has_name[location.symbol.index()]));
    for branches in profile.tables.branches.items_mut() {
        branches
            .retain(|branch| !unresolved[branch.from.index()] && !unresolved[branch.to.index()]);
    }
    let moved = remove_frames(&mut profile.tables, &unresolved);
    change_rows(profile, &mut Rows::default(), |row, _| {
        (!unresolved[row.location.index()]).then(|| Row { stack: moved[row.stack.index()], ..row })
    })
}

/// For each location, whether its function's name matches or, with `by_object`, its object's name.
fn matching_locations(pattern: &NamePattern, by_object: bool, tables: &Tables) -> Vec<bool> {
    let strings = tables.strings.items().iter();
    let strings: Vec<bool> =
        strings.map(|text| !text.is_empty() && pattern.is_match(text)).collect();
    let matches = |location: &Location| {
        strings[tables.symbols[location.symbol].name.index()]
            || by_object && strings[tables.objects[location.object].name.index()]
    };
    tables.locations.items().iter().map(matches).collect()
}

/// For each stack, the part from its root to the outermost frame in `locations`. That is the empty
/// stack if no frame matches.
fn outermost_matches(locations: &[bool], tables: &Tables) -> Vec<StackId> {
    let mut outermost = vec![StackId::EMPTY];
    for (stack, node) in tables.stacks.iter().skip(1) {
        outermost.push(match outermost[node.caller.index()] {
            StackId::EMPTY if locations[node.location.index()] => stack,
            further_out => further_out,
        });
    }
    outermost
}

/// Takes the `hidden` locations out of every stack, and returns each stack's new id.
fn remove_frames(tables: &mut Tables, hidden: &[bool]) -> Vec<StackId> {
    let old = std::mem::replace(&mut tables.stacks, Tables::default().stacks);
    let mut moved = vec![StackId::EMPTY];
    for node in &old.items()[1..] {
        let caller = moved[node.caller.index()];
        let is_hidden = hidden[node.location.index()];
        moved.push(if is_hidden { caller } else { tables.intern_frame(caller, node.location) });
    }
    moved
}

/// For each location, whether it is the program's own code.
fn own_locations(Profile { meta, tables, .. }: &Profile) -> Vec<bool> {
    let mut known = ByFunction::new(tables);
    let is_own =
        |(id, location)| known.get_or_insert_with(location, || is_own_code(meta, tables, id));
    tables.locations.iter().map(is_own).collect()
}

/// Cuts each stack back to a function's earlier frame whenever that function is called again, so
/// that `main;a;b;a;c` becomes `main;a;c`. Returns each stack's new id.
fn fold_recursion(tables: &mut Tables) -> Vec<StackId> {
    let function = |location: &Location| {
        (tables.symbols[location.symbol].name, tables.objects[location.object].name)
    };
    let functions = Vec::from_iter(tables.locations.items().iter().map(function));
    let old = std::mem::replace(&mut tables.stacks, Tables::default().stacks);
    let mut moved = vec![StackId::EMPTY];
    for node in &old.items()[1..] {
        let (caller, called) = (moved[node.caller.index()], functions[node.location.index()]);
        // Unresolved frames are never folded, because nothing shows that two are in one function.
        let earlier = (tables.unwound(caller).take_while(|_| called.0 != StrId::EMPTY))
            .find(|&it| functions[tables.stacks[it].location.index()] == called);
        let is_inlined = |frame| tables.symbols[tables.locations[frame].symbol].inlined;
        moved.push(match earlier.map(|it| (it, tables.stacks[it])) {
            None => tables.intern_frame(caller, node.location),
            // A function that is inlined into itself must not turn into an inlined frame.
            Some((it, outer)) if is_inlined(outer.location) != is_inlined(node.location) => it,
            // The inner frame has the line that made the next call.
            Some((_, outer)) => tables.intern_frame(outer.caller, node.location),
        });
    }
    moved
}

/// Lets `change` change or drop each row, and merges those that then agree.
fn change_rows(
    profile: &mut Profile,
    dropped: &mut Rows,
    mut change: impl FnMut(Row, &mut Tables) -> Option<Row>,
) -> Result<()> {
    let mut merger = Merger::default();
    for (row, measures) in profile.rows.iter() {
        match change(*row, &mut profile.tables) {
            Some(row) => merger.add(&row, measures, &profile.meta)?,
            None => dropped.push(*row, measures.iter().map(|it: &Measured| (it.column, it.amount))),
        }
    }
    profile.rows = merger.finish();
    Ok(())
}
