//! Two builds of one program or library under two file names, such as `app-old` and `app-new`.
//!
//! A file that only a later side ran takes the name of a file that only the baseline ran, if the
//! two have most of their functions in common. The keys `dso` and `comm` then pair them.

use std::collections::BTreeMap;

use hists_core::model::{Id, ObjectKind, Profile, StrId, Tables};
use rustc_hash::{FxHashMap, FxHashSet};

use super::presence::{Presence, SideSet};

/// Two files are builds of one program if their common functions have this fraction of the weight
/// of either file.
const LEAST_LIKENESS: f64 = 0.5;
/// Unrelated programs share these functions too, so they are no evidence.
const ENTRY_POINTS: [&str; 2] = ["main", "_start"];
/// A function is no evidence if it occurs in more than this many of the baseline's unpaired files.
const MOST_OWNERS: usize = 16;
/// The kernel names a process after its program, cut to this many bytes.
const COMM_BYTES: usize = 15;

/// The objects that have one file name.
#[derive(Default)]
struct ObjectFile {
    sides: SideSet,
    /// The weight of each function: its samples, plus one so that mere callers count too.
    functions: FxHashMap<StrId, f64>,
}

/// Gives each renamed file one name on all sides. That is the baseline's name, unless `--dsos` has
/// `selected` only the other. Returns a message for each pair of files.
pub fn pair(profile: &mut Profile, selected: &[String]) -> Vec<String> {
    let files = files(profile);
    let busiest = busiest_commands(profile);
    let strings = &profile.tables.strings;
    let is_selected =
        |file: StrId| selected.iter().flat_map(|it| it.split(',')).any(|it| it == strings[file]);
    let (mut new_names, mut messages) = (FxHashMap::default(), Vec::new());
    for side in 1..profile.meta.sides.len() {
        let only_on = |own: usize, other: usize| {
            let is_own = |file: &ObjectFile| {
                file.sides.intersects(SideSet::of(own))
                    && !file.sides.intersects(SideSet::of(other))
            };
            let own = files.iter().filter(|(_, file)| is_own(file));
            own.map(|(&name, file)| (name, file)).collect::<Vec<_>>()
        };
        let (old, new) = (only_on(0, side), only_on(side, 0));
        let mut candidates = alike(&old, &new, &profile.tables);
        candidates.extend(main_programs(
            [&old, &new],
            [busiest[0], busiest[side]],
            &profile.tables,
        ));
        let mut paired = FxHashSet::default();
        for (old, new) in candidates {
            if paired.contains(&old) || paired.contains(&new) || new_names.contains_key(&new) {
                continue;
            }
            paired.extend([old, new]);
            match new_names.get(&old) {
                Some(&kept) => new_names.insert(new, kept),
                None if is_selected(new) && !is_selected(old) => new_names.insert(old, new),
                None => new_names.insert(new, old),
            };
            let (old, new) = (&strings[old], &strings[new]);
            messages.push(format!("{new} is compared with {old}, as another build of it"));
        }
    }
    if !new_names.is_empty() {
        rename(&mut profile.tables, &new_names);
    }
    messages
}

/// The files that at least one side lacks, by name.
fn files(profile: &Profile) -> BTreeMap<StrId, ObjectFile> {
    let (tables, presence) = (&profile.tables, Presence::new(profile));
    let mut files: BTreeMap<StrId, ObjectFile> = BTreeMap::new();
    for (object, &sides) in tables.objects.items().iter().zip(&presence.objects) {
        // Objects from `perf script` text and from JSON rows may be files without being marked so.
        let may_be_file = matches!(object.kind, ObjectKind::File | ObjectKind::Other)
            && tables.strings[object.name].starts_with(|first| !"[/".contains(first));
        if may_be_file {
            files.entry(object.name).or_default().sides |= sides;
        }
    }
    files.retain(|_, file| file.sides != presence.all);
    let mut samples = vec![0.0; tables.locations.len()];
    profile.rows.rows.iter().for_each(|row| samples[row.location.index()] += row.count as f64);
    for (location, samples) in tables.locations.items().iter().zip(samples) {
        let function = tables.symbols[location.symbol].name;
        if let Some(file) = files.get_mut(&tables.objects[location.object].name)
            && function != StrId::EMPTY
        {
            *file.functions.entry(function).or_insert(1.0) += samples;
        }
    }
    files
}

/// For each side, the thread name that has the most samples.
fn busiest_commands(Profile { meta, tables, rows, .. }: &Profile) -> Vec<StrId> {
    let mut samples = vec![FxHashMap::<StrId, u128>::default(); meta.sides.len()];
    for row in &rows.rows {
        let side = meta.series[row.series.index()].side as usize;
        *samples[side].entry(tables.threads[row.thread].comm).or_default() += u128::from(row.count);
    }
    let busiest = |samples: FxHashMap<StrId, u128>| {
        samples.into_iter().max_by_key(|&(comm, count)| (count, &tables.strings[comm]))
    };
    samples.into_iter().map(|side| busiest(side).map_or(StrId::EMPTY, |it| it.0)).collect()
}

/// The pairs of an old and a new file that have enough functions in common, the most alike first.
fn alike(
    old: &[(StrId, &ObjectFile)],
    new: &[(StrId, &ObjectFile)],
    tables: &Tables,
) -> Vec<(StrId, StrId)> {
    let weight = |file: &ObjectFile| file.functions.values().sum::<f64>();
    let mut owners: FxHashMap<StrId, Vec<(StrId, f64)>> = FxHashMap::default();
    for &(name, file) in old {
        let whole = weight(file);
        for (&function, own) in &file.functions {
            owners.entry(function).or_default().push((name, own / whole));
        }
    }
    owners.retain(|&function, owners| {
        owners.len() <= MOST_OWNERS && !ENTRY_POINTS.contains(&tables.strings[function].as_str())
    });
    // For each pair, the fractions of the old and of the new file that their common functions have.
    let mut common: BTreeMap<(StrId, StrId), [f64; 2]> = BTreeMap::new();
    for &(name, file) in new {
        let whole = weight(file);
        for (function, own) in &file.functions {
            for &(owner, part) in owners.get(function).into_iter().flatten() {
                let parts = common.entry((owner, name)).or_default();
                *parts = [parts[0] + part, parts[1] + own / whole];
            }
        }
    }
    let mut pairs = Vec::from_iter(common);
    pairs.retain(|(_, [old, new])| old.max(*new) >= LEAST_LIKENESS);
    pairs.sort_by(|(_, a), (_, b)| (b[0] + b[1]).total_cmp(&(a[0] + a[1])));
    pairs.into_iter().map(|(pair, _)| pair).collect()
}

/// The programs of each side's busiest thread. These are what the user is comparing, so one common
/// function is enough to pair them, and a stripped program needs none.
fn main_programs(
    files: [&[(StrId, &ObjectFile)]; 2],
    commands: [StrId; 2],
    tables: &Tables,
) -> Option<(StrId, StrId)> {
    let program = |side: usize| {
        let command = &tables.strings[commands[side]];
        files[side].iter().find(|(name, _)| command_of(&tables.strings[*name]) == command)
    };
    let (&(old_name, old), &(new_name, new)) = (program(0)?, program(1)?);
    let may_be_one = old.functions.is_empty()
        || new.functions.is_empty()
        || old.functions.keys().any(|function| new.functions.contains_key(function));
    may_be_one.then_some((old_name, new_name))
}

fn command_of(file: &str) -> &str {
    &file[..file.floor_char_boundary(COMM_BYTES)]
}

/// Renames files, and the threads named after them. Paths are kept, so the code can still be found.
fn rename(tables: &mut Tables, new_names: &FxHashMap<StrId, StrId>) {
    let mut command = |file: StrId| {
        let command = command_of(&tables.strings[file]).to_owned();
        tables.strings.intern(command)
    };
    let new_commands: FxHashMap<StrId, StrId> =
        new_names.iter().map(|(&from, &to)| (command(from), command(to))).collect();
    for object in tables.objects.items_mut() {
        object.name = *new_names.get(&object.name).unwrap_or(&object.name);
    }
    let comms = tables.threads.items_mut().iter_mut().map(|thread| &mut thread.comm);
    for comm in comms.chain(tables.last_names.values_mut()) {
        *comm = *new_commands.get(comm).unwrap_or(comm);
    }
}
