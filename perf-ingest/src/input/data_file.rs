//! One sequence of records: a file's data section, a `data.N` file, or a pipe.

use std::io;
use std::time::Instant;

use super::feed::{Delivery, Feed};
use super::inflate::Inflater;
use super::record_buffer::RecordBuffer;
use super::scanner::Stop;
use super::{Bytes, Damage, Scanner};

/// Scanned pages are given back to the kernel in steps of this size.
const RELEASE_BYTES: usize = 8 << 20;

/// The result of [`DataFile::advance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// There may be more.
    More,
    /// The file has ended, or cannot be read further.
    End,
}

pub struct DataFile {
    /// The file's name within a directory.
    name: Option<String>,
    /// All records of the file, and their offset in it. Empty for a pipe.
    records: Bytes,
    records_offset: u64,
    feed: Option<Feed>,
    /// The file offset of `outer`.
    offset: u64,
    released: usize,
    /// The records as they are in the file.
    outer: RecordBuffer,
    /// The decompressor and the records that it has produced, once a compressed record has been
    /// met.
    inner: Option<(Inflater, RecordBuffer)>,
}

impl DataFile {
    /// The records in `bytes`, which are at `offset` of their file.
    pub fn new(name: Option<String>, bytes: Bytes, offset: u64) -> Self {
        let outer = RecordBuffer::new(bytes.clone());
        Self {
            name,
            records: bytes,
            records_offset: offset,
            feed: None,
            offset,
            released: 0,
            outer,
            inner: None,
        }
    }

    pub(super) fn of_pipe(feed: Feed, first_records: Vec<u8>, offset: u64) -> Self {
        let outer = RecordBuffer::new(first_records.into());
        Self { feed: Some(feed), outer, ..Self::new(None, Bytes::default(), offset) }
    }

    /// The same file, from its start again.
    pub fn rewound(&self) -> Self {
        Self::new(self.name.clone(), self.records.clone(), self.records_offset)
    }

    pub fn is_pipe(&self) -> bool {
        self.feed.is_some()
    }

    pub fn is_compressed(&self) -> bool {
        self.inner.is_some()
    }

    /// The size of the records in bytes, which is zero for a pipe.
    pub fn size(&self) -> u64 {
        self.records.len() as u64
    }

    /// The file offset up to which records have been scanned.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Scans one chunk, or reads or decompresses one block. For a pipe it may wait, but not past
    /// `deadline`.
    pub fn advance(
        &mut self,
        scanner: &mut Scanner,
        deadline: Option<Instant>,
    ) -> io::Result<Step> {
        match self.advance_inner(scanner) {
            Ok(true) => return Ok(Step::More),
            Ok(false) => {}
            Err(cause) => return Ok(self.give_up(scanner, cause)),
        }
        let (used, stop) = self.outer.scan(scanner, self.offset);
        let limits = scanner.events.check_limit().and(scanner.features.simpleperf.check_limits());
        limits.map_err(|error| io::Error::other(error.to_string()))?;
        self.offset += used;
        self.release();
        match stop {
            Stop::Full | Stop::Payload(_) => {}
            Stop::Damaged(cause) => return Ok(self.give_up(scanner, cause)),
            Stop::Compressed(payload) => match &mut self.inner {
                Some((inflater, _)) => inflater.supply(payload),
                None => {
                    let later = self.feed.is_none().then(|| self.outer.rest().clone());
                    let inflater = Inflater::new(payload, later, scanner.order)?;
                    self.inner = Some((inflater, RecordBuffer::default()));
                }
            },
            Stop::Starved => return self.refill(scanner, deadline),
        }
        Ok(Step::More)
    }

    /// Scans or decompresses some of the last compressed record. Returns false if nothing of it is
    /// left.
    fn advance_inner(&mut self, scanner: &mut Scanner) -> Result<bool, &'static str> {
        const BROKEN: &str = "the compressed data before it is damaged";
        let Some((inflater, buffer)) = &mut self.inner else { return Ok(false) };
        match buffer.scan(scanner, self.offset).1 {
            Stop::Full | Stop::Payload(_) => Ok(true),
            Stop::Damaged(_) | Stop::Compressed(_) => Err(BROKEN),
            Stop::Starved => {
                let block = inflater.step().map_err(|_| BROKEN)?;
                Ok(block.map(|block| buffer.append(block)).is_some())
            }
        }
    }

    fn refill(&mut self, scanner: &mut Scanner, deadline: Option<Instant>) -> io::Result<Step> {
        match self.feed.as_mut().map_or(Ok(Delivery::End), |feed| feed.next(deadline))? {
            Delivery::Block(block) => self.outer.append(block),
            Delivery::Late => {}
            Delivery::End => {
                let inner_is_whole =
                    self.inner.iter().all(|(_, buffer)| buffer.is_between_records());
                if self.outer.is_between_records() && inner_is_whole {
                    return Ok(Step::End);
                }
                return Ok(self.give_up(scanner, "the data ends inside a record"));
            }
        }
        Ok(Step::More)
    }

    fn give_up(&self, scanner: &mut Scanner, cause: &'static str) -> Step {
        let damage = Damage { file: self.name.clone(), offset: self.offset, cause };
        if !scanner.incidents.damage.contains(&damage) {
            scanner.incidents.damage.push(damage);
        }
        Step::End
    }

    fn release(&mut self) {
        let scanned = (self.offset - self.records_offset) as usize;
        if scanned - self.released >= RELEASE_BYTES {
            self.records.slice(self.released..scanned).release();
            self.released = scanned;
        }
    }
}
