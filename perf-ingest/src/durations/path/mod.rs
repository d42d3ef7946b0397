//! `--critical-path`: the one chain of running and waiting that set the elapsed time.
//!
//! The path is found backward from the command's end. It stays in a thread while that runs, waits
//! for a processor, or sleeps until a timer or a device wakes it. Where another thread ended a
//! sleep, or started the thread, the path goes on in that other thread:
//!
//! ```text
//! main   ═ prepare ═╗─ join ......................... ╔═ finish ═
//! slow              ╚═ sleep ═══════ long_pole ═ exit ╝
//! busy              └─ beside ──── exit
//! ```
//!
//! 1. [`history`] keeps the intervals of `--wall`, each sleep with the thread that ended it. If the
//!    recording has no wake-ups, [`guess`] names that thread.
//! 2. At the recording's end, [`walk`] goes back and cuts the time into steps of one thread each.
//! 3. [`replay`] goes forward through the steps, and gives their intervals.

mod guess;
mod history;
mod notes;
mod replay;
mod walk;

use hists_core::model::{Note, Tables};

use self::guess::Runners;
use self::history::History;
use self::replay::Replay;
use super::exits::{Cause, Exits};
use super::interval::{Activity, Extent, Interval};
use super::marks::{Mark, MarkKind, Task, Waker};
use super::wait_kind::WaitKind;

pub struct CriticalPath {
    history: History,
    /// Which threads ran when, for guessing wakers. `None` if the recording has the wake-ups.
    runners: Option<Runners>,
    replay: Replay,
}

impl CriticalPath {
    pub fn new(knows_wakers: bool) -> Self {
        let runners = (!knows_wakers).then(Runners::default);
        Self { history: History::default(), runners, replay: Replay::default() }
    }

    /// Takes in a mark, and the `intervals` that it ended. A sleep among those may get its waker.
    #[inline]
    pub fn step(
        &mut self,
        mark: &Mark,
        intervals: &mut [Interval],
        exits: &mut Exits,
        tables: &Tables,
    ) {
        for interval in intervals {
            let (cause, is_unsure) = self.cause_of(interval, exits, tables);
            // The wake-up of a sleep that a loss cuts short may be among what was lost.
            let is_cut = mark.what == MarkKind::Lost
                && matches!(interval.activity, Activity::State(state, _) if state.is_asleep());
            self.history.add(interval, cause, is_unsure || is_cut);
        }
        self.history.step(mark);
        if let Some(runners) = self.runners.as_mut().filter(|_| mark.task.tid > 0) {
            runners.step(mark);
            if mark.what == MarkKind::Exit {
                self.history.guess_killer(mark.task, mark.time);
            }
        }
    }

    /// The thread that ended a sleep. If none is found, also whether there may yet have been one.
    #[inline]
    fn cause_of(
        &self,
        interval: &mut Interval,
        exits: &mut Exits,
        tables: &Tables,
    ) -> (Option<Cause>, bool) {
        match (interval.activity, interval.extent) {
            (Activity::State(_, Some(Waker::Thread { pid, tid })), _) => (
                Some(Cause { task: Task { pid, tid }, time: interval.end, is_guess: false }),
                false,
            ),
            (Activity::State(state, None), Extent::Timed(_)) if state.is_asleep() => {
                let exit = exits.explain(interval, tables);
                let Some(runners) = &self.runners else { return (exit, false) };
                match (exit, exits.kinds.of(interval.site, tables)) {
                    (_, WaitKind::Timer) => (None, false),
                    (Some(exit), WaitKind::Child | WaitKind::Join) => (Some(exit), false),
                    (Some(exit), _) => (Some(Cause { is_guess: true, ..exit }), true),
                    (None, kind) => (runners.likeliest_waker(interval, kind), true),
                }
            }
            _ => (None, false),
        }
    }

    /// Finds the path. The `intervals` are those that the recording's end has cut short.
    pub fn conclude(&mut self, intervals: &[Interval]) {
        let mut history = std::mem::take(&mut self.history);
        intervals.iter().for_each(|interval| history.add(interval, None, false));
        if let Some((last, time)) = history.conclude() {
            let route = walk::walk(&history, last, time);
            self.replay = Replay::new(history, route);
        }
    }

    /// Appends the intervals of the path's next step, and returns how long after the path's start
    /// that step began. There are none until the path has been concluded.
    pub fn next_step(&mut self, out: &mut Vec<Interval>) -> Option<u64> {
        self.replay.next_step(out)
    }

    pub fn notes(&self) -> Vec<Note> {
        notes::of_path(&self.replay.ledger, self.runners.is_none())
    }
}
