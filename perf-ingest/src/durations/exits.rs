//! Finds the sleeps that an exit ended.
//!
//! The kernel stops recording a thread early in its exit. Only afterwards does the thread wake the
//! one that joins it, the readers of its pipes, and its parent. So those wake-ups have no record:
//!
//! ```text
//! make  ─ fork ─ wait4 ............................. run ─
//! cc        └─ run ─ record of the exit ··· (wake-up)
//! ```
//!
//! A sleep without a waker is put down to the last exit within it that fits what the thread waits
//! for. A timer may have ended it instead, so the exit must also be recent, unless the thread
//! waits for nothing else.

use std::collections::VecDeque;

use hists_core::model::Tables;
use rustc_hash::FxHashMap;

use super::interval::{Activity, Extent, Interval, State};
use super::marks::{Mark, MarkKind, Task, Waker};
use super::wait_kind::{WaitKind, WaitKinds};

const REMEMBERED_EXITS: usize = 256;

/// A thread that runs within this many nanoseconds of an exit that fits was surely woken by it.
const PROMPTLY: u64 = 10_000_000;
/// The most nanoseconds from an exit until the woken thread runs, on a busy machine.
const LONGEST_DELAY: u64 = 50_000_000;
/// The most nanoseconds from the exit of a child process until the woken thread runs. The kernel
/// frees the child's memory before it closes the child's pipes, which takes time.
const LONGEST_TEARDOWN: u64 = 250_000_000;

#[derive(Clone, Copy)]
struct Exit {
    task: Task,
    time: u64,
    /// The thread that started the process, if that was recorded.
    forker: Option<Task>,
    /// Whether this exit has already explained a sleep in its own process. A thread is joined only
    /// once.
    is_joined: bool,
}

/// Where a sleep's cause is to be found: in this thread, before this time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cause {
    pub task: Task,
    pub time: u64,
    pub is_guess: bool,
}

#[derive(Default)]
pub struct Exits {
    recent: VecDeque<Exit>,
    /// The thread that started each process.
    forkers: FxHashMap<i32, Task>,
    pub kinds: WaitKinds,
}

impl Exit {
    /// The most nanoseconds that may pass from this exit until `sleeper` runs. `None` if this exit
    /// cannot end such a wait.
    fn longest_delay(&self, sleeper: Task, kind: WaitKind) -> Option<u64> {
        use WaitKind::*;
        let is_child = self.forker.is_some_and(|forker| forker.pid == sleeper.pid);
        match (kind, self.task.pid == sleeper.pid) {
            (Join, true) if !self.is_joined => Some(u64::MAX),
            (Futex | Unknown, true) if !self.is_joined => Some(LONGEST_DELAY),
            (Child, false) if is_child || self.forker.is_none() => Some(u64::MAX),
            (Pipe | Poll | Unknown, false) if self.forker == Some(sleeper) => {
                Some(LONGEST_TEARDOWN)
            }
            (Poll | Unknown, false) if is_child => Some(LONGEST_DELAY),
            (Pipe, false) => Some(LONGEST_DELAY),
            _ => None,
        }
    }
}

impl Exits {
    #[inline]
    pub fn step(&mut self, &Mark { task, time, what, .. }: &Mark) {
        match what {
            MarkKind::Fork { parent } if parent.pid != task.pid => {
                self.forkers.insert(task.pid, parent);
            }
            MarkKind::Exit => {
                if self.recent.len() == REMEMBERED_EXITS
                    && let Some(oldest) = self.recent.pop_front()
                {
                    // Only the exit of a process's first thread removes anything, as only that has
                    // the process's id.
                    self.forkers.remove(&oldest.task.tid);
                }
                let forker = self.forkers.get(&task.pid).copied();
                self.recent.push_back(Exit { task, time, forker, is_joined: false });
            }
            _ => {}
        }
    }

    /// If `interval` is a sleep that an exit ended, makes the thread that exited its waker.
    #[inline]
    pub fn explain(&mut self, interval: &mut Interval, tables: &Tables) -> Option<Cause> {
        let (Activity::State(State::Sleeping, None), Extent::Timed(whole)) =
            (interval.activity, interval.extent)
        else {
            return None;
        };
        let (sleeper, end) = (interval.task, interval.end);
        let is_within = |exit: &Exit| exit.time >= end.saturating_sub(whole);
        self.recent.back().filter(|exit| is_within(exit))?;
        let kind = self.kinds.of(interval.site, tables);
        let mut within = self.recent.iter_mut().rev().take_while(|exit| is_within(exit));
        let (exit, is_guess) = within.find_map(|exit| {
            let (delay, longest) =
                (end.checked_sub(exit.time)?, exit.longest_delay(sleeper, kind)?);
            (delay <= longest).then_some((exit, longest != u64::MAX && delay > PROMPTLY))
        })?;
        let Task { pid, tid } = exit.task;
        exit.is_joined |= pid == sleeper.pid;
        interval.activity = Activity::State(State::Sleeping, Some(Waker::Thread { pid, tid }));
        Some(Cause { task: exit.task, time: exit.time, is_guess })
    }
}
