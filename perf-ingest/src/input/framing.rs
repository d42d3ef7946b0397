//! Recognises the few records that hold compressed data, or that are followed by bytes which are
//! not records.

use std::ops::Range;

use hists_core::perf_data::RECORD_HEADER_SIZE;

use crate::format::{Record, kind};

pub enum Framing {
    /// The next record follows.
    Plain,
    /// These bytes of the record continue the file's zstd frame.
    Compressed(Range<usize>),
    /// The compressed bytes are longer than their record, so the zstd frame cannot be continued.
    BrokenCompression,
    /// The next bytes, of this number, are not records.
    Payload(u64),
}

impl Framing {
    /// Returns `None` if the record is too short to tell.
    pub fn of(record: &Record) -> Option<Self> {
        let mut body = record.body;
        Some(match record.kind {
            kind::COMPRESSED => Self::Compressed(RECORD_HEADER_SIZE..record.size()),
            kind::COMPRESSED2 => {
                let start = RECORD_HEADER_SIZE + size_of::<u64>();
                match body.u64().and_then(|length| body.bytes(length)) {
                    Some(payload) => Self::Compressed(start..start + payload.len()),
                    None => Self::BrokenCompression,
                }
            }
            kind::TRACING_DATA => match body.u32()? {
                // The first versions of simpleperf have the data within the record.
                _ if body.rest().len() > size_of::<u32>() => Self::Plain,
                length => Self::Payload(length.into()),
            },
            kind::AUXTRACE => Self::Payload(body.u64()?),
            _ => Self::Plain,
        })
    }
}
