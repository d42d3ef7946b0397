//! `--wall`: records every wait's time, at a cost that does not grow with the number of switches.
//!
//! A busy server switches 50,000 times a second. A stack for each would halve its throughput, and
//! even the bare records would fill a disk. So the kernel reports each switch to this stage without
//! a stack, and each wait meets one of three fates:
//!
//! | Wait | In the recording | Its stack |
//! |---|---|---|
//! | long | one by one | the kernel's copy, or else read from outside while the thread waits |
//! | short, within the budget | one by one | the kernel's copy |
//! | short, beyond the budget | in its thread's [`totals`] | that of a wait like it |
//!
//! The kernel cannot know at a switch whether the wait will be long. It copies stacks only while
//! the budget lasts, and the rest of the time its rings for them are paused. But a thread's stack
//! does not change while it waits, so that of a long wait can be read later, through `/proc`. That
//! is also how an ordinary user gets stacks, and how a thread that was stuck from the start gets
//! one.

mod budget;
mod totals;
mod tracker;
mod wait;

use hists_core::captured::WaitState;
use hists_core::ui::Ui;

use self::budget::Allowance;
use self::tracker::Tracker;
use crate::format::side_band;
use crate::kernel::buffers::{Buffers, Channel};
use crate::options::Options;
use crate::plan::WaitPlan;
use crate::record::{Record, Sorter, Stamp, Task, kind};
use crate::target::opened::Opened;
use crate::target::procfs::Status;

/// The nanoseconds between two looks at the waiting threads. A wait that ends sooner may be missed,
/// which matters more where the kernel copies no stacks.
const INTERVAL: u64 = 5_000_000;
const INTERVAL_WITHOUT_COPIES: u64 = 2_000_000;
/// The least time for which short waits are added up before their totals are written, in
/// nanoseconds. The time grows by `TIME_FOR_EACH_TOTAL` with each total that was written last.
const SHORTEST_TOTALS: u64 = 100_000_000;
const TIME_FOR_EACH_TOTAL: u64 = 1_000_000;
const LONGEST_TOTALS: u64 = 10_000_000_000;

pub struct Waits {
    tracker: Tracker,
    sorter: Sorter,
    start: u64,
    interval: u64,
    stack_copies: Allowance,
    are_copies_paused: bool,
    next_totals: u64,
    /// Where to warn if stacks may not be read, until that has been done.
    ui: Option<Ui>,
}

impl Waits {
    /// `found` are the threads that were there before the recording, which began at `start`.
    pub fn new(
        plan: WaitPlan,
        found: &[Task],
        start: u64,
        options: &Options,
        out: &mut Vec<u8>,
    ) -> Self {
        wait::NO_STACK.declare(out);
        let mut tracker = Tracker::new(plan, start);
        for &task in found {
            let state = match Status::of(task).map(|status| status.state) {
                None | Some(b'R' | b'Z' | b'X') => continue,
                // Without the tracepoint, recorded waits cannot be told apart as blocked or
                // sleeping. For consistency, a wait that was found then counts as sleeping too.
                Some(b'D') if plan.switches.is_some_and(|it| it.fields.is_some()) => {
                    WaitState::Blocked
                }
                Some(_) => WaitState::Sleeping,
            };
            tracker.begin_wait(Stamp { task, time: start, cpu: 0 }, state, None);
        }
        Self {
            tracker,
            sorter: Sorter::default(),
            start,
            interval: if plan.switches.is_some() { INTERVAL } else { INTERVAL_WITHOUT_COPIES },
            stack_copies: Allowance::new(plan.budget, start),
            are_copies_paused: false,
            next_totals: start + SHORTEST_TOTALS,
            ui: (!options.quiet).then(|| options.ui.clone()),
        }
    }

    /// The most nanoseconds until the next pass.
    pub fn interval(&self) -> u64 {
        self.interval
    }

    /// The time of the earliest record that may still be written.
    pub fn earliest(&self) -> Option<u64> {
        self.tracker.earliest()
    }

    /// Takes in a side-band record about a thread.
    pub fn add_turn(&mut self, record: Record) {
        self.sorter.add(record);
    }

    /// Empties the rings of `--wall`, and follows the threads up to `now`.
    pub fn pass(&mut self, buffers: &mut Buffers, opened: &Opened, now: u64, out: &mut Vec<u8>) {
        for ring in &mut buffers[Channel::Switches] {
            ring.drain(ring.head(), |record| self.sorter.add(record));
        }
        self.take_stack_copies(buffers, now);
        // A later record may be seen before an earlier one of the same thread on another processor.
        self.sorter.take_before(now, |record| {
            // What came before the start must not end the wait in which a thread was found.
            if record.stamp().time >= self.start {
                self.tracker.step(record, opened.subscription_of(record), out);
            }
        });
        if self.tracker.look_at_waiting(now, out).is_err()
            && let Some(ui) = self.ui.take()
        {
            ui.warn(
                "some waits get no stack, as you may not debug their process; run as root, or \
                 record a command that you start, or `sudo sysctl kernel.yama.ptrace_scope=0`",
            );
        }
        if now >= self.next_totals {
            let count = self.tracker.write_totals(now, out) as u64;
            self.next_totals =
                now + (count * TIME_FOR_EACH_TOTAL).clamp(SHORTEST_TOTALS, LONGEST_TOTALS);
            write_heartbeat(now, out);
        }
    }

    fn take_stack_copies(&mut self, buffers: &mut Buffers, now: u64) {
        self.stack_copies.refill(now);
        for ring in &mut buffers[Channel::WaitStacks] {
            ring.drain(ring.head(), |record| {
                if record.kind() == kind::SAMPLE {
                    self.stack_copies.ask();
                    self.sorter.add(record);
                }
            });
        }
        if self.are_copies_paused == self.stack_copies.has_room() {
            self.are_copies_paused = !self.are_copies_paused;
            // A kernel that cannot pause a ring just copies more stacks.
            let rings = buffers[Channel::WaitStacks].iter();
            rings.for_each(|ring| _ = ring.owner.set_paused(self.are_copies_paused));
        }
    }

    /// Appends all that is left at the recording's `end`.
    pub fn finish(&mut self, end: u64, out: &mut Vec<u8>) {
        self.tracker.write_all(end, out);
        write_heartbeat(end, out);
    }
}

/// Appends a switch of no thread. It tells that the recording, and any wait, has lasted until
/// `time`.
fn write_heartbeat(time: u64, out: &mut Vec<u8>) {
    side_band::switch(out, Stamp { task: Task { pid: -1, tid: -1 }, time, cpu: 0 }, 0);
}
