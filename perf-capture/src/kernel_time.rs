//! Measures the time in the kernel that an ordinary user may not sample.
//!
//! At `perf_event_paranoid` 2 the kernel drops each sample that falls in its own code. A `dd` would
//! then seem to cost next to nothing. But the kernel still tells how long each thread has run
//! there, and the dropped samples are made up from that, all at one function called `[kernel]`.
//!
//! A living thread is asked through `/proc` several times a second. A thread that has ended cannot
//! be asked, but the kernel reports its total running time when it exits. Its last stretch in the
//! kernel is that total, less its sampled time and the kernel time that was measured before.

use rustc_hash::FxHashMap;

use crate::events::Rate;
use crate::format::sample::{Placeholder, Sample};
use crate::format::side_band::TaskEvent;
use crate::kernel::attribute::Attribute;
use crate::kernel::machine;
use crate::record::{EventId, Stamp, Task};
use crate::target::procfs::{self, Status};

/// No kernel has code here, and call chains keep only the last 4095 values for their markers.
static KERNEL: Placeholder = Placeholder::new("[kernel]", 0xffff_ffff_ffff_0000);

/// The least time between two polls of `/proc`, in nanoseconds. With many threads, the time is
/// `INTERVAL_FOR_EACH_THREAD` for each thread.
const SHORTEST_INTERVAL: u64 = 100_000_000;
const INTERVAL_FOR_EACH_THREAD: u64 = 2_000_000;
/// Once this many nanoseconds in user space have been sampled, their cycles give the processor's
/// frequency.
const ENOUGH_TO_CALIBRATE: u64 = 100_000_000;
/// The frequency that is assumed before calibration, if the machine states none.
const USUAL_GIGAHERTZ: f64 = 2.5;

/// What is known of one thread. Times are in nanoseconds, and the two `sampled` sums are in the
/// event's own unit.
#[derive(Default)]
struct Thread {
    stamp: Stamp,
    /// What `/proc` said when it was last asked, and when that was.
    user_time: u64,
    kernel_time: u64,
    asked: u64,
    sampled: u64,
    sampled_since_asked: u64,
    /// The time in the kernel that has been measured, and the part of it that has its samples.
    measured: u64,
    written: u64,
    /// The running time that was reported at the thread's exit.
    ran: u64,
    has_exited: bool,
    exit_time: u64,
}

pub struct KernelTime {
    event: (EventId, Attribute),
    threads: FxHashMap<i32, Thread>,
    exited: Vec<i32>,
    last_round: u64,
    nominal_gigahertz: f64,
    /// The sum of the samples' periods, and the time in user space in which they were taken.
    calibration: (u64, u64),
}

impl KernelTime {
    /// The samples will be those of `event`, which is a clock or counts cycles.
    pub fn new(event: (EventId, Attribute), running: &[Task], now: u64, out: &mut Vec<u8>) -> Self {
        KERNEL.declare(out);
        let found = |&task: &Task| {
            let Status { user_time, kernel_time, .. } = Status::of(task)?;
            Some((task.tid, Thread { user_time, kernel_time, ..Thread::new(task, now) }))
        };
        Self {
            event,
            threads: running.iter().filter_map(found).collect(),
            exited: Vec::new(),
            last_round: now,
            nominal_gigahertz: machine::nominal_gigahertz().unwrap_or(USUAL_GIGAHERTZ),
            calibration: (0, 0),
        }
    }

    pub fn note(&mut self, task: Task, turn: TaskEvent, time: u64) {
        let interval = self.sample_interval();
        match (turn, self.threads.get_mut(&task.tid)) {
            // The samples to come belong to the new program.
            (TaskEvent::Exec(_), Some(thread)) if !thread.has_exited => thread.stamp.time = time,
            (TaskEvent::Exec(_), Some(_)) => {
                // Another thread has taken over this id, with the times that it had run up.
                let mut thread = Thread::new(task, time);
                if let Some(status) = Status::of(task) {
                    (thread.user_time, thread.kernel_time) = (status.user_time, status.kernel_time);
                }
                self.threads.insert(task.tid, thread);
            }
            (TaskEvent::Fork | TaskEvent::Exec(_), _) => {
                _ = self.threads.insert(task.tid, Thread::new(task, time))
            }
            // Each processor has a timer of its own, which fires only after a whole interval.
            (TaskEvent::RanFor(time), Some(thread)) => thread.ran += time - time % interval,
            (TaskEvent::Exit, Some(thread)) => {
                thread.has_exited = true;
                self.exited.push(task.tid);
                // The thread may have been asked after its exit, while it was not yet gone.
                thread.asked = thread.asked.min(time);
                thread.exit_time = time;
            }
            _ => {}
        }
    }

    pub fn note_sample(&mut self, sample: &Sample) {
        if let Some(thread) = self.threads.get_mut(&sample.stamp.task.tid) {
            thread.sampled += sample.period;
            thread.sampled_since_asked += sample.period;
            thread.stamp.cpu = sample.stamp.cpu;
        }
    }

    /// The event's count in a nanosecond.
    fn speed(&self) -> f64 {
        match self.calibration {
            _ if self.event.1.counter().is_clock() => 1.0,
            (cycles @ 1.., time @ ENOUGH_TO_CALIBRATE..) => cycles as f64 / time as f64,
            _ => self.nominal_gigahertz,
        }
    }

    /// The nanoseconds that one sample stands for.
    fn sample_interval(&self) -> u64 {
        /// The kernel's timer fires no more often than this.
        const SHORTEST: u64 = 10_000;
        SHORTEST.max(match self.event.1.rate() {
            Rate::Hertz(hertz) => 1_000_000_000 / hertz,
            Rate::Period(period) => (period as f64 / self.speed()) as u64,
        })
    }

    /// The time of the earliest sample that may still be written.
    pub fn earliest(&self, now: u64) -> u64 {
        let exits = self.exited.iter().filter_map(|tid| self.threads.get(tid));
        let first_end = exits.map(|thread| thread.exit_time).fold(now, u64::min);
        self.last_round.max(first_end.saturating_sub(SHORTEST_INTERVAL)).min(first_end)
    }

    /// Appends the samples that are due, which at the recording's end are all.
    pub fn write(&mut self, now: u64, is_end: bool, out: &mut Vec<u8>) {
        let (speed, earliest) = (self.speed(), self.earliest(now));
        let interval = self.sample_interval();
        let period = (interval as f64 * speed) as u64;
        let maker = SampleMaker { event: self.event, interval, period, earliest };
        self.exited.retain(|tid| {
            // The kernel reports a thread's running time just after its exit.
            const REPORT_DELAY: u64 = 20_000_000;
            let Some(thread) = self.threads.get_mut(tid).filter(|it| it.has_exited) else {
                return false;
            };
            let is_due = is_end || now > thread.exit_time + REPORT_DELAY;
            if is_due {
                thread.add_last_stretch(speed);
                maker.write(thread, thread.exit_time, out);
                self.threads.remove(tid);
            }
            !is_due
        });
        let between_rounds =
            SHORTEST_INTERVAL.max(self.threads.len() as u64 * INTERVAL_FOR_EACH_THREAD);
        if is_end || now >= self.last_round + between_rounds {
            self.last_round = now;
            self.threads.retain(|_, thread| {
                if thread.has_exited {
                    return true;
                }
                // If the thread is gone, its exit is about to be noted, or its record was lost.
                let Some(status) = Status::of(thread.stamp.task) else {
                    return now < thread.asked + 3 * between_rounds;
                };
                self.calibration.0 += std::mem::take(&mut thread.sampled_since_asked);
                self.calibration.1 += status.user_time.saturating_sub(thread.user_time);
                thread.measured += status.kernel_time.saturating_sub(thread.kernel_time);
                (thread.user_time, thread.kernel_time) = (status.user_time, status.kernel_time);
                thread.asked = now;
                maker.write(thread, now, out);
                true
            });
        }
    }
}

impl Thread {
    fn new(task: Task, time: u64) -> Self {
        Self { stamp: Stamp { task, time, cpu: 0 }, asked: time, ..Self::default() }
    }

    fn add_last_stretch(&mut self, speed: f64) {
        let in_user_space = |sampled: u64| (sampled as f64 / speed) as u64;
        let unexplained = self.ran.saturating_sub(in_user_space(self.sampled) + self.measured);
        // Lost samples, and time that a hypervisor took, are unexplained too. In a long-lived
        // thread they add up, so the result is capped at the time since the thread was last polled.
        let stretch = self.exit_time - self.asked + procfs::time_step();
        self.measured +=
            unexplained.min(stretch.saturating_sub(in_user_space(self.sampled_since_asked)));
    }
}

struct SampleMaker {
    event: (EventId, Attribute),
    interval: u64,
    period: u64,
    earliest: u64,
}

impl SampleMaker {
    /// Appends the samples that a thread is owed, spread evenly over the time before `end`.
    fn write(&self, thread: &mut Thread, end: u64, out: &mut Vec<u8>) {
        let count = (thread.measured - thread.written) / self.interval;
        thread.written += count * self.interval;
        let start = thread.stamp.time.max(self.earliest).min(end);
        for number in 1..=count {
            let stamp =
                Stamp { time: start + (end - start) * number / (count + 1), ..thread.stamp };
            let sample = Sample { stamp, period: self.period, ..KERNEL.sample() };
            sample.write(out, self.event.0, &self.event.1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::Counter;
    use crate::record::Record;

    /// The sum of the periods that a thread gets which ran for 8 ms, and had `sampled` in user space.
    fn made_up(counter: Counter, sampled: u64) -> u64 {
        let attribute = Attribute::new(counter).with_rate(Rate::Hertz(1000));
        let mut time = KernelTime::new((EventId::FIRST, attribute), &[], 0, &mut Vec::new());
        time.calibration = (3 * ENOUGH_TO_CALIBRATE, ENOUGH_TO_CALIBRATE);
        let (task, mut out) = (Task { pid: i32::MAX, tid: i32::MAX }, Vec::new());
        time.note(task, TaskEvent::Fork, 0);
        let stamp = Stamp { task, time: 1, cpu: 0 };
        time.note_sample(&Sample { stamp, period: sampled, ..Sample::default() });
        for turn in [TaskEvent::Exit, TaskEvent::RanFor(5_400_000), TaskEvent::RanFor(3_900_000)] {
            time.note(task, turn, 10_000_000);
        }
        time.write(11_000_000, true, &mut out);
        out.chunks(56).map(|sample| Sample::parse(Record(sample), &attribute).period).sum()
    }

    #[test]
    fn a_short_thread_gets_the_samples_that_the_kernel_dropped() {
        assert_eq!(made_up(Counter::CPU_CLOCK, 2_000_000), 6_000_000);
        assert_eq!(made_up(Counter::CPU_CLOCK, 8_000_000), 0);
        assert_eq!(made_up(Counter::CYCLES, 3 * 2_000_000), 3 * 6_000_000);
    }
}
