//! What the binary form and JSON Lines have in common: the interface of a decoder and an encoder.

use std::io::{BufReader, Read, Write};

use super::batch::Batch;
use super::fields::Fields;
use crate::Result;
use crate::model::{Profile, Rows};
use crate::report::Report;

/// The encodings of a stream. A [`Reader`](super::Reader) tells them apart by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Form {
    /// Checksummed bincode frames.
    #[default]
    #[cfg_attr(feature = "cli", value(skip))]
    Binary,
    /// JSON Lines in which each row spells out its whole stack.
    #[cfg_attr(feature = "cli", value(name = "names"))]
    Json,
    /// JSON Lines that have each frame and stack once, to which rows refer by id.
    #[cfg_attr(feature = "cli", value(name = "ids"))]
    JsonIds,
    /// JSON Lines of the entries alone, without rows.
    #[cfg_attr(feature = "cli", value(name = "entries"))]
    JsonEntries,
}

impl Form {
    /// JSON Lines if `json` is set, as by the option `--json`.
    pub fn json_if(json: bool) -> Self {
        if json { Self::Json } else { Self::Binary }
    }
}

/// What comes after a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The run is live, and goes on.
    Tick,
    /// The run is over.
    End,
}

pub(super) type Input = BufReader<Box<dyn Read + Send>>;
pub(super) type Output = Box<dyn Write + Send>;

/// Where a [`Decoder`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// After a batch of rows.
    Rows,
    /// At the end of a run or a tick.
    Ended(Ending),
    /// At the end of the input, after a complete run.
    Finished,
}

/// A binary frame of stacks or rows whose checksum is verified, but which is not decoded.
#[derive(Clone, Copy)]
pub(super) struct Bulk<'a> {
    pub tag: u8,
    pub payload: &'a [u8],
}

/// A function that is offered each [`Bulk`] frame, and returns true if the decoder should skip it.
/// Skipping is safe because no other kind of frame refers to stacks or rows.
pub(super) type Bypass<'a> = &'a mut dyn FnMut(&mut Profile, Bulk) -> Result<bool>;

pub(super) trait Decoder: Send {
    /// Reads up to the next batch of rows or the next ending. Rows go into `batch` and everything
    /// else into `profile`, with every id validated.
    fn step(&mut self, profile: &mut Profile, batch: &mut Batch, bypass: Bypass) -> Result<Step>;
}

/// [`Writer`](super::Writer) documents these methods.
pub(super) trait Encoder: Send {
    fn write_rows(&mut self, profile: &Profile, rows: &Rows, fields: &Fields) -> Result<()>;
    fn finish(&mut self, profile: &Profile, report: Option<&Report>, ending: Ending) -> Result<()>;

    fn write_bulk(&mut self, _: &Profile, _: Bulk) -> Result<bool> {
        Ok(false)
    }
}
