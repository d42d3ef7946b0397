//! Merging the rows that agree in everything but their cost.
//!
//! This is the loop that sees every sample. Its cost is in cache misses, one in the index and one
//! at the merged row, so rows are taken in groups whose misses overlap, and workers look them up.

use std::hint::black_box;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::row_index::{RowHash, RowIndex};
use crate::model::*;
use crate::{Error, Result};

const GROUP_ROWS: usize = 128;
const TASK_GROUPS: usize = 16;
/// The position of a row for which none like it has been found.
const NEW: u32 = u32::MAX;

/// Where a row goes.
#[derive(Clone, Copy, Default)]
struct Destination {
    hash: RowHash,
    position: u32,
}

/// Merges rows whose ids are all of the same tables. They stay in the order of their first samples.
#[derive(Default)]
pub struct Merger {
    rows: Vec<Row>,
    index: RowIndex,
    measures: MeasureSums,
    /// Kept for its memory.
    destinations: Vec<Destination>,
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let position = self.merge(row, RowHash::of(row))?;
        if measures.is_empty() { Ok(()) } else { self.measures.add(position, measures, meta) }
    }

    /// Adds what `change` makes of each of `rows`, whose cost it must leave alone. It is much
    /// faster than one by one.
    #[doc(hidden)]
    #[inline]
    pub fn add_all(
        &mut self,
        rows: &Rows,
        change: impl Fn(&Row) -> Row + Sync,
        meta: &Meta,
    ) -> Result<()> {
        let mut destinations = std::mem::take(&mut self.destinations);
        destinations.resize(rows.rows.len(), Destination::default());
        let is_shared_out = rows.rows.len() >= 4 * TASK_GROUPS * GROUP_ROWS;
        if is_shared_out {
            let groups =
                rows.rows.par_chunks(GROUP_ROWS).zip(destinations.par_chunks_mut(GROUP_ROWS));
            groups
                .with_min_len(TASK_GROUPS)
                .for_each(|(group, destinations)| self.find(group, &change, destinations));
        }
        for (group, destinations) in
            rows.rows.chunks(GROUP_ROWS).zip(destinations.chunks_mut(GROUP_ROWS))
        {
            if is_shared_out {
                self.warm(destinations);
            } else {
                self.guess(group, &change, destinations);
                destinations.iter_mut().for_each(|it| it.position = NEW);
            }
            for (row, Destination { hash, position }) in group.iter().zip(destinations) {
                match self.rows.get_mut(*position as usize) {
                    Some(sum) => add_cost(sum, row)?,
                    None => *position = self.merge(&change(row), *hash)?,
                }
            }
        }
        self.add_measures(&rows.measures, &destinations, meta)?;
        self.destinations = destinations;
        Ok(())
    }

    /// Finds which of a group of rows have a merged row already.
    #[inline]
    fn find(&self, group: &[Row], change: &impl Fn(&Row) -> Row, destinations: &mut [Destination]) {
        self.guess(group, change, destinations);
        for (row, destination) in group.iter().zip(destinations) {
            destination.position =
                self.index.find(&change(row), destination.hash, &self.rows).unwrap_or(NEW);
        }
    }

    /// Gives them their hashes, and brings into the cache what finding them will touch.
    #[inline]
    fn guess(
        &self,
        group: &[Row],
        change: &impl Fn(&Row) -> Row,
        destinations: &mut [Destination],
    ) {
        for (row, destination) in group.iter().zip(&mut *destinations) {
            destination.hash = RowHash::of(&change(row));
        }
        // The shorter a loop is, the more of its cache misses overlap.
        destinations.iter_mut().for_each(|it| it.position = self.index.guess(it.hash));
        self.warm_rows(destinations);
    }

    /// Brings into the cache what adding these rows will touch.
    fn warm(&self, destinations: &[Destination]) {
        self.warm_rows(destinations);
        let hashes = destinations
            .iter()
            .map(|it| if it.position == NEW { it.hash } else { destinations[0].hash });
        black_box(hashes.fold(0, |sum, hash| sum ^ self.index.guess(hash)));
    }

    fn warm_rows(&self, destinations: &[Destination]) {
        let Some(last) = self.rows.len().checked_sub(1) else { return };
        let rows = destinations.iter().map(|it| &self.rows[last.min(it.position as usize)]);
        black_box(rows.fold(0, |sum, row| sum ^ row.time ^ row.cpu as u64));
    }

    fn add_measures(
        &mut self,
        mut measures: &[Measured],
        destinations: &[Destination],
        meta: &Meta,
    ) -> Result<()> {
        while let Some(first) = measures.first().map(|first| first.index as usize) {
            let group = &destinations[first..destinations.len().min(first + GROUP_ROWS)];
            self.measures.warm(group.iter().map(|it| it.position));
            let count = measures.partition_point(|it| (it.index as usize) < first + GROUP_ROWS);
            let due = measures.split_off(..count).unwrap_or_default();
            for own in due.chunk_by(|a, b| a.index == b.index) {
                self.measures.add(destinations[own[0].index as usize].position, own, meta)?;
            }
        }
        Ok(())
    }

    /// Returns the position of the merged row.
    #[inline(always)]
    fn merge(&mut self, row: &Row, hash: RowHash) -> Result<u32> {
        let position = self.index.position(row, hash, &self.rows);
        match self.rows.get_mut(position as usize) {
            Some(sum) => add_cost(sum, row)?,
            None => {
                make_room(&mut self.rows, 1);
                self.rows.push(*row);
            }
        }
        Ok(position)
    }

    /// How many merged rows there are.
    #[doc(hidden)]
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// A copy of the merged rows so far.
    pub(super) fn snapshot(&self) -> Rows {
        Rows { rows: self.rows.clone(), measures: self.measures.clone().finish() }
    }

    /// The merged rows.
    pub fn finish(self) -> Rows {
        Rows { rows: self.rows, measures: self.measures.finish() }
    }
}

#[inline(always)]
fn add_cost(sum: &mut Row, row: &Row) -> Result<()> {
    sum.count = sum.count.checked_add(row.count).ok_or_else(Error::overflow)?;
    sum.period = sum.period.checked_add(row.period).ok_or_else(Error::overflow)?;
    Ok(())
}

/// The merged measures of numbered things, each of which usually has the same few every time.
#[derive(Clone, Default)]
pub(super) struct MeasureSums {
    /// Those with which each thing first came, side by side.
    sums: Vec<Measured>,
    /// For each thing, where they are.
    places: Vec<Range<u32>>,
    /// Those that a thing gained later.
    later: FxHashMap<(u32, ColumnId), Amount>,
}

impl MeasureSums {
    fn warm(&self, indexes: impl Iterator<Item = u32> + Clone) {
        let places = || indexes.clone().filter_map(|index| self.places.get(index as usize));
        black_box(places().fold(0, |sum, place| sum ^ place.start));
        let ends = places().flat_map(|place| [place.start, place.end.wrapping_sub(1)]);
        let sums = ends.filter_map(|at| self.sums.get(at as usize));
        black_box(sums.fold(0, |sum, measured| sum ^ measured.index));
    }

    #[inline(never)]
    pub fn add(&mut self, index: u32, measures: &[Measured], meta: &Meta) -> Result<()> {
        if self.places.len() <= index as usize {
            let end = self.sums.len() as u32;
            self.places.resize(index as usize + 1, end..end);
        }
        let place = &mut self.places[index as usize];
        for new in measures {
            let own = &mut self.sums[place.start as usize..place.end as usize];
            if let Some(sum) = own.iter_mut().find(|sum| sum.column == new.column) {
                sum.amount = combine(meta, Some(sum.amount), new)?;
            } else if place.end as usize == self.sums.len() {
                make_room(&mut self.sums, 1);
                self.sums.push(Measured { index, ..*new });
                place.end += 1;
            } else {
                let key = (index, new.column);
                self.later.insert(key, combine(meta, self.later.get(&key).copied(), new)?);
            }
        }
        Ok(())
    }

    /// In the order of the things, and then of the columns.
    pub fn finish(mut self) -> Vec<Measured> {
        let measured = |((index, column), amount)| Measured { index, column, amount };
        self.sums.extend(self.later.into_iter().map(measured));
        self.sums.sort_unstable_by_key(|sum| (sum.index, sum.column));
        self.sums
    }
}

/// What a measure becomes when `new` is merged into it.
pub(super) fn combine(meta: &Meta, so_far: Option<Amount>, new: &Measured) -> Result<Amount> {
    let Some(so_far) = so_far else { return Ok(new.amount) };
    match meta.columns[new.column.index()].kind {
        ColumnKind::Measure(Merge::Min) => Ok(so_far.min(new.amount)),
        ColumnKind::Measure(Merge::Max) => Ok(so_far.max(new.amount)),
        _ => so_far.checked_add(new.amount).ok_or_else(Error::overflow),
    }
}
