//! Ranges of addresses, each with its owner. They overlap where the linker has folded functions,
//! or has moved those that it discarded to zero.

use std::cmp::Reverse;
use std::ops::Range;

/// By their start, each with the furthest end so far.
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

    /// The owners of an address. Those that start closest come first, and then the least.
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
