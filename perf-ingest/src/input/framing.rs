//! The few records that change how the bytes in them, or after them, are to be read.

use std::ops::Range;

use crate::format::{Record, kind};

const HEADER_BYTES: usize = 8;

pub enum Framing {
    /// The next record follows.
    Plain,
    /// These bytes of the record continue the file's zstd frame.
    Compressed(Range<usize>),
    /// Its compressed bytes do not fit in it, so the frame cannot be continued.
    BrokenCompression,
    /// So many bytes follow that are not records.
    Payload(u64),
}

impl Framing {
    /// `None` if the record is too short to say.
    pub fn of(record: &Record) -> Option<Self> {
        let mut body = record.body;
        Some(match record.kind {
            kind::COMPRESSED => Self::Compressed(HEADER_BYTES..record.size()),
            kind::COMPRESSED2 => {
                let start = HEADER_BYTES + size_of::<u64>();
                match body.u64().and_then(|length| body.bytes(length)) {
                    Some(payload) => Self::Compressed(start..start + payload.len()),
                    None => Self::BrokenCompression,
                }
            }
            kind::TRACING_DATA => Self::Payload(body.u32()?.into()),
            kind::AUXTRACE => Self::Payload(body.u64()?),
            _ => Self::Plain,
        })
    }
}
