//! Prepares a section's rows for a page: each row gets a root, and each location a frame.
//!
//! An entry's keys are split into a *context* (keys of the whole row, such as the thread) and a
//! *place* (keys of a location, such as the function). A *root* is what all the stacks beneath it
//! share: a series, a context, a thread state, a thread name and, in a diff, a run.

use hists_core::Result;
use hists_core::engine::call_graph::FrameId;
use hists_core::engine::diff::repetitions;
use hists_core::engine::{Membership, Weigher, ratios};
use hists_core::keys::{CALLER, SRCLINE};
use hists_core::listing::Listing;
use hists_core::model::{Id, LocationId, Measured, Profile, Row, StrId, Table, Tables, typed_ids};
use hists_core::ongoing::OngoingColumns;
use hists_core::report::{Entry, Key, Mode, Query, Report, Section};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use super::cells::{CellId, Cells};
use super::frames::{FrameDetail, Frames};
use super::functions::FunctionId;
use super::hues::ObjectHues;
use super::instructions::Instructions;
use super::packed::Packed;
use super::strings::Strings;
use super::verdicts::{Verdict, Verdicts};
use crate::format::Format;
use crate::html::palette::STATES;
use crate::options::Options;

typed_ids! {
    /// Names a [`Root`].
    RootId;
}

/// What the page needs to know about a stack without looking at its rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Root {
    /// A position among the section's series.
    pub part: usize,
    pub context: CellId,
    /// A position in [`STATES`].
    pub state: Option<usize>,
    /// A position among the profile's runs, if the page judges changes by how runs differ.
    pub run: Option<u32>,
    #[serde(skip)]
    pub command: StrId,
}

pub struct PageSample<'a> {
    pub row: &'a Row,
    pub measures: &'a [Measured],
    pub root: RootId,
    /// The number of the sampled instruction, or zero if no listing has it.
    pub instruction: u32,
    /// The cost as the report's mode defines it.
    pub period: u64,
    /// How many of the row's waits or calls began before its time slice.
    pub ongoing: u64,
    /// An extra frame after the stack, if the stack does not end at the sampled address.
    pub last: Option<FrameId>,
}

/// A query split in two: the keys and selections of the whole row, and those of a location.
struct SplitQuery {
    of_row: Query,
    of_location: Query,
}

pub struct Stacks<'a> {
    pub profile: &'a Profile,
    pub report: &'a Report,
    pub section: &'a Section,
    /// The index of the series that graphs show: 0, or 1 in a diff.
    pub drawn: usize,
    pub roots: Vec<Root>,
    /// Sorted by root.
    pub samples: Vec<PageSample<'a>>,
    pub frames: Frames<'a>,
    pub contexts: Cells,
    pub places: Cells,
    pub objects: ObjectHues,
    totals: Vec<u64>,
    verdicts: Verdicts,
}

impl SplitQuery {
    fn new(profile: &Profile, query: &Query) -> Self {
        let half = |of_location: bool| {
            let mut half = query.clone();
            half.keys.retain(|key| key.is_of_location(&profile.meta) == of_location);
            half.selections.retain(|it| it.key.is_of_location(&profile.meta) == of_location);
            half.exclude_other &= !of_location;
            half
        };
        let mut context_and_place = Self { of_row: half(false), of_location: half(true) };
        if query.mode == Mode::Branches {
            // The table's entries are branches, but the flame graph shows samples.
            context_and_place.of_row.selections.retain(|it| !it.key.needs_branches());
        }
        context_and_place
    }
}

impl<'a> Stacks<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        listings: &'a [Listing],
        options: &Options,
    ) -> Result<Self> {
        let meta = &profile.meta;
        // A flame graph alone has no table, and so judges no selection.
        let judges = !meta.sides.is_empty() && options.format() == Format::Html;
        let by_run = judges && meta.detail.runs && meta.has_repeated_runs();
        let SplitQuery { of_row, of_location } = SplitQuery::new(profile, &report.query);
        let mut contexts = Cells::new(of_row.keys.clone());
        let mut places = Cells::new(of_location.keys.clone());
        let (roots, mut samples) = group_by_root(profile, section, &of_row, by_run, &mut contexts)?;
        let commands = roots.iter().map(|root| root.command);
        let srcline = SRCLINE.find(meta).map(Key::Column).filter(|it| it.is_of_location(meta));
        let detail = FrameDetail {
            key: options.call_graph.key,
            instructions: Instructions::new(profile, listings),
            lines: srcline.filter(|_| judges).map(|key| Cells::new(vec![key])),
            has_caller_key: of_row.keys.iter().any(|key| key.definition(meta) == Some(CALLER)),
        };
        let mut frames = Frames::new(profile, detail, commands);
        let mut membership = Membership::new(profile, &of_location)?;
        for location in used_locations(&profile.tables, &samples) {
            frames.add(location, &mut membership, &mut places);
        }
        for sample in &mut samples {
            let Row { location, stack, .. } = *sample.row;
            sample.last = match profile.tables.frames(stack).next() {
                None => Some(frames.at(location)),
                Some(top) if top == location => None,
                Some(top) => frames.off_stack(frames.at(top), frames.at(location)),
            };
            sample.instruction = frames.detail.instructions.at(location).instruction;
        }
        let mut totals = Vec::from_iter(section.totals.iter().map(|total| total.period));
        if report.query.mode == Mode::Branches {
            totals.fill(0);
            for sample in &samples {
                let total = &mut totals[roots[sample.root.index()].part];
                *total = total.saturating_add(sample.period);
            }
        }
        let costs = samples.iter().map(|it| (frames.function_at(it.row.location), it.period));
        Ok(Self {
            profile,
            report,
            section,
            drawn: usize::from(!profile.meta.sides.is_empty() && section.series.len() > 1),
            objects: ObjectHues::new(&frames.functions, costs),
            verdicts: Verdicts::new(profile, report, section)?,
            totals,
            roots,
            samples,
            frames,
            contexts,
            places,
        })
    }

    /// An entry's context and its place.
    pub fn context_and_place(&mut self, entry: &Entry) -> (CellId, CellId) {
        let (meta, keys) = (&self.profile.meta, &self.report.query.keys);
        let half = |of_location: bool| {
            let values = keys.iter().zip(&entry.values);
            values
                .filter(move |(key, _)| key.is_of_location(meta) == of_location)
                .map(|(_, &it)| it)
        };
        (self.contexts.intern(half(false)), self.places.intern(half(true)))
    }

    pub fn is_diff(&self) -> bool {
        self.drawn > 0
    }

    pub fn has_states(&self) -> bool {
        self.roots.iter().any(|root| root.state.is_some())
    }

    /// The number of runs that a series' cost is averaged over. Outside a diff, runs simply add up.
    pub fn runs(&self, part: usize) -> u64 {
        repetitions(&self.profile.meta, self.section.series[part])
    }

    /// The cost that counts as 100% for a series' bars. A table of branches has a different total.
    pub fn total(&self, part: usize) -> u64 {
        self.totals[part]
    }

    pub fn verdict(&self, function: FunctionId) -> Verdict {
        self.frames.functions.code(function).map(|code| self.verdicts.of(code)).unwrap_or_default()
    }

    /// Whether the totals include rows that filters have removed.
    pub fn is_prefiltered(&self) -> bool {
        let mut periods = vec![0_u128; self.section.series.len()];
        for sample in &self.samples {
            periods[self.roots[sample.root.index()].part] += u128::from(sample.period);
        }
        let totals = self.section.totals.iter().map(|total| u128::from(total.period));
        self.report.query.mode != Mode::Branches && !totals.eq(periods)
    }

    /// For each run, the part that it belongs to. Empty unless the roots tell runs apart.
    pub fn parts_of_runs(&self) -> Vec<u32> {
        let is_by_run = self.roots.iter().any(|root| root.run.is_some());
        self.profile.meta.runs.iter().filter(|_| is_by_run).map(|run| run.side).collect()
    }

    /// The frames, the contexts and the places.
    pub fn pack_keys(&self, strings: &mut Strings) -> [serde_json::Value; 3] {
        let Self { profile, report, .. } = *self;
        let has_ratios = profile.meta.columns.iter().any(|it| ratios::formula(it).is_some());
        let [contexts, mut places] = [&self.contexts, &self.places].map(|cells| {
            let mut packed = cells.pack(profile, strings);
            packed["home"] = json!(cells.pack_function_identities(has_ratios, strings));
            packed
        });
        places["passes"] = json!(self.places.pack_passes(profile, report));
        [self.frames.pack(strings), contexts, places]
    }

    pub fn pack_functions(&self, strings: &mut Strings) -> serde_json::Value {
        let functions = &self.frames.functions;
        let mut texts = |text: &dyn Fn(FunctionId) -> String| -> Packed {
            functions.ids().map(|function| strings.add(&text(function))).collect()
        };
        let is_own = |it| u32::from(functions.code(it).is_some_and(|code| code.is_own));
        json!({
            "name": texts(&|it| functions.name(it).into_owned()),
            "fullName": texts(&|it| functions.full_name(it)),
            "symbol": texts(&|it| functions.symbol(it).into()),
            "object": texts(&|it| functions.object(it).into()),
            "colour": texts(&|it| self.objects.colour(functions, it)),
            "verdict": texts(&|it| self.verdict(it).words),
            "kind": Packed::from_iter(functions.ids().map(|it| functions.kind(it))),
            "isOwn": Packed::from_iter(functions.ids().map(is_own)),
            "trend": Packed::from_iter(functions.ids().map(|it| self.verdict(it).trend as u32)),
        })
    }
}

/// The locations that `samples` have, in their stacks or as their own. A caller precedes its
/// callees among the stacks, so one pass from the end finds them all.
fn used_locations(tables: &Tables, samples: &[PageSample]) -> Vec<LocationId> {
    let mut has_stack = vec![false; tables.stacks.len()];
    let mut has_location = vec![false; tables.locations.len()];
    for PageSample { row, .. } in samples {
        (has_stack[row.stack.index()], has_location[row.location.index()]) = (true, true);
    }
    for (stack, node) in tables.stacks.iter().skip(1).rev() {
        let is_used = has_stack[stack.index()];
        has_stack[node.caller.index()] |= is_used;
        has_location[node.location.index()] |= is_used;
    }
    (0..has_location.len()).filter(|&at| has_location[at]).map(LocationId::at).collect()
}

/// The roots and the rows of a section that pass `query`, which has only keys of the whole row.
fn group_by_root<'a>(
    profile: &'a Profile,
    section: &Section,
    query: &Query,
    by_run: bool,
    contexts: &mut Cells,
) -> Result<(Vec<Root>, Vec<PageSample<'a>>)> {
    let tables = &profile.tables;
    let mode = if query.mode == Mode::Branches { Mode::Samples } else { query.mode };
    let (mut membership, weigher) = (Membership::new(profile, query)?, Weigher::new(profile, mode));
    let state_column = profile.meta.column_named("state");
    let (mut roots, mut known_roots) = (Table::<RootId, Root>::default(), FxHashMap::default());
    let mut samples = Vec::with_capacity(profile.rows.rows.len());
    let ongoing_columns = OngoingColumns::of(&profile.meta);
    for (row, measures) in profile.rows.iter() {
        let Some(part) = section.series.iter().position(|&it| it == row.series) else { continue };
        let Some(entry) = membership.entry_number(row) else { continue };
        let root = *known_roots.entry((part, entry, row.thread, row.labels)).or_insert_with(|| {
            let state = state_column.and_then(|column| tables.label(row.labels, column));
            roots.intern(Root {
                part,
                context: contexts.intern(membership.values(row).unwrap_or_default()),
                state: state
                    .and_then(|it| STATES.iter().position(|(name, _)| *name == tables.strings[it])),
                run: tables.threads[row.thread].run.filter(|_| by_run).map(|run| run.0),
                command: tables.threads[row.thread].comm,
            })
        });
        let ongoing = ongoing_columns.and_then(|it| it.read(measures)).map_or(0, |it| it.count);
        let period = weigher.period(row)?;
        samples.push(PageSample {
            row,
            measures,
            root,
            instruction: 0,
            period,
            ongoing,
            last: None,
        });
    }
    // Rows are in one list, so their addresses keep their order. A stable sort would need a copy.
    samples.par_sort_unstable_by_key(|sample| (sample.root, std::ptr::from_ref(sample.row).addr()));
    Ok((roots.items().to_vec(), samples))
}
