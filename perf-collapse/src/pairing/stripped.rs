//! Decides which stripped functions a diff can compare.
//!
//! A stripped function is named after its offset, and the same offset is another function in
//! another build. So only a build that every side ran keeps its stripped functions. Those of any
//! other build become unresolved code, for which a diff has one entry in each object.

use hists_core::model::{Id, Object, Profile, SymbolId};
use rustc_hash::FxHashMap;

use super::presence::{Presence, SideSet};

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
