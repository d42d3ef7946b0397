//! Reports for other programs to read.
//!
//! CSV and JSON hold the entries, as flat [`records`]. Folded stacks and pprof hold the
//! [`stack_samples`] behind them. [`script`] and [`firefox`] hold single samples, and [`parquet`]
//! either those or the entries.

pub mod csv;
pub mod firefox;
pub mod folded;
pub mod json;
pub mod parquet;
pub mod pprof;
mod records;
pub mod sample_sink;
pub mod sample_writer;
pub mod script;
mod stack_samples;

use hists_core::model::Profile;

/// What CSV and JSON remember from one report of a stream to the next.
#[derive(Default)]
pub struct ExportState {
    ticks: u64,
    csv_header: Option<Vec<String>>,
}

impl ExportState {
    /// Counts a report, and returns its number if it is a tick of a live run.
    fn next_tick(&mut self, profile: &Profile) -> Option<u64> {
        self.ticks += 1;
        profile.meta.live.then_some(self.ticks)
    }
}
