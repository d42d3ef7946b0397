//! Counts what makes the samples of a trace less than exact, for the trust summary.

use hists_core::model::Note;

use crate::wording::counted;

/// The flags of an `AUX` record that say that the buffer was full, or that part of it is invalid.
const LOSS_FLAGS: u64 = 0b101;
const COLLISION_FLAG: u64 = 0b1000;

#[derive(Default)]
pub struct TraceFaults {
    overflows: u64,
    collisions: u64,
    pub without_time: u64,
    pub without_thread: u64,
}

impl TraceFaults {
    /// Takes the flags of an `AUX` record.
    pub fn add_flags(&mut self, flags: u64) {
        self.overflows += u64::from(flags & LOSS_FLAGS != 0);
        self.collisions += u64::from(flags & COLLISION_FLAG != 0);
    }

    /// Missing timestamps matter only in a recording that `has_times`.
    pub fn notes(&self, damaged: u64, has_times: bool) -> Vec<Note> {
        let mut notes = Vec::new();
        let mut add = |kind: &str, severe, (count, noun): (u64, &str), text: &str| {
            let text = format!("{} {text}", counted(count, noun));
            notes.extend((count > 0).then(|| Note { kind: kind.into(), text, severe }));
        };
        let text = "of the SPE trace could not be read; copy or record it again";
        add("damaged", true, (damaged, "part"), text);
        let text = "overflowed, so operations are missing; record with a longer period (-c) or \
                    larger buffers (-m,PAGES)";
        add("lost", true, (self.overflows, "SPE buffer"), text);
        let text = "had collisions, so some operations that followed slow ones are missing; \
                    record with a longer period (-c)";
        add("collisions", false, (self.collisions, "SPE buffer"), text);
        let text = "had no timestamp, and got the time at which the trace was saved; record with \
                    -e arm_spe/ts_enable=1/";
        add("untimed", false, (if has_times { self.without_time } else { 0 }, "operation"), text);
        let text = "named no thread, and went to the recorded command, if there is one; record as \
                    root, or with --switch-events and timestamps";
        add("threadless", false, (self.without_thread, "operation"), text);
        notes
    }
}
