//! The order of entries that stand side by side. It is total, so that output never depends on
//! the order of the input.

use std::cmp::Ordering;

use super::compare;
use crate::model::Profile;
use crate::report::{Cell, Cost, Entry, Field, Layout, OrderBy, Query};

pub(super) struct Order<'a> {
    pub profile: &'a Profile,
    pub query: &'a Query,
    pub layout: &'a Layout,
}

impl Order<'_> {
    /// Most of a long report ties in cost. Sorting each tie by one key after another compares far
    /// fewer names than a single sort would, and within a part that the cache can hold.
    pub fn sort(&self, entries: &mut [Entry]) {
        entries.sort_unstable_by(|a, b| self.by_layout(a, b));
        for tie in entries.chunk_by_mut(|a, b| self.by_layout(a, b).is_eq()) {
            self.sort_from_key(0, tie);
        }
    }

    /// It recurses once for each key, at most.
    fn sort_from_key(&self, position: usize, entries: &mut [Entry]) {
        if entries.len() > 1 && position < entries[0].values.len() {
            entries.sort_unstable_by(|a, b| self.by_key(position, a, b));
            for tie in entries.chunk_by_mut(|a, b| self.by_key(position, a, b).is_eq()) {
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

    fn by_key(&self, position: usize, a: &Entry, b: &Entry) -> Ordering {
        match (a.values.get(position), b.values.get(position)) {
            (Some(&a), Some(&b)) if a != b => {
                Cell::new(self.profile, self.query.keys[position], a).compare(b)
            }
            _ => Ordering::Equal,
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
                position.map_or(Ordering::Equal, |position| self.by_key(position, a, b))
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
