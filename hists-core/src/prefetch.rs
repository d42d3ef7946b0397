//! Asking for memory some steps before it is needed, so that a loop works while its cache misses.
//!
//! A position may be out of bounds. One that is far out costs a walk of the page tables, though.

pub use prefetch_index::prefetch_index as prefetch;

/// So many steps of a short loop outlast a cache miss.
pub const AHEAD: usize = 16;
/// The same for a loop that reads bytes straight through. The processor's own prefetcher stops at
/// the end of each page.
pub const AHEAD_BYTES: usize = 2048;
/// The size of a cache line on x86-64 and on most Arm processors.
pub const CACHE_LINE_BYTES: usize = 64;

/// Like [`prefetch`], for an item that may lie in two cache lines.
#[inline(always)]
pub(crate) fn prefetch_whole<T>(items: &[T], at: usize) {
    prefetch(items, at);
    prefetch(items, at.wrapping_add(1));
}

/// The `items`, of which all but the first few are shown to `announce` [`AHEAD`] steps early.
#[inline(always)]
pub fn announced<T>(items: &[T], announce: impl Fn(&T)) -> impl ExactSizeIterator<Item = &T> {
    items.iter().enumerate().map(move |(at, item)| {
        items.get(at + AHEAD).into_iter().for_each(&announce);
        item
    })
}
