//! The slow path, for what few recordings have: branch stacks, memory accesses, weights, control
//! groups, and counters that are read with a sample. Such a sample is parsed a second time when its
//! row is made.

use hists_core::model::*;
use hists_core::stream::{Batch, FieldValue, Fields};
use rustc_hash::FxHashMap;

use super::DecodeContext;
use super::locations::LocationBuilder;
use super::sites::PackedLocation;
use crate::format::{Attribute, Events, Field, Record, Sample};
use crate::hardware::{self, Blocks, Columns, DataAccess};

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

/// The source and the target of each branch.
pub fn branch_ends(attribute: &Attribute, sample: &Sample) -> impl Iterator<Item = u64> {
    let branches = attribute.has_branch_stacks().then(|| sample.branches());
    branches.into_iter().flatten().flat_map(|branch| [branch.from, branch.to])
}

/// A sample's record, with what a worker looked up for it.
pub struct ExtrasInput<'a> {
    pub record: &'a [u8],
    /// The locations of the [`branch_ends`], and then of any data address and its cache line.
    pub places: &'a [PackedLocation],
    pub line_bias: u64,
    /// All fields of the chunk, and the values among them that belong to this sample.
    pub fields: (&'a Fields, &'a [FieldValue]),
}

/// The last value of each counter, by its id and its thread. The thread is -1 for a shared counter.
type CounterTotals = FxHashMap<(u64, i32), u64>;

#[derive(Default)]
pub struct Extras {
    totals: CounterTotals,
    columns: Option<Columns>,
    blocks: Blocks,
}

impl Extras {
    /// Forgets the ids of the tick that has ended. The counters' totals stay, as the counters run
    /// on.
    pub fn forget_ids(&mut self) {
        (self.columns, self.blocks) = Default::default();
    }

    /// Completes `row` from its `record`, and appends it.
    pub fn push(
        &mut self,
        mut row: Row,
        ExtrasInput { record, places, line_bias, fields: (made, values) }: ExtrasInput,
        context: DecodeContext,
        names: &LocationBuilder,
        profile: &mut Profile,
        Batch { rows, fields }: &mut Batch,
    ) {
        let events = &context.scanner.events;
        let attribute = &events.list()[row.series.index()].attribute;
        let record = Record::first(record, context.scanner.order).ok().flatten();
        let Some(sample) = record.and_then(|record| Sample::parse(&record, attribute)) else {
            return;
        };
        if attribute.has_branch_stacks() {
            let mut branches = branches(&sample, places);
            if attribute.has_all_branches() {
                let binary = |object| context.machine.dsos.binary(names.dso_of(object)?).ok();
                self.blocks.fill(&mut branches, &profile.tables, binary);
            }
            row.branches = profile.tables.branches.intern(branches);
        }
        let settings = context.settings;
        let columns = self.columns.get_or_insert_with(|| Columns::new(&settings.columns));
        let ends = if attribute.has_branch_stacks() { 2 * sample.branches().count() } else { 0 };
        let data = places[ends..].first_chunk().map(|places| {
            DataAccess::new(&sample, places.map(PackedLocation::frame), line_bias, &profile.tables)
        });
        row.labels =
            columns.labels((attribute, &sample), data.as_ref(), &context.scanner.cgroups, profile);
        let first_row = rows.rows.len();
        let measures = columns.measures((attribute, &sample), &mut profile.meta);
        if attribute.has(Field::Read) {
            push_counters(&mut self.totals, row, &sample, events, |row| {
                rows.push(row, measures.clone())
            });
        } else {
            rows.push(row, measures);
        }
        for position in first_row..rows.rows.len() {
            fields.copy(made, values, position);
            if let Some(data) = &data {
                columns.push_addresses(data, position, fields, &profile.tables);
            }
        }
    }
}

/// Makes a row for each counter that was read with the sample. The row's period is the counter's
/// increase since it was last read.
fn push_counters(
    totals: &mut CounterTotals,
    row: Row,
    sample: &Sample,
    events: &Events,
    mut push: impl FnMut(Row),
) {
    let attribute = &events.list()[row.series.index()].attribute;
    for (id, total) in sample.counters(attribute) {
        let Some(series) = id.map_or(Some(row.series.index()), |id| events.with_id(id)) else {
            continue;
        };
        let thread = if attribute.counts_by_thread() { sample.tid } else { -1 };
        let last = totals.insert((id.unwrap_or(series as u64), thread), total).unwrap_or(0);
        // A thread that reuses an id counts from zero again.
        let period = total.checked_sub(last).unwrap_or(total);
        if period > 0 {
            push(Row { series: SeriesId::at(series), period, ..row });
        }
    }
}

fn branches(sample: &Sample, ends: &[PackedLocation]) -> Vec<Branch> {
    let branches = sample.branches().zip(ends.as_chunks().0).map(|(entry, &[from, to])| Branch {
        from: from.frame(),
        to: to.frame(),
        cycles: entry.cycles,
        mispredicted: entry.mispredicted,
        in_transaction: entry.in_transaction,
        aborted: entry.aborted,
        block: None,
    });
    branches.collect()
}
