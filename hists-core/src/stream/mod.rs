//! Profiles in transit between stages, as binary frames or as JSON Lines.
//!
//! A stream holds one *run*, and streams may be concatenated. A live run is divided into *ticks*.
//! Each run or tick stands alone, with tables of its own, so nothing grows without bound. A run
//! must end with its end mark: a shell reports only the last stage's status, so a stage that died
//! has to fail those after it. `docs/stream.md` specifies the bytes.

mod binary;
mod json;
pub mod privacy;
mod reader;
mod validate;
mod writer;

#[doc(hidden)]
pub use json::is_reserved;
pub(crate) use reader::check_stage;
pub use reader::{Reader, Step};
pub use writer::Writer;

/// The two encodings of a stream. A [`Reader`] tells them apart by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Checksummed bincode frames.
    Binary,
    /// One JSON object on each line.
    Json,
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
