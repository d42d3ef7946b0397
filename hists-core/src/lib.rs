//! The library behind the perf-hists stages, on which you can write your own.
//!
//! | Module | Job |
//! |---|---|
//! | [`model`] | rows of cost, and the tables that they refer to |
//! | [`report`] | keys, and the entries that rows add up to |
//! | [`engine`] | merging, adding up, ordering, comparing, and call graphs |
//! | [`events`] | which series count the same thing |
//! | [`stream`] | reading and writing profiles, as binary frames or JSON Lines |
//!
//! This stage keeps the ten first entries of each table:
//!
//! ```no_run
//! use hists_core::stream::{Form, Reader, Writer};
//!
//! let mut reader = Reader::open(None)?;
//! let mut writer = Writer::stdout(Form::Binary)?;
//! while let Some((mut profile, ending)) = reader.read_profile()? {
//!     for section in profile.report.iter_mut().flat_map(|report| &mut report.sections) {
//!         section.entries.truncate(10);
//!     }
//!     writer.finish(&profile, ending)?;
//! }
//! # Ok::<(), hists_core::Error>(())
//! ```

#[cfg(feature = "compression")]
#[doc(hidden)]
pub mod compression;
#[cfg(feature = "demangle")]
pub mod demangle;
#[doc(hidden)]
pub mod durations;
pub mod engine;
mod error;
pub mod events;
#[doc(hidden)]
pub mod index;
#[doc(hidden)]
pub mod limits;
pub mod listing;
pub mod model;
pub mod ongoing;
#[cfg(feature = "pprof")]
#[doc(hidden)]
pub mod pprof;
#[doc(hidden)]
pub mod prefetch;
pub mod report;
#[doc(hidden)]
pub mod segments;
#[doc(hidden)]
pub mod source;
#[cfg(feature = "cli")]
pub mod stage;
pub mod stream;
#[cfg(feature = "terminal")]
pub mod terminal;
pub mod text;
#[doc(hidden)]
pub mod units;

pub use error::{Error, Result};
