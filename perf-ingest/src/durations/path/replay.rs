//! Turns the steps of the path into intervals, in time order.
//!
//! Where the recorder added up a thread's short waits, only their shares of the time are known.
//! Such a window is cut into slices, which are dealt out in proportion to the shares. A slice that
//! falls to a sleep goes to the sleep's waker, and is dealt out again among what that thread did.
//! So if a client slept for 90% of a window, woken by its server, then the server gets 90% of the
//! path there.

use std::ops::Range;

use super::history::{Doing, History, Life, LifeId, Share, Window};
use super::walk::Route;
use crate::durations::interval::{Activity, Extent, Interval, State};
use crate::durations::marks::Task;

/// A slice has at least this many nanoseconds, and a window has at most this many slices.
const SHORTEST_SLICE: u64 = 250_000;
const MOST_SLICES: u64 = 2000;
/// The fractional part of the golden ratio. Its multiples spread more evenly than random numbers.
const GOLDEN_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

/// How far the path can be trusted. The last three are parts of `elapsed`, and do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathLedger {
    pub elapsed: u64,
    /// The time that rests on a guess about who ended a sleep.
    pub guessed: u64,
    /// The time in which sleeps were recorded only as totals.
    pub added_up: u64,
    /// The time in which the thread's state is not known.
    pub unknown: u64,
}

#[derive(Default)]
pub struct Replay {
    history: History,
    route: Route,
    start: u64,
    /// For each life, the current value of the sequence from which its shares are drawn.
    draws: Vec<u64>,
    pub ledger: PathLedger,
}

/// The first of some `items` in time order that ends after `moment`.
fn first_after<T>(items: &[T], moment: u64, time: impl Fn(&T) -> &Range<u64>) -> Option<&T> {
    items.get(items.partition_point(|item| time(item).end <= moment))
}

/// What is known of a thread from some moment on.
enum Known<'a> {
    Exactly(Doing, Extent),
    InShares(&'a Window),
}

/// What is known of a thread at `now`, and until when that holds.
fn look_up(life: &Life, now: u64) -> (Known<'_>, u64) {
    if now < life.born {
        return (Known::Exactly(Doing::nowhere(State::Unknown), Extent::Part), life.born);
    }
    let runs_until = match first_after(&life.waits, now, |wait| &wait.time) {
        Some(wait) if wait.time.start <= now => {
            return (Known::Exactly(wait.doing, Extent::Untimed), wait.time.end);
        }
        next => next.map_or(u64::MAX, |wait| wait.time.start),
    };
    let runs_until = match first_after(&life.windows, now, |window| &window.time) {
        Some(window) if window.time.start <= now => {
            return (Known::InShares(window), window.time.end.min(runs_until));
        }
        next => next.map_or(u64::MAX, |window| window.time.start).min(runs_until),
    };
    let (doing, extent, until) = match first_after(&life.samples, now, |sample| &sample.time) {
        Some(sample) if sample.time.start <= now => {
            // A sample that stands for several stretches of running counts in the last.
            let extent = if sample.time.end <= runs_until { Extent::Untimed } else { Extent::Part };
            (sample.doing, extent, sample.time.end)
        }
        next => {
            let until = next.map_or(u64::MAX, |sample| sample.time.start);
            (Doing::nowhere(State::Running), Extent::Part, until)
        }
    };
    (Known::Exactly(doing, extent), until.min(runs_until))
}

/// Draws one of a window's shares. A thread cannot wait for one of the `waiters` that wait for it.
fn draw<'a>(window: &'a Window, waiters: &[LifeId], sequence: &mut u64) -> Option<&'a Share> {
    let is_possible = |share: &&Share| share.ended_by.is_none_or(|it| !waiters.contains(&it));
    let mut shares = window.shares.iter().filter(is_possible);
    let total: u128 = shares.clone().map(|share| u128::from(share.length)).sum();
    *sequence = sequence.wrapping_add(GOLDEN_STRIDE);
    let (point, mut passed) = (u128::from(*sequence).saturating_mul(total) >> 64, 0);
    shares.find(|share| {
        passed += u128::from(share.length);
        point < passed
    })
}

/// Deals out the slice at `now` of a window of the thread `id`. Returns the thread that gets it,
/// and what that thread does.
fn deal(history: &History, draws: &mut [u64], mut id: LifeId, now: u64) -> (Task, Doing) {
    let mut waiters = Vec::new();
    loop {
        let life = history.life(id);
        let (doing, waker) = match look_up(life, now).0 {
            Known::Exactly(doing, _) => (doing, None),
            Known::InShares(window) => draw(window, &waiters, &mut draws[id as usize])
                .map_or((Doing::nowhere(State::Running), None), |it| (it.doing, it.ended_by)),
        };
        let is_alive = |&waker: &LifeId| history.life(waker).born <= now;
        let Some(waker) = waker.filter(is_alive) else {
            return (life.task, doing);
        };
        waiters.push(std::mem::replace(&mut id, waker));
    }
}

impl Replay {
    pub fn new(history: History, route: Route) -> Self {
        let start = route.steps.last().map_or(0, |first| first.time.start);
        let draws = vec![0; history.lives.len()];
        Self { history, route, start, draws, ledger: PathLedger::default() }
    }

    /// Appends the intervals of the next step, and returns how long after the path's start it
    /// began.
    pub fn next_step(&mut self, out: &mut Vec<Interval>) -> Option<u64> {
        let step = self.route.steps.pop()?;
        let mut now = step.time.start;
        while now < step.time.end {
            let life = self.history.life(step.life);
            let (known, mut end) = look_up(life, now);
            let ((task, doing), extent, is_added_up) = match known {
                Known::Exactly(doing, extent) => ((life.task, doing), extent, false),
                Known::InShares(window @ Window { time, .. }) => {
                    let slice = SHORTEST_SLICE.max((time.end - time.start) / MOST_SLICES);
                    end = end.min(now.saturating_add(slice));
                    (
                        deal(&self.history, &mut self.draws, step.life, now),
                        Extent::Part,
                        window.hides_wakers(),
                    )
                }
            };
            let (Doing { state, site, waker, cpu }, end) = (doing, end.min(step.time.end));
            let (length, activity) = (end - now, Activity::State(state, waker));
            out.push(Interval { task, cpu, end, length, site, activity, extent });
            self.ledger.elapsed += length;
            match state {
                State::Unknown => self.ledger.unknown += length,
                _ if is_added_up => self.ledger.added_up += length,
                _ => {
                    let added_up = self.route.added_up.overlap(now..end);
                    self.ledger.added_up += added_up;
                    self.ledger.guessed +=
                        self.route.guessed.overlap(now..end).min(length - added_up);
                }
            }
            now = end;
        }
        Some(step.time.start - self.start)
    }
}
