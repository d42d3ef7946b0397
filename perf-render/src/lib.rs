//! The stage that shows a sorted profile: as perf's tables, in a browser, or as an export.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod activity;
mod browser;
mod call_graph_option;
mod calls;
mod column;
mod columns;
mod comparison;
mod explain;
mod export;
mod fields;
mod format;
mod gate;
mod header;
mod html;
mod ipc;
mod options;
mod output;
mod redact;
mod render;
mod summary;
mod text;

pub use export::each_sample::write_samples;
pub use export::script::column as script_column;
pub use format::Format;
pub use options::Options;
pub use render::{run, show};
