//! Prefix sums of the chains' costs, which give the cost of any subtree by one subtraction.

use std::iter::Sum;
use std::ops::{AddAssign, Range, Sub};

use super::preorder::Preorder;
use crate::{Error, Result};

/// The total cost of a set of chains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// The sum of their periods.
    pub period: u64,
    /// The number of their samples.
    pub samples: u64,
}

/// Fails if the sum of all `weights` overflows. If it fits, no partial sum needs a check.
pub(super) fn check_sum(mut weights: impl Iterator<Item = Weight>) -> Result<()> {
    let add = |(period, samples): (u64, u64), weight: Weight| {
        period.checked_add(weight.period).zip(samples.checked_add(weight.samples))
    };
    weights.try_fold((0, 0), add).map(drop).ok_or_else(Error::overflow)
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        *self = Self { period: self.period + other.period, samples: self.samples + other.samples };
    }
}

impl Sub for Weight {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { period: self.period - other.period, samples: self.samples - other.samples }
    }
}

impl Sum for Weight {
    fn sum<Weights: Iterator<Item = Self>>(weights: Weights) -> Self {
        let mut sum = Self::default();
        weights.for_each(|weight| sum += weight);
        sum
    }
}

/// A range of chains in a [`ChainSums`], sorted by node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub from: u32,
    pub to: u32,
}

impl Span {
    pub fn is_empty(self) -> bool {
        self.from == self.to
    }
}

/// A list of chains, each with the node at which it ends.
pub(super) struct ChainSums {
    nodes: Vec<u32>,
    /// The total cost of the chains before each chain, followed by the total of all.
    before: Vec<Weight>,
}

impl ChainSums {
    pub fn new(chains: impl ExactSizeIterator<Item = (u32, Weight)>) -> Self {
        let mut nodes = Vec::with_capacity(chains.len());
        let mut before = Vec::with_capacity(chains.len() + 1);
        let mut sum = Weight::default();
        for (node, weight) in chains {
            nodes.push(node);
            before.push(sum);
            sum += weight;
        }
        before.push(sum);
        Self { nodes, before }
    }

    /// The part of `span` that lies in a subtree.
    #[inline]
    pub fn within(&self, Span { from, to }: Span, subtree: Range<u32>) -> Span {
        let nodes = &self.nodes[from as usize..to as usize];
        // Most subtrees have none of an entry's own chains, and need no search.
        if nodes.first().is_none_or(|&first| first >= subtree.end) {
            return Span { from, to: from };
        }
        let first = |node| from + nodes.partition_point(|&at| at < node) as u32;
        Span { from: first(subtree.start), to: first(subtree.end) }
    }

    #[inline]
    pub fn weight(&self, span: Span) -> Weight {
        if span.is_empty() {
            return Weight::default();
        }
        self.before[span.to as usize] - self.before[span.from as usize]
    }

    pub fn chains(&self, Span { from, to }: Span) -> impl Iterator<Item = (u32, Weight)> {
        (from..to).map(|at| (self.nodes[at as usize], self.weight(Span { from: at, to: at + 1 })))
    }
}

/// Gives the cost of all the chains that end in a subtree.
#[derive(Default)]
pub(super) struct SubtreeSums {
    /// Indexed by a node's rank: the cost of the chains that end at earlier nodes.
    before: Vec<Weight>,
}

impl SubtreeSums {
    pub fn new(preorder: &Preorder, chains: impl Iterator<Item = (u32, Weight)>) -> Self {
        let ranks = preorder.node(preorder.nodes().len() as u32).rank as usize;
        let mut before = vec![Weight::default(); ranks + 1];
        chains.for_each(|(node, weight)| before[preorder.node(node).rank as usize + 1] += weight);
        accumulate(&mut before);
        Self { before }
    }

    #[inline]
    pub fn weight(&self, preorder: &Preorder, subtree: Range<u32>) -> Weight {
        let before = |node: u32| self.before[preorder.node(node).rank as usize];
        before(subtree.end) - before(subtree.start)
    }
}

/// Replaces each item with the sum of the items up to and including it.
pub(super) fn accumulate<T: AddAssign + Copy + Default>(items: &mut [T]) {
    let mut sum = T::default();
    for item in items {
        sum += *item;
        *item = sum;
    }
}
