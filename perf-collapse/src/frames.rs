//! Filters over the frames of stacks: pprof's `--focus`, `--ignore` and `--hide`, and perf's `-U`.

use hists_core::Result;
use hists_core::engine::Merger;
use hists_core::model::{Id, LocationId, Profile, Row, StackId, SymbolId, Tables};
use regex::Regex;

use crate::options::Options;

/// Applies `--focus` and `--ignore`, and then `--hide`. It returns warnings.
pub fn filter(profile: &mut Profile, options: &Options) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let mut matching = |option: &str, pattern: &Regex, tables: &Tables| {
        let found = matching_locations(pattern, tables);
        if !found.contains(&true) {
            warnings.push(format!("{option} matches nothing for `{pattern}`"));
        }
        found
    };
    for (option, pattern, wanted) in
        [("--focus", &options.focus, true), ("--ignore", &options.ignore, false)]
    {
        let Some(pattern) = pattern else { continue };
        let locations = matching(option, pattern, &profile.tables);
        let mut stacks = vec![false];
        for node in &profile.tables.stacks.items()[1..] {
            stacks.push(stacks[node.caller.index()] || locations[node.location.index()]);
        }
        let keeps =
            |row: &Row| (stacks[row.stack.index()] || locations[row.location.index()]) == wanted;
        let kept: Vec<bool> = profile.rows.rows.iter().map(keeps).collect();
        profile.rows.retain(|row| kept[row]);
    }
    if let Some(pattern) = &options.hide {
        let hidden = matching("--hide", pattern, &profile.tables);
        remove_frames(profile, &hidden, |row, tables| {
            if !hidden[row.location.index()] {
                return Some(row);
            }
            // Self never belongs to an inline frame.
            let is_real =
                |&frame: &LocationId| !tables.symbols[tables.locations[frame].symbol].inlined;
            Some(Row { location: tables.frames(row.stack).find(is_real)?, ..row })
        })?;
    }
    Ok(warnings)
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
    remove_frames(profile, &unresolved, |row, _| {
        Some(row).filter(|row| !unresolved[row.location.index()])
    })
}

/// For each location, whether its function or its object matches.
fn matching_locations(pattern: &Regex, tables: &Tables) -> Vec<bool> {
    let strings: Vec<bool> = tables
        .strings
        .items()
        .iter()
        .map(|text| !text.is_empty() && pattern.is_match(text))
        .collect();
    let locations = tables.locations.items().iter();
    locations
        .map(|at| {
            strings[tables.symbols[at.symbol].name.index()]
                || strings[tables.objects[at.object].name.index()]
        })
        .collect()
}

/// Takes the `hidden` locations out of every stack, and lets `mend` change or drop each row.
fn remove_frames(
    profile: &mut Profile,
    hidden: &[bool],
    mend: impl Fn(Row, &Tables) -> Option<Row>,
) -> Result<()> {
    let tables = &mut profile.tables;
    let old = std::mem::replace(&mut tables.stacks, Tables::default().stacks);
    let mut moved = vec![StackId::EMPTY];
    for node in &old.items()[1..] {
        let caller = moved[node.caller.index()];
        moved.push(if hidden[node.location.index()] {
            caller
        } else {
            tables.intern_frame(caller, node.location)
        });
    }
    let mut merger = Merger::default();
    for (row, measures) in profile.rows.iter() {
        if let Some(row) = mend(Row { stack: moved[row.stack.index()], ..*row }, tables) {
            merger.add(&row, measures, &profile.meta)?;
        }
    }
    profile.rows = merger.finish();
    Ok(())
}
