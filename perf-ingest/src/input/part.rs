//! One sequence of records: a file's data section, a `data.N` file, or a pipe.

use std::io;
use std::time::Instant;

use super::feed::{Delivery, Feed};
use super::inflate::Inflater;
use super::scanner::Stop;
use super::{Bytes, Damage, Scanner};

/// Scanned pages are given back in steps of this size.
const RELEASE_BYTES: usize = 8 << 20;

/// What a call of [`Part::advance`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// There may be more.
    More,
    /// The part has ended, or cannot be read further.
    End,
}

/// Bytes on their way to the scanner. Records straddle blocks, so a remainder is carried over.
#[derive(Default)]
struct Lane {
    bytes: Bytes,
    /// How much of a trace payload is still to be passed over.
    to_skip: u64,
}

impl Lane {
    /// Scans one chunk. Returns the number of bytes that it used, and why it stopped.
    fn scan(&mut self, scanner: &mut Scanner, offset: u64) -> (u64, Stop) {
        let skipped = self.bytes.advance(self.to_skip.try_into().unwrap_or(usize::MAX)) as u64;
        self.to_skip -= skipped;
        let (used, stop) = scanner.scan(&self.bytes, offset + skipped);
        self.bytes.advance(used);
        if let Stop::Payload(length) = stop {
            self.to_skip = length;
        }
        (skipped + used as u64, stop)
    }

    fn append(&mut self, block: &[u8]) {
        self.bytes = [&self.bytes[..], block].concat().into();
    }

    fn is_between_records(&self) -> bool {
        self.bytes.is_empty() && self.to_skip == 0
    }
}

pub struct Part {
    /// The file's name within a directory.
    name: Option<String>,
    start: (Bytes, u64),
    feed: Option<Feed>,
    /// The file offset of `outer`.
    offset: u64,
    released: usize,
    outer: Lane,
    /// The records inside compressed ones.
    inner: Option<(Inflater, Lane)>,
}

impl Part {
    /// The records in `bytes`, which are at `offset` of their file.
    pub fn new(name: Option<String>, bytes: Bytes, offset: u64) -> Self {
        let outer = Lane { bytes: bytes.clone(), to_skip: 0 };
        Self { name, start: (bytes, offset), feed: None, offset, released: 0, outer, inner: None }
    }

    pub(super) fn of_pipe(feed: Feed, offset: u64) -> Self {
        Self { feed: Some(feed), ..Self::new(None, Bytes::default(), offset) }
    }

    /// A file's part, from its start again.
    pub fn rewound(&self) -> Self {
        Self::new(self.name.clone(), self.start.0.clone(), self.start.1)
    }

    pub fn is_pipe(&self) -> bool {
        self.feed.is_some()
    }

    pub fn is_compressed(&self) -> bool {
        self.inner.is_some()
    }

    /// Its length in bytes, which is zero for a pipe.
    pub fn size(&self) -> u64 {
        self.start.0.len() as u64
    }

    /// The file offset that it has been read up to.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Does a small piece of work. For a pipe it may wait, but not past `deadline`.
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
        self.offset += used;
        self.release();
        match stop {
            Stop::Full | Stop::Payload(_) => {}
            Stop::Damaged(cause) => return Ok(self.give_up(scanner, cause)),
            Stop::Compressed(payload) => match &mut self.inner {
                Some((inflater, _)) => inflater.supply(payload),
                None => self.inner.insert((Inflater::new()?, Lane::default())).0.supply(payload),
            },
            Stop::Starved => return self.refill(scanner, deadline),
        }
        Ok(Step::More)
    }

    /// Works on decompressed records, if there are any left to work on.
    fn advance_inner(&mut self, scanner: &mut Scanner) -> Result<bool, &'static str> {
        const BROKEN: &str = "the compressed data before it is damaged";
        let Some((inflater, lane)) = &mut self.inner else { return Ok(false) };
        match lane.scan(scanner, self.offset).1 {
            Stop::Full | Stop::Payload(_) => Ok(true),
            Stop::Damaged(_) | Stop::Compressed(_) => Err(BROKEN),
            Stop::Starved => {
                let block = inflater.step().map_err(|_| BROKEN)?;
                Ok(block.map(|block| lane.append(block)).is_some())
            }
        }
    }

    fn refill(&mut self, scanner: &mut Scanner, deadline: Option<Instant>) -> io::Result<Step> {
        match self.feed.as_mut().map_or(Ok(Delivery::End), |feed| feed.next(deadline))? {
            Delivery::Block(block) => self.outer.append(&block),
            Delivery::Late => {}
            Delivery::End => {
                let inner_is_whole = self.inner.iter().all(|(_, lane)| lane.is_between_records());
                if self.outer.is_between_records() && inner_is_whole {
                    return Ok(Step::End);
                }
                return Ok(self.give_up(scanner, "the data ends inside a record"));
            }
        }
        Ok(Step::More)
    }

    fn give_up(&self, scanner: &mut Scanner, cause: &'static str) -> Step {
        let damage = Damage { part: self.name.clone(), offset: self.offset, cause };
        if !scanner.incidents.damage.contains(&damage) {
            scanner.incidents.damage.push(damage);
        }
        Step::End
    }

    fn release(&mut self) {
        let scanned = (self.offset - self.start.1) as usize;
        if scanned - self.released >= RELEASE_BYTES {
            self.start.0.slice(self.released..scanned).release();
            self.released = scanned;
        }
    }
}
