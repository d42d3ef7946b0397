//! Merging the rows that agree in everything but their cost.
//!
//! This is the loop that sees every sample. Rows come in long runs from one thread, so each thread
//! has a small table of its own, which stays in the cache while the run lasts.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::model::*;
use crate::{Error, Result};

/// The fields that seldom change from one row to the next.
type Owner = (SeriesId, ThreadId, LabelsId, i32, u64);

/// Merges rows whose ids are all of the same tables. They stay in the order of their first samples.
#[derive(Default)]
pub struct Merger {
    rows: Vec<Row>,
    /// Each with the positions of its rows.
    owners: Vec<(Owner, HashTable<u32>)>,
    owner_ids: FxHashMap<Owner, usize>,
    current: usize,
    measures: BTreeMap<(u32, ColumnId), Amount>,
}

#[inline]
fn site(row: &Row) -> (LocationId, StackId, BranchesId) {
    (row.location, row.stack, row.branches)
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let owner = (row.series, row.thread, row.labels, row.cpu, row.time);
        if self.owners.get(self.current).is_none_or(|(current, _)| *current != owner) {
            self.switch_to(owner);
        }
        let (positions, hash) = (&self.owners[self.current].1, FxBuildHasher.hash_one(site(row)));
        let index = match positions.find(hash, |&at| site(&self.rows[at as usize]) == site(row)) {
            Some(&index) => {
                let sum = &mut self.rows[index as usize];
                sum.count = sum.count.checked_add(row.count).ok_or_else(Error::overflow)?;
                sum.period = sum.period.checked_add(row.period).ok_or_else(Error::overflow)?;
                index
            }
            None => self.push(*row, hash),
        };
        for measured in measures {
            let key = (index, measured.column);
            self.measures.insert(key, combine(meta, self.measures.get(&key).copied(), measured)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn push(&mut self, row: Row, hash: u64) -> u32 {
        let (rows, positions) = (&mut self.rows, &mut self.owners[self.current].1);
        let index = rows.len() as u32;
        make_room(rows, 1);
        rows.push(row);
        let rehash = |&at: &u32| FxBuildHasher.hash_one(site(&rows[at as usize]));
        if positions.len() == positions.capacity() {
            // Growing visits every row again, and a position is small beside its row.
            positions.reserve(2 * positions.len(), rehash);
        }
        positions.insert_unique(hash, index, rehash);
        index
    }

    #[inline(never)]
    fn switch_to(&mut self, owner: Owner) {
        self.current = *self.owner_ids.entry(owner).or_insert(self.owners.len());
        if self.current == self.owners.len() {
            self.owners.push((owner, HashTable::new()));
        }
    }

    /// The merged rows.
    pub fn finish(self) -> Rows {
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
