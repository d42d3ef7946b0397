//! Shared bytes, from a mapped file or from the heap.

mod mapped;

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::sync::Arc;

use hists_core::prefetch::{AHEAD_BYTES, CACHE_LINE_BYTES, prefetch};
use rayon::prelude::*;

use mapped::MappedFile;
pub use mapped::check_mapped_files;

/// A file of up to this size stays resident, because reading its pages again would cost more than
/// the memory is worth.
const RESIDENT_BYTES: usize = 32 << 20;

/// Pages are released in parallel, in pieces of this size.
const RELEASE_BYTES: usize = 1 << 20;

/// Read-ahead advances in steps of this size.
const STRIDE_BYTES: usize = 8 * CACHE_LINE_BYTES;
/// Records that are larger than this on average are mostly skipped over, so they are not
/// prefetched.
const DENSE_RECORD_BYTES: usize = 1024;

#[derive(Debug)]
enum Buffer {
    Mapped(MappedFile),
    Owned(Vec<u8>),
}

/// A range of a shared buffer. Clones are cheap, and keep the buffer alive.
#[derive(Clone, Debug)]
pub struct Bytes {
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

impl Bytes {
    /// Maps all of a file. If the file is truncated later, the bytes turn to zeros and
    /// [`check_mapped_files`] fails.
    pub fn map(file: &File) -> io::Result<Self> {
        let map = MappedFile::new(file)?;
        Ok(Self { range: 0..map.len(), buffer: Arc::new(Buffer::Mapped(map)) })
    }

    /// Whether the bytes are mapped from a file, and so take no heap memory.
    pub fn is_mapped(&self) -> bool {
        matches!(*self.buffer, Buffer::Mapped(_))
    }

    /// The bytes in `range`, which is clamped to the length.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let place = |offset: usize| self.range.start + offset.min(self.range.len());
        Self { buffer: Arc::clone(&self.buffer), range: place(range.start)..place(range.end) }
    }

    /// `size` bytes at `offset`, if they all exist.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let size = within(self, offset, size)?.len();
        Some(self.slice(offset as usize..offset as usize + size))
    }

    /// Drops up to `count` bytes from the front, and returns how many were dropped.
    pub fn advance(&mut self, count: usize) -> usize {
        let count = count.min(self.range.len());
        self.range.start += count;
        count
    }

    /// Grows to the end of `later`, if that lies further on in the same buffer. Returns whether it
    /// did.
    pub fn extend_to(&mut self, later: &Self) -> bool {
        let follows = Arc::ptr_eq(&self.buffer, &later.buffer) && self.range.end <= later.range.end;
        if follows {
            self.range.end = later.range.end;
        }
        follows
    }

    /// Returns a function that prefetches the bytes after an offset. Call it with the offset of
    /// each record. It does nothing if the `records` are so large that most bytes are skipped.
    /// Without it, a report with Children of 170 MB of stacks takes about 5% longer.
    #[inline(always)]
    pub fn read_ahead(&self, records: usize) -> impl FnMut(usize) {
        let bytes = &self[..];
        let mut asked = if bytes.len() < records * DENSE_RECORD_BYTES { 0 } else { usize::MAX };
        move |offset| {
            asked = asked.max(offset);
            while asked < offset + AHEAD_BYTES {
                let lines = (0..STRIDE_BYTES / CACHE_LINE_BYTES).map(|it| it * CACHE_LINE_BYTES);
                lines.for_each(|line| prefetch(bytes, asked + line));
                asked += STRIDE_BYTES;
            }
        }
    }

    /// Returns mapped pages to the system, so that resident memory does not grow with the file. The
    /// bytes stay readable.
    pub fn release(&self) {
        if let Buffer::Mapped(map) = &*self.buffer
            && map.len() > RESIDENT_BYTES
        {
            let Range { start, end } = self.range;
            let pieces = (start..end).into_par_iter().step_by(RELEASE_BYTES);
            pieces.for_each(|start| map.release(start..end.min(start + RELEASE_BYTES)));
        }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), buffer: Arc::new(Buffer::Owned(bytes)) }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &*self.buffer {
            Buffer::Mapped(map) => &map[self.range.clone()],
            Buffer::Owned(bytes) => &bytes[self.range.clone()],
        }
    }
}

/// `size` bytes at `offset`, if they lie within `bytes`.
pub fn within(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}
