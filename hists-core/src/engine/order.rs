//! The order of entries that stand side by side. It is total, so that output never depends on
//! the order of the input.

use std::cmp::{Ordering, Reverse};
use std::hint::black_box;

use rayon::prelude::*;

use super::diff::compare;
use crate::model::Profile;
use crate::report::{Cell, Cost, Entry, Field, Layout, OrderBy, Query, Value};

/// Fewer entries than this are not worth sharing out.
const TASK_ENTRIES: usize = 2048;
/// The cache misses of so many overlap.
const GROUP_ENTRIES: usize = 64;

/// An entry, with copies of what is compared most.
struct Keyed {
    /// All that [`Order::by_layout`] would look at, in the usual case.
    cost: Option<Reverse<(u64, u32, u64)>>,
    /// That of the key by which it is being sorted.
    value: Value,
    position: u32,
}

pub(super) struct Order<'a> {
    pub profile: &'a Profile,
    pub query: &'a Query,
    pub layout: &'a Layout,
}

impl Order<'_> {
    /// The first `limit` of `entries`, in order. They are copies, whose values and costs lie in
    /// that order too, which spares each later pass two cache misses for each line.
    pub fn sort(&self, entries: &[Entry], limit: usize) -> Vec<Entry> {
        let mut positions = self.positions(entries);
        positions.truncate(limit);
        let mut sorted = vec![Entry::default(); positions.len()];
        let groups = positions.par_chunks(GROUP_ENTRIES).zip(sorted.par_chunks_mut(GROUP_ENTRIES));
        groups.with_min_len(TASK_ENTRIES / GROUP_ENTRIES).for_each(|(positions, copies)| {
            let group = || positions.iter().map(|&at| &entries[at as usize]);
            for entry in group() {
                let ends = (entry.values.first().copied(), entry.values.last().copied());
                black_box((ends, entry.costs.first().copied()));
            }
            copies.iter_mut().zip(group()).for_each(|(copy, entry)| *copy = entry.clone());
        });
        sorted
    }

    /// Most of a long report ties in cost. Sorting each tie by one key after another compares far
    /// fewer names than a single sort would, and within a part that the cache can hold.
    fn positions(&self, entries: &[Entry]) -> Vec<u32> {
        let is_by_cost = self.layout.order_by.is_empty() && self.layout.method.is_none();
        let keyed = |(position, entry): (usize, &Entry)| Keyed {
            cost: match entry.costs[..] {
                [only] if is_by_cost => Some(Reverse((only.children, entry.depth, only.period))),
                _ => None,
            },
            value: Value::Missing,
            position: position as u32,
        };
        let mut keyed: Vec<_> = entries.iter().enumerate().map(keyed).collect();
        let compare = |a: &Keyed, b: &Keyed| match a.cost.zip(b.cost) {
            Some((a, b)) => a.cmp(&b),
            None => self.by_layout(&entries[a.position as usize], &entries[b.position as usize]),
        };
        sort_then_ties(&mut keyed, compare, |tie| self.sort_from_key(0, tie, entries));
        keyed.into_iter().map(|keyed| keyed.position).collect()
    }

    /// It recurses once for each key, at most.
    fn sort_from_key(&self, key: usize, tie: &mut [Keyed], entries: &[Entry]) {
        let values = |keyed: &Keyed| &entries[keyed.position as usize].values;
        if tie.len() > 1 && key < values(&tie[0]).len() {
            tie.iter_mut().for_each(|keyed| keyed.value = values(keyed)[key]);
            let compare = |a: &Keyed, b: &Keyed| self.by_value(key, a.value, b.value);
            sort_then_ties(tie, compare, |tie| self.sort_from_key(key + 1, tie, entries));
        }
    }

    fn by_layout(&self, a: &Entry, b: &Entry) -> Ordering {
        let asked = self.layout.order_by.iter().map(|&OrderBy { field, descending }| {
            if descending { self.by_field(field, b, a) } else { self.by_field(field, a, b) }
        });
        first_difference(asked)
            .then_with(|| {
                self.layout.method.map_or(Ordering::Equal, |method| compare::order(method, a, b))
            })
            .then_with(|| by_cost(b, a, |cost| cost.children))
            .then_with(|| callers_first(a, b))
            .then_with(|| by_cost(b, a, |cost| cost.period))
    }

    #[inline]
    fn by_value(&self, position: usize, a: Value, b: Value) -> Ordering {
        match (a, b) {
            // These are most lines of a long report.
            (Value::Address { address: a, .. }, Value::Address { address: b, .. }) if a != b => {
                a.cmp(&b)
            }
            _ if a == b => Ordering::Equal,
            _ => Cell::new(self.profile, self.query.keys[position], a).compare(b),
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

fn sort_then_ties(
    keyed: &mut [Keyed],
    compare: impl Fn(&Keyed, &Keyed) -> Ordering + Sync,
    sort_tie: impl Fn(&mut [Keyed]) + Sync,
) {
    let ties = |a: &Keyed, b: &Keyed| compare(a, b).is_eq();
    if keyed.len() < TASK_ENTRIES {
        keyed.sort_unstable_by(&compare);
        keyed.chunk_by_mut(ties).for_each(sort_tie);
    } else {
        keyed.par_sort_unstable_by(&compare);
        Vec::from_iter(keyed.chunk_by_mut(ties)).into_par_iter().for_each(&sort_tie);
    }
}

fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// By the group's leader, and then by its other members.
fn by_cost(a: &Entry, b: &Entry, part: impl Fn(&Cost) -> u64 + Copy) -> Ordering {
    a.costs.iter().map(part).cmp(b.costs.iter().map(part))
}

/// Among equal Children, perf puts the entry with the shorter longest chain last.
fn callers_first(a: &Entry, b: &Entry) -> Ordering {
    b.depth.cmp(&a.depth)
}
