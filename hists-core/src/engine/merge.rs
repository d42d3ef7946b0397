//! Merging the rows that agree in everything but their cost.
//!
//! This loop sees every sample, and its time goes to cache misses. It therefore prefetches what
//! each row will touch. Rows that need a hash table are put aside and handled in groups, so that
//! their misses overlap.
//!
//! On two million memory loads, a report takes 70% longer without the prefetches for those groups,
//! and 8% longer without the prefetches for each row.

use std::hint::black_box;
use std::mem::take;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::row_index::{RowHash, RowIndex, have_same_key};
use crate::model::*;
use crate::prefetch::{AHEAD, prefetch_whole};
use crate::{Error, Result};

const GROUP_ROWS: usize = 128;

/// Merges rows whose ids refer to the same tables. Merged rows are in the order of their first
/// samples.
#[derive(Default)]
pub struct Merger {
    rows: Vec<Row>,
    index: RowIndex,
    measures: MeasureSums,
    /// Scratch space: the position of the merged row for each row of a batch.
    positions: Vec<u32>,
    /// Scratch space: the rows of a group that differ from the latest row of their stack, and so
    /// need a hash table.
    misses: Vec<(usize, RowHash)>,
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let position = self.merge(row, RowHash::of(row))?;
        if measures.is_empty() { Ok(()) } else { self.measures.add(position, measures, meta) }
    }

    /// Adds `change(row)` for each of `rows`. `change` must not alter a row's cost. This is much
    /// faster than calling [`add`](Self::add) for each row.
    #[inline]
    pub fn add_all(
        &mut self,
        rows: &Rows,
        change: impl Fn(&Row) -> Row,
        meta: &Meta,
    ) -> Result<()> {
        let (mut positions, mut misses) = (take(&mut self.positions), take(&mut self.misses));
        positions.resize(rows.rows.len(), 0);
        let all = &rows.rows[..];
        for start in (0..all.len()).step_by(GROUP_ROWS) {
            for at in start..all.len().min(start + GROUP_ROWS) {
                self.look_ahead(&all[at..]);
                let row = change(&all[at]);
                positions[at] = self.index.latest(&row);
                match self
                    .rows
                    .get_mut(positions[at] as usize)
                    .filter(|sum| have_same_key(sum, &row))
                {
                    Some(sum) => add_cost(sum, &row)?,
                    None => misses.push((at, self.index.hash_and_prefetch(&row))),
                }
            }
            for &(_, hash) in &misses {
                prefetch_whole(&self.rows, self.index.guess(hash) as usize);
            }
            for (at, hash) in misses.drain(..) {
                positions[at] = self.merge(&change(&all[at]), hash)?;
            }
        }
        self.add_measures(&rows.measures, &positions, meta)?;
        (self.positions, self.misses) = (positions, misses);
        Ok(())
    }

    #[inline(always)]
    fn look_ahead(&self, rows: &[Row]) {
        if let Some(next) = rows.first_chunk::<{ 2 * AHEAD }>() {
            self.index.prefetch_latest(&next[2 * AHEAD - 1]);
            let position = self.index.latest(&next[AHEAD]) as usize;
            prefetch_whole(&self.rows, position.min(self.rows.len()));
        }
    }

    fn add_measures(
        &mut self,
        mut measures: &[Measured],
        positions: &[u32],
        meta: &Meta,
    ) -> Result<()> {
        while let Some(first) = measures.first().map(|first| first.index as usize) {
            let group = &positions[first..positions.len().min(first + GROUP_ROWS)];
            self.measures.warm(group.iter().copied());
            let count = measures.partition_point(|it| (it.index as usize) < first + GROUP_ROWS);
            let due = measures.split_off(..count).unwrap_or_default();
            for own in due.chunk_by(|a, b| a.index == b.index) {
                self.measures.add(positions[own[0].index as usize], own, meta)?;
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

/// The merged measures of rows or entries, which are called owners here and are identified by an
/// index. An owner usually gets the same few measures every time, so those are stored together.
#[derive(Clone, Default)]
pub(super) struct MeasureSums {
    /// The measures that each owner had when it was first added, next to each other.
    sums: Vec<Measured>,
    /// For each owner, its part of `sums`.
    ranges: Vec<Range<u32>>,
    /// The measures that an owner gained later, when its part of `sums` could no longer grow.
    later: FxHashMap<(u32, ColumnId), Amount>,
}

impl MeasureSums {
    /// Reads the sums of these owners, only to bring them into the processor's cache. Without this,
    /// the plain pipeline takes about 50% longer on two million memory loads.
    fn warm(&self, indexes: impl Iterator<Item = u32> + Clone) {
        let ranges = || indexes.clone().filter_map(|index| self.ranges.get(index as usize));
        black_box(ranges().fold(0, |sum, range| sum ^ range.start));
        let ends = ranges().flat_map(|range| [range.start, range.end.wrapping_sub(1)]);
        let sums = ends.filter_map(|at| self.sums.get(at as usize));
        // A sum can lie across two cache lines, so both of its ends are read.
        black_box(sums.fold(0, |all, sum| all ^ sum.index ^ sum.amount.0 as u32));
    }

    #[inline(never)]
    pub fn add(&mut self, index: u32, measures: &[Measured], meta: &Meta) -> Result<()> {
        if self.ranges.len() <= index as usize {
            let end = self.sums.len() as u32;
            self.ranges.resize(index as usize + 1, end..end);
        }
        let range = &mut self.ranges[index as usize];
        for new in measures {
            let own = &mut self.sums[range.start as usize..range.end as usize];
            if let Some(sum) = own.iter_mut().find(|sum| sum.column == new.column) {
                sum.amount = combine(meta, Some(sum.amount), new)?;
            } else if range.end as usize == self.sums.len() {
                make_room(&mut self.sums, 1);
                self.sums.push(Measured { index, ..*new });
                range.end += 1;
            } else {
                let key = (index, new.column);
                self.later.insert(key, combine(meta, self.later.get(&key).copied(), new)?);
            }
        }
        Ok(())
    }

    /// All measures, ordered by owner and then by column.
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
    match meta.columns[new.column.index()].scope {
        Scope::Measure(Merge::Min) => Ok(so_far.min(new.amount)),
        Scope::Measure(Merge::Max) => Ok(so_far.max(new.amount)),
        _ => so_far.checked_add(new.amount).ok_or_else(Error::overflow),
    }
}
