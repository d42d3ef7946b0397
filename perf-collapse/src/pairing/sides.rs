//! Assigns runs to the sides of a diff, and makes the sides' events comparable.

use std::collections::BTreeSet;
use std::path::Path;

use hists_core::engine::JoinedSeries;
use hists_core::events::{Levels, identities, rename};
use hists_core::model::{Id, Meta, Profile, SeriesId};
use hists_core::ui::Ui;
use hists_core::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::notes::note;

/// The sides of a diff.
pub struct Sides {
    names: Vec<String>,
    /// For each side, the events of its runs so far.
    events: Vec<BTreeSet<String>>,
}

impl Sides {
    pub fn new(paths: &[&Path]) -> Self {
        Self {
            names: paths.iter().map(|path| path.display().to_string()).collect(),
            events: vec![BTreeSet::new(); paths.len()],
        }
    }

    /// Puts a run on `side`.
    pub fn assign(&mut self, run: &mut Profile, side: usize) -> Result<()> {
        let meta = &mut run.meta;
        if !meta.sides.is_empty() {
            return Err(Error::usage(
                "it is a diff already; leave out --diff to give it other keys",
            ));
        }
        meta.sides.clone_from(&self.names);
        meta.runs.iter_mut().for_each(|run| run.side = side as u32);
        meta.series.iter_mut().for_each(|it| (it.side, it.group) = (side as u32, None));
        let (earlier, own) = (&mut self.events[side], meta.series.iter().map(|it| &it.event));
        if !earlier.is_empty() && own.len() > 0 && !own.clone().any(|it| earlier.contains(it)) {
            return Err(Error::failed(format!(
                "a run has none of the events of the runs before it; record {}",
                listed(earlier.iter().map(String::as_str))
            )));
        }
        earlier.extend(own.cloned());
        Ok(())
    }

    /// Notes that the runs so far now call their event `old` by the name `new`.
    pub fn rename_event(&mut self, old: &str, new: &str) {
        for events in &mut self.events {
            if events.remove(old) {
                events.insert(new.to_owned());
            }
        }
    }

    /// Matches events that differ between sides only in their kind of core or their privilege
    /// levels. Fails if a side has no event in common with the baseline.
    pub fn pair_events(&self, diff: &mut Profile, ui: &Ui) -> Result<()> {
        if differ_in_core_kinds(diff)
            && let Some(joined) = JoinedSeries::of(diff)
        {
            joined.apply(diff)?;
        }
        narrow_to_common_levels(diff, ui);
        let baseline = events_of(&diff.meta, 0);
        match (1..self.names.len()).find(|&it| events_of(&diff.meta, it).is_disjoint(&baseline)) {
            None => Ok(()),
            Some(side) => Err(Error::failed(format!(
                "it has none of the baseline's events; record {}",
                listed(baseline)
            ))
            .at(&self.names[side])),
        }
    }
}

fn events_of(meta: &Meta, side: usize) -> BTreeSet<&str> {
    let own = meta.series.iter().filter(|series| series.side as usize == side);
    own.map(|series| series.event.as_str()).collect()
}

fn listed<'a>(events: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(events).join(", ")
}

/// Whether the sides ran on different kinds of core, as when only one used a hybrid processor.
fn differ_in_core_kinds(diff: &Profile) -> bool {
    let mut kinds = vec![BTreeSet::new(); diff.meta.sides.len()];
    for (series, identity) in diff.meta.series.iter().zip(identities(diff)) {
        kinds[series.side as usize].insert(identity.core_kind);
    }
    kinds.windows(2).any(|pair| pair[0] != pair[1])
}

/// perf records `cycles` for root, but only `cycles:u` for an unprivileged user. Kernel samples
/// would then look like a change, so they are dropped, and both events take the name of the
/// narrower one.
fn narrow_to_common_levels(diff: &mut Profile, ui: &Ui) {
    let (meta, identities) = (&diff.meta, identities(diff));
    let names: FxHashSet<_> = meta.series.iter().map(|it| (it.side, it.event.as_str())).collect();
    let counts = |at: usize| {
        let identity = &identities[at];
        (&identity.counters[0], &identity.core_kind, &identity.unit)
    };
    let mut alike: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    (0..identities.len()).for_each(|at| alike.entry(counts(at)).or_default().push(at));

    let mut pairings: Vec<(usize, String, Levels)> = Vec::new();
    let mut is_paired = vec![false; identities.len()];
    for (first, baseline) in meta.series.iter().enumerate().filter(|(_, it)| it.side == 0) {
        let (mut members, mut narrowest) = (vec![first], first);
        for &at in &alike[&counts(first)] {
            let series = &meta.series[at];
            let is_spare = !names.contains(&(0, series.event.as_str()))
                && !names.contains(&(series.side, baseline.event.as_str()));
            let is_candidate = !is_paired[at]
                && (series.event == baseline.event || is_spare)
                && members.iter().all(|&member| meta.series[member].side != series.side);
            let so_far = identities[narrowest].levels;
            let Some(common) = so_far.common(identities[at].levels).filter(|_| is_candidate) else {
                continue;
            };
            narrowest = if common == so_far { narrowest } else { at };
            members.push(at);
            is_paired[at] = true;
        }
        let (name, levels) = (&meta.series[narrowest].event, identities[narrowest].levels);
        pairings.extend(members.into_iter().map(|at| (at, name.clone(), levels)));
    }

    let mut kept_levels: Vec<Option<Levels>> = vec![None; identities.len()];
    for (at, name, levels) in pairings {
        if identities[at].levels != levels {
            let series = &diff.meta.series[at];
            let text = format!(
                "{}: its {} is compared as {name}, without the samples that the other side could \
                 not have",
                diff.meta.sides[series.side as usize], series.event
            );
            note(&mut diff.meta, &text);
            ui.warn(text);
            kept_levels[at] = Some(levels);
        }
        rename(diff, SeriesId::at(at), &name);
    }
    if kept_levels.iter().any(Option::is_some) {
        let is_kept = Vec::from_iter(diff.rows.rows.iter().map(|row| {
            let level = diff.tables.locations[row.location].level;
            kept_levels[row.series.index()].is_none_or(|levels| levels.include(level))
        }));
        diff.rows.retain(|row| is_kept[row]);
    }
}

/// Warns of events that a side lacks, and of runs whose variance is unknown.
pub fn warnings(meta: &Meta) -> Vec<String> {
    let mut warnings = Vec::new();
    let all: BTreeSet<&str> = meta.series.iter().map(|series| series.event.as_str()).collect();
    for (side, name) in meta.sides.iter().enumerate() {
        for event in all.difference(&events_of(meta, side)) {
            warnings.push(format!("{name} lacks the event {event}, which is left out"));
        }
    }
    if !meta.detail.runs {
        warnings.push("a side's runs were merged into one, so their spread is unknown; join their streams with `cat` instead".into());
    }
    warnings
}
