//! The methods of `perf diff`, and the order of a diff's entries. All use an entry's Children,
//! which equal its Self when Children are off.

use std::cmp::Ordering;

use super::change::certainly_moved;
use crate::report::{Comparison, Cost, Entry, Method, percent};

fn is_present(cost: &Cost) -> bool {
    cost.children_samples > 0 || cost.children > 0
}

/// Whether the baseline and some other side both have the entry.
pub(crate) fn is_paired(entry: &Entry) -> bool {
    is_present(&entry.costs[0]) && entry.costs[1..].iter().any(is_present)
}

/// How each later side compares with the first, where the costs are shares of `whole`.
pub(crate) fn shares(method: Method, entry: &Entry, whole: &[Cost]) -> Vec<Comparison> {
    let old = &entry.costs[0];
    let value = |new: &Cost, new_whole: &Cost| match method {
        _ if !is_present(new) => None,
        Method::Delta | Method::DeltaAbs => Some(
            percent(new.children, new_whole.children) - percent(old.children, whole[0].children),
        ),
        Method::Ratio if old.children > 0 => Some(new.children as f64 / old.children as f64),
        Method::Wdiff(old_weight, new_weight) if is_present(old) => {
            let weighed = |cost: &Cost, weight| i128::from(cost.children) * i128::from(weight);
            Some(weighed(new, new_weight).saturating_sub(weighed(old, old_weight)) as f64)
        }
        Method::Cycles if old.children_samples > 0 && new.children_samples > 0 => {
            let mean = |cost: &Cost| cost.children as f64 / cost.children_samples as f64;
            Some(mean(new) - mean(old))
        }
        _ => None,
    };
    let sides = entry.costs.iter().zip(whole).skip(1);
    sides.map(|(new, whole)| Comparison { value: value(new, whole), interval: None }).collect()
}

/// Orders entries by their first comparison: those with a result come first, greatest first, then
/// entries without a result that the second side has, and then those that it lacks. The first two
/// sides have these numbers of `runs`.
pub(crate) fn order(method: Method, runs: [u64; 2], a: &Entry, b: &Entry) -> Ordering {
    let rank = |entry: &Entry| {
        let Some(comparison) = entry.comparisons.first() else { return (0, 0.0) };
        match (method, comparison.value) {
            (Method::Change, _) => {
                let cost = |side: usize| entry.costs[side].children as f64 / runs[side] as f64;
                certainly_moved(cost(0), cost(1), comparison)
            }
            (Method::DeltaAbs | Method::Cycles, Some(value)) => (2, value.abs()),
            (_, Some(value)) => (2, value),
            (_, None) => (u8::from(is_present(&entry.costs[1])), 0.0),
        }
    };
    let ((a_class, a), (b_class, b)) = (rank(a), rank(b));
    b_class.cmp(&a_class).then(b.total_cmp(&a))
}
