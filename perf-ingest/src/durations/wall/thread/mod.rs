//! The state machine of one thread, which turns the time between two of its marks into intervals.

mod totals;

use super::account::Account;
use super::phase::{HeldSample, OpenTotals, Phase, Wait};
use crate::durations::interval::{Activity, Extent, Interval, State};
use crate::durations::marks::{SampleSite, Task, Waker};

/// An exited thread is remembered for this many nanoseconds, as the kernel may still switch it in
/// and out.
const EXITED_THREAD_MEMORY: u64 = 10_000_000_000;

/// The most nanoseconds between a switch's record and the stopping or starting of the thread's
/// counters.
const LONGEST_SWITCH: u64 = 200_000;

pub struct TrackedThread {
    pub task: Task,
    pub phase: Phase,
    /// The time up to which the thread is accounted for.
    since: u64,
    /// The processor on which the thread last ran.
    cpu: i32,
    /// The running time that no sample has taken yet. It ended at `ran_until`.
    unsampled: u64,
    ran_until: u64,
    /// The site and the state that a sample has given for the switch that is about to happen.
    announced: Option<(SampleSite, Option<State>)>,
    woken_early: bool,
    /// Whether the thread has made a record of its own. Until then it may not be among the recorded
    /// threads.
    is_observed: bool,
    was_found: bool,
    totals: Option<Box<OpenTotals>>,
}

impl TrackedThread {
    pub fn new(task: Task) -> Self {
        Self {
            task,
            phase: Phase::Unseen,
            since: 0,
            cpu: -1,
            unsampled: 0,
            ran_until: 0,
            announced: None,
            woken_early: false,
            is_observed: false,
            was_found: false,
            totals: None,
        }
    }

    /// A thread that existed when the recording began.
    pub fn found(task: Task) -> Self {
        Self { was_found: true, ..Self::new(task) }
    }

    pub fn since(&self) -> u64 {
        self.since
    }

    pub fn is_observed(&self) -> bool {
        self.is_observed
    }

    pub fn never_ran(&self) -> bool {
        self.was_found && !self.is_observed && self.task.tid > 0
    }

    pub fn is_certain(&self) -> bool {
        !matches!(self.phase, Phase::Unseen | Phase::Unknown)
    }

    pub fn is_forgettable(&self, now: u64) -> bool {
        let is_gone = self.phase == Phase::Exited || !(self.is_observed || self.was_found);
        is_gone && now.saturating_sub(self.since) > EXITED_THREAD_MEMORY
    }

    pub fn sites(&mut self) -> impl Iterator<Item = &mut SampleSite> {
        let waiting = match &mut self.phase {
            Phase::Waiting(wait) => wait.site.as_mut(),
            _ => None,
        };
        let announced = self.announced.as_mut().map(|announced| &mut announced.0);
        let held = self.totals.iter_mut().flat_map(|totals| &mut totals.samples);
        waiting.into_iter().chain(announced).chain(held.map(|sample| &mut sample.site))
    }

    /// Notes that the thread has made a record of its own.
    #[inline]
    pub fn observe(&mut self, task: Task, account: &mut Account) {
        if !self.is_observed {
            (self.task, self.is_observed) = (task, true);
            let first_seen = if self.phase == Phase::Unseen { account.now } else { self.since };
            let unseen = first_seen.saturating_sub(account.start);
            if self.was_found && unseen > 0 {
                let (threads, time) = account.ledger.late_threads;
                account.ledger.late_threads = (threads + 1, time + u128::from(unseen));
            }
        }
    }

    /// Starts a thread that has just been forked.
    pub fn begin(&mut self, account: &mut Account) {
        self.since = account.now;
        self.start_wait(State::Runnable, None);
    }

    /// Starts a thread that was waiting when the recording began.
    pub fn find_waiting(&mut self, state: State, site: Option<SampleSite>, account: &mut Account) {
        self.lose_track(account);
        self.start_wait(state, site);
    }

    /// Notes that the thread got a processor.
    #[inline]
    pub fn arrive(&mut self, account: &mut Account) {
        self.end_wait_at_sample(LONGEST_SWITCH, account);
        match self.phase {
            Phase::Waiting(mut wait) => {
                // If every wake-up is recorded, the early one must have ended the sleep, so the
                // thread was runnable.
                if wait.woken_early && account.sees_all && wait.began == self.since {
                    wait.state = State::Runnable;
                }
                self.end_wait(wait, None, account);
            }
            _ => self.lose_track(account),
        }
        (self.phase, self.cpu) = (Phase::Running, account.cpu);
        (self.announced, self.woken_early) = (None, false);
    }

    /// Notes a record that shows the thread to be running.
    #[inline]
    pub fn run(&mut self, account: &mut Account) {
        self.run_after(0, account);
    }

    /// Like [`run`](Self::run), for a record that shows the thread to have run for `vouched`
    /// nanoseconds.
    #[inline]
    fn run_after(&mut self, vouched: u64, account: &mut Account) {
        self.end_wait_at_sample(0, account);
        let now = account.now;
        match (self.phase, account.clock.longest_unsampled) {
            (Phase::Running, _) => {}
            // The switch back in has no record. Had it been more than `longest` ago, there would be
            // an earlier sample.
            (Phase::Waiting(wait), Some(longest)) if !account.sees_arrivals => {
                account.now = now.saturating_sub(longest).max(self.since);
                self.end_wait(wait, None, account);
                account.now = now.saturating_sub(vouched).max(self.since);
                self.phase = Phase::Unknown;
                self.lose_track(account);
                account.now = now;
            }
            _ => self.lose_track(account),
        }
        self.unsampled += now - self.since;
        (self.phase, self.since, self.ran_until) = (Phase::Running, now, now);
        self.cpu = if account.cpu < 0 { self.cpu } else { account.cpu };
    }

    #[inline]
    pub fn sample(&mut self, site: SampleSite, nanoseconds: u64, account: &mut Account) {
        self.end_wait_at_sample(LONGEST_SWITCH, account);
        if let Phase::Waiting(wait) = &mut self.phase
            && account.clock.interrupts_switches
        {
            if account.now - wait.began > LONGEST_SWITCH {
                wait.sampled.get_or_insert(account.now);
            }
            return;
        }
        self.run_after(nanoseconds, account);
        if let Some(totals) = &mut self.totals {
            return totals.samples.push(HeldSample { time: account.now, site });
        }
        let length = self.unsampled.min(account.clock.most_per_sample);
        self.unsampled -= length;
        let running = Activity::State(State::Running, None);
        self.emit((account.now, length), Some(site), running, Extent::Untimed, account);
        self.ran_until -= length;
        self.emit_unsampled(account.clock.most_kept, account);
    }

    /// If the thread was sampled at least `least_age` ago while it seemed to wait, the switch back
    /// in was lost, and the thread has been running since that sample.
    #[inline]
    fn end_wait_at_sample(&mut self, least_age: u64, account: &mut Account) {
        if let Phase::Waiting(Wait { sampled: Some(sampled), .. }) = self.phase
            && account.now.saturating_sub(sampled) >= least_age
        {
            let now = account.now;
            account.now = sampled.clamp(self.since, now);
            self.lose_track(account);
            (self.phase, account.now) = (Phase::Running, now);
        }
    }

    /// Notes a sample that says where the thread is about to leave its processor, and perhaps in
    /// which state.
    #[inline]
    pub fn announce(&mut self, site: SampleSite, state: Option<State>, account: &mut Account) {
        match &mut self.phase {
            // The record of the switch has the same time as this sample, and was sorted before it.
            Phase::Waiting(wait) if wait.began == account.now && wait.site.is_none() => {
                (wait.site, wait.state) = (Some(site), state.unwrap_or(wait.state));
            }
            _ => {
                self.run(account);
                self.announced = Some((site, state));
            }
        }
    }

    /// Notes that the thread left its processor. The state that a sample has announced wins over
    /// `state`.
    #[inline]
    pub fn leave(&mut self, state: State, account: &mut Account) {
        let announced = self.announced.take().filter(|_| self.phase == Phase::Running);
        self.run(account);
        self.emit_unsampled(account.clock.most_kept, account);
        let state = announced.and_then(|announced| announced.1).unwrap_or(state);
        self.start_wait(state, announced.map(|announced| announced.0));
    }

    #[inline]
    pub fn wake(&mut self, waker: Option<Waker>, account: &mut Account) {
        self.end_wait_at_sample(LONGEST_SWITCH, account);
        match self.phase {
            Phase::Waiting(Wait { state: State::Runnable, .. }) => {}
            Phase::Waiting(wait) => {
                self.end_wait(wait, waker, account);
                self.start_wait(State::Runnable, wait.site);
            }
            Phase::Running => self.woken_early = true,
            _ => {
                self.lose_track(account);
                self.start_wait(State::Runnable, None);
            }
        }
    }

    pub fn exit(&mut self, account: &mut Account) {
        self.run(account);
        self.abandon_totals(account);
        self.emit_unsampled(0, account);
        self.phase = Phase::Exited;
    }

    /// Counts the time since the thread's last mark as unaccounted for, and makes its phase
    /// unknown.
    pub fn lose_track(&mut self, account: &mut Account) {
        if self.is_observed && self.phase != Phase::Unseen {
            account.ledger.unaccounted += u128::from(account.now - self.since);
            if account.shows_gaps {
                let gap = (account.now, account.now - self.since);
                self.emit(gap, None, Activity::State(State::Unknown, None), Extent::Part, account);
            }
        }
        (self.phase, self.since, self.announced) = (Phase::Unknown, account.now, None);
    }

    /// Extends the thread's phase to the present, after which the phase is unknown.
    pub fn cut_short(&mut self, account: &mut Account) {
        self.extend(Extent::Untimed, account);
        self.lose_track(account);
    }

    /// Extends the thread's phase to the end of a tick. The phase goes on in the next tick.
    pub fn catch_up(&mut self, account: &mut Account) {
        self.extend(Extent::Part, account);
        self.emit_unsampled(account.clock.most_kept, account);
    }

    pub fn outlive_recording(&mut self, account: &mut Account) {
        self.cut_short(account);
        self.abandon_totals(account);
        self.emit_unsampled(0, account);
    }

    /// Gives up on totals that never came, as the recorder was killed. Nothing then tells how much
    /// of the time was running.
    fn abandon_totals(&mut self, account: &mut Account) {
        if self.totals.take().is_some() {
            account.ledger.unaccounted += u128::from(std::mem::take(&mut self.unsampled));
        }
    }

    fn extend(&mut self, extent: Extent, account: &mut Account) {
        self.end_wait_at_sample(LONGEST_SWITCH, account);
        let would_see_end =
            account.sees_arrivals || account.sees_all || account.clock.longest_unsampled.is_some();
        match self.phase {
            Phase::Running => self.run(account),
            Phase::Waiting(wait) if would_see_end => self.emit_wait(wait, None, extent, account),
            _ => {}
        }
    }

    fn start_wait(&mut self, state: State, site: Option<SampleSite>) {
        let woken_early = std::mem::take(&mut self.woken_early);
        self.phase =
            Phase::Waiting(Wait { state, site, began: self.since, woken_early, sampled: None });
    }

    #[inline]
    fn end_wait(&mut self, wait: Wait, waker: Option<Waker>, account: &mut Account) {
        account.ledger.ended_waits += u64::from(self.is_observed);
        self.emit_wait(wait, waker, Extent::Timed(account.now - wait.began), account);
    }

    #[inline]
    fn emit_wait(&mut self, wait: Wait, by: Option<Waker>, extent: Extent, account: &mut Account) {
        let stretch = (account.now, account.now - self.since);
        self.emit(stretch, wait.site, Activity::State(wait.state, by), extent, account);
        self.since = account.now;
    }

    /// Emits the running time that no sample has taken as `[unsampled]`, except for the last `kept`
    /// nanoseconds.
    #[inline]
    fn emit_unsampled(&mut self, kept: u64, account: &mut Account) {
        if self.unsampled > kept && self.totals.is_none() {
            let length = std::mem::replace(&mut self.unsampled, kept) - kept;
            account.ledger.unsampled += u128::from(if self.is_observed { length } else { 0 });
            let running = Activity::State(State::Running, None);
            self.emit((self.ran_until - kept, length), None, running, Extent::Part, account);
        }
    }

    #[inline]
    fn emit(
        &self,
        (end, length): (u64, u64),
        site: Option<SampleSite>,
        activity: Activity,
        extent: Extent,
        account: &mut Account,
    ) {
        if self.is_observed && (length > 0 || matches!(extent, Extent::Timed(1..))) {
            account.ledger.accounted += u128::from(length);
            let Self { task, cpu, .. } = *self;
            account.out.push(Interval { task, cpu, end, length, site, activity, extent });
        }
    }
}
