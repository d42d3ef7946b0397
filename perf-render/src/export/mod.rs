//! Reports for other programs to read.
//!
//! CSV and JSON hold the entries, as flat [`records`]. Folded stacks and pprof hold the
//! [`samples`] behind them. [`script`] and [`firefox`] hold single samples, and [`parquet`] either
//! those or the entries.

pub mod csv;
pub mod each_sample;
pub mod firefox;
pub mod folded;
pub mod json;
pub mod parquet;
pub mod pprof;
mod records;
pub mod sample_writer;
mod samples;
pub mod script;

use hists_core::model::Profile;

/// What CSV and JSON remember from one report of a stream to the next.
#[derive(Default)]
pub struct Progress {
    ticks: u64,
    csv_header: Option<Vec<String>>,
}

impl Progress {
    /// Counts a report, and returns its number if it is a tick of a live run.
    fn next_tick(&mut self, profile: &Profile) -> Option<u64> {
        self.ticks += 1;
        profile.meta.live.then_some(self.ticks)
    }
}
