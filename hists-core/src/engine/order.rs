//! Sorting the entries of one group or table. The order is total, so the output never depends on
//! the order of the input.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::comparison::change::runs_of_side;
use super::comparison::compare;
use crate::model::{Profile, StrId};
use crate::prefetch::{AHEAD, prefetch_whole};
use crate::report::{
    Cell, Cost, Entry, Field, LEADING_BYTES, Layout, OrderBy, Query, Value, leading_bytes,
};

/// Fewer entries than this are not worth handling in parallel.
const TASK_ENTRIES: usize = 2048;
/// Texts that share more leading bytes than this are compared whole, which bounds a recursion.
const MOST_RANKED_BYTES: usize = 256;

/// A sort key of 96 bits, the rank, followed by the entry's position in the low 32 bits.
#[derive(Clone, Copy)]
struct Ranked(u128);

impl Ranked {
    /// `rank` has at most 96 bits.
    fn with(self, rank: u128) -> Self {
        Self(rank << u32::BITS | u128::from(self.0 as u32))
    }

    fn position(self) -> usize {
        self.0 as u32 as usize
    }

    fn rank(&self) -> u128 {
        self.0 >> u32::BITS
    }
}

/// A value's [abbreviation](Cell::abbreviation) and, in the low bits, its id if it is a text.
type Abbreviation = u128;

pub(super) struct Order<'a> {
    pub profile: &'a Profile,
    pub query: &'a Query,
    pub layout: &'a Layout,
    /// In a diff, the number of runs on each of the first two sides.
    runs: [u64; 2],
}

impl<'a> Order<'a> {
    pub fn new(profile: &'a Profile, query: &'a Query, layout: &'a Layout) -> Self {
        Self { profile, query, layout, runs: [0, 1].map(|side| runs_of_side(&profile.meta, side)) }
    }

    /// Sorts `entries`, and returns the first `limit`.
    ///
    /// Most entries of a long report tie in cost. Each run of ties is sorted by one key after
    /// another, using numbers that abbreviate the values. That compares far fewer names than one
    /// sort with a full comparison, with which a report of 110,000 entries takes 10% longer, and
    /// one of system calls by `trace` 24% longer.
    pub fn sort(&self, mut entries: Vec<Entry>, limit: usize) -> Vec<Entry> {
        if entries.len() <= limit.min(1) {
            return entries;
        }
        let mut ranked = Vec::from_iter((0..entries.len() as u128).map(Ranked));
        let entry = |ranked: &Ranked| &entries[ranked.position()];
        let abbreviations = self.abbreviate(&entries);
        let by_keys = |tie: &mut [Ranked]| self.sort_from_key(0, tie, &entries, &abbreviations);
        let is_by_cost = self.layout.order_by.is_empty() && self.layout.method.is_none();
        if is_by_cost
            && entries.par_iter().with_min_len(TASK_ENTRIES).all(|entry| entry.costs.len() == 1)
        {
            let by_children = |it: &Ranked| {
                u128::from(!entry(it).costs[0].children) << u32::BITS | u128::from(!entry(it).depth)
            };
            let by_self = |it: &Ranked| (!entry(it).costs[0].period).into();
            sort_by_rank(&mut ranked, by_children, |tie| sort_by_rank(tie, by_self, by_keys));
        } else {
            sort_by(&mut ranked, |a, b| self.by_layout(entry(a), entry(b)), by_keys);
        }
        drop(abbreviations);
        put_in_order(
            &mut entries,
            Vec::from_iter(ranked.into_iter().map(|it| it.position() as u32)),
        );
        entries.truncate(limit);
        entries
    }

    /// The abbreviation of every value, by entry and then by key. Unlike the values themselves,
    /// these are contiguous in memory.
    fn abbreviate(&self, entries: &[Entry]) -> Vec<Abbreviation> {
        let keys = &self.query.keys;
        let mut all = vec![Abbreviation::default(); entries.len() * keys.len()];
        let lists = all.par_chunks_mut(keys.len().max(1)).zip(entries).with_min_len(TASK_ENTRIES);
        lists.for_each(|(own, entry)| {
            for ((own, &key), &value) in own.iter_mut().zip(keys).zip(&entry.values) {
                let text = if let Value::Text(text) = value { text } else { StrId::EMPTY };
                *own = Cell::new(self.profile, key, value).abbreviation() << u32::BITS
                    | u128::from(text.0);
            }
        });
        all
    }

    /// Sorts entries that tie so far by the key at position `key`, and their ties by the later
    /// keys. The recursion is at most as deep as there are keys.
    fn sort_from_key(
        &self,
        key: usize,
        tie: &mut [Ranked],
        entries: &[Entry],
        all: &[Abbreviation],
    ) {
        let keys = self.query.keys.len();
        if key >= keys {
            return;
        }
        let short = |ranked: &Ranked| all[ranked.position() * keys + key];
        // A group lacks the last keys.
        let value = |ranked: &Ranked| entries[ranked.position()].values.get(key).copied();
        let compare = |a: &Ranked, b: &Ranked| {
            value(a).zip(value(b)).map_or(Ordering::Equal, |(a, b)| self.by_value(key, a, b))
        };
        let by_later_keys = |tie: &mut [Ranked]| self.sort_from_key(key + 1, tie, entries, all);
        let by_comparing = |tie: &mut [Ranked]| sort_by(tie, compare, by_later_keys);
        let text = |ranked: &Ranked| StrId(short(ranked) as u32);
        let spelling = |ranked: &Ranked| {
            Cell::new(self.profile, self.query.keys[key], Value::Text(text(ranked))).spelling()
        };
        let by_values = |tie: &mut [Ranked]| {
            if tie.iter().any(|it| text(it) == StrId::EMPTY) {
                by_comparing(tie)
            } else if tie.iter().all(|it| text(it) == text(&tie[0])) {
                by_later_keys(tie)
            } else if spelling(&tie[0]).is_some() {
                sort_by_text(tie, &|it| spelling(it).unwrap_or_default(), 1, &by_comparing)
            } else {
                by_comparing(tie)
            }
        };
        sort_by_rank(tie, |ranked| short(ranked) >> u32::BITS, by_values);
    }

    fn by_layout(&self, a: &Entry, b: &Entry) -> Ordering {
        let asked = self.layout.order_by.iter().map(|&OrderBy { field, descending }| {
            // An entry that lacks the measure comes last in either direction.
            let lacks = |entry: &Entry| matches!(field, Field::Measure(it) if entry.measure(0, it).is_none());
            let (first, second) = if descending { (b, a) } else { (a, b) };
            lacks(a).cmp(&lacks(b)).then_with(|| self.by_field(field, first, second))
        });
        first_difference(asked)
            .then_with(|| {
                let by_comparison = |method| compare::order(method, self.runs, a, b);
                self.layout.method.map_or(Ordering::Equal, by_comparison)
            })
            .then_with(|| by_cost(b, a, |cost| cost.children))
            .then_with(|| callers_first(a, b))
            .then_with(|| by_cost(b, a, |cost| cost.period))
    }

    fn by_value(&self, position: usize, a: Value, b: Value) -> Ordering {
        match a == b {
            true => Ordering::Equal,
            false => Cell::new(self.profile, self.query.keys[position], a).compare(b),
        }
    }

    fn by_field(&self, field: Field, a: &Entry, b: &Entry) -> Ordering {
        match field {
            Field::Overhead | Field::Period => by_cost(a, b, |cost| cost.period),
            Field::Children => by_cost(a, b, |cost| cost.children),
            Field::Sys => by_cost(a, b, |cost| cost.kernel),
            Field::Usr => by_cost(a, b, |cost| cost.user),
            Field::Samples => by_cost(a, b, |cost| cost.samples),
            Field::Measure(column) => a.measure(0, column).cmp(&b.measure(0, column)),
            Field::Key(key) => {
                let position = self.query.keys.iter().position(|&known| known == key);
                let compare = |at| Some(self.by_value(at, *a.values.get(at)?, *b.values.get(at)?));
                position.and_then(compare).unwrap_or(Ordering::Equal)
            }
        }
    }
}

/// Moves the entry at `sources[n]` to the position `n`. This follows each cycle of the permutation,
/// because a sorted copy would add a third to the memory of a report with a million entries.
fn put_in_order(entries: &mut [Entry], mut sources: Vec<u32>) {
    let mut swaps = Vec::with_capacity(entries.len());
    for start in 0..sources.len() as u32 {
        let mut at = start;
        loop {
            // A position that is its own source is in place.
            let source = std::mem::replace(&mut sources[at as usize], at);
            if source == start || source == at {
                break;
            }
            swaps.push((at as usize, source as usize));
            at = source;
        }
    }
    // The swaps are listed first, so that their entries can be prefetched. If they are made at
    // once, the report of a saved stream with 110,000 entries takes about 4% longer.
    for (number, &(at, source)) in swaps.iter().enumerate() {
        if let Some(&(_, later)) = swaps.get(number + AHEAD) {
            prefetch_whole(entries, later);
        }
        entries.swap(at, source);
    }
}

/// Sorts texts that agree in their first `pieces` times [`LEADING_BYTES`] bytes, by that many
/// further bytes at a time. Traces and addresses share long prefixes, which each comparison would
/// read again.
fn sort_by_text<'a>(
    tie: &mut [Ranked],
    text: &(impl Fn(&Ranked) -> &'a [u8] + Sync),
    pieces: usize,
    by_comparing: &(impl Fn(&mut [Ranked]) + Sync),
) {
    let known = pieces * LEADING_BYTES;
    if known > MOST_RANKED_BYTES || tie.iter().all(|it| text(it).len() <= known) {
        return by_comparing(tie);
    }
    let piece = |it: &Ranked| leading_bytes(text(it).get(known..).unwrap_or_default());
    sort_by_rank(tie, piece, |tie| sort_by_text(tie, text, pieces + 1, by_comparing));
}

fn sort_by_rank(
    ranked: &mut [Ranked],
    rank: impl Fn(&Ranked) -> u128 + Sync,
    sort_tie: impl Fn(&mut [Ranked]) + Sync,
) {
    if ranked.len() < TASK_ENTRIES {
        ranked.iter_mut().for_each(|it| *it = it.with(rank(it)));
        ranked.sort_unstable_by_key(Ranked::rank);
    } else {
        ranked.par_iter_mut().with_min_len(TASK_ENTRIES).for_each(|it| *it = it.with(rank(it)));
        ranked.par_sort_unstable_by_key(Ranked::rank);
    }
    sort_ties(ranked, |a, b| a.rank() == b.rank(), sort_tie);
}

fn sort_by(
    ranked: &mut [Ranked],
    compare: impl Fn(&Ranked, &Ranked) -> Ordering + Sync,
    sort_tie: impl Fn(&mut [Ranked]) + Sync,
) {
    match ranked.len() < TASK_ENTRIES {
        true => ranked.sort_unstable_by(&compare),
        false => ranked.par_sort_unstable_by(&compare),
    }
    sort_ties(ranked, |a, b| compare(a, b).is_eq(), sort_tie);
}

fn sort_ties(
    sorted: &mut [Ranked],
    ties: impl Fn(&Ranked, &Ranked) -> bool,
    sort_tie: impl Fn(&mut [Ranked]) + Sync,
) {
    let is_short = sorted.len() < TASK_ENTRIES;
    let ties = sorted.chunk_by_mut(ties).filter(|tie| tie.len() > 1);
    match is_short {
        true => ties.for_each(sort_tie),
        false => Vec::from_iter(ties).into_par_iter().for_each(&sort_tie),
    }
}

fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// Compares the costs of the event group's leader first, and then those of its other members.
fn by_cost(a: &Entry, b: &Entry, part: impl Fn(&Cost) -> u64 + Copy) -> Ordering {
    a.costs.iter().map(part).cmp(b.costs.iter().map(part))
}

/// Among equal Children, perf puts the entry with the shorter longest chain last.
fn callers_first(a: &Entry, b: &Entry) -> Ordering {
    b.depth.cmp(&a.depth)
}
