//! Prefetching: requesting memory some iterations before it is needed, so that a loop keeps working
//! during its cache misses.
//!
//! A position may be out of bounds, because a prefetch never faults. One that is far out of bounds
//! still costs a walk of the page tables.

pub use prefetch_index::prefetch_index as prefetch;

/// The prefetch distance in iterations. This many iterations of a short loop take longer than one
/// cache miss.
pub const AHEAD: usize = 16;
/// The prefetch distance in bytes, for a loop that reads sequentially. Such a loop needs
/// prefetching too, because the processor's own prefetcher stops at the end of each page.
pub const AHEAD_BYTES: usize = 2048;
/// The size of a cache line on x86-64 and on most Arm processors.
pub const CACHE_LINE_BYTES: usize = 64;

/// Like [`prefetch`], for an item that may lie in two cache lines.
#[inline(always)]
pub(crate) fn prefetch_whole<T>(items: &[T], at: usize) {
    prefetch(items, at);
    prefetch(items, at.wrapping_add(1));
}

/// Iterates over `items`, and calls `announce` on the item [`AHEAD`] places further on, so that it
/// can prefetch what that item refers to.
#[inline(always)]
pub fn announced<T>(items: &[T], announce: impl Fn(&T)) -> impl ExactSizeIterator<Item = &T> {
    items.iter().enumerate().map(move |(at, item)| {
        items.get(at + AHEAD).into_iter().for_each(&announce);
        item
    })
}
