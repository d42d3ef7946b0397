//! The open events and their rings, and how they are switched on and off.
//!
//! Each thread has several events on each processor, and each takes a system call to switch. With
//! hundreds of threads on a busy machine that takes seconds, in which the first events already fill
//! the rings. Those records are no part of the recording: waits would have ended before their
//! stacks could be read, and a thread whose events were still off would seem to wait while it ran.
//! So the recording starts when all events are on, and ends before the first is switched off.

use crate::format::side_band::TaskEvent;
use crate::kernel::buffers::{Buffers, Channel};
use crate::kernel::calls::now;
use crate::plan::Plan;
use crate::record::{Sorter, Task};
use crate::target::opened::Opened;

/// Where the records come from.
pub struct Sources {
    pub plan: Plan,
    pub buffers: Buffers,
    pub opened: Opened,
    /// The side-band records that have been taken from their rings, and not yet written.
    pub side_band: Sorter,
}

impl Sources {
    /// Starts to record the `found` threads, and adds to them those that they have started since
    /// they were found. Returns the time of the recording's start.
    pub fn switch_on(&mut self, found: &mut Vec<Task>) -> u64 {
        self.opened.set_enabled(true);
        self.buffers.start_afresh();
        let start = now();
        self.drain_side_band();
        for record in self.side_band.records().filter(|record| record.stamp().time < start) {
            if let Some((task, TaskEvent::Fork)) = TaskEvent::of(record)
                && !found.contains(&task)
            {
                found.push(task);
            }
        }
        start
    }

    pub fn drain_side_band(&mut self) {
        for ring in &mut self.buffers[Channel::SideBand] {
            ring.drain(ring.head(), |record| self.side_band.add(record));
        }
    }

    /// Ends the recording, after the last pass. Returns the number of lost records that the kernel
    /// has not reported, as no record has followed them.
    pub fn switch_off(&self) -> u64 {
        let tally = self.buffers.tally();
        self.opened.set_enabled(false);
        match tally.may_have_overflowed {
            true => self.opened.lost_records().saturating_sub(tally.lost + tally.lost_before_start),
            false => 0,
        }
    }
}
