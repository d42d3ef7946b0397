//! An index of address ranges, each with an owner such as a unit or a function. Ranges overlap
//! where the linker has folded functions, or has moved discarded ones to address zero.

use std::cmp::Reverse;
use std::ops::Range;

/// The ranges, sorted by their start. Each has its owner, and the highest end of any range up to
/// it, which tells a backward search when to stop.
pub struct Ranges<T>(Vec<(Range<u64>, T, u64)>);

impl<T: Copy + Ord> Ranges<T> {
    pub fn new(mut list: Vec<(Range<u64>, T)>) -> Self {
        list.retain(|(range, _)| !range.is_empty());
        list.sort_unstable_by_key(|(range, owner)| (range.start, Reverse(*owner)));
        let mut furthest = 0;
        let with_furthest = |(range, owner): (Range<u64>, T)| {
            furthest = range.end.max(furthest);
            (range, owner, furthest)
        };
        Self(list.into_iter().map(with_furthest).collect())
    }

    /// The owners of the ranges that hold an address. The range that starts closest comes first,
    /// and among equal starts the smallest owner.
    pub fn at(&self, address: u64) -> impl Iterator<Item = T> {
        let before = &self.0[..self.0.partition_point(|(range, ..)| range.start <= address)];
        let near = before.iter().rev().take_while(move |&&(.., furthest)| furthest > address);
        near.filter(move |(range, ..)| range.end > address).map(|&(_, owner, _)| owner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_code_comes_before_what_was_discarded() {
        let list = [(0..50, 'x'), (10..20, 'b'), (10..20, 'a'), (30..30, 'e'), (60..70, 'c')];
        let ranges = Ranges::new(list.into());
        let owners = [15, 20, 30, 50, 69, 70].map(|address| String::from_iter(ranges.at(address)));
        assert_eq!(owners, ["abx", "x", "x", "", "c", ""]);
    }
}
