//! `--wall`: follows each thread through running and waiting.
//!
//! From a thread's first mark on, each nanosecond goes into one interval or into
//! [`TimeLedger::unaccounted`]. Context switches tell how long a thread ran, and samples tell only
//! where. Each sample gets the running time since the previous sample. A thread that runs for 0.3
//! ms, sleeps, runs for 0.7 ms and is then sampled has 1 ms at that sample's stack.

mod account;
mod ledger;
mod phase;
#[cfg(test)]
mod tests;
mod thread;

use hists_core::stream::Ending;
use rustc_hash::FxHashMap;

use self::account::Account;
pub use self::ledger::TimeLedger;
use self::phase::Phase;
use self::thread::TrackedThread;
use super::interval::{Activity, Extent, Interval, State};
use super::marks::{KernelTid, Mark, MarkKind, SampleSite, Task};
use super::plan::{Clock, Timing};

/// More processors than any kernel supports.
const MAX_CPUS: usize = 8192;

pub struct Wall {
    timing: Timing,
    clock: Clock,
    threads: FxHashMap<i32, TrackedThread>,
    /// The threads whose phase is known, and would become unknown if records were lost.
    certain: Vec<i32>,
    /// From the kernel's thread ids to the recorder's. It is empty unless the recorder ran in a
    /// namespace of process ids.
    local_tids: FxHashMap<KernelTid, i32>,
    /// By processor, the time of its last mark.
    last_on_cpu: Vec<u64>,
    /// The times of the first mark and the last.
    span: Option<(u64, u64)>,
    /// Whether whole processors were recorded, and so every switch and wake-up.
    sees_all: bool,
    /// Whether time that is unaccounted for becomes intervals too.
    shows_gaps: bool,
    ledger: TimeLedger,
}

impl Wall {
    pub fn new(timing: Timing, clock: Clock) -> Self {
        Self {
            timing,
            clock,
            threads: FxHashMap::default(),
            certain: Vec::new(),
            local_tids: FxHashMap::default(),
            last_on_cpu: Vec::new(),
            span: None,
            sees_all: false,
            shows_gaps: false,
            ledger: TimeLedger::default(),
        }
    }

    /// Makes intervals of the time that is unaccounted for too, with [`State::Unknown`].
    pub fn with_gaps(self) -> Self {
        Self { shows_gaps: true, ..self }
    }

    pub fn step(&mut self, mark: &Mark, out: &mut Vec<Interval>) {
        if self.timing == Timing::OffCpuSamples {
            return self.add_self_timed_sample(mark, out);
        }
        let Mark { time, task, cpu, what } = *mark;
        if what == MarkKind::Found {
            self.threads.entry(task.tid).or_insert_with(|| TrackedThread::found(task));
            return;
        }
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first, last.max(time)));
        let by_records = self.timing == Timing::SwitchRecords;
        match what {
            MarkKind::Lost => self.handle_lost_records(cpu, out),
            MarkKind::Fork { .. } => self.fork(mark, out),
            MarkKind::Exec => self.exec(mark, out),
            MarkKind::Exit => {
                self.update_own_thread(mark, out, |thread, account| thread.exit(account))
            }
            MarkKind::SwitchIn => {
                self.update_own_thread(mark, out, |thread, account| thread.arrive(account))
            }
            MarkKind::SwitchOut { preempted } => {
                self.sees_all |= task.tid == 0;
                let state = if preempted { State::Runnable } else { State::Sleeping };
                self.update_own_thread(mark, out, |thread, account| thread.leave(state, account));
            }
            MarkKind::SwitchStack { site } => {
                self.update_own_thread(mark, out, |thread, account| {
                    thread.announce(site, None, account)
                });
            }
            MarkKind::Switch { site, own, state, next } => {
                self.sees_all |= own.0 == 0;
                if own.0 != task.tid && task.tid > 0 {
                    self.local_tids.insert(own, task.tid);
                }
                self.update_own_thread(mark, out, |thread, account| match state {
                    None => thread.exit(account),
                    Some(state) => {
                        thread.announce(site, Some(state), account);
                        if !by_records {
                            thread.leave(state, account);
                        }
                    }
                });
                if !by_records {
                    self.update_named_thread(next, mark, out, |thread, account| {
                        thread.arrive(account)
                    });
                }
            }
            MarkKind::Wake { target, waker } => {
                self.update_named_thread(target, mark, out, |thread, account| {
                    thread.wake(waker, account)
                });
            }
            MarkKind::Running { site, nanoseconds } => {
                self.update_own_thread(mark, out, |thread, account| {
                    thread.sample(site, nanoseconds, account)
                });
            }
            MarkKind::FoundWaiting { site, has_site, state } => {
                self.update_own_thread(mark, out, |thread, account| {
                    thread.find_waiting(state, has_site.then_some(site), account)
                });
            }
            MarkKind::TotalsBegin => self.update_own_thread(mark, out, TrackedThread::open_totals),
            MarkKind::WakerOfTotal(waker) => {
                self.update_own_thread(mark, out, |thread, _| thread.expect_waker(waker));
            }
            MarkKind::Total { site, has_site, state, nanoseconds, count, longest, is_last } => {
                self.update_own_thread(mark, out, |thread, account| {
                    let site = has_site.then_some(site);
                    thread.take_total((state, site), nanoseconds, (count, longest), account);
                    if is_last {
                        thread.close_totals(account);
                    }
                });
            }
            MarkKind::Found
            | MarkKind::OffCpu { .. }
            | MarkKind::Entry { .. }
            | MarkKind::Return { .. }
            | MarkKind::Begin { .. }
            | MarkKind::End { .. }
            | MarkKind::Vdso { .. } => {}
        }
        if let Some(cpu) = usize::try_from(cpu).ok().filter(|&cpu| cpu < MAX_CPUS) {
            self.last_on_cpu.resize(self.last_on_cpu.len().max(cpu + 1), 0);
            self.last_on_cpu[cpu] = time;
        }
    }

    /// With off-cpu samples there are no switches to follow. Each sample says how long it stands
    /// for.
    fn add_self_timed_sample(&mut self, mark: &Mark, out: &mut Vec<Interval>) {
        let (site, length, state) = match mark.what {
            MarkKind::Running { site, nanoseconds } => (site, nanoseconds, State::Running),
            MarkKind::OffCpu { site, nanoseconds } => (site, nanoseconds, State::Sleeping),
            _ => return,
        };
        self.ledger.untimed_samples += u64::from(length == 0 && state == State::Running);
        if mark.task.tid != 0 && length > 0 {
            let Mark { task, cpu, time: end, .. } = *mark;
            let activity = Activity::State(state, None);
            let extent = Extent::Untimed;
            self.ledger.accounted += u128::from(length);
            out.push(Interval { task, cpu, end, length, site: Some(site), activity, extent });
        }
    }

    /// Updates the thread that made the record. The idle threads, which share the id 0, are not
    /// followed.
    #[inline]
    fn update_own_thread(
        &mut self,
        mark: &Mark,
        out: &mut Vec<Interval>,
        act: impl FnOnce(&mut TrackedThread, &mut Account),
    ) {
        self.visit(mark.task, (mark.time, mark.cpu), out, |thread, account| {
            thread.observe(mark.task, account);
            act(thread, account);
        });
    }

    /// Updates a thread that another thread's record names. That thread may not be among the
    /// recorded ones.
    #[inline]
    fn update_named_thread(
        &mut self,
        tid: KernelTid,
        mark: &Mark,
        out: &mut Vec<Interval>,
        act: impl FnOnce(&mut TrackedThread, &mut Account),
    ) {
        let tid = match self.local_tids.is_empty() {
            true => tid.0,
            false => self.local_tids.get(&tid).copied().unwrap_or(0),
        };
        self.visit(Task { pid: -1, tid }, (mark.time, mark.cpu), out, act);
    }

    #[inline]
    fn visit(
        &mut self,
        task: Task,
        (time, cpu): (u64, i32),
        out: &mut Vec<Interval>,
        act: impl FnOnce(&mut TrackedThread, &mut Account),
    ) {
        if task.tid <= 0 {
            return;
        }
        let thread = self.threads.entry(task.tid).or_insert_with(|| TrackedThread::new(task));
        let was_certain = thread.is_certain();
        if thread.phase != Phase::Exited {
            let mut account = Account {
                now: time.max(thread.since()),
                cpu,
                start: self.span.map_or(time, |span| span.0),
                clock: self.clock,
                sees_all: self.sees_all,
                sees_arrivals: self.timing == Timing::SwitchRecords,
                shows_gaps: self.shows_gaps,
                ledger: &mut self.ledger,
                out,
            };
            act(thread, &mut account);
        }
        if thread.is_certain() && !was_certain {
            self.certain.push(task.tid);
        }
    }

    fn fork(&mut self, mark: &Mark, out: &mut Vec<Interval>) {
        let (tid, at) = (mark.task.tid, (mark.time, mark.cpu));
        // Any earlier thread with this id has ended without a record.
        self.visit(mark.task, at, out, |thread, account| thread.lose_track(account));
        self.threads.remove(&tid);
        self.visit(mark.task, at, out, |thread, account| thread.begin(account));
    }

    /// A thread that execs takes over the id of its leader, which has exited, and leaves no
    /// record under its own.
    fn exec(&mut self, mark: &Mark, out: &mut Vec<Interval>) {
        let Task { pid, tid } = mark.task;
        if self.threads.get(&tid).is_some_and(|leader| leader.phase == Phase::Exited) {
            for task in self.tasks(|thread| thread.task.pid == pid) {
                self.visit(task, (mark.time, mark.cpu), out, |thread, account| {
                    thread.exit(account)
                });
            }
            self.threads.remove(&tid);
            self.visit(mark.task, (mark.time, mark.cpu), out, |it, account| it.begin(account));
        }
        self.update_own_thread(mark, out, |thread, account| thread.run(account));
    }

    /// Records of `cpu` were lost, so any thread may have run there since that processor's last
    /// record.
    fn handle_lost_records(&mut self, cpu: i32, out: &mut Vec<Interval>) {
        let last = usize::try_from(cpu).ok().and_then(|cpu| self.last_on_cpu.get(cpu));
        let last = last.copied().unwrap_or(0);
        for tid in std::mem::take(&mut self.certain) {
            match self.threads.get(&tid).map(|thread| (thread.task, thread.phase)) {
                // The fork of the next thread with its id may be among what was lost.
                Some((_, Phase::Exited)) => drop(self.threads.remove(&tid)),
                Some((task, _)) => self.visit(task, (last, cpu), out, |thread, account| {
                    thread.cut_short(account);
                }),
                None => {}
            }
        }
    }

    /// The threads that pass `test`, sorted by id, so that the rows' order is not that of a hash
    /// table.
    fn tasks(&self, test: impl Fn(&TrackedThread) -> bool) -> Vec<Task> {
        let chosen = self.threads.values().filter(|thread| test(thread));
        let mut tasks: Vec<_> = chosen.map(|thread| thread.task).collect();
        tasks.sort_unstable_by_key(|task| task.tid);
        tasks
    }

    /// Accounts for every thread's time up to the last mark.
    pub fn conclude(&mut self, ending: Ending, out: &mut Vec<Interval>) {
        let Some((_, last)) = self.span else { return };
        for task in self.tasks(TrackedThread::is_observed) {
            self.visit(task, (last, -1), out, |thread, account| match ending {
                Ending::Tick => thread.catch_up(account),
                Ending::End => thread.outlive_recording(account),
            });
        }
        self.threads.retain(|_, thread| !thread.is_forgettable(last));
        self.local_tids.retain(|_, tid| self.threads.contains_key(tid));
        self.certain = self.tasks(TrackedThread::is_certain).iter().map(|task| task.tid).collect();
    }

    pub fn sites(&mut self) -> impl Iterator<Item = &mut SampleSite> {
        self.threads.values_mut().flat_map(TrackedThread::sites)
    }

    pub fn ledger(&self) -> TimeLedger {
        let idle_threads = self.threads.values().filter(|thread| thread.never_ran()).count() as u64;
        TimeLedger { idle_threads, ..self.ledger }
    }

    /// Whether no wait was seen to end. If `sched_switch` is sampled only in some threads, it tells
    /// when they leave a processor but not when they return.
    pub fn saw_no_wait_end(&self) -> bool {
        let TimeLedger { ended_waits, unaccounted, .. } = self.ledger;
        self.timing == Timing::SwitchSamples && ended_waits == 0 && unaccounted > 0
    }
}
