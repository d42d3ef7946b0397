//! A section's table and call trees, as the data of the HTML report.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hists_core::Result;
use hists_core::model::{Id, StrId, Table as Interner};
use hists_core::report::{Entry, Nesting, percent};
use hists_core::text::printable;
use serde::Serialize;

use crate::calls::{CallPath, Calls, Direction};
use crate::columns::{Column, Columns};
use crate::comparison::{self, Trend};
use crate::summary::thousands;

/// The most entries, how many of those have call trees, and the most frames in one tree.
const ENTRIES: usize = 10_000;
const ENTRIES_WITH_CALLS: usize = 500;
const CALLS: usize = 100;
/// A call with less than this part of its entry's cost is left out.
const SMALLEST_CALL: u64 = 200;

/// The names and objects of frames, which call trees refer to by position.
pub type Frames = Interner<StrId, (String, String)>;

/// The position of the parent call, the frame, and its share. No frame means "the others".
type Call = (Option<usize>, Option<usize>, f64);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    columns: Vec<Heading>,
    entries: Vec<Line>,
    groups_open: bool,
    pruned: Vec<String>,
}

#[derive(Serialize)]
struct Heading {
    title: String,
    key: bool,
    share: bool,
}

#[derive(Serialize)]
struct Line {
    cells: Vec<String>,
    depth: usize,
    group: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    trend: Option<Trend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callers: Option<Vec<Call>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callees: Option<Vec<Call>>,
}

impl Table {
    pub fn new(
        columns: &Columns<'_>,
        mut calls: Option<Calls<'_>>,
        frames: &mut Frames,
    ) -> Result<Self> {
        let Columns { report, section, .. } = *columns;
        let of_parts = |&column| (0..columns.parts(column)).map(move |part| (column, part));
        let cells: Vec<(Column, usize)> = columns.list.iter().flat_map(of_parts).collect();
        let ranks = ranks(&section.entries);
        let mut entries = Vec::new();
        // The number of keys in each group around the current entry.
        let mut groups: Vec<usize> = Vec::new();
        let mut kept_groups = 0;
        for ((entry, whole), rank) in report.shares(section).zip(ranks) {
            groups.retain(|&keys| keys < entry.values.len());
            let (depth, group, shared) =
                (groups.len(), report.is_group(entry), groups.last().copied());
            groups.extend(group.then_some(entry.values.len()));
            if rank >= ENTRIES || kept_groups < depth {
                kept_groups = kept_groups.min(depth);
                continue;
            }
            kept_groups = groups.len();
            let text = |&(column, part): &(Column, usize)| {
                let mut text = String::new();
                let of_group = &report.query.keys[..shared.unwrap_or(0)];
                if column.key().is_none_or(|key| !of_group.contains(&key)) {
                    columns.text(&mut text, column, entry, whole, part);
                }
                text.trim_start().to_owned()
            };
            let mut tree = |direction| {
                let calls = calls.as_mut().filter(|_| !group && rank < ENTRIES_WITH_CALLS);
                calls.map(|calls| {
                    call_tree(calls, entry, direction, whole[calls.part].period, frames)
                })
            };
            entries.push(Line {
                cells: cells.iter().map(text).collect(),
                depth,
                group,
                trend: entry
                    .comparisons
                    .first()
                    .map(|&first| comparison::trend(report.layout.method, first)),
                callers: tree(Direction::Callers).transpose()?,
                callees: tree(Direction::Callees).transpose()?,
            });
        }
        Ok(Self {
            columns: cells.iter().map(|&(column, part)| heading(columns, column, part)).collect(),
            pruned: pruned(&entries, section.entries.len()),
            groups_open: report.layout.nesting != Nesting::Hierarchy,
            entries,
        })
    }
}

fn heading(columns: &Columns<'_>, column: Column, part: usize) -> Heading {
    let (meta, section) = (&columns.profile.meta, columns.section);
    let mut title = columns.title(column).trim_start().to_owned();
    if columns.parts(column) > 1 {
        let event = &meta.series[section.series[part].index()].event;
        title = format!("{title} {}", printable(meta.sides.get(part).unwrap_or(event)));
    }
    let share = |entry| columns.share(column, entry, &section.totals, part);
    Heading {
        title,
        key: column.key().is_some(),
        share: section.entries.first().and_then(share).is_some(),
    }
}

/// Each entry's place when ordered by Children and by Self in turn, so that a cut keeps the top
/// of both: the table can be sorted by either.
fn ranks(entries: &[Entry]) -> Vec<usize> {
    let mut ranks = vec![usize::MAX; entries.len()];
    let mut order: Vec<usize> = (0..entries.len()).collect();
    let orders = [true, false].map(|children| {
        let costs = |at: usize| entries[at].costs.iter();
        let cost =
            |at| costs(at).map(|cost| if children { cost.children } else { cost.period }).max();
        order.sort_by_key(|&at| (Reverse(cost(at)), at));
        order.clone()
    });
    let mut next = 0;
    for at in orders[0].iter().zip(&orders[1]).flat_map(|(&one, &other)| [one, other]) {
        if ranks[at] == usize::MAX {
            (ranks[at], next) = (next, next + 1);
        }
    }
    ranks
}

/// The costliest calls from or to an entry, as shares of `whole`.
fn call_tree(
    calls: &mut Calls<'_>,
    entry: &Entry,
    direction: Direction,
    whole: u64,
    frames: &mut Frames,
) -> Result<Vec<Call>> {
    let share = |period| (percent(period, whole) * 100.0).round() / 100.0;
    let least = entry.costs[calls.part].children / SMALLEST_CALL;
    let mut tree: Vec<Call> = Vec::new();
    let mut found: Vec<(Option<usize>, Option<CallPath>)> = Vec::new();
    let mut waiting = BinaryHeap::new();
    let mut next = calls.first(entry, direction)?;
    loop {
        for node in next {
            waiting.push((node.period, Reverse(found.len())));
            found.push((tree.len().checked_sub(1), Some(node)));
        }
        let hottest = waiting.pop().filter(|&(period, _)| period >= least && tree.len() < CALLS);
        let Some((_, Reverse(at))) = hottest else { break };
        let Some(node) = found[at].1.take() else { break };
        let (name, object) = calls.names(&node);
        let frame = frames.intern((printable(&name).into(), printable(object).into()));
        tree.push((found[at].0, Some(frame.index()), share(node.period)));
        next = calls.next(&node);
    }
    for siblings in found.chunk_by(|one, other| one.0 == other.0) {
        let left_out = siblings.iter().filter_map(|(_, node)| Some(node.as_ref()?.period));
        let rest = left_out.reduce(|sum, period| sum + period);
        tree.extend(rest.map(|rest| (siblings[0].0, None, share(rest))));
    }
    Ok(tree)
}

fn pruned(kept: &[Line], all: usize) -> Vec<String> {
    let count = |count: usize| thousands(count as u64);
    let mut notes = Vec::new();
    if kept.len() < all {
        notes.push(format!(
            "Pruned to the {} costliest of {} entries.",
            count(kept.len()),
            count(all)
        ));
    }
    let with_calls = kept.iter().filter(|line| line.callers.is_some()).count();
    if with_calls > 0 && with_calls < kept.iter().filter(|line| !line.group).count() {
        notes.push(format!("Only the {with_calls} costliest have callers and callees."));
    }
    let trees = kept.iter().flat_map(|line| [&line.callers, &line.callees]).flatten();
    if trees.flatten().any(|(_, frame, _)| frame.is_none()) {
        let least = 100.0 / SMALLEST_CALL as f64;
        notes.push(format!(
            "Each tree keeps its {CALLS} costliest calls, down to {least}% of its entry."
        ));
    }
    notes
}
