//! Renumbers the source lines of a diff to match its last side, so that moved code still pairs.
//!
//! Each function is matched separately, so it may move anywhere in its file. Within a function,
//! lines are matched by their text if both versions of the source were available, and otherwise by
//! their distance from the function's first line.

use std::collections::{BTreeMap, BTreeSet};

use hists_core::model::*;
use hists_core::source::{OLD_LINE, SourceColumns};
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::labels;
use super::presence::{Presence, SideSet};

/// A function's end is not known, so the comparison runs this far past its last sampled line.
const SLACK: u32 = 32;

/// One build's source of one function.
#[derive(Default)]
struct Body {
    first_line: u32,
    /// The name of the file's entry in [`Tables::line_hashes`].
    version: Option<StrId>,
    /// The locations at each line that has any.
    lines: BTreeMap<u32, Vec<LocationId>>,
}

/// The functions of one name in one file, by build and then by first line. Overloads and closures
/// can share a name.
#[derive(Default)]
struct Namesakes {
    newest: BTreeMap<u32, Body>,
    older: BTreeMap<(SideSet, ObjectId), BTreeMap<u32, Body>>,
}

/// Maps the line numbers of an older body to the newest. A line without a mapping was deleted.
struct Pairing {
    first_line: u32,
    lines: FxHashMap<u32, u32>,
}

/// Renumbers the lines, and returns the files whose lines had to be matched by distance.
pub fn renumber(profile: &mut Profile) -> BTreeSet<String> {
    let Some(columns) = SourceColumns::of(&profile.meta) else { return BTreeSet::new() };
    let mut by_distance = BTreeSet::new();
    let mut new = Vec::new();
    for (path, functions) in functions(profile, columns) {
        let mut pairings = Vec::new();
        for Namesakes { newest, older } in functions.values() {
            for bodies in older.values() {
                for (position, old) in bodies.values().enumerate() {
                    let new = counterpart(old, position, bodies.len(), newest);
                    let by_text = new.and_then(|new| by_text(old, new, profile));
                    if new.is_some() && by_text.is_none() {
                        by_distance.insert(profile.tables.strings[path].clone());
                    }
                    pairings
                        .push((old, by_text.or(new.map(|new| by_distance_from_first(old, new)))));
                }
            }
        }
        // If no line of a file has moved, a function that only older builds ran keeps its numbers
        // too.
        let has_moved = |(old, pairing): &(&Body, Option<Pairing>)| {
            let moved =
                |it: &Pairing| old.lines.keys().any(|line| it.lines.get(line) != Some(line));
            pairing.as_ref().is_some_and(moved)
        };
        if pairings.iter().any(has_moved) {
            for (old, pairing) in &pairings {
                relabel(old, pairing.as_ref(), columns, &mut profile.tables, &mut new);
            }
        }
    }
    labels::replace(&mut profile.tables, new);
    by_distance
}

/// The functions by path and then by name. An older side's lines are skipped if the last side ran
/// the same build.
fn functions(
    profile: &Profile,
    columns: SourceColumns,
) -> BTreeMap<StrId, BTreeMap<StrId, Namesakes>> {
    let (tables, presence) = (&profile.tables, Presence::new(profile));
    let last = SideSet::of(profile.meta.sides.len() - 1);
    let mut functions: BTreeMap<_, BTreeMap<_, Namesakes>> = BTreeMap::new();
    for ((id, location), &sides) in tables.locations.iter().zip(&presence.locations) {
        let label = |column: Option<ColumnId>| tables.label(location.labels, column?);
        let (Some(source), Some(path)) = (columns.line(tables, id), label(Some(columns.path)))
        else {
            continue;
        };
        let Some((name, first_line)) = label(columns.function).zip(source.first_line) else {
            continue;
        };
        let build_sides = presence.objects[location.object.index()];
        let is_same_build =
            build_sides.intersects(last) && !tables.objects[location.object].build_id.is_empty();
        let namesakes = functions.entry(path).or_default().entry(name).or_default();
        let bodies = match sides.intersects(last) {
            true => &mut namesakes.newest,
            false if is_same_build => continue,
            false => namesakes.older.entry((sides, location.object)).or_default(),
        };
        let body = bodies.entry(first_line).or_default();
        (body.first_line, body.version) = (first_line, label(columns.version));
        body.lines.entry(source.line).or_default().push(id);
    }
    functions
}

/// The newest body that corresponds to `old`, which is at `position` among `count` namesakes.
fn counterpart<'a>(
    old: &Body,
    position: usize,
    count: usize,
    newest: &'a BTreeMap<u32, Body>,
) -> Option<&'a Body> {
    if count == newest.len() {
        return newest.values().nth(position);
    }
    newest.values().min_by_key(|new| new.first_line.abs_diff(old.first_line))
}

fn by_distance_from_first(old: &Body, new: &Body) -> Pairing {
    let moved =
        |&line: &u32| Some((line, line.checked_add(new.first_line)?.checked_sub(old.first_line)?));
    Pairing { first_line: new.first_line, lines: old.lines.keys().filter_map(moved).collect() }
}

/// Matches lines by diffing their hashes. `None` unless both versions of the file have hashes.
fn by_text(old: &Body, new: &Body, profile: &Profile) -> Option<Pairing> {
    if old.version.is_some() && old.version == new.version {
        return Some(by_distance_from_first(old, old));
    }
    let extent =
        |body: &Body| body.lines.keys().last().map(|it| it.saturating_sub(body.first_line));
    let length = extent(old).max(extent(new))?.saturating_add(SLACK) as usize;
    let hashes = |body: &Body| {
        let name = &profile.tables.strings[body.version?];
        let lines = profile.tables.line_hashes.get(name)?;
        let from_first = lines.get(body.first_line.checked_sub(1)? as usize..)?;
        Some(&from_first[..length.min(from_first.len())])
    };
    let numbers = |body: &Body, index: usize, length: usize| {
        body.first_line + index as u32..body.first_line + (index + length) as u32
    };
    // A macro can attribute code to lines before the function's first line.
    let mut pairing = by_distance_from_first(old, new);
    pairing.lines.retain(|&line, _| line < old.first_line);
    for step in capture_diff_slices(Algorithm::Myers, hashes(old)?, hashes(new)?) {
        let (old_lines, new_lines) = (step.old_range(), step.new_range());
        let old_lines = numbers(old, old_lines.start, old_lines.len());
        let new_lines = numbers(new, new_lines.start, new_lines.len());
        match step {
            DiffOp::Delete { .. } | DiffOp::Insert { .. } => {}
            _ if old_lines.len() == new_lines.len() => {
                pairing.lines.extend(old_lines.zip(new_lines))
            }
            // Within an edited range, the lines that have samples most likely correspond in order.
            _ => {
                let pairs = old.lines.range(old_lines).zip(new.lines.range(new_lines));
                pairing.lines.extend(pairs.map(|(old, new)| (*old.0, *new.0)));
            }
        }
    }
    Some(pairing)
}

fn relabel(
    old: &Body,
    pairing: Option<&Pairing>,
    columns: SourceColumns,
    tables: &mut Tables,
    new: &mut Vec<(LocationId, LabelsId)>,
) {
    for (line, locations) in &old.lines {
        let paired = pairing.and_then(|it| Some((it.lines.get(line)?, it.first_line)));
        for &location in locations {
            let labels = tables.locations[location].labels;
            let text = labels::text(tables, labels, Some(columns.srcline)).unwrap_or_default();
            let file = text.rsplit_once(':').map_or(text, |(file, _)| file);
            let text =
                paired.map_or_else(|| format!("{text}{OLD_LINE}"), |it| format!("{file}:{}", it.0));
            let first_line = columns.first_line.zip(paired);
            let first_line =
                first_line.map(|(column, (_, first))| (column, first.to_string(), Some(first)));
            let edits =
                [(columns.srcline, text, paired.map(|it| *it.0))].into_iter().chain(first_line);
            new.push((location, labels::edited(tables, labels, edits)));
        }
    }
}
