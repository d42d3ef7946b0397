//! Sites: the distinct addresses within images. Each is named once, however often it is hit.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hists_core::model::{Level, Location, LocationId, Tables};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::machine::ImageId;
use crate::trust::GapId;

/// An address within an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    pub address: u64,
    pub image: ImageId,
    pub level: Level,
    /// Whether it follows a call, so that its source line is that of the address before it.
    pub is_return: bool,
}

impl Site {
    /// All but the address.
    #[inline]
    fn tag(&self) -> u32 {
        self.image.0 << 3 | (self.level as u32) << 1 | u32::from(self.is_return)
    }
}

/// A site that has a [`Shape`], or one of a chunk's [`Miss`]es.
#[derive(Clone, Copy, Debug, Default)]
pub struct SiteId(u32);

const MISS: u32 = 1 << 31;

/// A site that a worker did not find in the table.
#[derive(Debug)]
pub struct Miss {
    site: Site,
    bias: u64,
    found: SiteId,
}

/// The locations that a site stands for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    /// As a sampled address.
    pub location: LocationId,
    /// As a frame. The functions inlined there have the next ids, the outermost first.
    pub frame: LocationId,
    pub inlined: u32,
    /// Why it has no name.
    pub gap: GapId,
}

impl Shape {
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = LocationId> {
        (self.frame.0..self.frame.0 + self.inlined + 1).map(LocationId)
    }
}

struct Entry {
    address: u64,
    tag: u32,
    id: u32,
}

#[inline]
fn hash(address: u64, tag: u32) -> u64 {
    FxBuildHasher.hash_one((tag, address))
}

#[derive(Default)]
pub struct Sites {
    index: HashTable<Entry>,
    shapes: Vec<Shape>,
    /// Frames without a name differ by where their image was mapped.
    biased: FxHashMap<(u32, u64), u32>,
}

impl Sites {
    #[inline]
    fn find(&self, site: Site) -> Option<u32> {
        let (address, tag) = (site.address, site.tag());
        let same = |entry: &Entry| entry.address == address && entry.tag == tag;
        self.index.find(hash(address, tag), same).map(|entry| entry.id)
    }

    /// A worker's look-up. What is not there is added to its `misses`.
    #[inline]
    pub fn look_up(&self, site: Site, bias: u64, misses: &mut Vec<Miss>) -> SiteId {
        let found = self.find(site).and_then(|id| {
            let is_final = bias == 0 || self.shapes[id as usize].gap == GapId::NONE;
            if is_final { Some(id) } else { self.biased.get(&(id, bias)).copied() }
        });
        SiteId(found.unwrap_or_else(|| {
            misses.push(Miss { site, bias, found: SiteId::default() });
            (misses.len() - 1) as u32 | MISS
        }))
    }

    /// Adds the sites of `misses`, and returns those that are new. [`complete`](Self::complete)
    /// must follow, with their shapes.
    pub fn admit<'a>(&mut self, misses: impl Iterator<Item = &'a mut Miss>) -> Vec<Site> {
        let mut new = Vec::new();
        for miss in misses {
            miss.found = SiteId(self.find(miss.site).unwrap_or_else(|| {
                let (address, tag) = (miss.site.address, miss.site.tag());
                let id = (self.shapes.len() + new.len()) as u32;
                let rehash = |entry: &Entry| hash(entry.address, entry.tag);
                self.index.insert_unique(hash(address, tag), Entry { address, tag, id }, rehash);
                new.push(miss.site);
                id
            }));
        }
        new
    }

    pub fn complete<'a>(
        &mut self,
        shapes: Vec<Shape>,
        misses: impl Iterator<Item = &'a mut Miss>,
        tables: &mut Tables,
    ) {
        self.shapes.extend(shapes);
        for Miss { bias, found, .. } in misses {
            let shape = self.shapes[found.0 as usize];
            if *bias != 0 && shape.gap != GapId::NONE {
                found.0 = *self.biased.entry((found.0, *bias)).or_insert_with(|| {
                    let location = Location { bias: *bias, ..tables.locations[shape.frame] };
                    self.shapes.push(Shape { frame: tables.locations.push(location), ..shape });
                    (self.shapes.len() - 1) as u32
                });
            }
        }
    }

    /// The shape of a site from the chunk that had these `misses`.
    #[inline]
    pub fn shape(&self, SiteId(id): SiteId, misses: &[Miss]) -> Shape {
        let id = if id & MISS == 0 { id } else { misses[(id & !MISS) as usize].found.0 };
        self.shapes[id as usize]
    }
}
