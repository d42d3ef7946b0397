//! The thread that empties the kernel's rings.
//!
//! It does nothing slow, so that even small rings do not overflow. Each *pass* first notes how far
//! the rings for samples are filled, then takes the whole side band, and only then those samples.
//! A sample thus always comes after the mappings that it needs.
//!
//! A reader of the recording sorts records by *rounds*: when a round ends, no later record may be
//! older than the end of the round before. Some records that this stage makes are about the past,
//! so a round is held open until the last of those that could be too old has been written.

mod mailbox;
mod sources;

use std::io;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use hists_core::ui::Ui;
use hists_symbols::keep::RuntimeProcesses;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::mailbox::Outbox;
pub use self::mailbox::{Inbox, mailbox};
pub use self::sources::Sources;
use crate::command_lines::CommandLines;
use crate::format::sample::Sample;
use crate::format::side_band::{self, TaskEvent};
use crate::kernel::attribute::Field;
use crate::kernel::buffers::Channel;
use crate::kernel::calls::{self, now};
use crate::kernel::ring::{Head, Ring};
use crate::kernel_time::KernelTime;
use crate::options::Options;
use crate::record::{self, EventId, Stamp, Task, kind};
use crate::runtimes::go::GoProcesses;
use crate::signals::is_terminated;
use crate::stopper::Stopper;
use crate::waits::Waits;

/// The longest time between two passes, in nanoseconds. It is also the longest that records wait
/// before they are offered to the sink.
const INTERVAL: u64 = 50_000_000;
/// The nanoseconds after which a process is asked again for its command line.
const RETRY_INTERVAL: u64 = 500_000;
/// Records are passed on while they are still in the processor's cache.
const BYTES_WORTH_PASSING_ON: usize = 256 << 10;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The kernel's records of all kinds that were taken, and those that found no room.
    pub records: u64,
    pub lost_records: u64,
}

pub struct Reader {
    sources: Sources,
    command_lines: CommandLines,
    runtimes: RuntimeProcesses,
    go_processes: GoProcesses,
    kernel_time: Option<KernelTime>,
    waits: Option<Waits>,
    out: Vec<u8>,
    outbox: Outbox,
    /// Whether `out` has a mapping, whose file the sink may be able to open only now.
    has_new_mapping: bool,
    /// When records were last passed on, and when the last round ended.
    last_offer: u64,
    last_round: u64,
    stopper: Stopper,
    ui: Ui,
}

impl Reader {
    /// Starts the thread, and returns once it records. `found` are the threads that were running
    /// already. The thread itself switches their events on, as it has the higher priority.
    pub fn spawn(
        mut sources: Sources,
        mut found: Vec<Task>,
        options: &Options,
        stopper: Stopper,
        outbox: Outbox,
    ) -> io::Result<JoinHandle<(Counts, RuntimeProcesses)>> {
        let (options, (tell_ready, ready)) = (options.clone(), mpsc::channel());
        let thread = thread::Builder::new().name("reader".into()).spawn(move || {
            calls::ask_for_quick_wakeups();
            let start = if options.attaches() { sources.switch_on(&mut found) } else { now() };
            let reader = Self::new(sources, (&found, start), &options, stopper, outbox);
            tell_ready.send(()).ok();
            reader.run()
        })?;
        // This fails only after a panic, which joining the thread passes on.
        ready.recv().ok();
        Ok(thread)
    }

    fn new(
        sources: Sources,
        (found, start): (&[Task], u64),
        options: &Options,
        stopper: Stopper,
        outbox: Outbox,
    ) -> Self {
        let mut out = Vec::new();
        Self {
            command_lines: CommandLines::default(),
            runtimes: RuntimeProcesses::default(),
            go_processes: GoProcesses::default(),
            kernel_time: sources
                .plan
                .kernel_time
                .map(|event| KernelTime::new(event, found, start, &mut out)),
            waits: sources.plan.waits.map(|plan| Waits::new(plan, found, start, options, &mut out)),
            sources,
            out,
            outbox,
            has_new_mapping: false,
            last_offer: start,
            last_round: 0,
            stopper,
            ui: options.ui.clone(),
        }
    }

    fn run(mut self) -> (Counts, RuntimeProcesses) {
        let mut last_look = 0;
        while !(self.stopper.is_stopped() || self.ui.is_interrupted() || is_terminated()) {
            let start = now();
            if start >= last_look + INTERVAL {
                last_look = start;
                if self.outbox.is_abandoned() || self.sources.opened.have_all_ended() {
                    break;
                }
            }
            self.pass(start, false);
            self.pass_on(start);
            self.sleep();
        }
        self.finish()
    }

    fn finish(mut self) -> (Counts, RuntimeProcesses) {
        let end = now();
        self.pass(end, true);
        let unreported = self.sources.switch_off();
        if unreported > 0 {
            side_band::lost(&mut self.out, Stamp { time: end, ..Stamp::default() }, unreported);
        }
        record::build(&mut self.out, kind::FINISHED_ROUND, 0, |_| {});
        self.outbox.send(self.out);
        let tally = self.sources.buffers.tally();
        let counts = Counts { records: tally.taken, lost_records: tally.lost + unreported };
        (counts, self.runtimes)
    }

    fn sleep(&self) {
        let limits = [
            self.command_lines.earliest().map(|_| RETRY_INTERVAL),
            self.waits.as_ref().map(Waits::interval),
        ];
        let limit = limits.into_iter().flatten().fold(INTERVAL, u64::min);
        let rings = self.sources.buffers.all().map(|ring| PollFd::new(&ring.owner, PollFlags::IN));
        let alarm = PollFd::from_borrowed_fd(self.stopper.alarm(), PollFlags::IN);
        // A signal only ends the sleep early.
        poll(
            &mut Vec::from_iter(rings.chain([alarm])),
            Some(&Timespec { tv_sec: 0, tv_nsec: limit as _ }),
        )
        .ok();
    }

    /// Empties the rings, which hold every record from before `start`.
    fn pass(&mut self, start: u64, is_last: bool) {
        let heads = Vec::from_iter(self.sources.buffers[Channel::Samples].iter().map(Ring::head));
        self.take_side_band();
        if self.command_lines.ask(start) {
            self.take_side_band();
            self.command_lines.write(&mut self.out);
        }
        self.take_samples(heads);
        if let Some(waits) = &mut self.waits {
            let Sources { buffers, opened, .. } = &mut self.sources;
            waits.pass(buffers, opened, start, &mut self.out);
            if is_last {
                waits.finish(start, &mut self.out);
            }
        }
        if let Some(kernel_time) = &mut self.kernel_time {
            kernel_time.write(start, is_last, &mut self.out);
        }
    }

    fn take_side_band(&mut self) {
        self.sources.drain_side_band();
        self.sources.side_band.take_before(u64::MAX, |record| {
            if let Some((task, turn)) = TaskEvent::of(record) {
                let stamp = record.stamp();
                self.command_lines.note(task, turn, stamp);
                self.go_processes.note(task, turn);
                self.kernel_time.iter_mut().for_each(|it| it.note(task, turn, stamp.time));
                self.waits.iter_mut().for_each(|waits| waits.add_turn(record));
            }
            side_band::note_runtimes(record, &mut self.runtimes);
            self.has_new_mapping |= record.kind() == kind::MMAP2;
            // The counts at exits are of an event that the recording does not declare.
            if record.kind() != kind::READ {
                record.copy_to(&mut self.out, EventId::FIRST);
            }
        });
    }

    fn take_samples(&mut self, heads: Vec<Head>) {
        let Sources { plan, buffers, opened, .. } = &mut self.sources;
        for (ring, head) in buffers[Channel::Samples].iter_mut().zip(heads) {
            ring.drain(head, |record| {
                let subscription = opened.subscription_of(record).map(|at| &plan.subscriptions[at]);
                let Some(subscription) = subscription.filter(|_| record.kind() == kind::SAMPLE)
                else {
                    return record.copy_to(
                        &mut self.out,
                        subscription.map_or(EventId::FIRST, |it| it.event),
                    );
                };
                let mut sample = Sample::parse(record, &subscription.attribute);
                if subscription.attribute.has(Field::Stack) {
                    self.go_processes.trim_chain(&mut sample);
                }
                sample.write(&mut self.out, subscription.event, &subscription.attribute);
                if let Some(kernel_time) = &mut self.kernel_time
                    && subscription.lacks_kernel_time
                {
                    kernel_time.note_sample(&sample);
                }
            });
        }
    }

    /// Ends the round if it may end, and offers the records to the sink if they are due.
    fn pass_on(&mut self, start: u64) {
        let is_late = start >= self.last_offer + INTERVAL;
        if !(is_late || self.has_new_mapping || self.out.len() >= BYTES_WORTH_PASSING_ON) {
            return;
        }
        let earliest_to_come = [
            self.command_lines.earliest(),
            self.kernel_time.as_ref().map(|it| it.earliest(start)),
            self.waits.as_ref().and_then(Waits::earliest),
        ];
        let settled = earliest_to_come.into_iter().flatten().fold(start, u64::min);
        // The margin is needed because the kernel stamps a record a little before the record
        // appears in its ring.
        if settled >= self.last_round + INTERVAL / 2 {
            record::build(&mut self.out, kind::FINISHED_ROUND, 0, |_| {});
            self.last_round = now();
        }
        if !self.out.is_empty() {
            self.outbox.offer(&mut self.out);
        }
        if self.out.is_empty() {
            (self.last_offer, self.has_new_mapping) = (start, false);
        }
    }
}
