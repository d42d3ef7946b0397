//! Cost by the tree node at which its chain ends, as running sums.

use std::ops::{AddAssign, Range, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Weight {
    pub period: u64,
    pub samples: u64,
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

/// Consecutive lines of a ledger, whose nodes are in order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span(pub u32, pub u32);

pub(super) struct Ledger {
    nodes: Vec<u32>,
    /// The cost of all the lines before each, and last of them all.
    before: Vec<Weight>,
}

impl Ledger {
    pub fn new(lines: impl ExactSizeIterator<Item = (u32, Weight)>) -> Self {
        let (mut nodes, mut before) =
            (Vec::with_capacity(lines.len()), Vec::with_capacity(lines.len() + 1));
        let mut sum = Weight::default();
        for (node, weight) in lines {
            nodes.push(node);
            before.push(sum);
            sum += weight;
        }
        before.push(sum);
        Self { nodes, before }
    }

    pub fn whole(&self) -> Span {
        Span(0, self.nodes.len() as u32)
    }

    /// The part of `span` that lies in a subtree.
    #[inline]
    pub fn within(&self, Span(from, to): Span, subtree: Range<u32>) -> Span {
        let nodes = &self.nodes[from as usize..to as usize];
        let first = |node| from + nodes.partition_point(|&at| at < node) as u32;
        Span(first(subtree.start), first(subtree.end))
    }

    #[inline]
    pub fn weight(&self, Span(from, to): Span) -> Weight {
        if from == to {
            return Weight::default();
        }
        self.before[to as usize] - self.before[from as usize]
    }

    pub fn lines(&self, Span(from, to): Span) -> impl Iterator<Item = (u32, Weight)> {
        (from..to).map(|line| (self.nodes[line as usize], self.weight(Span(line, line + 1))))
    }
}
