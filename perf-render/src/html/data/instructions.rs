//! Finds the place of a location in the listings that a page holds.

use hists_core::listing::Listing;
use hists_core::model::{Id, LocationId, Profile, Tables};
use rustc_hash::FxHashMap;

/// A position in the page's listings. Listings are numbered from 1, and so are the instructions of
/// all listings, in one sequence. Zero means that the page lacks the code.
#[derive(Clone, Copy, Default)]
pub struct CodePosition {
    pub listing: u32,
    pub instruction: u32,
}

pub struct Instructions<'a> {
    tables: &'a Tables,
    /// Each listing with the position of its first instruction, by the name of its function.
    listings: FxHashMap<&'a str, Vec<(&'a Listing, CodePosition)>>,
    at_location: Vec<Option<CodePosition>>,
    /// For each location, whether it made a call in some stack. Empty if there are no listings.
    is_call: Vec<bool>,
}

impl<'a> Instructions<'a> {
    pub fn new(Profile { tables, .. }: &'a Profile, all: &'a [Listing]) -> Self {
        let (mut listings, mut instruction) = (FxHashMap::<_, Vec<_>>::default(), 1);
        for (listing, number) in all.iter().zip(1..) {
            let first = CodePosition { listing: number, instruction };
            listings.entry(listing.symbol.as_str()).or_default().push((listing, first));
            instruction += listing.instructions.len() as u32;
        }
        let is_call = if all.is_empty() { Vec::new() } else { calls(tables) };
        Self { tables, listings, at_location: vec![None; tables.locations.len()], is_call }
    }

    #[inline]
    pub fn at(&mut self, id: LocationId) -> CodePosition {
        let position = self.at_location[id.index()].unwrap_or_else(|| self.find(id));
        *self.at_location[id.index()].insert(position)
    }

    fn find(&self, id: LocationId) -> CodePosition {
        let (tables, location) = (self.tables, &self.tables.locations[id]);
        let symbol = &tables.symbols[location.symbol];
        let find = |&(listing, first): &(&Listing, CodePosition)| {
            let at = listing.instruction_at(tables, id)?;
            // A listing whose code was not found has only the offsets that were sampled.
            let found = &listing.instructions[at];
            let is_exact = location.address.saturating_sub(symbol.start) == found.offset;
            let instruction =
                if is_exact || !found.text.is_empty() { first.instruction + at as u32 } else { 0 };
            Some(CodePosition { instruction, ..first })
        };
        let namesakes = self.listings.get(tables.strings[symbol.name].as_str());
        namesakes.into_iter().flatten().find_map(find).unwrap_or_default()
    }

    /// As [`at`](Self::at), without the instruction unless it made a call. Frames are told apart by
    /// this, and a frame for every sampled instruction would make the tree of stacks far larger.
    pub fn call_at(&mut self, id: LocationId) -> CodePosition {
        let position = self.at(id);
        match self.is_call.get(id.index()) {
            Some(true) => position,
            _ => CodePosition { instruction: 0, ..position },
        }
    }
}

/// For each location, whether some stack goes on from it to a function that is not inlined.
fn calls(tables: &Tables) -> Vec<bool> {
    let mut goes_on = vec![false; tables.stacks.len()];
    let mut is_call = vec![false; tables.locations.len()];
    let locations = tables.locations.items().iter();
    let is_real = Vec::from_iter(locations.map(|it| !tables.symbols[it.symbol].inlined));
    for (stack, node) in tables.stacks.items().iter().enumerate().skip(1).rev() {
        is_call[node.location.index()] |= goes_on[stack];
        goes_on[node.caller.index()] |= goes_on[stack] || is_real[node.location.index()];
    }
    is_call
}
