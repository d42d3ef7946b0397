//! Sites: the distinct addresses within DSOs. Each is named once, however often it is hit.

use hists_core::model::{Id, Level, Location, LocationId, SymbolId, Tables};

use super::index::Index;
use crate::machine::DsoId;

/// A DSO and a level: what a site is, but for its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region(u32);

impl Region {
    #[inline]
    pub fn new(dso: DsoId, level: Level) -> Self {
        Self(dso.0 << 2 | level as u32)
    }

    pub fn dso(self) -> DsoId {
        DsoId(self.0 >> 2)
    }

    pub fn level(self) -> Level {
        [Level::User, Level::Kernel, Level::Hypervisor, Level::Guest][self.0 as usize & 3]
    }
}

/// An address within a DSO.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub address: u64,
    pub region: Region,
    /// Whether it follows a call, so that its source line is that of the address before it.
    pub is_return: bool,
}

/// A site to be looked up. Frames without a name also differ by the bias of their mapping.
#[derive(Clone, Copy, Debug)]
pub struct SiteQuery {
    pub site: Site,
    pub bias: u64,
}

impl Site {
    #[inline]
    fn key(&self) -> [u32; 3] {
        let rest = self.region.0 << 1 | u32::from(self.is_return);
        [self.address as u32, (self.address >> 32) as u32, rest]
    }
}

/// The location that a site has as a frame, with what would take a cache miss to learn from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct PackedLocation(u32);

const UNNAMED: u32 = 1 << 31;
const HAS_INLINED: u32 = 1 << 30;
const FOLDED: u32 = 1 << 29;

impl PackedLocation {
    #[inline]
    pub fn frame(self) -> LocationId {
        LocationId(self.0 & !(UNNAMED | HAS_INLINED | FOLDED))
    }

    #[inline]
    pub fn is_unnamed(self) -> bool {
        self.0 & UNNAMED != 0
    }

    /// Whether its function stands for several.
    #[inline]
    pub fn is_folded(self) -> bool {
        self.0 & FOLDED != 0
    }

    fn biased_key(self, bias: u64) -> [u32; 3] {
        [bias as u32, (bias >> 32) as u32, self.0 | UNNAMED]
    }
}

/// The locations of a new site.
#[derive(Clone, Copy, Debug, Default)]
pub struct InlineFrames {
    /// As a frame. The functions inlined there have the next ids, the outermost first.
    pub frame: LocationId,
    pub inlined: u32,
    /// As a sampled address. It is `frame`, unless something is inlined there.
    pub sampled: LocationId,
}

/// A site that has just got its locations.
pub struct NamedSite {
    pub site: Site,
    pub frames: InlineFrames,
    pub is_folded: bool,
}

/// What a worker looked up.
#[derive(Default)]
pub struct Answers {
    pub found: Vec<PackedLocation>,
    /// The queries that are still open, with their positions in `found`.
    misses: Vec<(usize, SiteQuery)>,
}

#[derive(Default)]
pub struct Sites {
    /// Also has the biased frames, whose keys no site can have, as they end in [`UNNAMED`].
    index: Index<3>,
    /// By frame, as far as the last with inlined functions.
    inline_frames: Vec<InlineFrames>,
    /// Whether frames with a name differ by their bias too.
    pub biases_all: bool,
}

impl Sites {
    /// A worker's look-up, which leaves open what is new.
    pub fn answer(&self, queries: &[SiteQuery], answers: &mut Answers) {
        let Answers { found, misses } = answers;
        found.clear();
        misses.clear();
        self.index.warm(queries.iter().map(|query| query.site.key()));
        found.extend(queries.iter().enumerate().map(|(position, query)| {
            let known = self.index.get(query.site.key()).map(PackedLocation).and_then(|found| {
                let is_final = query.bias == 0 || !(found.is_unnamed() | self.biases_all);
                if is_final {
                    Some(found)
                } else {
                    self.index.get(found.biased_key(query.bias)).map(PackedLocation)
                }
            });
            known.unwrap_or_else(|| {
                misses.push((position, *query));
                PackedLocation::default()
            })
        }));
    }

    /// Reserves entries for the sites that are new, and returns them. [`complete`](Self::complete)
    /// must follow, with their frames.
    pub fn admit(&mut self, answers: &[&mut Answers]) -> Vec<Site> {
        let mut new = Vec::new();
        for Answers { misses, .. } in answers.iter().map(|answers| &**answers) {
            self.index.warm(misses.iter().map(|(_, query)| query.site.key()));
            for (_, SiteQuery { site, .. }) in misses {
                self.index.get_or_insert_with(site.key(), || {
                    new.push(*site);
                    u32::MAX
                });
            }
        }
        new
    }

    /// Answers the open queries.
    pub fn complete(
        &mut self,
        new: impl Iterator<Item = NamedSite>,
        answers: &mut [&mut Answers],
        tables: &mut Tables,
    ) {
        for NamedSite { site, frames, is_folded } in new {
            let mut found = frames.frame.0 | if is_folded { FOLDED } else { 0 };
            if tables.locations[frames.frame].symbol == SymbolId::NONE {
                found |= UNNAMED;
            } else if frames.inlined > 0 {
                found |= HAS_INLINED;
                self.inline_frames
                    .resize(self.inline_frames.len().max(frames.frame.index() + 1), frames);
                self.inline_frames[frames.frame.index()] = frames;
            }
            self.index.replace(site.key(), found);
        }
        for Answers { found, misses } in answers.iter_mut().map(|answers| &mut **answers) {
            for &(position, SiteQuery { site, bias }) in &*misses {
                let plain = PackedLocation(self.index.get(site.key()).unwrap_or(0));
                found[position] = plain;
                if bias != 0 && (plain.is_unnamed() || self.biases_all) {
                    found[position] = self.biased(plain, bias, tables);
                }
            }
        }
    }

    /// The locations of a site as a mapping with this bias has them.
    fn biased(&mut self, plain: PackedLocation, bias: u64, tables: &mut Tables) -> PackedLocation {
        let InlineFrames { frame, inlined, sampled } = self.frames(plain);
        PackedLocation(self.index.get_or_insert_with(plain.biased_key(bias), || {
            let first = LocationId::at(tables.locations.len());
            for id in frame.0..=sampled.0.max(frame.0 + inlined) {
                tables.locations.push(Location { bias, ..tables.locations[LocationId(id)] });
            }
            if inlined > 0 {
                let sampled = LocationId(first.0 + sampled.0 - frame.0);
                self.inline_frames
                    .resize(first.index() + 1, InlineFrames { frame: first, inlined, sampled });
            }
            plain.0 - frame.0 + first.0
        }))
    }

    #[inline]
    pub fn frames(&self, found: PackedLocation) -> InlineFrames {
        let frame = found.frame();
        match found.0 & HAS_INLINED {
            0 => InlineFrames { frame, inlined: 0, sampled: frame },
            _ => self.inline_frames[frame.index()],
        }
    }
}
