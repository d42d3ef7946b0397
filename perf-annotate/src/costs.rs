//! Which rows count under a table, and their sums by offset.
//!
//! A sample counts if the entry that holds its Self is still in the report. That is how the
//! filters, groups and limits of earlier stages reach a listing.

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use hists_core::Result;
use hists_core::engine::Membership;
use hists_core::model::{Branch, Id, Profile, Row, SeriesId, Stage};
use hists_core::report::{Cost, Key, Mode, Query, Report, Section, Value};
use rustc_hash::FxHashMap;

use crate::functions::{FunctionId, Functions};
use crate::listing::Event;

/// Some samples. The order is by period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hits {
    /// The sum of their periods.
    pub period: u64,
    /// How many they are.
    pub samples: u64,
}

impl Hits {
    /// Adds `other`. The stream's reader has checked that a whole series' sums fit.
    pub fn add(&mut self, other: Self) {
        self.period = self.period.saturating_add(other.period);
        self.samples = self.samples.saturating_add(other.samples);
    }
}

/// Some taken branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchCounts {
    /// How many they are.
    pub taken: u128,
    /// How many were mispredicted.
    pub mispredicted: u128,
    /// How many have a cycle count.
    pub timed: u128,
    /// The sum of those counts.
    pub cycles: u128,
}

impl BranchCounts {
    /// The mean cycles since the taken branch before, if any were counted.
    pub fn mean_cycles(&self) -> Option<f64> {
        (self.timed > 0).then(|| self.cycles as f64 / self.timed as f64)
    }

    fn add(&mut self, branch: &Branch, times: u64) {
        let times = u128::from(times);
        self.taken += times;
        self.mispredicted += times * u128::from(branch.mispredicted == Some(true));
        self.timed += times * u128::from(branch.cycles > 0);
        self.cycles += times * u128::from(branch.cycles);
    }
}

/// The cost of one function, by offset.
#[derive(Debug, Default)]
pub struct Histogram {
    /// Samples, by offset and by the position of their series in the table.
    pub hits: BTreeMap<(u64, usize), Hits>,
    /// Branches, by the offset of their source.
    pub branches: BTreeMap<u64, BranchCounts>,
    /// The branches that end a block run, by their offset and the run's number of instructions.
    pub runs: BTreeMap<(u64, u32), BranchCounts>,
}

/// A report's query, and the parts of it that can be asked of a sample or of its branch stack.
pub struct Queries {
    samples: Query,
    branches: Query,
}

impl Queries {
    /// In branch mode no entry holds a sample's Self, so only the keys of the thread can judge
    /// it. The same goes for a branch stack, which covers other functions than the sampled one.
    pub fn new(profile: &Profile, query: &Query) -> Self {
        let is_of_row = |key: &Key| !key.needs_branches() && !key.is_of_location(&profile.meta);
        let (mut samples, mut branches) = (query.clone(), query.clone());
        branches.keys.retain(is_of_row);
        branches.selections.retain(|selection| is_of_row(&selection.key));
        if query.mode == Mode::Branches {
            samples.keys.retain(is_of_row);
            samples.selections.retain(|selection| !selection.key.needs_branches());
        }
        Self { samples, branches }
    }
}

/// The entries that are left in a table, under some of its keys.
struct Survivors<'a> {
    membership: RefCell<Membership<'a>>,
    positions: FxHashMap<Cow<'a, [Value]>, usize>,
}

impl<'a> Survivors<'a> {
    fn new(
        profile: &'a Profile,
        query: &'a Query,
        report: &Report,
        of: &'a Section,
    ) -> Result<Self> {
        let mut positions = FxHashMap::default();
        let all_keys = query.keys == report.query.keys;
        positions.reserve(if all_keys { of.entries.len() } else { 0 });
        for (position, entry) in of.entries.iter().enumerate() {
            if !report.is_group(entry) {
                let pairs = report.query.keys.iter().zip(&entry.values);
                let kept = pairs.filter(|(key, _)| query.keys.contains(key)).map(|(_, &it)| it);
                let values = if all_keys { Cow::from(&entry.values[..]) } else { kept.collect() };
                positions.entry(values).or_insert(position);
            }
        }
        Ok(Self { membership: Membership::new(profile, query)?.into(), positions })
    }

    /// The position of the first entry that holds `row`.
    fn position(&self, row: &Row) -> Option<usize> {
        self.positions.get(&self.membership.borrow_mut().values(row)?[..]).copied()
    }
}

/// The rows that count under one table.
pub struct Costs<'a> {
    profile: &'a Profile,
    report: &'a Report,
    section: &'a Section,
    samples: Survivors<'a>,
    /// Only if the profile has branch stacks.
    branches: Option<Survivors<'a>>,
}

impl<'a> Costs<'a> {
    /// For one of the report's sections.
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        queries: &'a Queries,
    ) -> Result<Self> {
        let samples = Survivors::new(profile, &queries.samples, report, section)?;
        let has_branches = profile.meta.has_branch_stacks();
        let branches = has_branches
            .then(|| Survivors::new(profile, &queries.branches, report, section))
            .transpose()?;
        Ok(Self { profile, report, section, samples, branches })
    }

    /// The table's columns, with their totals.
    pub fn events(&self) -> Vec<Event> {
        let meta = &self.profile.meta;
        let event = |(&id, total): (&SeriesId, &Cost)| {
            let series = &meta.series[id.index()];
            let name = match meta.sides.get(series.side as usize) {
                Some(side) => format!("{} in {side}", series.event),
                None => series.event.clone(),
            };
            let mut global = Hits { period: total.period, samples: total.samples };
            // There the table's totals count branches.
            if self.report.query.mode == Mode::Branches {
                global = Hits::default();
                let rows = self.profile.rows.rows.iter().filter(|row| row.series == id);
                rows.for_each(|row| global.add(self.hits(row)));
            }
            Event { name, global, local: Hits::default() }
        };
        self.section.series.iter().zip(&self.section.totals).map(event).collect()
    }

    /// The `wanted` functions that have samples, in the stream's order. Where that is not an
    /// order of Self, as with Children, the hottest come first.
    pub fn ranking(
        &self,
        functions: &Functions,
        wanted: impl Fn(FunctionId) -> bool,
    ) -> Vec<FunctionId> {
        let Report { query, layout, .. } = self.report;
        let by_self = !query.has_children() && query.mode != Mode::Branches;
        let in_order =
            self.profile.meta.stage == Stage::Sorted && (by_self || !layout.order_by.is_empty());
        let mut found = FxHashMap::default();
        for (column, row) in self.rows() {
            if let Some(id) = functions.holding(row.location).filter(|&id| wanted(id))
                && let Some(position) = self.samples.position(row)
            {
                let (first, Reverse(hits)) = found.entry(id).or_insert_with(|| {
                    (usize::MAX, Reverse(vec![Hits::default(); self.section.series.len()]))
                });
                *first = if in_order { position.min(*first) } else { 0 };
                hits[column].add(self.hits(row));
            }
        }
        let mut ranked: Vec<_> = found.into_iter().map(|(id, rank)| (rank, id)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, id)| id).collect()
    }

    /// The cost of one function.
    pub fn histogram(&self, functions: &Functions, id: FunctionId) -> Histogram {
        let mut histogram = Histogram::default();
        let mut seen_by = None;
        for (column, row) in self.rows() {
            if functions.holding(row.location) == Some(id) && self.samples.position(row).is_some() {
                let offset = functions.offset(row.location);
                histogram.hits.entry((offset, column)).or_default().add(self.hits(row));
            }
            let Some(branches) = &self.branches else { continue };
            let stack = self.profile.tables.branches[row.branches].iter();
            let mut own = stack.filter(|it| functions.holding(it.from) == Some(id)).peekable();
            if own.peek().is_none() || branches.position(row).is_none() {
                continue;
            }
            // A group's members repeat one branch stack, and a diff's sides must not be mixed.
            if seen_by.is_none_or(|first| column < first) {
                seen_by = Some(column);
                histogram.branches.clear();
                histogram.runs.clear();
            }
            for branch in own.filter(|_| seen_by == Some(column)) {
                let offset = functions.offset(branch.from);
                histogram.branches.entry(offset).or_default().add(branch, row.count);
                if let Some(block) = branch.block.filter(|_| branch.cycles > 0) {
                    let length = block.last.saturating_sub(block.first).saturating_add(1);
                    histogram.runs.entry((offset, length)).or_default().add(branch, row.count);
                }
            }
        }
        histogram
    }

    /// The table's rows, each with the position of its series.
    fn rows(&self) -> impl Iterator<Item = (usize, &'a Row)> {
        let column = |row: &Row| self.section.series.iter().position(|&id| id == row.series);
        self.profile.rows.rows.iter().filter_map(move |row| Some((column(row)?, row)))
    }

    /// In memory mode a sample's period is its weight, and at least 1.
    fn hits(&self, row: &Row) -> Hits {
        let Profile { meta, tables, .. } = self.profile;
        let period = if self.report.query.mode == Mode::Memory {
            let text =
                meta.column_named("local_weight").and_then(|it| tables.label(row.labels, it));
            let weight: Option<u64> = text.and_then(|text| tables.strings[text].parse().ok());
            weight.unwrap_or(0).max(1).saturating_mul(row.count)
        } else {
            row.period
        };
        Hits { period, samples: row.count }
    }
}
