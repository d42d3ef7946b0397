//! Handles source files that share a file name.
//!
//! `/old/src/util.c` and `/new/src/util.c` may be one file in two builds, and must then get one
//! name. `net/util.c` and `disk/util.c` in one build are different files, so their names are
//! lengthened by as many folders as it takes to tell them apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hists_core::model::*;
use hists_core::source::SourceColumns;
use rustc_hash::{FxHashMap, FxHashSet};

use super::labels;
use super::presence::{Presence, SideSet};

/// Thousands of files may be called `mod.rs`, so comparisons are limited. A path is compared with
/// this many neighbours each way when sorted by suffix, and this many files for each of its
/// functions.
const MOST_COMPARED: usize = 16;

/// A source path, with the objects, functions and sides in which it occurs.
#[derive(Default)]
struct CompiledPath<'a> {
    path: &'a str,
    objects: BTreeSet<ObjectId>,
    functions: BTreeSet<StrId>,
    sides: SideSet,
}

/// One source file.
#[derive(Default)]
struct SourceFile<'a> {
    /// The file's paths in different builds, newest first.
    paths: Vec<CompiledPath<'a>>,
    functions: FxHashSet<StrId>,
    builds: Builds,
}

/// A file's chosen path, and how many trailing components distinguish it from other files.
struct Naming {
    path: String,
    parts: usize,
}

/// Lengthens `srcline` and `srcfile` until different files have different names.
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
    // A name that `--rewrite` or a script has changed is kept, and no name is shortened.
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
    labels::edited(
        tables,
        old,
        edits.into_iter().flatten().map(|(column, text)| (column, text, None)),
    )
}

fn last_parts(path: &str, parts: usize) -> &str {
    path.rmatch_indices('/').nth(parts - 1).map_or(path, |(at, _)| &path[at + 1..])
}

/// The naming of each path that shares its file name with another path.
fn namings(profile: &Profile, columns: SourceColumns) -> FxHashMap<String, Naming> {
    let (tables, presence) = (&profile.tables, Presence::new(profile));
    let mut compiled: FxHashMap<StrId, CompiledPath> = FxHashMap::default();
    for (location, &sides) in tables.locations.items().iter().zip(&presence.locations) {
        let Some(path) = tables.label(location.labels, columns.path) else { continue };
        let known = compiled.entry(path).or_default();
        known.path = &tables.strings[path];
        known.objects.insert(location.object);
        known.functions.extend(columns.function.and_then(|it| tables.label(location.labels, it)));
        known.sides |= sides;
    }
    let mut by_name: BTreeMap<&str, Vec<CompiledPath>> = BTreeMap::new();
    for compiled in compiled.into_values() {
        by_name.entry(last_parts(compiled.path, 1)).or_default().push(compiled);
    }

    let programs = Programs { tables, presence: &presence };
    let mut namings = FxHashMap::default();
    for namesakes in by_name.into_values().filter(|namesakes| namesakes.len() > 1) {
        let files = files(namesakes, programs);
        for (SourceFile { paths, .. }, parts) in
            files.iter().zip(distinguishing_parts(&files, programs))
        {
            let naming = || Naming { path: paths[0].path.to_owned(), parts };
            namings.extend(paths.iter().map(|compiled| (compiled.path.to_owned(), naming())));
        }
    }
    namings
}

/// What is known of the profile's objects.
#[derive(Clone, Copy)]
struct Programs<'a> {
    tables: &'a Tables,
    presence: &'a Presence,
}

impl Programs<'_> {
    fn name_and_sides(self, object: ObjectId) -> (StrId, SideSet) {
        (self.tables.objects[object].name, self.presence.objects[object.index()])
    }
}

/// The builds that some paths were compiled into.
#[derive(Default)]
struct Builds {
    /// Each object, with the sides on which those paths have samples.
    objects: FxHashMap<ObjectId, SideSet>,
    /// The objects' names, with the sides that ran them. Two names for each set of sides are enough
    /// to find one that differs from any given name.
    names: Vec<(StrId, SideSet)>,
}

impl Builds {
    fn add(&mut self, path: &CompiledPath, programs: Programs) {
        for &object in &path.objects {
            *self.objects.entry(object).or_default() |= path.sides;
            let (name, sides) = programs.name_and_sides(object);
            let on_these_sides = self.names.iter().filter(|known| known.1 == sides).count();
            if on_these_sides < 2 && !self.names.contains(&(name, sides)) {
                self.names.push((name, sides));
            }
        }
    }

    /// Whether `path` is certainly a different file from one of these paths. That is so if one
    /// build has both, or if two programs on the same side have one each. Two builds of one program
    /// prove nothing, since they may have been built in different folders.
    fn tell_apart(&self, path: &CompiledPath, programs: Programs) -> bool {
        path.objects.iter().any(|&object| {
            let has_build_id = !programs.tables.objects[object].build_id.is_empty();
            let (name, sides) = programs.name_and_sides(object);
            self.objects
                .get(&object)
                .is_some_and(|known| has_build_id || known.intersects(path.sides))
                || self.names.iter().any(|known| known.0 != name && known.1.intersects(sides))
        })
    }
}

/// Groups paths into files. Paths are joined if they share a function and are not certainly
/// different. A path that fits several files joins the one with the longest common suffix.
fn files<'a>(mut paths: Vec<CompiledPath<'a>>, programs: Programs) -> Vec<SourceFile<'a>> {
    paths.sort_by_key(|compiled| (Reverse(compiled.sides), compiled.path));
    let mut files: Vec<SourceFile> = Vec::new();
    // The keys are paths with their components reversed, so neighbours have similar suffixes.
    let mut by_ending: BTreeMap<Vec<&str>, usize> = BTreeMap::new();
    let mut by_function: FxHashMap<StrId, Vec<usize>> = FxHashMap::default();
    for new in paths {
        let ending: Vec<&str> = new.path.rsplit('/').collect();
        let before = by_ending.range::<Vec<_>, _>(..&ending).rev().take(MOST_COMPARED);
        let after = by_ending.range::<Vec<_>, _>(&ending..).take(MOST_COMPARED);
        let with_function = new.functions.iter().filter_map(|it| by_function.get(it)).flatten();
        let candidates: BTreeSet<usize> =
            before.chain(after).map(|(_, file)| file).chain(with_function).copied().collect();
        let fits = |&file: &usize| {
            !files[file].builds.tell_apart(&new, programs)
                && new.functions.iter().any(|function| files[file].functions.contains(function))
        };
        let likeness = |&file: &usize| {
            files[file].paths[0].path.rsplit('/').zip(&ending).take_while(|(a, b)| a == *b).count()
        };
        let found = candidates.into_iter().filter(fits).max_by_key(likeness);
        let position = found.unwrap_or_else(|| {
            by_ending.insert(ending, files.len());
            files.push(SourceFile::default());
            files.len() - 1
        });
        let file = &mut files[position];
        for &function in new.functions.iter().filter(|&&it| file.functions.insert(it)) {
            let owners = by_function.entry(function).or_default();
            owners.extend((owners.len() < MOST_COMPARED).then_some(position));
        }
        file.builds.add(&new, programs);
        file.paths.push(new);
    }
    files
}

/// For each file, the fewest trailing path components that tell it from every different file.
fn distinguishing_parts(files: &[SourceFile], programs: Programs) -> Vec<usize> {
    let is_ambiguous = |alike: &&[usize]| {
        let mut earlier = Builds::default();
        alike.iter().map(|&file| &files[file].paths).any(|paths| {
            let differs = paths.iter().any(|path| earlier.tell_apart(path, programs));
            paths.iter().for_each(|path| earlier.add(path, programs));
            differs
        })
    };
    let mut needed = vec![1; files.len()];
    let mut open: Vec<usize> = (0..files.len()).collect();
    for parts in 1.. {
        let ending = |&file: &usize| last_parts(files[file].paths[0].path, parts);
        open.sort_by_cached_key(ending);
        let groups = open.chunk_by(|a, b| ending(a) == ending(b));
        open = groups.filter(is_ambiguous).flatten().copied().collect();
        if open.is_empty() {
            break;
        }
        open.iter().for_each(|&file| needed[file] = parts + 1);
    }
    needed
}
