//! Which rows count under a table, and their sums by offset.
//!
//! A sample counts if the entry that holds its Self is still in the report. That is how the
//! filters, groups and limits of earlier stages reach a listing.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;

use hists_core::Result;
use hists_core::engine::{Membership, Weigher};
use hists_core::model::{Branch, Id, LocationId, Profile, Row, SeriesId, Stage};
use hists_core::report::{Cost, Key, Mode, Query, Report, Section, Value, percent};
use rustc_hash::FxHashMap;

use crate::functions::{FunctionId, Functions};
use crate::options::PercentType;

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

/// One column of cost.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// The event's name, and in a diff its side.
    pub name: String,
    /// The function's cost.
    pub local: Hits,
    /// The whole event's cost.
    pub global: Hits,
}

impl Event {
    /// Some of this event's cost as a percentage.
    pub fn percent(&self, hits: Hits, kind: PercentType) -> f64 {
        let whole = if kind.is_global() { self.global } else { self.local };
        if kind.is_hits() {
            percent(hits.samples, whole.samples)
        } else {
            percent(hits.period, whole.period)
        }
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
    /// The answers so far, by [`Membership::entry_number`].
    known: RefCell<FxHashMap<u64, Option<usize>>>,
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
        let membership = Membership::new(profile, query)?.into();
        Ok(Self { membership, positions, known: RefCell::default() })
    }

    /// The position of the first entry that holds `row`.
    fn position(&self, row: &Row) -> Option<usize> {
        let mut membership = self.membership.borrow_mut();
        let number = membership.entry_number(row)?;
        let look_up = || self.positions.get(&membership.values(row)?[..]).copied();
        *self.known.borrow_mut().entry(number).or_insert_with(look_up)
    }
}

/// For each function, the positions of some of the profile's rows.
type RowsByFunction = Vec<Vec<u32>>;

/// A row that counts.
pub struct Counted<'a> {
    /// The row.
    pub row: &'a Row,
    /// The position of its series in the table.
    pub column: usize,
    /// Its cost.
    pub hits: Hits,
    /// The position of the first entry that holds it.
    entry: usize,
}

/// A function that has samples.
pub struct Ranked {
    /// The function.
    pub id: FunctionId,
    /// Its cost under each of the table's series.
    pub hits: Vec<Hits>,
}

/// The rows that count under one table.
pub struct Costs<'a> {
    profile: &'a Profile,
    report: &'a Report,
    section: &'a Section,
    weigher: Weigher<'a>,
    samples: Survivors<'a>,
    /// Only if the profile has branch stacks.
    branches: Option<Survivors<'a>>,
    /// The rows that were sampled in each function.
    sampled: OnceCell<RowsByFunction>,
    /// The rows that have a branch from each function.
    branching: OnceCell<RowsByFunction>,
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
        let (sampled, branching) = (OnceCell::new(), OnceCell::new());
        // Instructions are weighed by their samples, even where the table counts branches.
        let mode = Some(report.query.mode).filter(|&mode| mode != Mode::Branches);
        let weigher = Weigher::new(profile, mode.unwrap_or_default());
        Ok(Self { profile, report, section, weigher, samples, branches, sampled, branching })
    }

    /// The table's series.
    pub fn series(&self) -> &'a [SeriesId] {
        &self.section.series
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
    ) -> Vec<Ranked> {
        let Report { query, layout, .. } = self.report;
        let by_self = !query.has_children() && query.mode != Mode::Branches;
        let in_order =
            self.profile.meta.stage == Stage::Sorted && (by_self || !layout.order_by.is_empty());
        let rank = |id| {
            let mut samples = self.samples_in(functions, id).peekable();
            samples.peek()?;
            let mut first = if in_order { usize::MAX } else { 0 };
            let mut hits = vec![Hits::default(); self.section.series.len()];
            for sample in samples {
                first = first.min(sample.entry);
                hits[sample.column].add(sample.hits);
            }
            Some((first, Reverse(hits), id))
        };
        let mut ranked: Vec<_> =
            functions.ids().filter(|&id| wanted(id)).filter_map(rank).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, Reverse(hits), id)| Ranked { id, hits }).collect()
    }

    /// The rows that count for one function.
    pub fn samples_in(
        &self,
        functions: &Functions,
        id: FunctionId,
    ) -> impl Iterator<Item = Counted<'a>> {
        let sampled =
            self.sampled.get_or_init(|| self.index(functions, |row| std::iter::once(row.location)));
        self.rows_at(&sampled[id.index()]).filter_map(|(column, row)| {
            Some(Counted { row, column, entry: self.samples.position(row)?, hits: self.hits(row) })
        })
    }

    /// The cost of one function.
    pub fn histogram(&self, functions: &Functions, id: FunctionId) -> Histogram {
        let mut histogram = Histogram::default();
        for Counted { row, column, hits, .. } in self.samples_in(functions, id) {
            histogram.hits.entry((functions.offset(row.location), column)).or_default().add(hits);
        }
        let Some(survivors) = &self.branches else { return histogram };
        let stack = |row: &Row| self.profile.tables.branches[row.branches].iter();
        let branching = self
            .branching
            .get_or_init(|| self.index(functions, |row| stack(row).map(|it| it.from)));
        let rows =
            || self.rows_at(&branching[id.index()]).filter(|it| survivors.position(it.1).is_some());
        // A group's members repeat one branch stack, and a diff's sides must not be mixed.
        let first = rows().map(|(column, _)| column).min();
        for (_, row) in rows().filter(|&(column, _)| Some(column) == first) {
            for branch in stack(row).filter(|it| functions.holding(it.from) == Some(id)) {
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

    /// Files each of the table's rows, once, under each function that holds one of its `places`.
    fn index<Places: Iterator<Item = LocationId>>(
        &self,
        functions: &Functions,
        places: impl Fn(&Row) -> Places,
    ) -> RowsByFunction {
        let mut index = vec![Vec::new(); functions.ids().len()];
        let rows = (0..).zip(&self.profile.rows.rows);
        for (at, row) in rows.filter(|(_, row)| self.section.series.contains(&row.series)) {
            for id in places(row).filter_map(|place| functions.holding(place)) {
                let rows = &mut index[id.index()];
                rows.extend((rows.last() != Some(&at)).then_some(at));
            }
        }
        index
    }

    /// The rows at these positions, each with the position of its series.
    fn rows_at(&self, positions: &[u32]) -> impl Iterator<Item = (usize, &'a Row)> {
        positions.iter().filter_map(|&at| {
            let row = &self.profile.rows.rows[at as usize];
            Some((self.section.series.iter().position(|&id| id == row.series)?, row))
        })
    }

    fn hits(&self, row: &Row) -> Hits {
        // `perf-collapse` has refused any period that is too large.
        Hits { period: self.weigher.period(row).unwrap_or(u64::MAX), samples: row.count }
    }
}
