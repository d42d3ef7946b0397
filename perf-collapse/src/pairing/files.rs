//! Source files that have one name: which are one file in two builds, and what tells the rest apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hists_core::model::*;
use hists_core::source::SourceColumns;
use rustc_hash::FxHashMap;

use super::labels;
use super::presence::{Presence, SideSet};

/// A path, and what the profile has from it.
#[derive(Default)]
struct Compiled<'a> {
    path: &'a str,
    objects: BTreeSet<ObjectId>,
    functions: BTreeSet<StrId>,
    sides: SideSet,
}

/// The paths that one file has in different builds, the newest first.
type File<'a> = Vec<Compiled<'a>>;

/// The path by which a file goes, and how many of its last parts tell it from the others.
struct Naming {
    path: String,
    parts: usize,
}

/// Lengthens `srcline` and `srcfile` as far as it takes for different files to read differently.
pub fn tell_apart(profile: &mut Profile) {
    let Some(columns) = SourceColumns::of(&profile.meta) else { return };
    let namings = namings(profile, columns);
    let is_diff = !profile.meta.sides.is_empty();
    let tables = &mut profile.tables;
    let mut known: FxHashMap<LabelsId, LabelsId> = FxHashMap::default();
    let mut new = Vec::new();
    for id in (0..tables.locations.len()).map(LocationId::at) {
        let old = tables.locations[id].labels;
        let path = tables.label(old, columns.path).map(|path| tables.strings[path].as_str());
        if let Some(naming) = path.and_then(|path| namings.get(path)) {
            let rename = || renamed(tables, old, columns, naming, is_diff);
            new.push((id, *known.entry(old).or_insert_with(rename)));
        }
    }
    labels::replace(tables, new);
}

fn renamed(
    tables: &mut Tables,
    old: LabelsId,
    columns: SourceColumns,
    naming: &Naming,
    is_diff: bool,
) -> LabelsId {
    let text = |column| labels::text(tables, old, column);
    let own_path = text(Some(columns.path)).unwrap_or_default();
    // What --rewrite or a script made of a name stays, and so does a longer one.
    let lengthened = |shown: &str| match shown.split('/').count() {
        1 if shown == last_parts(own_path, 1) => Some(last_parts(&naming.path, naming.parts)),
        _ if shown == own_path => Some(naming.path.as_str()),
        parts if shown == last_parts(own_path, parts) => {
            Some(last_parts(&naming.path, parts.max(naming.parts)))
        }
        _ => None,
    };
    let line = text(Some(columns.srcline)).and_then(|line| line.rsplit_once(':'));
    let line = line.and_then(|(file, number)| Some(format!("{}:{number}", lengthened(file)?)));
    let file = text(columns.srcfile).and_then(lengthened).map(str::to_owned);
    let path = is_diff.then(|| (columns.path, naming.path.clone()));
    let edits = [Some(columns.srcline).zip(line), columns.srcfile.zip(file), path];
    labels::edited(tables, old, edits.into_iter().flatten())
}

fn last_parts(path: &str, parts: usize) -> &str {
    path.rmatch_indices('/').nth(parts - 1).map_or(path, |(at, _)| &path[at + 1..])
}

/// By path, for those that share their last part with another.
fn namings(profile: &Profile, columns: SourceColumns) -> FxHashMap<String, Naming> {
    let (tables, presence) = (&profile.tables, Presence::new(profile));
    let mut compiled: FxHashMap<StrId, Compiled> = FxHashMap::default();
    for (location, &sides) in tables.locations.items().iter().zip(&presence.locations) {
        let Some(path) = tables.label(location.labels, columns.path) else { continue };
        let known = compiled.entry(path).or_default();
        known.path = &tables.strings[path];
        known.objects.insert(location.object);
        known.functions.extend(columns.function.and_then(|it| tables.label(location.labels, it)));
        known.sides |= sides;
    }
    let mut by_name: BTreeMap<&str, Vec<Compiled>> = BTreeMap::new();
    for compiled in compiled.into_values() {
        by_name.entry(last_parts(compiled.path, 1)).or_default().push(compiled);
    }

    let differ = |a: &Compiled, b: &Compiled| certainly_differ(a, b, tables, &presence);
    let mut namings = FxHashMap::default();
    for namesakes in by_name.into_values().filter(|namesakes| namesakes.len() > 1) {
        let files = files(namesakes, differ);
        for (file, parts) in files.iter().zip(telling_parts(&files, differ)) {
            let naming = || Naming { path: file[0].path.to_owned(), parts };
            namings.extend(file.iter().map(|compiled| (compiled.path.to_owned(), naming())));
        }
    }
    namings
}

/// Two paths are two files if one build has both, or two programs that ran on the same side. Two
/// builds of one program may well have been made in two folders.
fn certainly_differ(a: &Compiled, b: &Compiled, tables: &Tables, presence: &Presence) -> bool {
    let tells = |one: ObjectId, other: ObjectId| {
        if one == other {
            return !tables.objects[one].build_id.is_empty() || a.sides.meets(b.sides);
        }
        tables.objects[one].name != tables.objects[other].name
            && presence.objects[one.index()].meets(presence.objects[other.index()])
    };
    a.objects.iter().any(|&one| b.objects.iter().any(|&other| tells(one, other)))
}

/// Joins the paths that have a function in common and need not differ.
fn files<'a>(
    mut paths: Vec<Compiled<'a>>,
    differ: impl Fn(&Compiled, &Compiled) -> bool,
) -> Vec<File<'a>> {
    paths.sort_by_key(|compiled| (Reverse(compiled.sides), compiled.path));
    let mut files: Vec<File> = Vec::new();
    for new in paths {
        let fits = |file: &&mut File| {
            file.iter().any(|known| !known.functions.is_disjoint(&new.functions))
                && !file.iter().any(|known| differ(known, &new))
        };
        let likeness = |file: &&mut File| {
            file[0].path.rsplit('/').zip(new.path.rsplit('/')).take_while(|(a, b)| a == b).count()
        };
        match files.iter_mut().filter(fits).max_by_key(likeness) {
            Some(file) => file.push(new),
            None => files.push(vec![new]),
        }
    }
    files
}

/// For each file, the fewest last parts that no two files which differ have in common.
fn telling_parts(files: &[File], differ: impl Fn(&Compiled, &Compiled) -> bool) -> Vec<usize> {
    let differ =
        |a: usize, b: usize| files[a].iter().any(|a| files[b].iter().any(|b| differ(a, b)));
    let mut needed = vec![1; files.len()];
    let mut open: Vec<usize> = (0..files.len()).collect();
    for parts in 1.. {
        let ending = |&file: &usize| last_parts(files[file][0].path, parts);
        open.sort_by_key(ending);
        let is_ambiguous =
            |alike: &&[usize]| alike.iter().any(|&a| alike.iter().any(|&b| a != b && differ(a, b)));
        let groups = open.chunk_by(|a, b| ending(a) == ending(b));
        open = groups.filter(is_ambiguous).flatten().copied().collect();
        if open.is_empty() {
            break;
        }
        open.iter().for_each(|&file| needed[file] = parts + 1);
    }
    needed
}
