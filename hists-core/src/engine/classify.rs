//! Finding the entry to which a row or a frame belongs, and applying the query's selections.
//!
//! An entry is a pair of a *context* and a *place*. With the keys `comm,dso,symbol`, the context is
//! the value of `comm`, which all frames of a row share, and the place is the values of `dso` and
//! `symbol`, which differ from frame to frame. Both are interned and cached, so keys are evaluated
//! once for each distinct thread or function, and not for each row.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::selection::SelectionFilter;
use super::stack_path::StackPath;
use super::value_lists::ValueLists;
use super::values::{ByFunction, Values};
use super::weigher::Weigher;
use crate::Result;
use crate::model::*;
use crate::report::{Key, Mode, Query, Value};

typed_ids! {
    /// Identifies the values of the keys that apply to a whole row, such as `comm` and `cpu`.
    ContextId;
    /// Identifies the values of the keys that apply to a single frame, such as `dso` and `symbol`.
    PlaceId;
}

/// The parts of a row on which its context can depend: thread, labels, processor, time and parent.
type ContextInputs = (ThreadId, LabelsId, i32, u64, StrId);

/// What a row, or one of its branches, adds to the report.
#[derive(Clone, Copy)]
pub(super) struct Contribution {
    /// `None` if a selection rejects the row.
    pub context: Option<ContextId>,
    pub location: LocationId,
    pub count: u64,
    pub period: u64,
}

/// The keys and selections that make up either contexts or places, with the distinct values seen so
/// far.
struct KeyGroup<I> {
    keys: Vec<Key>,
    filters: Vec<SelectionFilter>,
    seen: ValueLists<I>,
}

impl<I: Id> KeyGroup<I> {
    fn new(query: &Query, belongs: impl Fn(Key) -> bool) -> Self {
        let selections = query.selections.iter().filter(|selection| belongs(selection.key));
        let filters = selections.map(SelectionFilter::new);
        let keys = Vec::from_iter(query.keys.iter().copied().filter(|&key| belongs(key)));
        Self { seen: ValueLists::new(keys.len()), keys, filters: filters.collect() }
    }

    fn classify(
        &mut self,
        profile: &Profile,
        path: StrId,
        value: impl Fn(Key) -> Value,
    ) -> Option<I> {
        let mut selected = true;
        for filter in &mut self.filters {
            let alias = if filter.key == Key::Dso { path } else { StrId::EMPTY };
            selected &= filter.passes(profile, value(filter.key), alias);
        }
        selected.then(|| self.seen.intern(self.keys.iter().map(|&key| value(key))))
    }
}

const UNCLASSIFIED: u32 = u32::MAX;
const REJECTED: u32 = u32::MAX - 1;
/// Visiting one stack takes about as long as classifying this many locations.
const FRAMES_PER_STACK: usize = 16;
const TASK_VALUES: usize = 8192;
/// A larger cache of contexts would be slower to search than the keys are to evaluate.
const MOST_CACHED_CONTEXTS: usize = 1 << 14;

pub(super) struct Classifier<'a> {
    pub profile: &'a Profile,
    pub query: &'a Query,
    pub values: Values<'a>,
    /// For each of the query's keys, whether it is part of the place, and not of the context.
    of_location: Vec<bool>,
    contexts: KeyGroup<ContextId>,
    places: KeyGroup<PlaceId>,
    /// Whether any key or selection reads a row's processor or its time. Otherwise rows that differ
    /// only in those share one item of `context_of`.
    reads_cpu_or_time: bool,
    context_of: FxHashMap<ContextInputs, Option<ContextId>>,
    last_context: Option<(ContextInputs, Option<ContextId>)>,
    /// For each location: its place, [`UNCLASSIFIED`] or [`REJECTED`]. Plain numbers keep this list
    /// small enough to stay in the processor's cache while stacks are walked.
    place_of: Vec<u32>,
    /// Whether no location is [`UNCLASSIFIED`].
    knows_all_places: bool,
    /// A cache of each function's place. `None` if the query distinguishes addresses within a
    /// function.
    place_of_function: Option<ByFunction<Option<PlaceId>>>,
    /// Each location's privilege level. This copy fits in the processor's cache, where the
    /// locations do not.
    pub levels: Vec<Level>,
    weigher: Weigher<'a>,
}

impl<'a> Classifier<'a> {
    pub fn new(profile: &'a Profile, query: &'a Query) -> Result<Self> {
        let meta = &profile.meta;
        let selected = query.selections.iter().map(|selection| &selection.key);
        let reads = |key| query.keys.iter().chain(selected.clone()).any(|&own| own == key);
        Ok(Self {
            knows_all_places: false,
            place_of_function: (!reads(Key::SymbolOffset))
                .then(|| ByFunction::new(&profile.tables)),
            profile,
            query,
            values: Values::new(profile, query)?,
            of_location: query.keys.iter().map(|key| key.is_of_location(meta)).collect(),
            contexts: KeyGroup::new(query, |key| !key.is_of_location(meta)),
            places: KeyGroup::new(query, |key| key.is_of_location(meta)),
            reads_cpu_or_time: reads(Key::Cpu) || reads(Key::Time),
            context_of: FxHashMap::default(),
            last_context: None,
            place_of: vec![UNCLASSIFIED; profile.tables.locations.len()],
            levels: profile.tables.locations.items().iter().map(|place| place.level).collect(),
            weigher: Weigher::new(profile, query.mode),
        })
    }

    /// Calls `visit` with what `row` adds to the report, as the query's mode defines it.
    #[inline]
    pub fn for_each_contribution(
        &mut self,
        row: &Row,
        mut visit: impl FnMut(&mut Self, Contribution) -> Result<()>,
    ) -> Result<()> {
        let (count, period) = (row.count, self.weigher.period(row)?);
        if self.query.mode == Mode::Branches {
            return self.profile.tables.branches[row.branches].iter().try_for_each(|branch| {
                let context = self.classify_row(row, Some(branch));
                visit(self, Contribution { context, location: branch.to, count, period })
            });
        }
        let context = self.context(row);
        visit(self, Contribution { context, location: row.location, count, period })
    }

    #[inline(always)]
    pub fn context(&mut self, row: &Row) -> Option<ContextId> {
        let (cpu, time) = if self.reads_cpu_or_time { (row.cpu, row.time) } else { (0, 0) };
        let inputs = (row.thread, row.labels, cpu, time, self.values.parent(row.stack));
        if let Some((_, context)) = self.last_context.filter(|(last, _)| *last == inputs) {
            return context;
        }
        self.other_context(row, inputs)
    }

    #[inline(never)]
    fn other_context(&mut self, row: &Row, inputs: ContextInputs) -> Option<ContextId> {
        let context = self.context_of.get(&inputs).copied().unwrap_or_else(|| {
            let context = self.classify_row(row, None);
            if self.context_of.len() == MOST_CACHED_CONTEXTS {
                self.context_of.clear();
            }
            self.context_of.insert(inputs, context);
            context
        });
        self.last_context = Some((inputs, context));
        context
    }

    pub fn classify_row(&mut self, row: &Row, branch: Option<&Branch>) -> Option<ContextId> {
        if self.query.exclude_other && self.values.parent(row.stack) == StrId::EMPTY {
            return None;
        }
        self.contexts
            .classify(self.profile, StrId::EMPTY, |key| self.values.of_row(key, row, branch))
    }

    #[inline]
    pub fn place(&mut self, location: LocationId) -> Option<PlaceId> {
        if self.place_of[location.index()] == UNCLASSIFIED {
            self.place_of[location.index()] =
                self.classify_location(location).map_or(REJECTED, |id| id.0);
        }
        self.known_place(location)
    }

    /// The place of a location that has been classified.
    #[inline]
    pub fn known_place(&self, location: LocationId) -> Option<PlaceId> {
        Some(self.place_of[location.index()]).filter(|&place| place != REJECTED).map(PlaceId)
    }

    /// For each location, its [`known_place`](Self::known_place), or a number above every place id
    /// if it has none.
    #[inline]
    pub fn known_places(&self) -> &[u32] {
        &self.place_of
    }

    /// How many places there are so far.
    pub fn place_count(&self) -> usize {
        self.places.seen.len()
    }

    /// Prepares for about `locations` look-ups. If that is at least the number of locations in the
    /// profile, this classifies all of them now, because doing so in order is faster.
    pub fn prepare_for(&mut self, locations: usize) {
        // With selections, only the locations that are asked for may be classified. A frame of some
        // other row would otherwise mark a selected name as matched.
        if self.knows_all_places
            || !self.places.filters.is_empty()
            || locations < self.place_of.len()
        {
            return;
        }
        // Under the key `symbol`, each unresolved address is a place of its own, and those are most
        // places. Their values are computed in parallel.
        let (tables, keys) = (&self.profile.tables, self.places.keys.len());
        let has_symbol = self.places.keys.contains(&Key::Symbol);
        let is_unresolved = |it: &Location| it.symbol == SymbolId::NONE && it.level != Level::Guest;
        let unresolved = tables.locations.iter().filter(|(_, it)| has_symbol && is_unresolved(it));
        let unresolved = Vec::from_iter(unresolved.map(|(id, _)| id));
        let value =
            |at: usize| self.values.of_location(self.places.keys[at % keys], unresolved[at / keys]);
        let values = (0..unresolved.len() * keys).into_par_iter().with_min_len(TASK_VALUES);
        let values = Vec::from_par_iter(values.map(value));
        let functions = tables.symbols.len().min(tables.locations.len());
        self.places.seen.reserve(unresolved.len() + if has_symbol { functions } else { 0 });
        let mut unresolved = unresolved.into_iter().zip(values.chunks(keys.max(1))).peekable();
        for id in (0..tables.locations.len()).map(LocationId::at) {
            match unresolved.next_if(|&(next, _)| next == id) {
                Some((_, own)) => {
                    self.place_of[id.index()] = self.places.seen.intern(own.iter().copied()).0
                }
                None => _ = self.place(id),
            }
        }
        self.knows_all_places = true;
    }

    /// Classifies at least the frames of `stacks`, so that workers can share the classifier.
    pub fn classify_frames(&mut self, stacks: impl ExactSizeIterator<Item = StackId>) {
        self.prepare_for(stacks.len() * FRAMES_PER_STACK);
        if self.knows_all_places {
            return;
        }
        let mut path = StackPath::new(self.profile.tables.stacks.items());
        for stack in stacks {
            path.aim_at(stack);
            path.enter(|location, _| _ = self.place(location));
        }
    }

    #[inline(never)]
    fn classify_location(&mut self, id: LocationId) -> Option<PlaceId> {
        let tables = &self.profile.tables;
        let location =
            Some(&tables.locations[id]).filter(|location| location.level != Level::Guest)?;
        let mut classify = || {
            let path = tables.objects[location.object].path;
            self.places.classify(self.profile, path, |key| self.values.of_location(key, id))
        };
        match &mut self.place_of_function {
            Some(known) => known.get_or_insert_with(location, classify),
            None => classify(),
        }
    }

    /// An entry's values, in the order of the query's keys.
    pub fn join(&self, context: ContextId, place: PlaceId) -> Vec<Value> {
        let mut groups = [self.contexts.seen[context].iter(), self.places.seen[place].iter()];
        let mut values = Vec::with_capacity(self.of_location.len());
        values
            .extend(self.of_location.iter().filter_map(|&group| groups[usize::from(group)].next()));
        values
    }

    /// The names in the query's selections that nothing has matched.
    pub fn unmatched(&self) -> Vec<(Key, String)> {
        let filters = self.contexts.filters.iter().chain(&self.places.filters);
        let of_filter = |filter: &SelectionFilter| {
            Vec::from_iter(filter.names.unmatched().into_iter().map(|it| (filter.key, it.into())))
        };
        filters.flat_map(of_filter).collect()
    }

    pub fn into_index(self) -> EntryIndex {
        EntryIndex {
            of_location: self.of_location,
            contexts: self.contexts.seen,
            places: self.places.seen,
        }
    }
}

/// Finds the context and the place of an entry from its values.
pub(super) struct EntryIndex {
    of_location: Vec<bool>,
    contexts: ValueLists<ContextId>,
    places: ValueLists<PlaceId>,
}

impl EntryIndex {
    pub fn split(&self, values: &[Value]) -> Option<(ContextId, PlaceId)> {
        let mut groups = [Vec::new(), Vec::new()];
        for (&value, &group) in values.iter().zip(&self.of_location) {
            groups[usize::from(group)].push(value);
        }
        Some((self.contexts.position(&groups[0])?, self.places.position(&groups[1])?))
    }
}
