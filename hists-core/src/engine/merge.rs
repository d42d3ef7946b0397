//! Merging the rows that agree in everything but their cost.
//!
//! This is the loop that sees every sample. Its cost is in cache misses, one in the index and one
//! at the merged row, so rows are taken in groups whose misses overlap.

use std::hint::black_box;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::row_index::{RowHash, RowIndex};
use crate::model::*;
use crate::{Error, Result};

const GROUP_ROWS: usize = 128;

/// Merges rows whose ids are all of the same tables. They stay in the order of their first samples.
#[derive(Default)]
pub struct Merger {
    rows: Vec<Row>,
    index: RowIndex,
    measures: MeasureSums,
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let position = self.add_cost(row, RowHash::of(row))?;
        if measures.is_empty() { Ok(()) } else { self.measures.add(position, measures, meta) }
    }

    /// Adds what `change` makes of each of `rows`. It is much faster than one by one.
    #[doc(hidden)]
    #[inline]
    pub fn add_all(
        &mut self,
        rows: &Rows,
        change: impl Fn(&Row) -> Row,
        meta: &Meta,
    ) -> Result<()> {
        let (mut hashes, mut positions) = ([RowHash::default(); GROUP_ROWS], [0; GROUP_ROWS]);
        let mut measures = rows.measures.as_slice();
        for (first, group) in (0..).step_by(GROUP_ROWS).zip(rows.rows.chunks(GROUP_ROWS)) {
            let hashes = &mut hashes[..group.len()];
            hashes.iter_mut().zip(group).for_each(|(hash, row)| *hash = RowHash::of(&change(row)));
            self.warm(hashes, &mut positions);
            for ((row, &hash), position) in group.iter().zip(&*hashes).zip(&mut positions) {
                *position = self.add_cost(&change(row), hash)?;
            }
            let end = first + group.len() as u32;
            let due = measures.iter().take_while(|measured| measured.index < end).count();
            if let Some(due @ [_, ..]) = measures.split_off(..due) {
                self.measures.warm(&positions[..group.len()]);
                for own in due.chunk_by(|a, b| a.index == b.index) {
                    self.measures.add(positions[(own[0].index - first) as usize], own, meta)?;
                }
            }
        }
        Ok(())
    }

    /// Brings into the cache what adding these rows will most likely touch.
    fn warm(&self, hashes: &[RowHash], guesses: &mut [u32]) {
        guesses.iter_mut().zip(hashes).for_each(|(guess, &hash)| *guess = self.index.guess(hash));
        let rows = guesses[..hashes.len()].iter().filter_map(|&at| self.rows.get(at as usize));
        black_box(rows.fold(0, |sum, row| sum ^ row.time ^ row.cpu as u64));
    }

    /// Returns the position of the merged row.
    #[inline(always)]
    fn add_cost(&mut self, row: &Row, hash: RowHash) -> Result<u32> {
        let position = self.index.position(row, hash, &self.rows);
        match self.rows.get_mut(position as usize) {
            Some(sum) => {
                sum.count = sum.count.checked_add(row.count).ok_or_else(Error::overflow)?;
                sum.period = sum.period.checked_add(row.period).ok_or_else(Error::overflow)?;
            }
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
    fn warm(&self, indexes: &[u32]) {
        let places = || indexes.iter().filter_map(|&index| self.places.get(index as usize));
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
