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
type Site = (LocationId, StackId, BranchesId);

struct Slot {
    site: Site,
    /// Its position among its owner's rows, which keeps stacks in the order of their first use.
    order: u32,
    count: u64,
    period: u64,
}

/// Merges rows whose ids are all of the same tables.
#[derive(Default)]
pub struct Merger {
    owners: Vec<(Owner, HashTable<Slot>)>,
    owner_ids: FxHashMap<Owner, usize>,
    current: usize,
    measures: BTreeMap<(usize, u32, ColumnId), Amount>,
}

impl Merger {
    /// Adds a row. `meta` has the rules for its measures.
    #[inline]
    pub fn add(&mut self, row: &Row, measures: &[Measured], meta: &Meta) -> Result<()> {
        let owner = (row.series, row.thread, row.labels, row.cpu, row.time);
        if self.owners.get(self.current).is_none_or(|(current, _)| *current != owner) {
            self.switch_to(owner);
        }
        let slots = &mut self.owners[self.current].1;
        let (site, order) = ((row.location, row.stack, row.branches), slots.len() as u32);
        let hash = FxBuildHasher.hash_one(site);
        let slot = match slots.find_mut(hash, |slot| slot.site == site) {
            Some(slot) => slot,
            None => {
                let new = Slot { site, order, count: 0, period: 0 };
                slots.insert_unique(hash, new, |slot| FxBuildHasher.hash_one(slot.site)).into_mut()
            }
        };
        slot.count = slot.count.checked_add(row.count).ok_or_else(Error::overflow)?;
        slot.period = slot.period.checked_add(row.period).ok_or_else(Error::overflow)?;
        for measured in measures {
            let key = (self.current, slot.order, measured.column);
            self.measures.insert(key, combine(meta, self.measures.get(&key).copied(), measured)?);
        }
        Ok(())
    }

    fn switch_to(&mut self, owner: Owner) {
        self.current = *self.owner_ids.entry(owner).or_insert(self.owners.len());
        if self.current == self.owners.len() {
            self.owners.push((owner, HashTable::new()));
        }
    }

    /// The merged rows.
    pub fn finish(self) -> Rows {
        let mut rows = Vec::with_capacity(self.owners.iter().map(|(_, slots)| slots.len()).sum());
        let mut starts = Vec::with_capacity(self.owners.len());
        for ((series, thread, labels, cpu, time), slots) in self.owners {
            let start = rows.len();
            starts.push(start as u32);
            rows.resize(
                start + slots.len(),
                Row { series, thread, labels, cpu, time, ..Row::default() },
            );
            for Slot { site, order, count, period } in slots {
                let row = &mut rows[start + order as usize];
                (row.location, row.stack, row.branches) = site;
                (row.count, row.period) = (count, period);
            }
        }
        let placed = |((owner, order, column), amount): ((usize, u32, _), _)| Measured {
            index: starts[owner] + order,
            column,
            amount,
        };
        Rows { rows, measures: self.measures.into_iter().map(placed).collect() }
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
