//! The library behind the perf-hists stages. A stage of your own can do all that they do.
//!
//! A [`Profile`](model::Profile) holds rows of cost, and tables of the names, addresses and stacks
//! that the rows refer to. The engine adds rows up into the entries of a report, and a stream
//! carries both from one stage to the next. Start with these modules:
//!
//! | Module | Job |
//! |---|---|
//! | [`model`] | profiles: rows, tables, columns and attachments |
//! | [`report`] | sort keys, and the entries that rows add up to |
//! | [`keys`] | the table of built-in keys, and what a name stands for |
//! | [`stream`] | reading and writing profiles, whole or in batches |
//! | [`engine`] | merging, adding up, filtering, ordering, comparing, and call graphs |
//!
//! These modules interpret particular columns and attachments:
//!
//! | Module | Job |
//! |---|---|
//! | [`events`] | which series count the same thing, however their names are spelled |
//! | [`durations`], [`ongoing`] | waits and calls, whose rows are intervals of time |
//! | [`source`] | the source file and line of a location |
//! | [`names`] | short names of C++ and Rust functions, and patterns that match both forms |
//! | [`own_code`] | whether a location is in the profiled program, or in a library or the kernel |
//! | [`preset`] | the defaults that an early stage chooses for the later ones |
//! | [`listing`] | a function's instructions, as `perf-annotate --attach` stores them |
//! | [`data_types`] | the type and the field that a sample touched, and the layouts of types |
//!
//! The rest are tools for writing a stage:
//!
//! | Module | Cargo feature | Job |
//! |---|---|---|
//! | [`text`], [`units`] | | printing names safely, and parsing and printing quantities |
//! | [`perf_data`], [`captured`] | | the numbers of perf's file format, and what `perf-capture` adds to it |
//! | [`ui`] | | passing warnings and progress to the stage's caller |
//! | `needs` | | stating what a stage needs from the stages before it |
//! | `perfconfig` | | reading perf's settings from `~/.perfconfig` |
//! | [`spelling`] | | suggesting the name that a user meant |
//! | [`magic`] | | recognising recordings, streams and archives |
//! | [`limits`] | | refusing oversized input before memory runs out |
//! | [`index`], [`prefetch`] | | a hash table and prefetching, for loops that see every sample |
//! | `compression` | `compression` | reading gzip, zstd, xz and bzip2 |
//! | `demangle` | `demangle` | the linker names of C++, Rust, Swift, D, OCaml and Java |
//! | `pprof` | `pprof` | the messages of pprof's format |
//! | `stage` | `cli` | a `main` function: options, Ctrl-C, warnings, progress and the exit status |
//! | `terminal` | `terminal` | a full-screen interface |
//!
//! Only `stage` and `terminal` keep global state. The other modules return their warnings to the
//! caller, and report failure as an [`Error`].
//!
//! The repository's `examples/` folder has three complete stages: `add_module.rs` adds a key,
//! `sort_by_name.rs` replaces perf-sort, and `bar_chart.rs` is a renderer.
//!
//! This stage keeps the ten first entries of each table:
//!
//! ```no_run
//! use hists_core::model::Stage;
//! use hists_core::stream::{Form, Reader, Writer};
//!
//! let mut reader = Reader::open(None)?;
//! let mut writer = Writer::stdout(Form::Binary)?;
//! while let Some((mut profile, ending)) = reader.read_from(Stage::Sorted)? {
//!     for section in profile.report.iter_mut().flat_map(|report| &mut report.sections) {
//!         section.entries.truncate(10);
//!     }
//!     writer.finish(&profile, ending)?;
//! }
//! # Ok::<(), hists_core::Error>(())
//! ```

pub mod captured;
#[cfg(feature = "compression")]
pub mod compression;
pub mod data_types;
#[cfg(feature = "demangle")]
pub mod demangle;
pub mod durations;
pub mod engine;
mod error;
pub mod events;
pub mod index;
pub mod keys;
pub mod limits;
pub mod listing;
pub mod locks;
pub mod magic;
pub mod model;
pub mod names;
pub mod needs;
pub mod ongoing;
pub mod own_code;
pub mod perf_data;
pub mod perfconfig;
#[cfg(feature = "pprof")]
pub mod pprof;
pub mod prefetch;
pub mod preset;
pub mod report;
pub mod source;
pub mod spelling;
#[cfg(feature = "cli")]
pub mod stage;
pub mod stream;
#[cfg(feature = "terminal")]
pub mod terminal;
pub mod text;
pub mod ui;
pub mod units;

pub use error::{Error, Result};
