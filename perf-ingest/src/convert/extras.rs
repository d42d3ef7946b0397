//! The slow path, for what few recordings have: branch stacks, hardware's columns, and counters
//! read with a sample.

use hists_core::model::*;
use rustc_hash::FxHashMap;

use super::World;
use super::names::Names;
use crate::format::{Attribute, Field, Record, Sample};
use crate::hardware::{self, Blocks, Columns};

/// Whether any of an event's samples can take the slow path.
#[inline]
pub fn may_be_wanted(attribute: &Attribute) -> bool {
    use Field::*;
    let fields =
        [Read, BranchStack, Address, DataSource, Weight, WeightStruct, Transaction, Cgroup];
    fields.into_iter().fold(false, |any, field| any | attribute.has(field))
}

/// Whether a sample takes the slow path.
#[inline]
pub fn are_wanted(attribute: &Attribute, sample: &Sample) -> bool {
    attribute.has(Field::Read)
        || attribute.has_branch_stacks()
        || hardware::has_columns(attribute, sample)
}

/// The addresses that [`Extras::push`] needs locations for.
pub fn addresses(attribute: &Attribute, sample: &Sample) -> impl Iterator<Item = u64> {
    let branches = attribute.has_branch_stacks().then(|| sample.branches());
    let ends = branches.into_iter().flatten().map(|branch| [branch.from, branch.to]);
    ends.chain(hardware::data_addresses(attribute, sample)).flatten()
}

#[derive(Default)]
pub struct Extras {
    /// The last value of each counter, by its id and, where threads count apart, the thread.
    totals: FxHashMap<(u64, i32), u64>,
    columns: Columns,
    blocks: Blocks,
}

impl Extras {
    /// Ids start afresh with each tick, while counters run on.
    pub fn forget_ids(&mut self) {
        (self.columns, self.blocks) = Default::default();
    }

    /// Completes `row` from its `record`, and appends it. `places` are those of [`addresses`].
    pub fn push(
        &mut self,
        mut row: Row,
        (record, places): (&[u8], &[LocationId]),
        world: World,
        names: &Names,
        profile: &mut Profile,
        rows: &mut Rows,
    ) {
        let events = &world.scanner.events;
        let attribute = &events.list()[row.series.index()].attribute;
        let record = Record::first(record, world.scanner.order).ok().flatten();
        let Some(sample) = record.and_then(|record| Sample::parse(&record, attribute)) else {
            return;
        };
        if attribute.has_branch_stacks() {
            let mut branches = branches(&sample, places);
            if attribute.has_all_branches() {
                let binary = |object| world.machine.dsos.binary(names.dso_of(object)?).ok();
                self.blocks.fill(&mut branches, &profile.tables, binary);
            }
            row.branches = profile.tables.branches.intern(branches);
        }
        let data = hardware::data_addresses(attribute, &sample).and(places.last_chunk().copied());
        row.labels =
            self.columns.labels((attribute, &sample), data, &world.scanner.cgroups, profile);
        let measures = self.columns.measures((attribute, &sample), &mut profile.meta);
        if !attribute.has(Field::Read) {
            return rows.push(row, measures);
        }
        // Each counter becomes a sample of its own event, worth what it has counted since the last.
        for (id, total) in sample.counters(attribute) {
            let Some(series) = id.map_or(Some(row.series.index()), |id| events.with_id(id)) else {
                continue;
            };
            let thread = if attribute.counts_by_thread() { sample.tid } else { -1 };
            let last =
                self.totals.insert((id.unwrap_or(series as u64), thread), total).unwrap_or(0);
            // A thread that reuses an id counts from zero again.
            let period = total.checked_sub(last).unwrap_or(total);
            if period > 0 {
                rows.push(
                    Row { series: SeriesId::at(series), period, ..row },
                    measures.iter().copied(),
                );
            }
        }
    }
}

fn branches(sample: &Sample, ends: &[LocationId]) -> Vec<Branch> {
    let branches = sample.branches().zip(ends.as_chunks().0).map(|(entry, &[from, to])| Branch {
        from,
        to,
        cycles: entry.cycles,
        mispredicted: entry.mispredicted,
        in_transaction: entry.in_transaction,
        aborted: entry.aborted,
        block: None,
    });
    branches.collect()
}
