//! Decides which stripped functions a diff can compare.
//!
//! A stripped function is named after its offset, and the same offset is another function in
//! another build. So only a build that every side ran keeps its stripped functions. Those of any
//! other build become unresolved code, for which a diff has one entry in each object.
//!
//! If only one side's build is stripped, the other's names pair with nothing. Each of its functions
//! would be judged 100% faster, and the unresolved code slower. So that side loses its names too.

use std::collections::BTreeMap;

use hists_core::model::{Id, LabelsId, Object, Profile, StrId, SymbolId};
use hists_core::report::percent;
use hists_core::source::describes_line;
use rustc_hash::FxHashMap;

use super::presence::{Presence, SideSet};

/// A side lacks an object's names if at most this percentage of its samples there have one. A
/// stripped file still names a few functions, such as its stubs.
const FEW_NAMED: f64 = 10.0;
/// A side has an object's names if more than this percentage of its samples there have one.
const MOSTLY_NAMED: f64 = 50.0;
/// A side with fewer samples in an object is not judged, because its percentage may be chance.
const ENOUGH_SAMPLES: u64 = 20;

pub fn forget_unless_shared(profile: &mut Profile) {
    let tables = &profile.tables;
    let has_name = Vec::from_iter(tables.symbols.iter().map(|(id, _)| tables.has_name(id)));
    if !has_name[1..].contains(&false) {
        return;
    }
    let presence = Presence::new(profile);
    let mut sides_of_build: FxHashMap<_, SideSet> = FxHashMap::default();
    for (object, &sides) in tables.objects.items().iter().zip(&presence.objects) {
        *sides_of_build.entry((object.name, &object.build_id)).or_default() |= sides;
    }
    let is_shared = |object: &Object| {
        !object.build_id.is_empty()
            && sides_of_build[&(object.name, &object.build_id)] == presence.all
    };
    let is_shared = Vec::from_iter(tables.objects.items().iter().map(is_shared));
    for location in profile.tables.locations.items_mut() {
        if !has_name[location.symbol.index()] && !is_shared[location.object.index()] {
            location.symbol = SymbolId::NONE;
        }
    }
}

/// Drops the function names and source lines of each object that has names on one side and lacks
/// them on another. Returns a warning for each such object.
pub fn forget_unless_named_on_all_sides(profile: &mut Profile) -> Vec<String> {
    let unnamed = unnamed_on_a_side(profile);
    if unnamed.is_empty() {
        return Vec::new();
    }
    let Profile { meta, tables, .. } = profile;
    let mut without_lines: FxHashMap<LabelsId, LabelsId> = FxHashMap::default();
    for location in tables.locations.items_mut() {
        if unnamed.contains_key(&tables.objects[location.object].name) {
            location.symbol = SymbolId::NONE;
            location.labels = *without_lines.entry(location.labels).or_insert_with(|| {
                let mut labels = tables.labels[location.labels].clone();
                labels.retain(|label| !describes_line(&meta.columns[label.column.index()]));
                tables.labels.intern(labels)
            });
        }
    }
    let warn = |(object, side): (StrId, usize)| {
        let (object, side) = (&tables.strings[object], &meta.sides[side]);
        format!(
            "{side} has no names for the code of {object}, so that file is compared as a whole; \
             for its functions, give perf-ingest an unstripped copy with --files-from"
        )
    };
    unnamed.into_iter().map(warn).collect()
}

/// The objects that have function names on one side and lack them on another. Each object's name
/// maps to a side that lacks the function names.
fn unnamed_on_a_side(Profile { meta, tables, rows, .. }: &Profile) -> BTreeMap<StrId, usize> {
    // For each object and side, the samples that have a function, and all samples.
    let mut samples = vec![[0_u64; 2]; tables.objects.len() * meta.sides.len()];
    for row in &rows.rows {
        let location = &tables.locations[row.location];
        let side = meta.series[row.series.index()].side as usize;
        let [named, all] = &mut samples[location.object.index() * meta.sides.len() + side];
        *named = named.saturating_add(row.count * u64::from(location.symbol != SymbolId::NONE));
        *all = all.saturating_add(row.count);
    }
    let mut by_name: BTreeMap<StrId, Vec<[u64; 2]>> = BTreeMap::new();
    for (object, own) in tables.objects.items().iter().zip(samples.chunks(meta.sides.len())) {
        let sums = by_name.entry(object.name).or_insert_with(|| vec![[0; 2]; own.len()]);
        for (sum, own) in sums.as_flattened_mut().iter_mut().zip(own.as_flattened()) {
            *sum = sum.saturating_add(*own);
        }
    }
    let lacking_side = |(name, sides): (StrId, Vec<[u64; 2]>)| {
        let share = |&[named, all]: &[u64; 2]| (all >= ENOUGH_SAMPLES).then(|| percent(named, all));
        let lacking = sides.iter().position(|it| share(it).is_some_and(|it| it <= FEW_NAMED))?;
        let is_named = sides.iter().filter_map(share).any(|share| share > MOSTLY_NAMED);
        (is_named && name != StrId::EMPTY).then_some((name, lacking))
    };
    by_name.into_iter().filter_map(lacking_side).collect()
}
