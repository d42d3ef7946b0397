//! What each thread did from its start to its end, kept until the recording's end is known.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::durations::exits::Cause;
use crate::durations::interval::{Activity, Extent, Interval, State};
use crate::durations::marks::{Mark, MarkKind, SampleSite, Task, Waker};

/// A thread that exits within this many nanoseconds of waking did no more work.
const AT_ONCE: u64 = 1_000_000;

/// A position in [`History::lives`]. Unlike a thread's id, it is never used twice.
pub type LifeId = u32;

/// What a thread does at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doing {
    pub state: State,
    pub site: Option<SampleSite>,
    pub waker: Option<Waker>,
    pub cpu: i32,
}

impl Doing {
    pub fn nowhere(state: State) -> Self {
        Self { state, site: None, waker: None, cpu: -1 }
    }
}

pub struct Wait {
    pub time: Range<u64>,
    pub doing: Doing,
    /// The thread that ended the wait, and when it did.
    pub ended_by: Option<(LifeId, u64)>,
    pub basis: Basis,
}

/// How it is known that a certain thread, or that no thread, ended a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Records,
    Guess,
    /// The wait is empty, and stands for the sleeps of the window at this position.
    Totals(u32),
}

impl Wait {
    fn empty(time: u64, ended_by: Option<(LifeId, u64)>, basis: Basis) -> Self {
        Self { time: time..time, doing: Doing::nowhere(State::Runnable), ended_by, basis }
    }
}

/// A sample stands for the running within `time`, which may have waits in it.
pub struct Sample {
    pub time: Range<u64>,
    pub doing: Doing,
}

/// The time that a thread spent on one activity within a window: a total of waits, or a sample.
pub struct Share {
    pub length: u64,
    pub doing: Doing,
    pub ended_by: Option<LifeId>,
}

/// A time in which the recorder added up a thread's short waits, so that their order is lost.
pub struct Window {
    pub time: Range<u64>,
    pub shares: Vec<Share>,
}

impl Window {
    /// Whether the path may have left the thread, at some time that the totals do not tell.
    pub fn hides_wakers(&self) -> bool {
        self.shares.iter().any(|Share { doing, .. }| {
            doing.state.is_asleep() && matches!(doing.waker, None | Some(Waker::Thread { .. }))
        })
    }

    /// The thread that ended the longest total of sleeps.
    fn main_waker(&self) -> Option<LifeId> {
        let woken = self.shares.iter().filter(|share| share.ended_by.is_some());
        woken.max_by_key(|share| share.length)?.ended_by
    }
}

/// One thread. It runs whenever it does not wait. Each list is in time order.
pub struct Life {
    pub task: Task,
    pub born: u64,
    pub parent: Option<LifeId>,
    /// Whether it is the recorded command, or was started by that.
    pub is_of_command: bool,
    pub waits: Vec<Wait>,
    pub samples: Vec<Sample>,
    pub windows: Vec<Window>,
    last_ran: u64,
    has_exited: bool,
}

#[derive(Default)]
pub struct History {
    pub lives: Vec<Life>,
    by_tid: FxHashMap<i32, LifeId>,
    /// The process of the recorded command, and when it began.
    command: Option<(i32, u64)>,
    /// The time from the first mark to the last.
    span: Option<Range<u64>>,
}

impl Life {
    fn open_window(&mut self) -> Option<&mut Window> {
        self.windows.last_mut().filter(|window| window.time.end == u64::MAX)
    }

    /// Ends the open window. Any of its time that no wait, total or sample accounts for counts as
    /// unsampled running.
    fn close_window(&mut self, end: u64) {
        let Some(start) = self.open_window().map(|window| window.time.start) else { return };
        let within = self.waits.iter().rev().take_while(|wait| wait.time.start >= start);
        let waited: u64 = within.map(|wait| wait.time.end - wait.time.start).sum();
        let Some(window) = self.open_window() else { return };
        let shared: u64 = window.shares.iter().map(|share| share.length).sum();
        let length = end.saturating_sub(start).saturating_sub(waited).saturating_sub(shared);
        window.shares.push(Share { length, doing: Doing::nowhere(State::Running), ended_by: None });
        window.time.end = end.max(start);
    }

    /// A sample has the length of the running that it stands for. This moves its start back over
    /// the waits in between, but not past the sample before it.
    fn stretch_samples(&mut self) {
        let (mut earlier_waits, mut floor) = (0, 0);
        for Sample { time, .. } in &mut self.samples {
            let later = self.waits[earlier_waits..].iter();
            earlier_waits += later.take_while(|wait| wait.time.end <= time.end).count();
            let (mut start, mut left) = (time.end, time.end - time.start);
            for wait in self.waits[..earlier_waits].iter().rev() {
                let ran = start.saturating_sub(wait.time.end);
                if ran >= left || wait.time.end <= floor {
                    break;
                }
                (start, left) = (wait.time.start, left - ran);
            }
            *time = start.saturating_sub(left).max(floor)..time.end.max(floor);
            floor = time.end;
        }
    }
}

impl History {
    pub fn life(&self, id: LifeId) -> &Life {
        &self.lives[id as usize]
    }

    fn begin_life(&mut self, task: Task, born: u64, parent: Option<LifeId>) -> LifeId {
        let id = self.lives.len() as LifeId;
        let is_of_command = parent.is_some_and(|parent| self.life(parent).is_of_command);
        let (waits, samples, windows, last_ran, has_exited) = Default::default();
        self.lives.push(Life {
            task,
            born,
            parent,
            is_of_command,
            waits,
            samples,
            windows,
            last_ran,
            has_exited,
        });
        self.by_tid.insert(task.tid, id);
        id
    }

    /// The life that has the task's id now. `None` for the idle threads.
    #[inline]
    fn find(&mut self, task: Task, now: u64) -> Option<LifeId> {
        let known = self.by_tid.get(&task.tid).copied();
        known.or_else(|| (task.tid > 0).then(|| self.begin_life(task, now, None)))
    }

    /// Takes in a mark, after the intervals that it ended.
    pub fn step(&mut self, &Mark { task, time, what, .. }: &Mark) {
        if what == MarkKind::Found {
            return;
        }
        let span = self.span.get_or_insert(time..time);
        span.end = span.end.max(time);
        if let MarkKind::Fork { parent } = what {
            let parent = self.find(parent, time);
            self.begin_life(task, time, parent);
            return;
        }
        let Some(id) = self.find(task, time) else { return };
        let life = &mut self.lives[id as usize];
        match what {
            MarkKind::Lost | MarkKind::FoundWaiting { .. } => return,
            MarkKind::TotalsBegin if life.open_window().is_none() => {
                let start = life.windows.last().map_or(0, |last| last.time.end).max(time);
                life.windows.push(Window { time: start..u64::MAX, shares: Vec::new() });
            }
            MarkKind::Total { is_last: true, .. } => life.close_window(time),
            MarkKind::Exit => life.has_exited = true,
            MarkKind::Exec => self.exec(id, time),
            _ => {}
        }
        self.lives[id as usize].last_ran = time;
    }

    fn exec(&mut self, id: LifeId, time: u64) {
        let Life { task, parent, has_exited, .. } = *self.life(id);
        if has_exited {
            // Another thread has made the call, and takes over the id of the process's first one.
            let is_caller = |life: &Life| life.task.pid == task.pid && !life.has_exited;
            let caller = self.lives.iter().rposition(is_caller).unwrap_or(id as usize);
            self.lives[caller].has_exited = true;
            self.begin_life(task, time, Some(caller as LifeId));
            return;
        }
        let life = &mut self.lives[id as usize];
        // The recorder forks the command before it records, and records from the exec on.
        if self.command.is_none() && parent.is_none() && life.waits.is_empty() {
            (self.command, life.is_of_command) = (Some((task.pid, time)), true);
        }
        // This empty wait keeps the two programs out of each other's rows.
        let time = life.waits.last().map_or(0, |last| last.time.end).max(time);
        life.waits.push(Wait::empty(time, None, Basis::Records));
    }

    /// Takes in an interval. A sleep has the `cause` that was found for it, and `is_unsure` says
    /// that a thread may have ended it even if it has none.
    #[inline]
    pub fn add(&mut self, interval: &Interval, cause: Option<Cause>, is_unsure: bool) {
        let Interval { task, cpu, end, length, site, activity, extent } = *interval;
        let Activity::State(state, waker) = activity else { return };
        let (time, doing) = (end.saturating_sub(length)..end, Doing { state, site, waker, cpu });
        let ended_by = cause.and_then(|cause| Some((self.find(cause.task, end)?, cause.time)));
        let Some(id) = self.find(task, time.start) else { return };
        let life = &mut self.lives[id as usize];
        let is_total = matches!(extent, Extent::Total { .. });
        match (state, life.open_window()) {
            (State::Running, _) if site.is_none() => {}
            (_, Some(window)) if is_total || state == State::Running => {
                window.shares.push(Share { length, doing, ended_by: ended_by.map(|it| it.0) });
            }
            _ if is_total => {}
            (State::Running, _) => life.samples.push(Sample { time, doing }),
            _ => {
                let is_guess = cause.map_or(is_unsure, |cause| cause.is_guess);
                let basis = if is_guess { Basis::Guess } else { Basis::Records };
                let floor = life.waits.last().map_or(0, |last| last.time.end);
                life.born = life.born.min(time.start);
                let time = time.start.max(floor)..time.end.max(floor);
                life.waits.push(Wait { time, doing, ended_by, basis });
            }
        }
    }

    /// When a process exits, the kernel wakes its other threads to end them, whatever they wait
    /// for. Without records of wake-ups, this finds that out once such a thread has exited too.
    pub fn guess_killer(&mut self, victim: Task, now: u64) -> Option<()> {
        let (&first, &id) = (self.by_tid.get(&victim.pid)?, self.by_tid.get(&victim.tid)?);
        let exit = Some(self.life(first)).filter(|it| it.has_exited && first != id)?.last_ran;
        let waits = self.lives[id as usize].waits.iter_mut().rev();
        let mut last_waits = waits.take_while(|wait| now.saturating_sub(wait.time.end) <= AT_ONCE);
        let sleep = last_waits.find(|wait| wait.doing.state == State::Sleeping)?;
        if sleep.ended_by.is_none() && exit >= sleep.time.start {
            (sleep.ended_by, sleep.basis) = (Some((first, exit.min(sleep.time.end))), Basis::Guess);
        }
        Some(())
    }

    /// Finds the windows in which the path passes to the window's main waker and stays there. That
    /// happens if no thread woke the waker in its own windows of that time, as with the slower of
    /// two programs that share a pipe. Returns an empty wait for each such hand-over.
    fn hand_overs_in_windows(&self, life: &Life) -> Vec<Wait> {
        let hand_over = |(position, window): (u32, &Window)| {
            let id = window.main_waker()?;
            let Life { windows, last_ran, .. } = self.life(id);
            let later = &windows[windows.partition_point(|it| it.time.end <= window.time.start)..];
            let mut meanwhile = later.iter().take_while(|it| it.time.start < window.time.end);
            let time = window.time.end.min(*last_ran);
            let next = life.waits.get(life.waits.partition_point(|wait| wait.time.end <= time));
            let time = next.map_or(time, |wait| wait.time.start.min(time));
            let sets_the_pace = meanwhile.all(|it| it.main_waker().is_none());
            sets_the_pace.then(|| Wait::empty(time, Some((id, time)), Basis::Totals(position)))
        };
        (0..).zip(&life.windows).filter_map(hand_over).collect()
    }

    /// Completes the lives, and returns the thread in which the path ends, with the path's time.
    ///
    /// That is the last thread of the command to exit. If the command outlived the recording, or if
    /// there is none, it is the thread that ran last.
    pub fn conclude(&mut self) -> Option<(LifeId, Range<u64>)> {
        let span = self.span.clone()?;
        for life in &mut self.lives {
            life.is_of_command |= self.command.is_none();
            life.stretch_samples();
            // The recorder was killed before it wrote these totals.
            if let Some(window) = life.open_window() {
                let doing = Doing::nowhere(State::Unknown);
                window.shares = vec![Share { length: 1, doing, ended_by: None }];
            }
        }
        for id in 0..self.lives.len() {
            let hand_overs = self.hand_overs_in_windows(&self.lives[id]);
            if !hand_overs.is_empty() {
                self.lives[id].waits.extend(hand_overs);
                self.lives[id].waits.sort_by_key(|wait| (wait.time.start, wait.time.end));
            }
        }
        let (pid, start) = self.command.unwrap_or((-1, span.start));
        let family = (0..).zip(&self.lives).filter(|(_, life)| life.is_of_command);
        let own = family.clone().filter(|(_, life)| life.task.pid == pid);
        match own.max_by_key(|(_, life)| (!life.has_exited, life.last_ran)) {
            Some((id, last)) if last.has_exited => Some((id, start..last.last_ran)),
            _ => Some((family.max_by_key(|(_, life)| life.last_ran)?.0, start..span.end)),
        }
    }
}
