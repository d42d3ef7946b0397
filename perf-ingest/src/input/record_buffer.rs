//! The bytes that the scanner has yet to read.

use super::scanner::Stop;
use super::survey::Survey;
use super::{Bytes, Scanner};

/// A record can straddle two blocks of a pipe or of decompressed data, so the unread end of one
/// block is joined to the next.
#[derive(Default)]
pub struct RecordBuffer {
    bytes: Bytes,
    /// How much of a trace payload is still to be passed over.
    to_skip: u64,
    survey: Survey,
}

impl RecordBuffer {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// What has not been scanned yet.
    pub fn rest(&self) -> &Bytes {
        &self.bytes
    }

    /// Scans one chunk. Returns the number of bytes that it used, and why it stopped.
    pub fn scan(&mut self, scanner: &mut Scanner, offset: u64) -> (u64, Stop) {
        let payload = self.to_skip.try_into().unwrap_or(usize::MAX);
        if payload > 0 {
            scanner.pass_payload(self.bytes.slice(0..payload), offset);
        }
        let skipped = self.advance(payload);
        self.to_skip -= skipped;
        let (length, stop) = scanner.scan(&self.bytes, offset + skipped, &mut self.survey);
        if let Stop::Payload(length) = stop {
            self.to_skip = length;
        }
        (skipped + self.advance(length), stop)
    }

    fn advance(&mut self, most: usize) -> u64 {
        let length = self.bytes.advance(most);
        self.survey.advance(length);
        length as u64
    }

    pub fn append(&mut self, block: Vec<u8>) {
        let all = if self.bytes.is_empty() { block } else { [&self.bytes[..], &block].concat() };
        self.bytes = all.into();
    }

    pub fn is_between_records(&self) -> bool {
        self.bytes.is_empty() && self.to_skip == 0
    }
}
