//! Merging the rows that agree in everything but their cost.
//!
//! This is the loop that sees every sample. Rows come in long runs from one thread, so each thread
//! has a small table of its own, which stays in the cache while the run lasts.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::model::*;
use crate::{Error, Result};

/// What rows have in common with their neighbours, unless they have columns or keep their time.
type RowContext = (LabelsId, i32, u64);

/// What tells the rows of one [`Bucket`] apart. The number stands for a [`RowContext`].
type CodeKey = (LocationId, StackId, BranchesId, u32);

/// So many additions wait, to be made in one loop in which their cache misses overlap.
const PENDING: usize = 512;

/// Merges rows whose ids are all of the same tables. They stay in the order of their first samples.
#[derive(Default)]
pub struct Merger {
    rows: Vec<Row>,
    /// The position of a row, with a count and a period that it does not have yet.
    pending: Vec<(u32, u64, u64)>,
    buckets: Vec<Bucket>,
    bucket_ids: FxHashMap<(SeriesId, ThreadId), usize>,
    current_bucket: usize,
    contexts: FxHashMap<RowContext, u32>,
    current_context: Option<(RowContext, u32)>,
    measures: MeasureSums,
}

/// The rows of one series in one thread. Their sums are checked, so that no single row's need be.
#[derive(Default)]
struct Bucket {
    id: (SeriesId, ThreadId),
    positions: FxHashMap<CodeKey, u32>,
    count: u64,
    period: u64,
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let context = self.context((row.labels, row.cpu, row.time));
        let id = (row.series, row.thread);
        if self.buckets.get(self.current_bucket).is_none_or(|bucket| bucket.id != id) {
            self.switch_bucket(id);
        }
        let bucket = &mut self.buckets[self.current_bucket];
        bucket.count = bucket.count.checked_add(row.count).ok_or_else(Error::overflow)?;
        bucket.period = bucket.period.checked_add(row.period).ok_or_else(Error::overflow)?;
        let next = self.rows.len() as u32;
        let key = (row.location, row.stack, row.branches, context);
        let index = *bucket.positions.entry(key).or_insert(next);
        if index == next {
            make_room(&mut self.rows, 1);
            self.rows.push(*row);
        } else {
            self.pending.push((index, row.count, row.period));
            if self.pending.len() == PENDING {
                self.settle();
            }
        }
        if measures.is_empty() { Ok(()) } else { self.measures.add(index, measures, meta) }
    }

    /// How many merged rows there are.
    #[doc(hidden)]
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    fn context(&mut self, context: RowContext) -> u32 {
        match self.current_context {
            Some((current, id)) if current == context => id,
            _ => self.switch_context(context),
        }
    }

    #[inline(never)]
    fn switch_context(&mut self, context: RowContext) -> u32 {
        let next = self.contexts.len() as u32;
        let id = *self.contexts.entry(context).or_insert(next);
        self.current_context = Some((context, id));
        id
    }

    #[inline(never)]
    fn switch_bucket(&mut self, id: (SeriesId, ThreadId)) {
        self.current_bucket = *self.bucket_ids.entry(id).or_insert(self.buckets.len());
        if self.current_bucket == self.buckets.len() {
            self.buckets.push(Bucket { id, ..Bucket::default() });
        }
    }

    #[inline(never)]
    fn settle(&mut self) {
        for (index, count, period) in self.pending.drain(..) {
            let sum = &mut self.rows[index as usize];
            sum.count += count;
            sum.period += period;
        }
    }

    /// A copy of the merged rows so far.
    pub(super) fn snapshot(&mut self) -> Rows {
        self.settle();
        Rows { rows: self.rows.clone(), measures: self.measures.clone().finish() }
    }

    /// The merged rows.
    pub fn finish(mut self) -> Rows {
        self.settle();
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
