//! The stage that filters rows, merges them, and adds them up into entries.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod arguments;
mod breakdown;
mod configured;
mod derive;
mod durations;
mod gather;
mod intake;
mod latency;
mod live;
mod map;
mod mode;
mod needs;
mod options;
mod pairing;
mod planning;
mod query;
mod report_writer;
mod rewrite;
mod views;

use std::path::Path;

use hists_core::Result;
use hists_core::perfconfig::PerfConfig;
use hists_core::stream::Writer;
use hists_core::ui::Ui;

pub use gather::{Input, collapse};
pub use options::Options;

/// Does what the command line says.
pub fn run(mut options: Options, ui: Ui) -> Result<()> {
    options.configure(&PerfConfig::load()?)?;
    let options = &Options { ui, ..options };
    let mut inputs: Vec<Input> = options.streams.iter().map(|path| Input::stream(path)).collect();
    if inputs.is_empty() {
        inputs.push(Input::stream(Path::new("-")));
    }
    collapse(options, inputs, &mut Writer::stdout(options.json.unwrap_or_default())?)
}
