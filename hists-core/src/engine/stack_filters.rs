//! Filters over the frames of stacks: pprof's `--focus`, `--ignore` and `--hide`, and perf's
//! `--ignore-callees` and `-U`.

use regex::Regex;

use super::Merger;
use crate::Result;
use crate::model::{
    Id, Location, LocationId, Measured, Profile, Row, Rows, StackId, SymbolId, Tables,
};

/// Patterns for the names of functions and objects.
#[derive(Clone, Debug, Default)]
pub struct StackFilters {
    /// Keeps only the stacks with a frame that matches.
    pub focus: Option<Regex>,
    /// Drops the stacks with a frame that matches.
    pub ignore: Option<Regex>,
    /// Takes the frames that match out of stacks.
    pub hide: Option<Regex>,
    /// Ends each stack at the outermost function that matches, which gets its Self.
    pub ignore_callees: Option<Regex>,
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
        self.focus.is_some() || self.ignore.is_some() || self.hide.is_some()
    }

    /// Changes the rows and stacks of `profile`.
    pub fn apply(&self, profile: &mut Profile) -> Result<StacksFiltered> {
        let StacksFiltered { mut dropped, mut warnings } = StacksFiltered::default();
        let mut matching = |option: &str, pattern: &Regex, by_object: bool, tables: &Tables| {
            let found = matching_locations(pattern, by_object, tables);
            if !found.contains(&true) {
                warnings.push(format!("{option} matches nothing for `{pattern}`"));
            }
            found
        };
        for (option, pattern, wanted) in
            [("--focus", &self.focus, true), ("--ignore", &self.ignore, false)]
        {
            let Some(pattern) = pattern else { continue };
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
                stack => Some(Row { stack, location: real_frame(tables, stack)?, ..row }),
            })?;
        }
        if let Some(pattern) = &self.hide {
            let hidden = matching("--hide", pattern, true, &profile.tables);
            let moved = remove_frames(&mut profile.tables, &hidden);
            change_rows(profile, &mut dropped, |row, tables| {
                let stack = moved[row.stack.index()];
                let is_hidden = hidden[row.location.index()];
                let location = if is_hidden { real_frame(tables, stack)? } else { row.location };
                Some(Row { stack, location, ..row })
            })?;
        }
        Ok(StacksFiltered { dropped, warnings })
    }
}

/// Drops the samples, frames and branches that have no function.
pub fn drop_unresolved(profile: &mut Profile) -> Result<()> {
    let locations = profile.tables.locations.items();
    let unresolved: Vec<bool> =
        locations.iter().map(|location| location.symbol == SymbolId::NONE).collect();
    for branches in profile.tables.branches.items_mut() {
        branches
            .retain(|branch| !unresolved[branch.from.index()] && !unresolved[branch.to.index()]);
    }
    let moved = remove_frames(&mut profile.tables, &unresolved);
    change_rows(profile, &mut Rows::default(), |row, _| {
        (!unresolved[row.location.index()]).then(|| Row { stack: moved[row.stack.index()], ..row })
    })
}

/// The innermost frame that can have Self, which an inline frame cannot.
fn real_frame(tables: &Tables, stack: StackId) -> Option<LocationId> {
    tables.frames(stack).find(|&frame| !tables.symbols[tables.locations[frame].symbol].inlined)
}

/// For each location, whether its function's name matches or, with `by_object`, its object's name.
fn matching_locations(pattern: &Regex, by_object: bool, tables: &Tables) -> Vec<bool> {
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

/// Lets `change` change or drop each row, and merges those that then agree.
fn change_rows(
    profile: &mut Profile,
    dropped: &mut Rows,
    change: impl Fn(Row, &Tables) -> Option<Row>,
) -> Result<()> {
    let mut merger = Merger::default();
    for (row, measures) in profile.rows.iter() {
        match change(*row, &profile.tables) {
            Some(row) => merger.add(&row, measures, &profile.meta)?,
            None => dropped.push(*row, measures.iter().map(|it: &Measured| (it.column, it.amount))),
        }
    }
    profile.rows = merger.finish();
    Ok(())
}
