//! How profiles pass from one stage to the next, through a pipe or within one process.
//!
//! | A stage that | Reads with | Writes with |
//! |---|---|---|
//! | handles samples as they come | [`Reader::pump`], into its own [`Sink`] | [`Sink::rows`], [`Sink::finish`] |
//! | edits whole profiles | [`Reader::read_from`] | [`Writer::finish`] |
//! | edits only the entries | [`Reader::relay`] | [`Writer::finish`] |
//! | shows the entries | [`Source::next`] | |
//!
//! A raw stream may be far larger than memory, so its rows travel in [`Batch`]es. Within one
//! process, a stage calls the next stage's sink directly, and nothing is encoded.
//!
//! A stream holds one *run*, as binary frames or as JSON Lines, and streams may be concatenated. A
//! live run is divided into *ticks*. Each run or tick has tables of its own, so nothing grows
//! without bound. A run must end with its end mark: a shell reports only the last stage's status,
//! so a stage that died has to make the later stages fail. `docs/stream.md` specifies the bytes.

mod attached_fields;
mod batch;
mod binary;
mod channel;
mod column_reader;
mod fields;
mod format;
mod json;
pub mod privacy;
mod reader;
mod sink;
mod source;
mod strict;
mod validate;
mod writer;

pub use batch::Batch;
pub use channel::channel;
pub use column_reader::{ColumnReader, Sample, SampleValue};
pub use fields::{FieldId, FieldValue, Fields};
pub use format::{Ending, Form};
pub use json::is_reserved;
pub use reader::Reader;
pub use sink::{Sink, Whole, discard};
pub use source::Source;
pub use strict::feed_strictly;
pub use writer::Writer;
