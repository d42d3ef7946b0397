//! One name for an event that recordings spell differently, such as `cycles:P` and `cpu/cycles/P`.
//!
//! Runs merge by the names of their events. Each run therefore takes the names of earlier runs
//! before it is merged.

use hists_core::events::{Counter, Identity, Levels, identities, rename};
use hists_core::model::{Id, Profile, SeriesId};
use rustc_hash::{FxHashMap, FxHashSet};

/// Two series are the same event if they have any such key in common.
type EventKey = (Counter, Levels, Option<String>, Option<String>);

fn keys(identity: &Identity) -> impl Iterator<Item = EventKey> {
    let Identity { counters, levels, core_kind, unit, .. } = identity;
    counters.iter().map(|counter| (counter.clone(), *levels, core_kind.clone(), unit.clone()))
}

/// The events of the runs so far.
#[derive(Default)]
pub struct EventNames {
    /// For each name under which runs are merged, the shortest spelling that any of them had.
    shortest: FxHashMap<String, String>,
    by_key: FxHashMap<EventKey, String>,
}

impl EventNames {
    /// Renames the events of `run` that an earlier run had under another name.
    pub fn unify(&mut self, run: &mut Profile) {
        let identities = identities(run);
        let names: Vec<String> = run.meta.series.iter().map(|it| it.event.clone()).collect();
        // If one run records a counter under two names, joining them would count it twice.
        let mut spellings: FxHashMap<EventKey, FxHashSet<&str>> = FxHashMap::default();
        for (identity, name) in identities.iter().zip(&names) {
            keys(identity).for_each(|key| _ = spellings.entry(key).or_default().insert(name));
        }
        let mut owners: FxHashMap<String, &str> =
            names.iter().map(|name| (name.clone(), name.as_str())).collect();
        for (at, (identity, name)) in identities.iter().zip(&names).enumerate() {
            let keys: Vec<_> = keys(identity).filter(|key| spellings[key].len() == 1).collect();
            let is_free = |known: &&String| owners.get(*known).is_none_or(|owner| owner == name);
            let known = keys.iter().filter_map(|key| self.by_key.get(key)).find(is_free);
            let known = known.filter(|_| !self.shortest.contains_key(name));
            let merged_name = known.unwrap_or(name).clone();
            if merged_name != *name {
                rename(run, SeriesId::at(at), &merged_name);
                owners.insert(merged_name.clone(), name);
            }
            for key in keys {
                self.by_key.entry(key).or_insert_with(|| merged_name.clone());
            }
            let shortest = self.shortest.entry(merged_name).or_insert_with(|| name.clone());
            if (name.len(), name) < (shortest.len(), &*shortest) {
                shortest.clone_from(name);
            }
        }
    }

    /// Gives each event its shortest spelling, so that the order of the inputs does not matter.
    pub fn shorten(&self, merged: &mut Profile) {
        for id in (0..merged.meta.series.len()).map(SeriesId::at) {
            let shortest = self.shortest.get(&merged.meta.series[id.index()].event);
            if let Some(name) = shortest.filter(|name| !self.shortest.contains_key(*name)) {
                rename(merged, id, name);
            }
        }
    }
}
