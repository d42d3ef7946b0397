//! Holds the traces of Arm SPE while the recording is read, and then has them decoded.

use hists_core::{Error, Result};

use super::{LOOK_AHEAD_BATCHES, Session};
use crate::time_order::Horizon;

/// When the blocks of a pipe fill this many batches, they are moved to a temporary file.
const MAX_HELD_BATCHES: usize = 16;

impl Session<'_> {
    /// Call this after each step of reading.
    pub(super) fn hold_traces(&mut self) -> Result<()> {
        if !self.scanner.spe.is_active() {
            return Ok(());
        }
        // The samples of other events are converted first, although decoded ones may be earlier.
        if !self.scanner.chunks.is_empty() {
            self.horizon = Horizon::default();
        }
        if self.scanner.spe.held_bytes >= MAX_HELD_BATCHES * self.batch_bytes {
            self.scanner.spill_trace().map_err(|error| {
                let text =
                    format!("cannot keep its trace in a temporary file: {error}; set TMPDIR");
                Error::failed(text).at(self.name)
            })?;
        }
        Ok(())
    }

    /// Converts all of the traces that has come, a few batches at a time.
    pub(super) fn convert_traces(&mut self) -> Result<()> {
        if !self.scanner.spe.is_active() {
            return Ok(());
        }
        // This also applies the changes that tell each thread's process.
        self.release(u64::MAX, 0)?;
        let facts = self.scanner.features.facts(&self.scanner.events);
        let cpuid = facts.iter().find(|(name, _)| name == "cpuid");
        self.scanner.spe.start(cpuid.map_or("", |(_, value)| value));
        let are_timed = self.scanner.events.are_timed();
        while !self.must_stop()
            && let Some(samples) = self.scanner.spe.decode(self.scanner.order, |tid, time| {
                self.machine.process_of(tid, if are_timed { time } else { u64::MAX })
            })
        {
            self.scanner.add_decoded(samples);
            if self.scanner.held_bytes >= LOOK_AHEAD_BATCHES * self.batch_bytes {
                self.release(u64::MAX, 0)?;
            }
        }
        self.release(u64::MAX, 0)
    }
}
