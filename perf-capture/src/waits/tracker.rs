//! Follows each thread through its switches, and decides of each wait whether it is kept or added
//! up.

use std::io;

use hists_core::captured::{WaitState, Waker};
use rustc_hash::FxHashMap;

use super::budget::{Allowance, LongWaits};
use super::totals::Totals;
use super::wait::{Reading, Site, Wait};
use crate::format::sample::Sample;
use crate::format::side_band::{self, TaskEvent};
use crate::plan::{PayloadField, WaitPlan};
use crate::record::{Record, Stamp, Task, flag, kind};

/// The nanoseconds from when a wait becomes long until its stack has surely been read.
const READING_DELAY: u64 = 11_000_000;

/// How many more stacks may be read from outside in this pass, for each kind of wait.
struct Readings {
    of_long_waits: usize,
    /// For short waits that could borrow no stack from an earlier one.
    of_new_sites: usize,
    of_known_sites: usize,
}

const READINGS_IN_A_PASS: Readings =
    Readings { of_long_waits: 64, of_new_sites: 16, of_known_sites: 1 };

#[derive(Default)]
struct Thread {
    task: Task,
    cpu: u32,
    wait: Option<Wait>,
    /// The site of the wait or, while the thread runs, of the one that it is about to begin.
    site: Site,
    /// The sample of the wait's wake-up.
    wake: Vec<u8>,
    totals: Totals,
}

pub struct Tracker {
    plan: WaitPlan,
    threads: FxHashMap<i32, Thread>,
    /// The start and the thread of each wait that may not be written yet, the oldest first.
    undecided: Vec<(u64, i32)>,
    /// From the ids in payloads, which are those of the root namespace, to ours where they differ.
    local_tids: FxHashMap<i32, i32>,
    /// Whether any thread's id has been seen to differ.
    is_in_namespace: bool,
    short_waits: Allowance,
    short_readings: Allowance,
    long_waits: LongWaits,
}

fn integer(payload: &[u8], (offset, size): PayloadField) -> u64 {
    match size {
        1 => payload.get(offset).copied().unwrap_or(0).into(),
        4 => Record(payload).u32_at(offset).into(),
        _ => Record(payload).u64_at(offset),
    }
}

impl Tracker {
    pub fn new(plan: WaitPlan, now: u64) -> Self {
        Self {
            plan,
            threads: FxHashMap::default(),
            undecided: Vec::new(),
            local_tids: FxHashMap::default(),
            is_in_namespace: false,
            short_waits: Allowance::new(plan.budget.filter(|_| plan.adds_up), now),
            short_readings: Allowance::new(plan.budget, now),
            long_waits: LongWaits::new(plan.budget.unwrap_or(u64::MAX), now),
        }
    }

    fn thread(&mut self, task: Task) -> &mut Thread {
        self.threads.entry(task.tid).or_insert_with(|| Thread { task, ..Thread::default() })
    }

    /// Starts a wait. One without `switch_flags` began before the recording.
    pub fn begin_wait(&mut self, start: Stamp, state: WaitState, switch_flags: Option<u16>) {
        let reading = Reading::Untried;
        let thread = self.thread(start.task);
        thread.wait =
            Some(Wait { start, state, switch_flags, woken: None, reading, is_written: false });
        self.undecided.push((start.time, start.task.tid));
    }

    /// Processes the next record in time order. For a sample, `subscription` is the position of its
    /// subscription in the plan.
    pub fn step(&mut self, record: Record, subscription: Option<usize>, out: &mut Vec<u8>) {
        let (plan, stamp) = (self.plan, record.stamp());
        match record.kind() {
            // An exiting thread has lost its id before its last switch.
            kind::SWITCH if stamp.task.tid <= 0 => {}
            kind::SWITCH if record.has_flag(flag::SWITCH_OUT) => self.leave(record, out),
            kind::SWITCH => self.arrive(stamp, out),
            kind::SAMPLE if subscription == plan.wakes.map(|it| it.subscription) => {
                self.wake(record, out)
            }
            kind::SAMPLE if stamp.task.tid <= 0 => {}
            kind::SAMPLE => {
                let site = &mut self.running(stamp, out).site;
                match plan.stack_copies.filter(|(position, _)| subscription == Some(*position)) {
                    Some((_, attribute)) => {
                        Sample::parse(record, &attribute).stack.clone_into(&mut site.stack)
                    }
                    None => record.0.clone_into(&mut site.switch),
                }
            }
            kind::LOST => {
                // Any thread may have run meanwhile, so nothing more is added to what is known.
                self.write_all(stamp.time, out);
                record.copy_to(out, plan.totals.0);
            }
            _ => self.turn(record, out),
        }
    }

    /// The thread that made a record, and so is running.
    fn running(&mut self, stamp: Stamp, out: &mut Vec<u8>) -> &mut Thread {
        let plan = self.plan;
        let thread = self.thread(stamp.task);
        if let Some(mut wait) = thread.wait.take() {
            // The switch back in was lost, unless the thread only seemed to wait when it was found.
            if wait.switch_flags.is_some() {
                wait.confirm_stack(&mut thread.site, wait.start.time);
                wait.write_start(&thread.site, &thread.wake, &plan, out);
            }
            thread.site.clear();
        }
        thread
    }

    fn leave(&mut self, record: Record, out: &mut Vec<u8>) {
        let (plan, stamp) = (self.plan, record.stamp());
        let site = &mut self.running(stamp, out).site;
        if site.switch.is_empty() {
            // A copy is of no use without its sample's registers, so the stack must be read again.
            site.stack.clear();
        }
        let payload = site.sample(&plan).payload;
        let fields = plan.switches.and_then(|it| it.fields).filter(|_| !payload.is_empty());
        let told = fields.map(|fields| fields.map(|field| integer(payload, field)));
        let state = match told {
            Some([kernel_tid, bits]) => {
                if kernel_tid as i32 != stamp.task.tid {
                    self.local_tids.insert(kernel_tid as i32, stamp.task.tid);
                    self.is_in_namespace = true;
                }
                WaitState::after_switch(bits).unwrap_or(WaitState::Sleeping)
            }
            None if record.has_flag(flag::SWITCH_PREEMPTED) => WaitState::Runnable,
            None => WaitState::Sleeping,
        };
        self.begin_wait(stamp, state, Some(record.misc()));
    }

    fn arrive(&mut self, stamp: Stamp, out: &mut Vec<u8>) {
        let Self { plan, threads, short_waits, long_waits, .. } = self;
        let thread = threads.entry(stamp.task.tid).or_default();
        (thread.task, thread.cpu) = (stamp.task, stamp.cpu);
        let Some(mut wait) = thread.wait.take() else { return side_band::switch(out, stamp, 0) };
        wait.confirm_stack(&mut thread.site, stamp.time);
        let length = stamp.time - wait.start.time;
        long_waits.note(length);
        // If the budget has dropped a wait's stack, it is better to add the wait to a total, where
        // it borrows the stack of a similar wait.
        let was_denied_stack =
            plan.adds_up && plan.stack_copies.is_some() && !thread.site.is_complete(plan);
        let threshold = long_waits.threshold() + if was_denied_stack { READING_DELAY } else { 0 };
        let is_long = wait.is_written || wait.switch_flags.is_none() || length >= threshold;
        if is_long || (short_waits.ask() && !was_denied_stack) {
            wait.write_start(&thread.site, &thread.wake, plan, out);
            side_band::switch(out, stamp, 0);
        } else {
            thread.totals.add(&wait, &thread.site, stamp.time, plan, out);
        }
        thread.site.clear();
    }

    fn wake(&mut self, record: Record, out: &mut Vec<u8>) {
        let Some(wakes) = self.plan.wakes else { return };
        let Sample { stamp, payload, .. } = Sample::parse(record, &wakes.declared.1);
        let [target, flags] = wakes.fields.map(|field| integer(payload, field));
        let tid = if self.is_in_namespace {
            self.local_tids.get(&(target as i32)).copied()
        } else {
            Some(target as i32)
        };
        let is_kept = match tid.and_then(|tid| self.threads.get_mut(&tid)) {
            Some(Thread { wait: Some(wait), wake, .. })
                if wait.woken.is_none() && wait.state != WaitState::Runnable =>
            {
                wait.woken =
                    Some((stamp.time, Waker::of_wake_up(flags, stamp.task.pid, stamp.task.tid)));
                record.0.clone_into(wake);
                wait.is_written
            }
            // The wake-up ends no known wait, for example because its target is not recorded.
            _ => self.short_waits.take(),
        };
        if is_kept {
            record.copy_to(out, wakes.declared.0);
        }
    }

    /// At an exec or an exit, writes the thread's totals and forgets the thread. Its stacks could
    /// not be unwound once its program has gone.
    fn turn(&mut self, record: Record, out: &mut Vec<u8>) {
        let Some((task, TaskEvent::Exec(_) | TaskEvent::Exit)) = TaskEvent::of(record) else {
            return;
        };
        if let Some(mut thread) = self.threads.remove(&task.tid) {
            thread.write_totals(record.stamp().time - 1, &self.plan, out);
        }
        if self.local_tids.len() > 2 * self.threads.len() {
            self.local_tids.retain(|_, tid| self.threads.contains_key(tid));
        }
    }

    /// Writes the waits that have become long, and reads the stacks that the waiting threads lack.
    /// All records before `now` have been taken in. Fails if a stack could not be read.
    pub fn look_at_waiting(&mut self, now: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let Self { plan, threads, undecided, short_waits, short_readings, long_waits, .. } = self;
        short_waits.refill(now);
        short_readings.refill(now);
        long_waits.adapt(now);
        let (mut readings, mut outcome) = (READINGS_IN_A_PASS, Ok(()));
        undecided.retain(|&(start, tid)| {
            let Some(Thread { wait: Some(wait), site, wake, totals, .. }) = threads.get_mut(&tid)
            else {
                return false;
            };
            if wait.start.time != start || wait.is_written {
                return false;
            }
            let is_long =
                now.saturating_sub(start) >= long_waits.threshold() || wait.switch_flags.is_none();
            match wait.reading {
                Reading::Untried if !site.is_complete(plan) => {
                    let left = if is_long {
                        &mut readings.of_long_waits
                    } else if totals.has_stack_for(site, plan) {
                        &mut readings.of_known_sites
                    } else {
                        &mut readings.of_new_sites
                    };
                    if *left > 0 && (is_long || short_readings.take()) {
                        *left -= 1;
                        let read = wait.read_stack(site, plan);
                        if read
                            .as_ref()
                            .is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
                        {
                            outcome = read;
                        }
                    }
                }
                Reading::Unconfirmed(time) if time > now => {}
                _ if is_long => wait.write_start(site, wake, plan, out),
                _ => {}
            }
            !wait.is_written
        });
        outcome
    }

    /// The start of the oldest wait that may yet be written.
    pub fn earliest(&self) -> Option<u64> {
        self.undecided.first().map(|&(start, _)| start)
    }

    /// Appends the totals of all threads, and returns how many there were.
    pub fn write_totals(&mut self, now: u64, out: &mut Vec<u8>) -> usize {
        self.threads.values_mut().map(|thread| thread.write_totals(now, &self.plan, out)).sum()
    }

    /// Appends all that is known at `end`, with the waits that go on.
    pub fn write_all(&mut self, end: u64, out: &mut Vec<u8>) {
        self.write_totals(end, out);
        for (_, tid) in self.undecided.drain(..) {
            if let Some(Thread { wait: Some(wait), site, wake, .. }) = self.threads.get_mut(&tid) {
                wait.confirm_stack(site, end);
                wait.write_start(site, wake, &self.plan, out);
            }
        }
    }
}

impl Thread {
    fn write_totals(&mut self, now: u64, plan: &WaitPlan, out: &mut Vec<u8>) -> usize {
        if self.totals.is_empty() {
            return 0;
        }
        // An undecided wait may begin the next totals, so these must end before it.
        let time =
            self.wait.filter(|wait| !wait.is_written).map_or(now, |wait| wait.start.time - 1);
        self.totals.write(Stamp { task: self.task, time, cpu: self.cpu }, plan, out)
    }
}
