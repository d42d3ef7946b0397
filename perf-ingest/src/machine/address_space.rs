//! An address space at one moment.
//!
//! A space never changes: mapping something gives a new space that shares most of the old one.
//! So a fork costs nothing, and every earlier state stays at hand for the samples of its time.
//!
//! A space is a stack of layers, of which the newest that covers an address wins. Layers merge
//! like the digits of a binary counter, so n mappings take O(n log n) time and memory however
//! they overlap, and a look-up searches O(log n) layers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A child may merge inherited layers up to this weight, or up to the number of mappings that it
/// has made itself. Without that limit, each of many children would copy all of its parent's
/// mappings.
const FREE_WEIGHT: usize = 32;

/// The number of a [`Dso`](super::Dso).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DsoId(pub u32);

impl DsoId {
    /// Stands for addresses outside every mapping.
    pub const UNKNOWN: Self = Self(0);
}

/// A range of addresses, and what is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    pub start: u64,
    /// The last address, so that a mapping can reach the end of memory.
    pub last: u64,
    /// Subtracting this from a virtual address, with wrapping, gives the address within the DSO.
    pub bias: u64,
    pub dso: DsoId,
}

impl Mapping {
    /// Returns `None` if `size` is zero.
    pub fn new(start: u64, size: u64, bias: u64, dso: DsoId) -> Option<Self> {
        Some(Self { start, last: start.saturating_add(size.checked_sub(1)?), bias, dso })
    }

    #[inline]
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) <= self.last - self.start
    }
}

#[derive(Debug)]
struct Layer {
    /// Sorted by address, and disjoint.
    mappings: Box<[Mapping]>,
    /// How many mappings were merged into this layer.
    weight: usize,
    below: Option<Arc<Layer>>,
}

impl Drop for Layer {
    /// A long line of forks makes a long list of layers, and dropping it recursively would overflow
    /// the stack.
    fn drop(&mut self) {
        while let Some(mut layer) = self.below.take().and_then(Arc::into_inner) {
            self.below = layer.below.take();
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct AddressSpace {
    top: Option<Arc<Layer>>,
    /// The number of mappings made since the last fork.
    own: usize,
    serial: u64,
}

impl AddressSpace {
    /// The space with `mapping` on top of whatever it overlaps.
    pub fn with(&self, mapping: Mapping) -> Self {
        let own = self.own + 1;
        let (mut mappings, mut weight, mut below) = (vec![mapping], 1, &self.top);
        while let Some(layer) = below
            && layer.weight <= weight.min(own.max(FREE_WEIGHT))
        {
            mappings = overlay(&mappings, &layer.mappings);
            weight += layer.weight;
            below = &layer.below;
        }
        let top = Layer { mappings: mappings.into(), weight, below: below.clone() };
        Self { top: Some(Arc::new(top)), own, serial: 0 }.with_new_serial()
    }

    /// The same mappings, for a process in which their addresses may have other names.
    pub fn with_new_serial(self) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        Self { serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed), ..self }
    }

    /// A key for caches: spaces with the same serial have the same mappings. Zero if it is empty.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The space of a child.
    pub fn forked(&self) -> Self {
        Self { own: 0, ..self.clone() }
    }

    fn layers(&self) -> impl Iterator<Item = &[Mapping]> {
        std::iter::successors(self.top.as_deref(), |layer| layer.below.as_deref())
            .map(|layer| &*layer.mappings)
    }

    /// The part of the mapping at `address` that no newer mapping covers. An unmapped range is
    /// returned as a mapping of the unknown DSO.
    pub fn find(&self, address: u64) -> Mapping {
        let (mut start, mut last) = (0, u64::MAX);
        for layer in self.layers() {
            let (before, rest) = layer.split_at(layer.partition_point(|m| m.last < address));
            match rest.first() {
                Some(&m) if m.start <= address => {
                    return Mapping { start: start.max(m.start), last: last.min(m.last), ..m };
                }
                Some(above) => last = last.min(above.start - 1),
                None => {}
            }
            start = before.last().map_or(start, |below| start.max(below.last + 1));
        }
        Mapping { start, last, bias: 0, dso: DsoId::UNKNOWN }
    }

    /// The uncovered parts of all mappings, sorted by address.
    pub fn mappings(&self) -> Vec<Mapping> {
        self.layers().fold(Vec::new(), |newer, layer| overlay(&newer, layer))
    }
}

/// Merges two sorted lists of mappings. Where they overlap, `newer` wins.
fn overlay(newer: &[Mapping], older: &[Mapping]) -> Vec<Mapping> {
    let mut merged = Vec::with_capacity(newer.len() + older.len());
    let mut newer = newer.iter().copied().peekable();
    'older: for mut rest in older.iter().copied() {
        while let Some(&cover) = newer.peek().filter(|cover| cover.start <= rest.last) {
            if rest.start < cover.start {
                merged.push(Mapping { last: cover.start - 1, ..rest });
            }
            if cover.last >= rest.last {
                continue 'older;
            }
            rest.start = rest.start.max(cover.last + 1);
            merged.extend(newer.next());
        }
        merged.push(rest);
    }
    merged.extend(newer);
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_agrees_with_painting_the_addresses() {
        let mut seed = 1_u64;
        let mut random = |below: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % below
        };
        let mut versions = vec![(AddressSpace::default(), [0; 200])];
        for number in 1..600 {
            let (mut space, mut painted) = versions[versions.len() - 1].clone();
            if random(90) == 0 {
                space = space.forked();
            }
            let (start, size) = (random(170), 1 + random(30));
            painted[start as usize..][..size as usize].fill(number);
            let mapping = Mapping::new(start, size, number, DsoId::UNKNOWN).unwrap();
            versions.push((space.with(mapping), painted));
        }
        for (space, painted) in versions {
            for address in 0..200 {
                let found = space.find(address);
                let extent = &painted[found.start as usize..=found.last.min(199) as usize];
                assert!(found.contains(address) && extent.iter().all(|&paint| paint == found.bias));
            }
        }
    }

    #[test]
    fn many_mappings_make_few_layers() {
        let mapping = |page: u64| Mapping::new(page << 12, 4096, 0, DsoId::UNKNOWN).unwrap();
        let space =
            (0..10_000).fold(AddressSpace::default(), |space, page| space.with(mapping(page)));
        assert!(space.layers().count() <= 14);
        assert_eq!(space.mappings().len(), 10_000);
    }
}
