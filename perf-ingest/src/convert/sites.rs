//! The table from sites to locations.
//!
//! A *site* is an address within a DSO, and is the same in every process that maps the DSO. Each
//! site is symbolised once, however often it is sampled. Workers only read the table. They leave a
//! query *open* if its site is new, and [`Sites::complete`] answers it at the end of the next
//! round.
//!
//! A mapping's *bias* is the difference between its virtual addresses and the addresses within the
//! DSO. A frame without a name is shown by its virtual address, so it needs a location for each
//! bias. The location without a bias is the *plain* one.

use hists_core::index::{GOLDEN_RATIO, Index};
use hists_core::model::{Id, Level, Location, LocationId, StackId, SymbolId, Tables};
use hists_symbols::unwind::{FrameFacts, Role};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::machine::DsoId;

/// The privilege levels, indexed by their discriminants.
pub const LEVELS: [Level; 4] = [Level::User, Level::Kernel, Level::Hypervisor, Level::Guest];
const SEEN_BITS: u32 = 12;

/// A DSO at one privilege level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region(u32);

impl Region {
    #[inline]
    pub fn new(dso: DsoId, level: Level) -> Self {
        Self(dso.0 << 2 | level as u32)
    }

    /// A dense index, for tables by region.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn dso(self) -> DsoId {
        DsoId(self.0 >> 2)
    }

    pub fn level(self) -> Level {
        LEVELS[self.0 as usize & 3]
    }
}

/// An address within a DSO.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub region: Region,
    pub address: u64,
    /// Whether the address follows a call. The function and the line are then looked up at the
    /// address before it, which is in the call.
    pub is_return: bool,
}

/// A site to be looked up. Frames without a name also differ by the bias of their mapping.
#[derive(Clone, Copy, Debug)]
pub struct SiteQuery {
    pub site: Site,
    pub bias: u64,
}

impl Site {
    /// The site that stands for all addresses of a level, if no address is looked up.
    #[inline]
    pub fn nowhere(level: Level) -> Self {
        Self { address: 0, region: Region::new(DsoId::UNKNOWN, level), is_return: false }
    }

    #[inline]
    fn key(&self) -> [u32; 3] {
        [self.address as u32, (self.address >> 32) as u32, self.kind()]
    }

    /// A sort key, which orders sites by region and then by address.
    #[inline]
    pub fn rank(&self) -> u128 {
        (u128::from(self.region.0) << 64 | u128::from(self.address)) << 1
            | u128::from(self.is_return)
    }

    fn of_rank(rank: u128) -> Self {
        let region = Region((rank >> 65) as u32);
        Self { region, address: (rank >> 1) as u64, is_return: rank & 1 != 0 }
    }

    /// The region and `is_return`, packed into one word.
    #[inline]
    fn kind(&self) -> u32 {
        self.region.0 << 1 | u32::from(self.is_return)
    }
}

/// A site's location id, with flags in its top bits that would otherwise take a cache miss to look
/// up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PackedLocation(pub u32);

const UNNAMED: u32 = 1 << 31;
const HAS_INLINED: u32 = 1 << 30;
const FOLDED: u32 = 1 << 29;
const NOTABLE: u32 = 1 << 28;

impl PackedLocation {
    /// Stands for the answer to a query that is still open.
    pub const OPEN: Self = Self(0);

    #[inline]
    pub fn frame(self) -> LocationId {
        LocationId(self.0 & !(UNNAMED | HAS_INLINED | FOLDED | NOTABLE))
    }

    #[inline]
    pub fn is_unnamed(self) -> bool {
        self.0 & UNNAMED != 0
    }

    /// Whether the linker folded several functions into this one.
    #[inline]
    pub fn is_folded(self) -> bool {
        self.0 & FOLDED != 0
    }

    /// Whether its [`FrameFacts`] are [notable](FrameFacts::is_notable).
    #[inline]
    pub fn is_notable(self) -> bool {
        self.0 & NOTABLE != 0
    }

    fn biased_key(self, bias: u64) -> [u32; 3] {
        [bias as u32, (bias >> 32) as u32, self.0 | UNNAMED]
    }
}

/// The locations of one site, which are several if functions are inlined there.
#[derive(Clone, Copy, Debug, Default)]
pub struct InlineFrames {
    /// The location of the containing function. The inlined functions have the next ids, outermost
    /// first.
    pub frame: LocationId,
    pub inlined: u32,
    /// The location of a sample's own address. It differs from `frame` only where a function is
    /// inlined.
    pub sampled: LocationId,
}

impl InlineFrames {
    /// The frame, and then the functions inlined in it.
    #[inline]
    pub fn outermost_first(self) -> impl Iterator<Item = LocationId> {
        (self.frame.0..self.frame.0 + 1 + self.inlined).map(LocationId)
    }
}

/// A site that has just got its locations.
pub struct NamedSite {
    pub site: Site,
    pub frames: InlineFrames,
    pub has_name: bool,
    pub is_folded: bool,
    pub facts: FrameFacts,
}

/// The answers to a list of queries.
#[derive(Default)]
pub struct Answers {
    pub found: Vec<PackedLocation>,
    /// The queries that are still open, in order.
    pub open: Vec<OpenQuery>,
    /// The queries that were not made, as they equal an earlier one.
    pub repeats: Vec<Repeat>,
}

/// The answer at `position` in [`Answers::found`] is to be copied from the position `of`.
pub struct Repeat {
    pub position: u32,
    pub of: u32,
}

impl Answers {
    /// Fills in the answers of the repeated queries. No query may be open.
    pub fn copy_repeats(&mut self) {
        for Repeat { position, of } in self.repeats.drain(..) {
            self.found[position as usize] = self.found[of as usize];
        }
    }
}

pub struct OpenQuery {
    /// The query's position in [`Answers::found`].
    pub position: usize,
    query: SiteQuery,
    /// False if the site is known, and only lacks a location for this bias.
    is_new: bool,
}

#[derive(Default)]
pub struct Sites {
    /// From a site to its plain location, and from a plain location and a bias to the biased
    /// location. The two kinds of key cannot collide, because only the second has [`UNNAMED`] set
    /// in its last word.
    index: Index<3>,
    /// Indexed by location id, up to the last location that has inlined functions.
    inline_frames: Vec<InlineFrames>,
    /// Indexed by location id, up to the last location that has any facts.
    facts: Vec<FrameFacts>,
    /// The sites of the frames that are [`Role::BetweenFunctions`].
    between_functions: FxHashMap<LocationId, Site>,
    /// Whether frames with a name differ by their bias too.
    pub keeps_all_biases: bool,
}

impl Sites {
    /// Answers the queries whose locations exist, and leaves the others open.
    #[inline(never)]
    pub fn answer(&self, queries: &[SiteQuery], answers: &mut Answers) {
        self.answer_with(self.plain_of_all(queries, |query| query.site), queries, answers);
    }

    /// Like [`answer`](Self::answer), if every query is for the site [`Site::nowhere`] of its
    /// level. Those few sites are then looked up only once, which saves 3% of a report of system
    /// calls.
    pub fn answer_by_level(&self, queries: &[SiteQuery], answers: &mut Answers) {
        let by_level = LEVELS.map(|level| self.plain(Site::nowhere(level)));
        let plain = queries.iter().map(|query| by_level[query.site.region.level() as usize]);
        self.answer_with(plain, queries, answers);
    }

    /// Answers the `queries`, given the `plain` location of each one's site.
    #[inline(always)]
    fn answer_with(
        &self,
        plain: impl Iterator<Item = Option<PackedLocation>>,
        queries: &[SiteQuery],
        Answers { found, open, .. }: &mut Answers,
    ) {
        found.resize(queries.len(), PackedLocation::OPEN);
        open.clear();
        let biased = if self.keeps_all_biases { u32::MAX } else { UNNAMED };
        for (position, ((plain, query), found)) in plain.zip(queries).zip(found).enumerate() {
            *found = match plain {
                // `|` avoids a branch on whether the site has a name, which could not be predicted.
                Some(plain) if (plain.0 & biased == 0) | (query.bias == 0) => plain,
                _ => plain.and_then(|it| self.with_bias(it, query.bias)).unwrap_or_else(|| {
                    open.push(OpenQuery { position, query: *query, is_new: plain.is_none() });
                    PackedLocation::OPEN
                }),
            };
        }
    }

    /// The location that the `site` of each of `items` has without a bias.
    #[inline(always)]
    fn plain_of_all<T>(
        &self,
        items: &[T],
        site: impl Fn(&T) -> Site,
    ) -> impl ExactSizeIterator<Item = Option<PackedLocation>> {
        let values = self.index.get_all(items.len(), move |at| site(&items[at]).key());
        values.map(|value| value.map(PackedLocation))
    }

    #[inline]
    fn with_bias(&self, plain: PackedLocation, bias: u64) -> Option<PackedLocation> {
        if bias == 0 || !(plain.is_unnamed() | self.keeps_all_biases) {
            return Some(plain);
        }
        self.index.get(plain.biased_key(bias)).map(PackedLocation)
    }

    /// The sites of the open queries that are still not in the table, sorted and without
    /// duplicates.
    pub fn missing(&self, answers: &[&mut Answers]) -> Vec<Site> {
        let of_task = |answers: &[&mut Answers]| {
            let (mut seen, mut sites) = (vec![u128::MAX; 1 << SEEN_BITS], Vec::new());
            // A hot site is asked for again and again until it is learnt.
            let open = answers.iter().flat_map(|answers| &answers.open).filter(|it| it.is_new);
            for site in open.map(|it| it.query.site) {
                let place = site.address.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - SEEN_BITS);
                if std::mem::replace(&mut seen[place as usize], site.rank()) != site.rank() {
                    sites.push(site);
                }
            }
            let unknown = self.plain_of_all(&sites, Site::clone).zip(&sites);
            let unknown = unknown.filter(|(plain, _)| plain.is_none());
            let mut ranks = Vec::from_iter(unknown.map(|(_, site)| site.rank()));
            ranks.sort_unstable();
            ranks.dedup();
            ranks
        };
        let tasks = answers.par_chunks(answers.len().div_ceil(rayon::current_num_threads()).max(1));
        let mut ranks = Vec::from_par_iter(tasks.map(of_task)).concat();
        // The stable sort is chosen because it merges sorted runs, and each task's list is one.
        ranks.par_sort();
        ranks.dedup();
        ranks.into_iter().map(Site::of_rank).collect()
    }

    /// Adds sites that were [`missing`](Self::missing) to the table.
    pub fn learn(&mut self, new: &[NamedSite]) {
        for &NamedSite { frames, .. } in new.iter().filter(|named| named.frames.inlined > 0) {
            let length = self.inline_frames.len().max(frames.frame.index() + 1);
            self.inline_frames.resize(length, frames);
            self.inline_frames[frames.frame.index()] = frames;
        }
        for &NamedSite { site, frames, facts, .. } in new {
            self.set_facts(frames.frame, facts);
            if facts.role == Role::BetweenFunctions {
                self.between_functions.insert(frames.frame, site);
            }
        }
        self.index.extend(new.iter().map(|named| {
            let NamedSite { site, frames, has_name, is_folded, facts } = *named;
            let flag = |flag: u32, is_set: bool| flag * u32::from(is_set);
            let flags = flag(UNNAMED, !has_name)
                | flag(FOLDED, is_folded)
                | flag(NOTABLE, facts.is_notable())
                | flag(HAS_INLINED, frames.inlined > 0);
            (site.key(), frames.frame.0 | flags)
        }));
    }

    fn set_facts(&mut self, frame: LocationId, facts: FrameFacts) {
        if facts != FrameFacts::default() {
            self.facts.resize(self.facts.len().max(frame.index() + 1), FrameFacts::default());
            self.facts[frame.index()] = facts;
        }
    }

    /// Whether any frame has facts that could change a stack.
    pub fn has_facts(&self) -> bool {
        !self.facts.is_empty()
    }

    #[inline]
    pub fn facts(&self, frame: PackedLocation) -> FrameFacts {
        self.facts.get(frame.frame().index()).copied().unwrap_or_default()
    }

    /// The location that a site has without a bias, if the site has been learnt.
    pub fn plain(&self, site: Site) -> Option<PackedLocation> {
        self.index.get(site.key()).map(PackedLocation)
    }

    /// For a frame between two functions, the location of the second one's first instruction.
    pub fn interrupted(&self, frame: PackedLocation) -> Option<PackedLocation> {
        self.plain(Site { is_return: false, ..*self.between_functions.get(&frame.frame())? })
    }

    /// Answers the open queries, whose sites have been [learnt](Self::learn).
    pub fn complete(&mut self, answers: &mut [&mut Answers], tables: &mut Tables) {
        answers.par_iter_mut().for_each(|Answers { found, open, .. }| {
            for (plain, open) in self.plain_of_all(open, |open| open.query.site).zip(&*open) {
                found[open.position] = plain.unwrap_or_default();
            }
            open.retain(|&OpenQuery { position, query, .. }| {
                let biased = self.with_bias(found[position], query.bias);
                biased.map(|biased| found[position] = biased).is_none()
            });
        });
        for Answers { found, open, .. } in answers {
            // The buffer is freed too, because few queries are open after the first batches.
            for OpenQuery { position, query, .. } in std::mem::take(open) {
                found[position] = self.biased(found[position], query.bias, tables);
            }
        }
    }

    /// The location of a site in a mapping with this `bias`. New ones are copies of the `plain`
    /// locations.
    fn biased(&mut self, plain: PackedLocation, bias: u64, tables: &mut Tables) -> PackedLocation {
        let InlineFrames { frame, inlined, sampled } = self.frames(plain);
        let biased = PackedLocation(self.index.get_or_insert_with(plain.biased_key(bias), || {
            // A stripped function is told apart by its start, as a named one is.
            if !self.keeps_all_biases && tables.locations[frame].symbol != SymbolId::NONE {
                return plain.0;
            }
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
        }));
        self.set_facts(biased.frame(), self.facts(plain));
        biased
    }

    /// Whether any site has inlined functions.
    #[inline]
    pub fn has_inlined(&self) -> bool {
        !self.inline_frames.is_empty()
    }

    /// The stack that ends in the functions inlined at `frame`, given the one that ends in `frame`
    /// itself. Their nodes are made together, and so follow one another.
    #[inline(always)]
    pub fn innermost(&self, stack: StackId, frame: PackedLocation) -> StackId {
        StackId(stack.0 + self.frames(frame).inlined)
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
