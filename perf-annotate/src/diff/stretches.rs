//! Divides two lists into the stretches that they have in common, and those between.
//!
//! The shortest diff takes time that grows with the square of the differences. Long lists are
//! therefore first cut at anchors: runs of items that occur exactly once on each side. Where a part
//! between anchors is still long, the search is bounded as in Git, and may miss some matches.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{NEW, OLD};

/// Parts with at most this many items on both sides together get the shortest diff.
const MAX_ITEMS_FOR_SHORTEST_DIFF: usize = 4000;
/// The number of items in an anchor. One instruction is seldom unique in a function, but a run of
/// this many usually is.
const ANCHOR_LENGTH: usize = 8;

/// A range of the old list and a range of the new, after a flag that says whether their items are
/// equal.
type Stretch = (bool, [Range<usize>; 2]);

/// The stretches that cover these ranges of the old and the new list, in order.
pub fn stretches<T: Ord + Hash>(
    lists: &[Vec<T>; 2],
    [old, new]: [Range<usize>; 2],
) -> Vec<Stretch> {
    let (mut found, mut next) = (Vec::new(), [old.start, new.start]);
    if old.len() + new.len() > MAX_ITEMS_FOR_SHORTEST_DIFF {
        for anchor in anchors([&lists[OLD][old.clone()], &lists[NEW][new.clone()]]) {
            let at = [old.start + anchor[OLD], new.start + anchor[NEW]];
            add_diff(lists, [next[OLD]..at[OLD], next[NEW]..at[NEW]], &mut found);
            found.push((true, at.map(|at| at..at + 1)));
            next = at.map(|at| at + 1);
        }
    }
    add_diff(lists, [next[OLD]..old.end, next[NEW]..new.end], &mut found);
    found
}

fn add_diff<T: Ord + Hash>(
    lists: &[Vec<T>; 2],
    [old, new]: [Range<usize>; 2],
    found: &mut Vec<Stretch>,
) {
    let algorithm = match old.len() + new.len() {
        0 => return,
        1..=MAX_ITEMS_FOR_SHORTEST_DIFF => Algorithm::RawMyers,
        _ => Algorithm::Myers,
    };
    let mut next = [old.start, new.start];
    for step in capture_diff_slices(algorithm, &lists[OLD][old], &lists[NEW][new]) {
        let (tag, old, new) = step.as_tag_tuple();
        let ranges = [next[OLD]..next[OLD] + old.len(), next[NEW]..next[NEW] + new.len()];
        next = [ranges[OLD].end, ranges[NEW].end];
        found.push((tag == DiffTag::Equal, ranges));
    }
}

/// The largest set of anchors that are in the same order on both sides. Each is given by its start
/// in the old list and in the new.
fn anchors<T: Eq + Hash>(lists: [&[T]; 2]) -> Vec<[usize; 2]> {
    // For each run, how often each side has it, and where it has it last.
    let mut runs: FxHashMap<&[T], ([usize; 2], [usize; 2])> = FxHashMap::default();
    for side in [OLD, NEW] {
        for (at, run) in lists[side].windows(ANCHOR_LENGTH).enumerate() {
            let (counts, starts) = runs.entry(run).or_default();
            (counts[side], starts[side]) = (counts[side] + 1, at);
        }
    }
    let unique = runs.into_values().filter_map(|(counts, at)| (counts == [1, 1]).then_some(at));
    let mut unique = Vec::from_iter(unique);
    unique.sort_unstable();
    // Patience sorting. `ends[n]` is the anchor that ends the best rising chain of n + 1 anchors.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, anchor) in unique.iter().enumerate() {
        let length = ends.partition_point(|&end| unique[end][NEW] < anchor[NEW]);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut chain = Vec::from_iter(backwards.map(|index| unique[index]));
    chain.reverse();
    chain
}
