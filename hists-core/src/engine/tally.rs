//! Adding up rows into the entries of one section.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::children::{self, Charge, Charges, StackRow};
use super::classify::{Classifier, ContextId, Contribution, PlaceId};
use super::merge::MeasureSums;
use crate::limits::TABLE_CELLS;
use crate::model::*;
use crate::prefetch::{AHEAD, prefetch, prefetch_whole};
use crate::report::{Cost, Entry, Mode, Section};
use crate::{Error, Result};

const TASK_ENTRIES: usize = 4096;
/// Classifying one location at random takes about as long as classifying this many in order.
const RANDOM_ACCESS_COST: usize = 2;
/// With more series side by side than this, entries times series may far exceed the rows.
const FEW_SERIES: usize = 16;
/// The number of tables among which [`Tally::others`] is divided.
const SHARDS: usize = 1024;

/// Entries under construction. A *position* is that of a series in the section.
#[derive(Default)]
struct Tally {
    ids: Vec<(ContextId, PlaceId)>,
    /// The context and the number of each place's first entry. Most places have only one entry, and
    /// so need no look-up in `others`.
    first_of_place: Vec<Option<(ContextId, u32)>>,
    /// The place and the number of each context's first entry that `first_of_place` does not hold.
    /// Under a key such as `trace`, which differs for every sample, most contexts have only one
    /// entry. Without this list, a report of 320 MB of system calls takes about 7% longer.
    first_of_context: Vec<Option<(PlaceId, u32)>>,
    /// The other entries, divided by context. Rows of one context come together, as under the key
    /// `time`, so the table in use stays in the processor's cache. With a single table, a report of
    /// 160 MB of stacks by `time,sym` takes about 4% longer.
    others: Vec<FxHashMap<(ContextId, PlaceId), u32>>,
    depths: Vec<u32>,
    /// A cost for each entry and position, at [`cost_index`](Self::cost_index). `measures` uses the
    /// same index.
    costs: Vec<Cost>,
    measures: MeasureSums,
    /// The total of each series, by position.
    totals: Vec<Cost>,
    selected: Vec<Cost>,
}

impl Tally {
    fn new(series: usize) -> Self {
        let zeros = vec![Cost::default(); series];
        Self { totals: zeros.clone(), selected: zeros, ..Self::default() }
    }

    /// Reserves generously, because untouched capacity takes no physical memory, whereas growing
    /// copies.
    fn reserve(&mut self, places: usize) {
        let entries = places + places / 2;
        self.first_of_place.resize(places, None);
        self.ids.reserve(entries);
        self.depths.reserve(entries);
        self.costs.try_reserve(entries * self.totals.len().min(FEW_SERIES)).ok();
    }

    #[inline]
    fn check_size(&self) -> Result<()> {
        if self.totals.len() <= FEW_SERIES { Ok(()) } else { TABLE_CELLS.check(self.costs.len()) }
    }

    /// The number of an entry, which is added if it is new.
    #[inline]
    fn entry(&mut self, context: ContextId, place: PlaceId) -> usize {
        if place.index() >= self.first_of_place.len() {
            self.first_of_place.resize(place.index() + 1, None);
        }
        let next = self.ids.len() as u32;
        let entry = match *self.first_of_place[place.index()].get_or_insert((context, next)) {
            (first, entry) if first == context => entry,
            _ => self.later_entry_of_place(context, place, next),
        };
        if entry == next {
            make_room(&mut self.costs, self.totals.len());
            self.ids.push((context, place));
            self.costs.resize(self.ids.len() * self.totals.len(), Cost::default());
            self.depths.push(0);
        }
        entry as usize
    }

    /// The number of an entry that is not the first of its place. A new entry gets `next`.
    fn later_entry_of_place(&mut self, context: ContextId, place: PlaceId, next: u32) -> u32 {
        if context.index() >= self.first_of_context.len() {
            self.first_of_context.resize(context.index() + 1, None);
            self.others.resize_with(SHARDS.min(context.index() + 1), FxHashMap::default);
        }
        match *self.first_of_context[context.index()].get_or_insert((place, next)) {
            (first, entry) if first == place => entry,
            _ => *self.others[context.index() % SHARDS].entry((context, place)).or_insert(next),
        }
    }

    /// Prefetches what the rows after `index` will touch. Each look-up depends on the one before it
    /// (place, entry, cost), so each is prefetched at a shorter distance. Without this,
    /// perf-collapse takes 6% longer for a flat report of 100,000 entries.
    #[inline(always)]
    fn look_ahead(&self, classifier: &Classifier<'_>, index: usize) {
        let rows = &classifier.profile.rows.rows[index..];
        let Some(next) = rows.first_chunk::<{ 2 * AHEAD }>() else { return };
        let places = classifier.known_places();
        let location = |steps: usize| next[steps * AHEAD / 2].location.index();
        prefetch(places, location(3));
        prefetch(&classifier.levels, location(3));
        prefetch(&self.first_of_place, places[location(2)] as usize);
        if let Some(&Some((_, entry))) = self.first_of_place.get(places[location(1)] as usize) {
            prefetch_whole(&self.costs, self.cost_index(entry as usize, 0));
        }
    }

    #[inline]
    fn cost_index(&self, entry: usize, position: u32) -> usize {
        entry * self.totals.len() + position as usize
    }

    #[inline]
    fn add_to_total(&mut self, position: u32, sample: Contribution, level: Level) -> Result<()> {
        let total = &mut self.totals[position as usize];
        let sums =
            total.samples.checked_add(sample.count).zip(total.period.checked_add(sample.period));
        sums.map(|_| add_self(total, sample, level)).ok_or_else(Error::overflow)
    }

    fn add_children(&mut self, &Charge { context, position, place, inclusive }: &Charge) {
        let entry = self.entry(context, place);
        let index = self.cost_index(entry, position);
        self.costs[index].children_samples += inclusive.samples;
        self.costs[index].children += inclusive.period;
        self.depths[entry] = self.depths[entry].max(inclusive.depth);
    }

    fn into_section(self, classifier: &Classifier<'_>, series: &[SeriesId]) -> Section {
        drop((self.first_of_place, self.first_of_context, self.others));
        let parts = self.ids.par_iter().zip(self.costs.par_chunks(series.len())).zip(self.depths);
        let mut entries: Vec<Entry> = parts
            .with_min_len(TASK_ENTRIES)
            .map(|((&(context, place), costs), depth)| Entry {
                values: classifier.join(context, place),
                costs: costs.to_vec(),
                depth,
                ..Entry::default()
            })
            .collect();
        let columns = &classifier.profile.meta.columns;
        let is_shown = |measured: &Measured| !columns[measured.column.index()].is_internal();
        for measured in self.measures.finish().into_iter().filter(is_shown) {
            let (index, count) = (measured.index as usize, series.len());
            entries[index / count]
                .measures
                .push(Measured { index: (index % count) as u32, ..measured });
        }
        let Self { totals, selected, .. } = self;
        Section { series: series.to_vec(), totals, selected, entries, ..Section::default() }
    }
}

/// No sum of an entry can overflow, as each is at most its series' total, which is checked.
#[inline]
fn add_self(cost: &mut Cost, sample: Contribution, level: Level) {
    cost.samples += sample.count;
    cost.period += sample.period;
    // Multiplying avoids a branch on the level, which would often be mispredicted.
    cost.kernel += sample.period * u64::from(level == Level::Kernel);
    cost.user += sample.period * u64::from(level == Level::User);
}

fn children_are_self(cost: &mut Cost) {
    (cost.children_samples, cost.children) = (cost.samples, cost.period);
}

/// Adds up `rows`, each given by its position in the profile, into a section that has no name yet.
/// They must be in order. Those that add to some entry are marked in `used`.
pub(super) fn tally(
    classifier: &mut Classifier<'_>,
    series: &[SeriesId],
    rows: impl Iterator<Item = usize>,
    used: &mut [bool],
) -> Result<Section> {
    let with_children = classifier.query.has_children() && classifier.query.mode == Mode::Samples;
    let (mut tally, mut stack_rows) = (Tally::new(series.len()), Vec::new());
    add_rows(&mut tally, classifier, series, rows, used, |stack_row| {
        if with_children {
            stack_rows.push(stack_row);
        }
    })?;
    if with_children {
        add_children(&mut tally, classifier, stack_rows, used)?;
    } else {
        tally.costs.iter_mut().for_each(children_are_self);
    }
    tally.totals.iter_mut().chain(&mut tally.selected).for_each(children_are_self);
    Ok(tally.into_section(classifier, series))
}

/// Adds up Self and the measures. It calls `on_selected` for each row whose context passes the
/// selections.
fn add_rows(
    tally: &mut Tally,
    classifier: &mut Classifier<'_>,
    series: &[SeriesId],
    rows: impl Iterator<Item = usize>,
    used: &mut [bool],
    mut on_selected: impl FnMut(StackRow),
) -> Result<()> {
    let profile = classifier.profile;
    let mut positions = Vec::from_iter(series.iter().copied().zip(0..));
    positions.sort_unstable();
    let mut later_measures = profile.rows.measures.as_slice();
    classifier.prepare_for(rows.size_hint().0 * RANDOM_ACCESS_COST);
    tally.reserve(classifier.place_count());
    for index in rows {
        tally.look_ahead(classifier, index);
        let row = &profile.rows.rows[index];
        let Ok(found) = positions.binary_search_by_key(&row.series, |it| it.0) else {
            continue;
        };
        let position = positions[found].1;
        let measures = take_measures(&mut later_measures, index as u32);
        classifier.for_each_contribution(
            row,
            #[inline(always)]
            |classifier, sample| {
                let level = classifier.levels[sample.location.index()];
                tally.add_to_total(position, sample, level)?;
                let Some(context) = sample.context.filter(|_| level != Level::Guest) else {
                    return Ok(());
                };
                on_selected(StackRow { context, position, row: index as u32 });
                let Some(place) = classifier.place(sample.location) else { return Ok(()) };
                used[index] = true;
                let entry = tally.entry(context, place);
                tally.check_size()?;
                let cost = tally.cost_index(entry, position);
                add_self(&mut tally.costs[cost], sample, level);
                add_self(&mut tally.selected[position as usize], sample, level);
                if measures.is_empty() {
                    return Ok(());
                }
                tally.measures.add(cost as u32, measures, &profile.meta)
            },
        )?;
    }
    Ok(())
}

/// Takes from `measures` those of the row at `index`, and drops any of earlier rows.
#[inline]
fn take_measures<'a>(measures: &mut &'a [Measured], index: u32) -> &'a [Measured] {
    if measures.first().is_some_and(|first| first.index < index) {
        *measures = &measures[measures.partition_point(|measured| measured.index < index)..];
    }
    let count = measures.iter().take_while(|measured| measured.index == index).count();
    measures.split_off(..count).unwrap_or_default()
}

fn add_children(
    tally: &mut Tally,
    classifier: &mut Classifier<'_>,
    stack_rows: Vec<StackRow>,
    used: &mut [bool],
) -> Result<()> {
    for Charges { charges, selected_by_caller } in children::charge(classifier, stack_rows) {
        for charge in &charges {
            tally.add_children(charge);
            tally.check_size()?;
        }
        // Such a row is in some entry's Children, so it counts as selected.
        for StackRow { position, row, .. } in selected_by_caller {
            let Row { location, count, period, .. } = classifier.profile.rows.rows[row as usize];
            let sample = Contribution { context: None, location, count, period };
            let level = classifier.levels[location.index()];
            add_self(&mut tally.selected[position as usize], sample, level);
            used[row as usize] = true;
        }
    }
    Ok(())
}
