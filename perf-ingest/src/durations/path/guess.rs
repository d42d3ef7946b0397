//! Guesses who ended a sleep, where the recording has switches but no wake-ups.
//!
//! A waker was running shortly before the sleeper ran again. A thread that has just gone to sleep
//! is the likeliest, as threads that hand work to each other do that. If no thread ran, a timer or
//! a device ended the sleep.

use std::collections::VecDeque;

use crate::durations::exits::Cause;
use crate::durations::interval::Interval;
use crate::durations::marks::{Mark, MarkKind, Task};
use crate::durations::wait_kind::WaitKind;

const REMEMBERED_THREADS: usize = 64;
/// A thread that went to sleep at most this many nanoseconds ago is likelier than one that runs.
const HAND_OFF: u64 = 100_000;
/// The most nanoseconds that a woken thread is taken to have waited for a processor.
const LONGEST_DELAY: u64 = 10_000_000;

#[derive(Clone, Copy)]
struct Runner {
    task: Task,
    /// When it left its processor, unless it still runs.
    left: Option<u64>,
    sleeps: bool,
}

/// The threads that switched last, the latest first.
#[derive(Default)]
pub struct Runners(VecDeque<Runner>);

impl Runners {
    pub fn step(&mut self, &Mark { task, time, what, .. }: &Mark) {
        let (left, sleeps) = match what {
            MarkKind::SwitchIn | MarkKind::Exec | MarkKind::TotalsBegin => (None, false),
            MarkKind::SwitchOut { preempted } => (Some(time), !preempted),
            MarkKind::Exit => (Some(time), false),
            _ => return,
        };
        if let Some(known) = self.0.iter().position(|runner| runner.task == task) {
            self.0.remove(known);
        } else if self.0.len() == REMEMBERED_THREADS {
            let stalest = self.0.iter().rposition(|runner| runner.left.is_some());
            self.0.remove(stalest.unwrap_or(REMEMBERED_THREADS - 1));
        }
        self.0.push_front(Runner { task, left, sleeps });
    }

    pub fn likeliest_waker(&self, sleep: &Interval, kind: WaitKind) -> Option<Cause> {
        let ago = |runner: &Runner| runner.left.map_or(0, |left| sleep.end.saturating_sub(left));
        let is_stranger = |runner: &Runner| runner.task.pid != sleep.task.pid;
        let candidates = self.0.iter().filter(|runner| {
            let is_private = matches!(kind, WaitKind::Futex | WaitKind::Join | WaitKind::Lock);
            let fits = !(is_private && is_stranger(runner));
            fits && runner.task != sleep.task && ago(runner) < LONGEST_DELAY.min(sleep.length)
        });
        let waker = candidates.min_by_key(|runner| {
            (!(runner.sleeps && ago(runner) <= HAND_OFF), ago(runner), is_stranger(runner))
        })?;
        Some(Cause { task: waker.task, time: sleep.end - ago(waker), is_guess: true })
    }
}
