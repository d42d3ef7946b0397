//! Encodes a section's rows for the page, sorted by stack, with the call tree interleaved.

use hists_core::Result;
use hists_core::engine::Weigher;
use hists_core::engine::call_graph::FlatTree;
use hists_core::keys;
use hists_core::model::{ColumnId, Id, Merge, Meta, Profile};
use hists_core::report::{Key, Mode, Report};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::data_types::PageTypes;
use super::durations;
use super::formulas::RowMeasures;
use super::packed::Packed;
use super::stacks::Stacks;
use super::threads::{Threads, WakerId, Wakers};
use super::tree::PageTree;
use crate::options::Options;

/// Time slices are lengthened until there are at most this many.
const MOST_SLICES: u64 = 20_000;
/// Slices grow further, until there are [`FEWEST_SLICES`], while there are more rows than this.
const MOST_ROWS: usize = 2_000_000;
const FEWEST_SLICES: u64 = 200;

/// What distinguishes rows besides their stacks. By default, nothing does.
#[derive(Clone, Copy, Default)]
pub struct RowDetail<'a> {
    /// The length of a slice of time, in nanoseconds.
    quantum: Option<u64>,
    threads: bool,
    command_lines: bool,
    /// The times of the first and the last row of all events, which therefore share one axis.
    span: Option<(u64, u64)>,
    /// The rows that the report's own filters removed.
    dropped: Option<&'a Profile>,
}

impl<'a> RowDetail<'a> {
    pub fn of_report(profile: &Profile, dropped: Option<&'a Profile>) -> Self {
        // Each recording has a clock and thread ids of its own.
        let (meta, is_one) = (&profile.meta, profile.meta.is_one_recording());
        let quantum = meta.detail.time.filter(|_| is_one).map(|quantum| quantum.max(1));
        let threads = meta.detail.thread_ids && is_one;
        Self { quantum, threads, command_lines: false, span: span_of_events(profile), dropped }
    }

    /// The same with slices of another length.
    pub fn with_quantum(self, quantum: u64) -> Self {
        Self { quantum: Some(quantum), ..self }
    }

    /// Lets threads have their command lines, if the rows know them. Arguments may hold passwords,
    /// so they must have been asked for: by `--arguments`, or as a key of the table.
    pub fn with_command_lines(self, meta: &Meta, report: &Report, options: &Options) -> Self {
        let is_key = |column| report.query.keys.contains(&Key::Column(column));
        let is_asked = options.arguments || keys::CMDLINE.find(meta).is_some_and(is_key);
        Self { command_lines: is_asked, ..self }
    }
}

pub struct PackedRows {
    pub columns: Value,
    pub threads: Value,
    pub wakers: Value,
    pub data_types: Value,
    pub time: Value,
}

/// Rows are sorted and merged by their first six fields.
#[derive(Clone, Copy)]
struct PageRow {
    node: u32,
    time: u64,
    thread: u32,
    instruction: u32,
    waker: WakerId,
    access: u32,
    samples: u64,
    ongoing: u64,
    period: u64,
}

impl PageRow {
    fn key(&self, quantum: u64) -> impl Ord + use<> {
        (self.node, self.time / quantum, self.thread, self.instruction, self.waker, self.access)
    }

    /// The row's ongoing calls, once slices are `quantum` long. Only a row at the start of such a
    /// slice keeps them, because a later row's calls were already counted earlier in the slice.
    fn ongoing_in(&self, quantum: u64) -> u64 {
        if self.time.is_multiple_of(quantum) { self.ongoing } else { 0 }
    }
}

/// Time slices of equal length. `first` counts slices from the clock's zero.
#[derive(Clone, Copy)]
struct Slices {
    quantum: u64,
    first: u64,
    count: u64,
}

pub fn pack(
    stacks: &Stacks<'_>,
    tree: &PageTree,
    detail: &RowDetail<'_>,
    measures: &RowMeasures,
) -> Result<PackedRows> {
    let mut threads = Threads::new(stacks.profile, detail.command_lines);
    let mut wakers = Wakers::new(stacks.profile);
    let mut types = PageTypes::new(stacks.profile, &stacks.section.series);
    let samples = stacks.samples.iter().zip(&tree.flat.chain_nodes);
    let mut rows: Vec<PageRow> = samples
        .map(|(sample, &node)| PageRow {
            node,
            time: if detail.quantum.is_some() { sample.row.time } else { 0 },
            thread: threads.position(detail.threads.then_some(sample.row)),
            instruction: sample.instruction,
            waker: wakers.of(sample.row),
            access: types.count(sample.row, sample.period),
            samples: sample.row.count,
            ongoing: sample.ongoing,
            period: sample.period,
        })
        .collect();
    let has_measures = measures.has_durations || !measures.columns.is_empty();
    let unjoined = if has_measures { rows.clone() } else { Vec::new() };
    let slices = join(&mut rows, detail);

    let (mut columns, of_samples) =
        rayon::join(|| encode_tree(&tree.flat, &rows), || encode_samples(&rows, slices));
    of_samples.into_iter().for_each(|(name, column)| columns[name] = column);
    columns["ongoing"] = match rows.iter().any(|row| row.ongoing > 0) {
        true => json!(Packed::from_iter(rows.iter().map(|row| row.ongoing))),
        false => Value::Null,
    };
    columns["waker"] =
        json!(wakers.has_any().then(|| Packed::from_iter(rows.iter().map(|row| row.waker.0))));
    let data_types = types.pack();
    let accesses = || Packed::from_iter(rows.iter().map(|row| row.access));
    columns["access"] = json!((!data_types.is_null()).then(accesses));
    let of_measures = encode_measures(stacks, measures, &unjoined, &rows, slices.quantum);
    of_measures.into_iter().for_each(|(name, column)| columns[name] = column);
    let dropped = detail.dropped.filter(|_| slices.count > 1);
    let dropped = dropped.map(|dropped| cost_by_slice(dropped, stacks, slices)).transpose()?;
    let time = (slices.count > 1).then(|| {
        let start = (slices.first * slices.quantum).to_string();
        json!({ "start": start, "quantum": slices.quantum, "slices": slices.count, "dropped": dropped })
    });
    Ok(PackedRows {
        columns,
        threads: threads.pack(),
        wakers: wakers.pack(),
        data_types,
        time: time.into(),
    })
}

/// The columns that every page has beside the stacks, each with its name.
fn encode_samples(rows: &[PageRow], slices: Slices) -> [(&'static str, Value); 5] {
    let slice = |row: &PageRow| (row.time / slices.quantum - slices.first) as i32;
    let before = std::iter::once(0).chain(rows.iter().map(slice));
    let steps = rows.iter().zip(before).map(|(row, before)| slice(row) - before);
    let column = |field: fn(&PageRow) -> u64| json!(Packed::from_iter(rows.iter().map(field)));
    [
        ("sliceStep", json!(Packed::from_iter(steps.map(|it| (it << 1 ^ it >> 31) as u32)))),
        ("thread", column(|row| row.thread.into())),
        ("instruction", column(|row| row.instruction.into())),
        ("samples", column(|row| row.samples)),
        ("period", column(|row| row.period)),
    ]
}

/// The first and the last time of the events that have times.
fn span_of_events(profile: &Profile) -> Option<(u64, u64)> {
    let mut spans = vec![(u64::MAX, 0); profile.meta.series.len()];
    for row in &profile.rows.rows {
        let (first, last) = &mut spans[row.series.index()];
        (*first, *last) = (row.time.min(*first), row.time.max(*last));
    }
    let timed = spans.into_iter().filter(|&(_, last)| last > 0);
    timed.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
}

/// What formulas need of the `joined` rows. `unjoined` has a row for each sample of `stacks`.
fn encode_measures(
    stacks: &Stacks<'_>,
    measures: &RowMeasures,
    unjoined: &[PageRow],
    joined: &[PageRow],
    quantum: u64,
) -> [(&'static str, Value); 2] {
    let position = |row: &PageRow| joined.partition_point(|it| it.key(quantum) < row.key(quantum));
    let positions = Vec::from_par_iter(unjoined.par_iter().map(position));
    // Amounts are stored plus one, so that zero can stand for a row without an amount.
    let amounts = |&(column, merge): &(ColumnId, Merge)| {
        let mut amounts = vec![None::<u64>; joined.len()];
        for (sample, &at) in stacks.samples.iter().zip(&positions) {
            let measured = sample.measures.iter().find(|it| it.column == column);
            let Some(amount) = measured.and_then(|it| it.amount.to_u64()) else { continue };
            amounts[at] = Some(amounts[at].map_or(amount, |so_far| match merge {
                Merge::Sum => so_far + amount,
                Merge::Min => so_far.min(amount),
                Merge::Max => so_far.max(amount),
            }));
        }
        Packed::from_iter(amounts.into_iter().map(|amount| amount.map_or(0, |it| it + 1)))
    };
    let placed = stacks.samples.iter().zip(&positions).zip(unjoined);
    let placed = placed.map(|((sample, &at), row)| (sample, at, row.ongoing_in(quantum)));
    [
        ("measures", json!(Vec::from_iter(measures.columns.iter().map(amounts)))),
        (
            "durations",
            measures.has_durations.then(|| durations::pack(stacks.profile, placed)).into(),
        ),
    ]
}

/// For each series of the section, the cost of the rows of `profile` in each slice.
fn cost_by_slice(profile: &Profile, stacks: &Stacks<'_>, slices: Slices) -> Result<Vec<Packed>> {
    let (series, mode) = (&stacks.section.series, stacks.report.query.mode);
    let weigher = Weigher::new(profile, if mode == Mode::Branches { Mode::Samples } else { mode });
    let mut costs = vec![vec![0_u64; slices.count as usize]; series.len()];
    for row in &profile.rows.rows {
        let part = series.iter().position(|&it| it == row.series);
        let slice = (row.time / slices.quantum).checked_sub(slices.first);
        if let Some(cost) = part.zip(slice).and_then(|(part, at)| costs[part].get_mut(at as usize))
        {
            *cost = cost.saturating_add(weigher.period(row)?);
        }
    }
    Ok(costs.into_iter().map(Packed::from_iter).collect())
}

/// Sorts and merges `rows`, in the slices of `detail`, or in longer ones if the limits require it.
fn join(rows: &mut Vec<PageRow>, detail: &RowDetail<'_>) -> Slices {
    let has_times = rows.iter().any(|row| row.time > 0);
    let (earliest, latest) = detail.span.filter(|_| has_times).unwrap_or_default();
    let mut quantum = detail.quantum.unwrap_or(1);
    loop {
        let first = earliest / quantum;
        let slices = Slices { quantum, first, count: (latest / quantum - first).saturating_add(1) };
        if slices.count <= MOST_SLICES {
            let key = |row: &PageRow| row.key(quantum);
            rows.iter_mut().for_each(|row| row.ongoing = row.ongoing_in(quantum));
            rows.par_sort_unstable_by_key(key);
            rows.dedup_by(|next, kept| {
                let agree = key(next) == key(kept);
                if agree {
                    // No sum can overflow, as the section's total fits.
                    kept.samples += next.samples;
                    kept.period += next.period;
                    kept.ongoing = kept.ongoing.saturating_add(next.ongoing);
                    kept.time = kept.time.min(next.time);
                }
                agree
            });
            if rows.len() <= MOST_ROWS || slices.count <= FEWEST_SLICES {
                return slices;
            }
        }
        // Steps of 1, 5, 10, 50 and so on keep a second a whole number of slices.
        quantum *= if 10_u64.pow(quantum.ilog10()) == quantum { 5 } else { 2 };
    }
}

/// Encodes each row's stack as the number of frames to pop from the previous row's stack, and the
/// frames to push. A function calls few others, so a pushed frame is written as its index among the
/// callees seen so far for its caller. Zero means a new callee, which is taken from `newCallees`.
fn encode_tree(tree: &FlatTree, rows: &[PageRow]) -> Value {
    let [mut pops, mut pushes, mut callees, mut new_callees] = <[Packed; 4]>::default();
    let mut positions: FxHashMap<(Option<u32>, u32), u32> = FxHashMap::default();
    let mut counts: FxHashMap<Option<u32>, u32> = FxHashMap::default();
    let (mut path, mut next): (Vec<u32>, u32) = (Vec::new(), 0);
    for row in rows {
        let depth = path.len();
        while path.pop_if(|node| tree.subtree_ends[*node as usize] <= row.node).is_some() {}
        pops.push((depth - path.len()) as u32);
        // Every leaf has a row, so the nodes after the previous row's node lead straight to this
        // row's.
        pushes.push(row.node + 1 - next);
        for node in next..=row.node {
            let caller = path.last().map(|&caller| tree.frames[caller as usize].0);
            let frame = tree.frames[node as usize].0;
            let known = positions.get(&(caller, frame)).copied();
            callees.push(known.unwrap_or(0));
            if known.is_none() {
                let count = counts.entry(caller).or_default();
                *count += 1;
                positions.insert((caller, frame), *count);
                new_callees.push(frame);
            }
            path.push(node);
        }
        next = row.node + 1;
    }
    json!({ "pops": pops, "pushes": pushes, "callees": callees, "newCallees": new_callees })
}
