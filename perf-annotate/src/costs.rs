//! Decides which rows count under one table of the report, and sums their cost by instruction
//! offset.
//!
//! A sample counts if the entry that holds its Self is still in the report. That is how the
//! filters, groups and limits of earlier stages reach a listing.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;

use hists_core::Result;
use hists_core::engine::{Membership, Weigher};
use hists_core::model::{Id, LocationId, Profile, Row, SeriesId, Stage};
use hists_core::report::{Cost, Key, Mode, Query, Report, Section, Value};
use rustc_hash::FxHashMap;

use crate::functions::{FunctionId, Functions};
use crate::hits::{Event, Histogram, Hits};

/// The parts of a report's query that can be evaluated for a sample, and for its branch stack.
pub struct Queries {
    samples: Query,
    branches: Query,
}

impl Queries {
    /// In branch mode the entries describe branches, so only keys that do not depend on a location,
    /// such as the thread's, can tell whether a sample counts. The same holds for a branch stack in
    /// any mode, because it covers other functions than the sampled one.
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

/// Finds the entry that holds a row, among the entries that earlier stages have left in a table.
/// Only the keys of the given query are compared.
struct RemainingEntries<'a> {
    membership: RefCell<Membership<'a>>,
    positions: FxHashMap<Cow<'a, [Value]>, usize>,
    /// A cache of entry positions, by [`Membership::entry_number`].
    known: RefCell<FxHashMap<u64, Option<usize>>>,
}

impl<'a> RemainingEntries<'a> {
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

/// A row whose entry is still in the table.
pub struct CountedRow<'a> {
    pub row: &'a Row,
    /// The position of the row's series in the table.
    pub column: usize,
    pub hits: Hits,
    /// The position of the first entry that holds the row.
    entry: usize,
}

/// A function that has samples.
pub struct RankedFunction {
    pub id: FunctionId,
    /// The function's cost under each of the table's series.
    pub hits: Vec<Hits>,
}

/// The rows that count under one table.
pub struct Costs<'a> {
    profile: &'a Profile,
    report: &'a Report,
    section: &'a Section,
    weigher: Weigher<'a>,
    samples: RemainingEntries<'a>,
    /// `None` unless the profile has branch stacks.
    branches: Option<RemainingEntries<'a>>,
    /// The rows that were sampled in each function.
    sampled: OnceCell<RowsByFunction>,
    /// The rows that have a branch from each function.
    branching: OnceCell<RowsByFunction>,
}

impl<'a> Costs<'a> {
    /// The costs for one of the report's tables.
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        queries: &'a Queries,
    ) -> Result<Self> {
        let samples = RemainingEntries::new(profile, &queries.samples, report, section)?;
        let has_branches = profile.meta.has_branch_stacks();
        let branches = has_branches
            .then(|| RemainingEntries::new(profile, &queries.branches, report, section))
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
            // In branch mode the table's totals count branches, so the samples are summed here.
            if self.report.query.mode == Mode::Branches {
                global = Hits::default();
                let rows = self.profile.rows.rows.iter().filter(|row| row.series == id);
                rows.for_each(|row| global.add(self.hits(row)));
            }
            Event { name, global, local: Hits::default() }
        };
        self.section.series.iter().zip(&self.section.totals).map(event).collect()
    }

    /// The `wanted` functions that have samples. They keep the stream's order if it was sorted by
    /// Self or by an order that the user chose. Otherwise, as with Children, the hottest come
    /// first.
    pub fn ranking(
        &self,
        functions: &Functions,
        wanted: impl Fn(FunctionId) -> bool,
    ) -> Vec<RankedFunction> {
        let Report { query, layout, .. } = self.report;
        let by_self = !query.has_children() && query.mode != Mode::Branches;
        let in_order =
            self.profile.meta.stage == Stage::Sorted && (by_self || !layout.order_by.is_empty());
        // The rows are read in their own order, which is several times faster than by function.
        let is_wanted = Vec::from_iter(functions.ids().map(wanted));
        let mut sums = vec![None; is_wanted.len()];
        for row in &self.profile.rows.rows {
            if let Some(id) = functions.holding(row.location).filter(|id| is_wanted[id.index()])
                && let Some(sample) = self.column(row).and_then(|column| self.counted(column, row))
            {
                let (first, Reverse(hits), _) = sums[id.index()].get_or_insert_with(|| {
                    let first = if in_order { usize::MAX } else { 0 };
                    (first, Reverse(vec![Hits::default(); self.section.series.len()]), id)
                });
                *first = sample.entry.min(*first);
                hits[sample.column].add(sample.hits);
            }
        }
        let mut ranked = Vec::from_iter(sums.into_iter().flatten());
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, Reverse(hits), id)| RankedFunction { id, hits }).collect()
    }

    /// The rows that count for one function.
    pub fn samples_in(
        &self,
        functions: &Functions,
        id: FunctionId,
    ) -> impl Iterator<Item = CountedRow<'a>> {
        let sampled =
            self.sampled.get_or_init(|| self.index(functions, |row| std::iter::once(row.location)));
        self.rows_at(&sampled[id.index()]).filter_map(|(column, row)| self.counted(column, row))
    }

    /// All the rows that count, whether or not they are in a function.
    pub fn samples(&self) -> impl Iterator<Item = CountedRow<'a>> {
        self.profile.rows.rows.iter().filter_map(|row| self.counted(self.column(row)?, row))
    }

    fn counted(&self, column: usize, row: &'a Row) -> Option<CountedRow<'a>> {
        Some(CountedRow { row, column, entry: self.samples.position(row)?, hits: self.hits(row) })
    }

    /// The position of a row's series in the table.
    fn column(&self, row: &Row) -> Option<usize> {
        self.section.series.iter().position(|&id| id == row.series)
    }

    /// The cost of one function.
    pub fn histogram(&self, functions: &Functions, id: FunctionId) -> Histogram {
        let mut histogram = Histogram::default();
        for CountedRow { row, column, hits, .. } in self.samples_in(functions, id) {
            histogram.hits.entry((functions.offset(row.location), column)).or_default().add(hits);
        }
        let Some(entries) = &self.branches else { return histogram };
        let stack = |row: &Row| self.profile.tables.branches[row.branches].iter();
        let branching = self
            .branching
            .get_or_init(|| self.index(functions, |row| stack(row).map(|it| it.from)));
        let rows =
            || self.rows_at(&branching[id.index()]).filter(|it| entries.position(it.1).is_some());
        // Only one series supplies branches. The events of a group repeat the same branch stack,
        // and the sides of a diff must not be mixed.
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

    /// Lists each of the table's rows, once, under every function that holds one of the row's
    /// `locations`.
    fn index<Locations: Iterator<Item = LocationId>>(
        &self,
        functions: &Functions,
        locations: impl Fn(&Row) -> Locations,
    ) -> RowsByFunction {
        let mut index = vec![Vec::new(); functions.ids().len()];
        let rows = (0..).zip(&self.profile.rows.rows);
        for (at, row) in rows.filter(|(_, row)| self.section.series.contains(&row.series)) {
            for id in locations(row).filter_map(|location| functions.holding(location)) {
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
            Some((self.column(row)?, row))
        })
    }

    fn hits(&self, row: &Row) -> Hits {
        // `perf-collapse` has already refused any period that overflows.
        Hits { period: self.weigher.period(row).unwrap_or(u64::MAX), samples: row.count }
    }
}
