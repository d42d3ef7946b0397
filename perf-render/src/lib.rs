//! The stage that shows a sorted profile: as perf's tables, in a browser, or as an export.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod browser;
mod calls;
mod columns;
mod diff;
mod export;
mod format;
mod gzip;
mod html;
mod input;
mod options;
mod output;
mod overview;
mod planning;
mod redact;
mod render;
mod report_options;
mod text;

pub use export::sample_sink::write_samples;
pub use format::Format;
pub use options::Options;
pub use render::{run, show};
