//! The order of entries that stand side by side. It is total, so that output never depends on
//! the order of the input.

use std::cmp::Ordering;

use super::diff::compare;
use crate::model::Profile;
use crate::report::{Cell, Cost, Entry, Field, Layout, OrderBy, Query, Value};

pub(super) struct Order<'a> {
    pub profile: &'a Profile,
    pub query: &'a Query,
    pub layout: &'a Layout,
}

impl Order<'_> {
    /// Most of a long report ties in cost. Sorting each tie by one key after another compares far
    /// fewer names than a single sort would, and within a part that the cache can hold.
    pub fn sort(&self, entries: &[Entry]) -> Vec<Entry> {
        let mut keyed: Vec<_> = entries.iter().map(|entry| (Value::Missing, entry)).collect();
        keyed.sort_unstable_by(|a, b| self.by_layout(a.1, b.1));
        for tie in keyed.chunk_by_mut(|a, b| self.by_layout(a.1, b.1).is_eq()) {
            self.sort_from_key(0, tie);
        }
        // Copies lie in memory in their new order, which is how they will be read.
        keyed.into_iter().map(|(_, entry)| entry.clone()).collect()
    }

    /// Each entry has the key's value beside it. It recurses once for each key, at most.
    fn sort_from_key(&self, position: usize, keyed: &mut [(Value, &Entry)]) {
        if keyed.len() > 1 && position < keyed[0].1.values.len() {
            keyed.iter_mut().for_each(|(value, entry)| *value = entry.values[position]);
            keyed.sort_unstable_by(|a, b| self.by_value(position, a.0, b.0));
            for tie in keyed.chunk_by_mut(|a, b| self.by_value(position, a.0, b.0).is_eq()) {
                self.sort_from_key(position + 1, tie);
            }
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

    fn by_value(&self, position: usize, a: Value, b: Value) -> Ordering {
        if a == b {
            return Ordering::Equal;
        }
        Cell::new(self.profile, self.query.keys[position], a).compare(b)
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
