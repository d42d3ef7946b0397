//! Finds the start of a run that does not state it, for `--time +SECONDS`.
//!
//! Samples arrive only roughly in time order, so the first one need not be the earliest. The first
//! batches are therefore held back, and the earliest time in them is taken for the start.

use hists_core::stream::Batch;

use super::filter::SampleFilter;

/// A piped recording does not state its start, and its CPUs' samples arrive in turns. The start is
/// taken to be the earliest time among this many samples.
const SAMPLES_TO_FIND_START: usize = 1 << 18;

/// The batches that wait until the run's start is known.
#[derive(Default)]
pub struct HeldBatches(Vec<Batch>);

impl HeldBatches {
    /// Holds a copy of `batch`, and returns whether there are now enough samples to find the start.
    pub fn hold(&mut self, batch: &Batch) -> bool {
        self.0.push(batch.clone());
        self.0.iter().map(|batch| batch.rows.rows.len()).sum::<usize>() >= SAMPLES_TO_FIND_START
    }

    /// Gives `filter` the run's start, and returns the batches in their order.
    pub fn release(&mut self, filter: &mut SampleFilter) -> Vec<Batch> {
        let rows = self.0.iter().flat_map(|batch| &batch.rows.rows).take(SAMPLES_TO_FIND_START);
        if let Some(start) = rows.map(|row| row.time).min() {
            filter.set_start(start);
        }
        std::mem::take(&mut self.0)
    }
}
