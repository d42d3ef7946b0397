//! Shared bytes, from a mapped file or from the heap.

mod mapped;

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::sync::Arc;

use rayon::prelude::*;

use hists_core::prefetch::{AHEAD_BYTES, CACHE_LINE_BYTES, prefetch};
use mapped::MappedFile;
pub use mapped::check_mapped_files;

/// A file of this size or less stays resident, as reading it twice would cost more.
const RESIDENT_BYTES: usize = 32 << 20;

/// A worker gives back so many at a time.
const RELEASE_BYTES: usize = 1 << 20;

const STRIDE_BYTES: usize = 8 * CACHE_LINE_BYTES;
const DENSE_RECORD_BYTES: usize = 1024;

#[derive(Debug)]
enum Buffer {
    Mapped(MappedFile),
    Owned(Vec<u8>),
}

/// A part of a buffer, which it keeps alive.
#[derive(Clone, Debug)]
pub struct Bytes {
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

impl Bytes {
    /// All of a file. If that is cut later, they turn to zeros and [`check_mapped_files`] fails.
    pub fn map(file: &File) -> io::Result<Self> {
        let map = MappedFile::new(file)?;
        Ok(Self { range: 0..map.len(), buffer: Arc::new(Buffer::Mapped(map)) })
    }

    /// Whether they are a file's, and so cost no memory.
    pub fn is_mapped(&self) -> bool {
        matches!(*self.buffer, Buffer::Mapped(_))
    }

    /// The bytes of `range` that exist.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let place = |offset: usize| self.range.start + offset.min(self.range.len());
        Self { buffer: Arc::clone(&self.buffer), range: place(range.start)..place(range.end) }
    }

    /// `size` bytes at `offset`, if they all exist.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let size = within(self, offset, size)?.len();
        Some(self.slice(offset as usize..offset as usize + size))
    }

    /// Drops up to `count` bytes from the front, and returns how many there were.
    pub fn advance(&mut self, count: usize) -> usize {
        let count = count.min(self.range.len());
        self.range.start += count;
        count
    }

    /// Grows to the end of `later`, if that lies further on in the same buffer.
    pub fn extend_to(&mut self, later: &Self) -> bool {
        let follows = Arc::ptr_eq(&self.buffer, &later.buffer) && self.range.end <= later.range.end;
        if follows {
            self.range.end = later.range.end;
        }
        follows
    }

    /// Brings the bytes into the cache, if so many `records` in them leave little to skip. Finding
    /// a record needs the one before, so its cache misses come one by one, whereas these overlap.
    pub fn warm(&self, records: usize) {
        if self.len() < records * DENSE_RECORD_BYTES {
            let lines = self.as_chunks::<CACHE_LINE_BYTES>().0;
            std::hint::black_box(lines.iter().fold(0, |sum, line| sum ^ line[0]));
        }
    }

    /// The same for a reader that has work to do meanwhile. Call the result with each offset.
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

    /// Gives mapped pages back, so that memory does not grow with the file. They stay readable.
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
