//! The two sides that are compared.

use crate::hits::Hits;
use crate::listing::Listing;

/// The index of the baseline in every array that has an item for each side.
pub const OLD: usize = 0;
/// The index of the later side.
pub const NEW: usize = 1;

/// One side of a diff.
pub struct Side {
    /// The side's name in the stream.
    pub name: String,
    /// How many recordings the side has.
    pub runs: usize,
    /// The cost of the whole event.
    pub global: Hits,
    /// The function, if this side is known to have it.
    pub listing: Option<Listing>,
}
