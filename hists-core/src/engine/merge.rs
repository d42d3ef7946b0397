//! Merging the rows that agree in everything but their cost.
//!
//! This is the loop that sees every sample. Rows come in long runs from one thread, so each thread
//! has a small table of its own, which stays in the cache while the run lasts.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::*;
use crate::{Error, Result};

/// The fields that seldom change from one row to the next.
type Owner = (SeriesId, ThreadId, LabelsId, i32, u64);

/// The fields that do.
type Site = (LocationId, StackId, BranchesId);

/// So many additions wait, to be made in one loop in which their cache misses overlap.
const PENDING: usize = 512;

/// Merges rows whose ids are all of the same tables. They stay in the order of their first samples.
#[derive(Default)]
pub struct Merger {
    rows: Vec<Row>,
    /// The position of a row, with a count and a period that it does not have yet.
    pending: Vec<(u32, u64, u64)>,
    owners: Vec<Owned>,
    owner_ids: FxHashMap<Owner, usize>,
    current: usize,
    measures: BTreeMap<(u32, ColumnId), Amount>,
}

/// The rows of one owner. Their sums are checked, so that no single row's need be.
#[derive(Default)]
struct Owned {
    owner: Owner,
    positions: FxHashMap<Site, u32>,
    count: u64,
    period: u64,
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let owner = (row.series, row.thread, row.labels, row.cpu, row.time);
        if self.owners.get(self.current).is_none_or(|owned| owned.owner != owner) {
            self.switch_to(owner);
        }
        let owned = &mut self.owners[self.current];
        owned.count = owned.count.checked_add(row.count).ok_or_else(Error::overflow)?;
        owned.period = owned.period.checked_add(row.period).ok_or_else(Error::overflow)?;
        let next = self.rows.len() as u32;
        let index = *owned.positions.entry((row.location, row.stack, row.branches)).or_insert(next);
        if index == next {
            make_room(&mut self.rows, 1);
            self.rows.push(*row);
        } else {
            self.pending.push((index, row.count, row.period));
            if self.pending.len() == PENDING {
                self.settle();
            }
        }
        for measured in measures {
            let key = (index, measured.column);
            self.measures.insert(key, combine(meta, self.measures.get(&key).copied(), measured)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn settle(&mut self) {
        for (index, count, period) in self.pending.drain(..) {
            let sum = &mut self.rows[index as usize];
            sum.count += count;
            sum.period += period;
        }
    }

    #[inline(never)]
    fn switch_to(&mut self, owner: Owner) {
        self.current = *self.owner_ids.entry(owner).or_insert(self.owners.len());
        if self.current == self.owners.len() {
            self.owners.push(Owned { owner, ..Owned::default() });
        }
    }

    /// The merged rows.
    pub fn finish(mut self) -> Rows {
        self.settle();
        let measured = |((index, column), amount)| Measured { index, column, amount };
        Rows { rows: self.rows, measures: self.measures.into_iter().map(measured).collect() }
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
