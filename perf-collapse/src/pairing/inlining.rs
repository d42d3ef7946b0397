//! Functions that one build inlines and another calls.
//!
//! Self belongs to the function that contains the code, so in the inlining build the caller would
//! seem slower by the callee's whole cost. Such a function is therefore treated as a real call
//! wherever it is inlined.

use std::cmp::Reverse;

use hists_core::engine::diff::INLINING;
use hists_core::model::*;
use hists_core::report::percent;
use rustc_hash::{FxHashMap, FxHashSet};

use super::presence::{Presence, SideSet};

/// A function that is missing from one side gets a note if it has this percentage of another side.
const NOTABLE_SHARE: f64 = 1.0;
/// The function also needs this many samples, so that chance cannot explain its absence.
const NOTABLE_SAMPLES: u64 = 20;
const MOST_NAMED: usize = 3;

/// The sides on which a function is called, and the sides on which it is inlined.
type Ways = [SideSet; 2];

/// Turns the inlined frames of such functions into real frames, and gives them their Self.
pub fn pair(profile: &mut Profile) {
    let names = inlined_differently(profile);
    if names.is_empty() {
        return;
    }
    let Profile { tables, rows, .. } = profile;
    let symbol_of = |tables: &Tables, at: LocationId| tables.symbols[tables.locations[at].symbol];
    let mut promoted: FxHashMap<LocationId, SymbolId> = FxHashMap::default();
    for stack in (1..tables.stacks.len()).map(StackId::at) {
        let location = tables.stacks[stack].location;
        let Symbol { name, inlined, .. } = symbol_of(tables, location);
        if inlined && names.contains(&name) && !promoted.contains_key(&location) {
            // The new symbol keeps the address range of the containing function, for annotation.
            let holder =
                tables.frames(stack).map(|it| symbol_of(tables, it)).find(|it| !it.inlined);
            promoted.insert(
                location,
                tables.symbols.intern(Symbol { name, ..holder.unwrap_or_default() }),
            );
        }
    }
    for row in &mut rows.rows {
        let sampled = tables.locations[row.location];
        let is_inlined_there = |&frame: &LocationId| {
            symbol_of(tables, frame).inlined && tables.locations[frame].address == sampled.address
        };
        let found =
            tables.frames(row.stack).take_while(is_inlined_there).find_map(|it| promoted.get(&it));
        if let Some(&symbol) = found {
            row.location = tables.locations.intern(Location { symbol, ..sampled });
        }
    }
    let locations = tables.locations.items_mut();
    promoted.into_iter().for_each(|(location, symbol)| locations[location.index()].symbol = symbol);
}

/// The functions that are called on some sides and inlined on others, overall or by one caller.
fn inlined_differently(profile: &Profile) -> FxHashSet<StrId> {
    let tables = &profile.tables;
    let mut forms = vec![[false; 2]; tables.strings.len()];
    for symbol in tables.symbols.items() {
        forms[symbol.name.index()][usize::from(symbol.inlined)] = true;
    }
    if !forms.contains(&[true; 2]) {
        return FxHashSet::default();
    }
    let presence = Presence::new(profile);
    let symbol_of = |location: LocationId| tables.symbols[tables.locations[location].symbol];
    let may_differ = |location: &Location| {
        let is_one_build = presence.objects[location.object.index()] == presence.all
            && !tables.objects[location.object].build_id.is_empty();
        !is_one_build && forms[tables.symbols[location.symbol].name.index()] == [true; 2]
    };
    let may_differ: Vec<bool> = tables.locations.items().iter().map(may_differ).collect();

    let mut calls: FxHashMap<(Option<StrId>, StrId), Ways> = FxHashMap::default();
    let mut count = |caller: Option<StrId>, location: LocationId, sides: SideSet| {
        let Symbol { name, inlined, .. } = symbol_of(location);
        calls.entry((caller, name)).or_default()[usize::from(inlined)] |= sides;
    };
    for (location, _) in tables.locations.iter().filter(|(id, _)| may_differ[id.index()]) {
        count(None, location, presence.locations[location.index()]);
    }
    for (node, &sides) in tables.stacks.items().iter().zip(&presence.stacks).skip(1) {
        if may_differ[node.location.index()] {
            count(Some(symbol_of(tables.stacks[node.caller].location).name), node.location, sides);
        }
    }
    let differs = |ways: &Ways| !ways.contains(&SideSet::NONE) && ways[0] != ways[1];
    calls.into_iter().filter(|(_, ways)| differs(ways)).map(|((_, name), _)| name).collect()
}

/// Adds a note about functions that may be missing from a side only because inlining is unknown
/// there.
pub fn note_missing_functions(profile: &mut Profile) {
    let Profile { meta, tables, .. } = &*profile;
    let candidates = one_sided_functions(profile);
    if candidates.is_empty() {
        return;
    }
    let presence = Presence::new(profile);
    let mut seen = vec![SideSet::NONE; tables.strings.len()];
    let mut with_inline_frames = SideSet::NONE;
    for (location, &sides) in tables.locations.items().iter().zip(&presence.locations) {
        let symbol = &tables.symbols[location.symbol];
        seen[symbol.name.index()] |= sides;
        // Inlined frames in a library that all sides share say nothing about the program's debug
        // data.
        if symbol.inlined && presence.objects[location.object.index()] != presence.all {
            with_inline_frames |= sides;
        }
    }
    let mut notes = Vec::new();
    for (side, side_name) in meta.sides.iter().enumerate() {
        let side = SideSet::of(side);
        let missing = candidates.iter().filter(|name| !seen[name.index()].intersects(side));
        let names: Vec<&str> = missing.take(MOST_NAMED).map(|&it| &*tables.strings[it]).collect();
        if !names.is_empty()
            && presence.all.intersects(side)
            && !with_inline_frames.intersects(side)
        {
            let text = format!(
                "{side_name} has no samples in {}; inlining may be the cause, which moves a \
                 function's cost to its callers. To rule it out, build with -g and add --inline to \
                 perf-ingest",
                names.join(", ")
            );
            notes.push(Note { kind: INLINING.into(), text, severe: false });
        }
    }
    profile.meta.runs.iter_mut().take(1).for_each(|run| run.notes.append(&mut notes));
}

/// The functions that have significant Self on one side and none on another, heaviest first. A
/// build that ran on every side is skipped, because its inlining cannot differ.
fn one_sided_functions(Profile { meta, tables, rows, .. }: &Profile) -> Vec<StrId> {
    let sides = meta.sides.len();
    let mut totals = vec![0_u64; sides];
    let mut by_location = vec![0_u64; sides * tables.locations.len()];
    for row in &rows.rows {
        let side = meta.series[row.series.index()].side as usize;
        for sum in [&mut totals[side], &mut by_location[sides * row.location.index() + side]] {
            *sum = sum.saturating_add(row.count);
        }
    }
    let mut by_name: FxHashMap<StrId, (ObjectId, Vec<u64>)> = FxHashMap::default();
    let mut by_object = vec![0_u64; sides * tables.objects.len()];
    for (location, samples) in tables.locations.items().iter().zip(by_location.chunks(sides)) {
        let name = tables.symbols[location.symbol].name;
        if name != StrId::EMPTY && tables.objects[location.object].kind == ObjectKind::File {
            let (_, sums) =
                by_name.entry(name).or_insert_with(|| (location.object, vec![0; sides]));
            for (side, &samples) in samples.iter().enumerate() {
                sums[side] = sums[side].saturating_add(samples);
                by_object[sides * location.object.index() + side] |= samples;
            }
        }
    }
    let is_notable = |(&samples, &total): (&u64, &u64)| {
        samples >= NOTABLE_SAMPLES && percent(samples, total) >= NOTABLE_SHARE
    };
    let mut found: Vec<(Reverse<u64>, &str, StrId)> = Vec::new();
    for (name, (object, samples)) in by_name {
        let is_one_build = !by_object[sides * object.index()..][..sides].contains(&0)
            && !tables.objects[object].build_id.is_empty();
        if !is_one_build && samples.contains(&0) && samples.iter().zip(&totals).any(is_notable) {
            let most = samples.into_iter().max().unwrap_or(0);
            found.push((Reverse(most), &tables.strings[name], name));
        }
    }
    found.sort_unstable();
    found.into_iter().map(|(.., name)| name).collect()
}
