//! Adding up rows into the entries of one section.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::children::{self, Descent};
use super::classify::{Classifier, ContextId, PlaceId, Sample};
use super::merge::combine;
use crate::model::*;
use crate::report::{Cost, Entry, Mode, Section};
use crate::{Error, Result};

/// Entries under construction. A *lane* is a position among the section's series.
pub(super) struct Tally {
    lanes: usize,
    ids: Vec<(ContextId, PlaceId)>,
    /// For each place, its first entry: most have no other, and so stay out of `others`.
    first_of_place: Vec<Option<(ContextId, u32)>>,
    others: FxHashMap<(ContextId, PlaceId), u32>,
    costs: Vec<Cost>,
    depths: Vec<u32>,
    measures: BTreeMap<(usize, u32, ColumnId), Amount>,
    totals: Vec<Cost>,
    selected: Vec<Cost>,
}

impl Tally {
    /// The position of an entry, which is added if it is new.
    #[inline]
    fn entry(&mut self, context: ContextId, place: PlaceId) -> usize {
        if place.index() >= self.first_of_place.len() {
            self.first_of_place.resize(place.index() + 1, None);
        }
        let next = self.ids.len() as u32;
        let entry = match *self.first_of_place[place.index()].get_or_insert((context, next)) {
            (first, entry) if first == context => entry,
            _ => *self.others.entry((context, place)).or_insert(next),
        };
        if entry == next {
            self.ids.push((context, place));
            self.costs.resize(self.ids.len() * self.lanes, Cost::default());
            self.depths.push(0);
        }
        entry as usize
    }

    /// Charges an entry for samples that were taken in it or beneath it.
    #[inline]
    pub fn add_children(&mut self, descent: &Descent, place: PlaceId, beneath: children::Beneath) {
        let entry = self.entry(descent.context, place);
        let cost = &mut self.costs[entry * self.lanes + descent.lane as usize];
        cost.children_samples += beneath.samples;
        cost.children += beneath.period;
        self.depths[entry] = self.depths[entry].max(beneath.depth);
    }
}

/// No sum of an entry can overflow, as each is at most its lane's total, which is checked.
fn add_self(cost: &mut Cost, sample: Sample, level: Level) {
    cost.samples += sample.count;
    cost.period += sample.period;
    match level {
        Level::Kernel => cost.kernel += sample.period,
        Level::User => cost.user += sample.period,
        Level::Hypervisor | Level::Guest => {}
    }
}

fn children_are_self(cost: &mut Cost) {
    (cost.children_samples, cost.children) = (cost.samples, cost.period);
}

/// Adds up `rows`, each given by its position in the profile, into a section that has no name yet.
/// Those that add to some entry are marked in `used`.
pub(super) fn tally(
    classifier: &mut Classifier<'_>,
    series: &[SeriesId],
    rows: impl Iterator<Item = usize>,
    used: &mut [bool],
) -> Result<Section> {
    let (profile, lanes) = (classifier.profile, series.len());
    let with_children = classifier.query.has_children() && classifier.query.mode == Mode::Samples;
    let mut lane_of = vec![None; profile.meta.series.len()];
    series.iter().zip(0..).for_each(|(series, lane)| lane_of[series.index()] = Some(lane));
    let mut tally = Tally {
        lanes,
        ids: Vec::new(),
        first_of_place: Vec::new(),
        others: FxHashMap::default(),
        costs: Vec::new(),
        depths: Vec::new(),
        measures: BTreeMap::new(),
        totals: vec![Cost::default(); lanes],
        selected: vec![Cost::default(); lanes],
    };
    let mut descents = Vec::new();
    for index in rows {
        let row = &profile.rows.rows[index];
        let Some(lane) = lane_of[row.series.index()] else { continue };
        classifier.samples(row, |classifier, sample| {
            let level = classifier.levels[sample.location.index()];
            let total = &mut tally.totals[lane as usize];
            let fits = total
                .samples
                .checked_add(sample.count)
                .and(total.period.checked_add(sample.period));
            fits.ok_or_else(Error::overflow)?;
            add_self(total, sample, level);
            let Some(context) = sample.context.filter(|_| level != Level::Guest) else {
                return Ok(());
            };
            let place = classifier.place(sample.location);
            if with_children {
                descents.push(Descent { context, lane, row: index as u32 });
            }
            let Some(place) = place else { return Ok(()) };
            used[index] = true;
            let entry = tally.entry(context, place);
            add_self(&mut tally.costs[entry * lanes + lane as usize], sample, level);
            add_self(&mut tally.selected[lane as usize], sample, level);
            add_measures(&mut tally, profile, index, entry, lane)
        })?;
    }
    tally.totals.iter_mut().chain(&mut tally.selected).for_each(children_are_self);
    if with_children {
        for passing in children::charge(classifier, &mut tally, descents) {
            // Such a row is in some entry's Children, so it counts as selected.
            let (row, selected) = (
                &profile.rows.rows[passing.row as usize],
                &mut tally.selected[passing.lane as usize],
            );
            let sample = Sample {
                context: None,
                location: row.location,
                count: row.count,
                period: row.period,
            };
            add_self(selected, sample, classifier.levels[row.location.index()]);
            children_are_self(selected);
            used[passing.row as usize] = true;
        }
    } else {
        tally.costs.iter_mut().for_each(children_are_self);
    }
    Ok(section(classifier, series, tally))
}

#[inline]
fn add_measures(
    tally: &mut Tally,
    profile: &Profile,
    row: usize,
    entry: usize,
    lane: u32,
) -> Result<()> {
    let measures = &profile.rows.measures;
    let first = measures.partition_point(|measured| (measured.index as usize) < row);
    for measured in measures[first..].iter().take_while(|measured| measured.index as usize == row) {
        let key = (entry, lane, measured.column);
        let merged = combine(&profile.meta, tally.measures.get(&key).copied(), measured)?;
        tally.measures.insert(key, merged);
    }
    Ok(())
}

fn section(classifier: &Classifier<'_>, series: &[SeriesId], tally: Tally) -> Section {
    let parts = tally.ids.iter().zip(tally.costs.chunks(tally.lanes)).zip(tally.depths);
    let mut entries: Vec<Entry> = parts
        .map(|((&(context, place), costs), depth)| Entry {
            values: classifier.join(context, place),
            costs: costs.to_vec(),
            depth,
            ..Entry::default()
        })
        .collect();
    for ((entry, index, column), amount) in tally.measures {
        entries[entry].measures.push(Measured { index, column, amount });
    }
    let (totals, selected) = (tally.totals, tally.selected);
    Section { series: series.to_vec(), totals, selected, entries, ..Section::default() }
}
