//! `--wall`, `--critical-path` and `--spans`: one series of nanoseconds, made from the times
//! between records. `--wall` and `--critical-path` together give a series each.
//!
//! 1. A [`TimingPlan`] says what each of the recording's events is used for.
//! 2. Samples become rows as they always do, unsorted. The rows and the records that matter for
//!    timing become [`marks`], such as "thread 7 left its processor at time 100".
//! 3. A [`Queue`] sorts the marks by time. It holds only as many as the recording has out of order.
//! 4. [`wall`] or [`spans`] follows each thread through its marks, and finds intervals, such as
//!    "thread 7 slept from time 100 to 250". [`exits`] finds the wakers that have no record, and
//!    [`path`] keeps only what is on the critical path.
//! 5. [`rows`] turns the intervals into rows, which replace those of the samples.
//!
//! [`elapsed`] makes another series from the same marks, and keeps the samples' rows.

mod elapsed;
mod exits;
mod graft;
mod interval;
mod locks;
mod marks;
mod notes;
mod own_time;
mod pairs;
mod path;
mod plan;
mod queue;
mod rows;
mod scheduler;
mod spans;
mod state;
mod syscalls;
mod threads;
mod wait_kind;
mod wall;

use hists_core::Result;
use hists_core::engine::carry_over;
use hists_core::model::{Note, Profile, Row, SeriesId, Tables};
use hists_core::stream::{Batch, Ending, Fields};

pub use self::elapsed::{Elapsed, note_without_switches};
use self::exits::Exits;
use self::interval::{Activity, Interval, State};
use self::marks::SampleSite;
use self::path::CriticalPath;
pub use self::plan::TimeMode;
pub use self::plan::TimingPlan;
use self::plan::{EventRole, Timing};
use self::queue::Queue;
use self::rows::RowMaker;
use self::spans::Spans;
use self::wall::Wall;
use crate::input::{Chunk, Scanner};
use crate::machine::Machine;
use crate::pair::TracepointPair;

/// This many marks are turned into rows at a time, so that the rows stay in the processor's cache.
const MARKS_PER_BATCH: usize = 4096;

enum IntervalTracker {
    Wall(Wall),
    Spans(Spans),
}

pub struct Durations {
    mode: TimeMode,
    plan: TimingPlan,
    queue: Queue,
    tracker: IntervalTracker,
    exits: Exits,
    /// With `--critical-path`, this is given every interval, and returns those on the path once the
    /// recording has ended.
    path: Option<CriticalPath>,
    intervals: Vec<Interval>,
    maker: RowMaker,
    /// The times of the first and the last record, if the whole recording was scanned before
    /// conversion began.
    span: Option<(u64, u64)>,
}

impl Durations {
    /// Fails if the recording lacks the events that `mode` needs.
    pub fn new(
        mode: TimeMode,
        pairs: &[TracepointPair],
        scanner: &Scanner,
        is_scanned: bool,
    ) -> Result<Self> {
        let plan = TimingPlan::with_pairs(mode, pairs, scanner)?;
        let moments = scanner.chunks.iter().map(|chunk| chunk.moments);
        let span = moments.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        // perf makes up the times of off-cpu samples.
        let span = span.filter(|span| is_scanned && span.0 <= span.1 && !plan.has_off_cpu);
        let knows_wakers = plan.has(|role| matches!(role, EventRole::Wake { flags: Some(_), .. }))
            && !plan.is_thinned;
        // Off-cpu samples do not tell in which order threads ran, so they have no critical path.
        let mode = match mode {
            TimeMode::Wall { times_waits, .. } if plan.timing == Timing::OffCpuSamples => {
                TimeMode::Wall { times_waits, has_path: false }
            }
            mode => mode,
        };
        let path = mode.path_series().map(|_| CriticalPath::new(knows_wakers));
        let tracker = match plan.timing {
            Timing::Calls => IntervalTracker::Spans(Spans::default()),
            timing if path.is_some() => {
                IntervalTracker::Wall(Wall::new(timing, plan.clock).with_gaps())
            }
            timing => IntervalTracker::Wall(Wall::new(timing, plan.clock)),
        };
        let (queue, intervals, maker) = (Queue::default(), Vec::new(), RowMaker::new(mode));
        Ok(Self {
            mode,
            plan,
            queue,
            tracker,
            exits: Exits::default(),
            path,
            intervals,
            maker,
            span,
        })
    }

    /// Replaces the series of the recording's events by the series of time.
    pub fn describe(&mut self, profile: &mut Profile, fields: &mut Fields) {
        self.maker.describe(&self.plan, profile, fields);
        let run = &mut profile.meta.runs[0];
        run.span = self.span.or(run.span);
    }

    /// Sorts the scanner's chunks by time, and turns off the stacks that will not be used. The
    /// chunks must then be added in their new order.
    pub fn expect(&mut self, scanner: &mut Scanner, is_scanned: bool) {
        for (event, _) in self.plan.roles.iter().enumerate().filter(|(_, role)| !role.has_site()) {
            scanner.events.ignore_stacks(event);
        }
        self.queue.expect(scanner, is_scanned);
    }

    /// Queues the marks of a chunk. `rows` are the rows of its samples.
    pub fn add(&mut self, chunk: &Chunk, rows: &[Row], scanner: &Scanner) {
        self.queue.add(chunk, rows, scanner, &self.plan);
    }

    /// Makes rows of some of the marks that are due. Returns false when there are no more.
    pub fn next_rows(
        &mut self,
        batch: &mut Batch,
        profile: &mut Profile,
        machine: &Machine,
    ) -> bool {
        let mut goes_on =
            self.follow(MARKS_PER_BATCH, &mut profile.tables) || !self.intervals.is_empty();
        for interval in self.intervals.drain(..) {
            // The path has rows for the time that is unaccounted for, but `--wall` has none.
            if !matches!(interval.activity, Activity::State(State::Unknown, _)) {
                self.maker.push(&interval, SeriesId(0), &self.plan, batch, profile, machine);
            }
        }
        while batch.rows.rows.len() < MARKS_PER_BATCH
            && let Some(series) = self.mode.path_series()
            && let Some(path) = &mut self.path
            && let Some(start) = path.next_step(&mut self.intervals)
        {
            for interval in self.intervals.drain(..) {
                self.maker.give_start(start, batch);
                self.maker.push(&interval, series, &self.plan, batch, profile, machine);
            }
            goes_on = true;
        }
        goes_on
    }

    /// Finds the intervals of up to `most` of the marks that are due. Returns whether any were.
    fn follow(&mut self, most: usize, tables: &mut Tables) -> bool {
        let (marks, out) = (self.queue.take(most), &mut self.intervals);
        match &mut self.tracker {
            IntervalTracker::Wall(wall) => {
                for mark in marks {
                    let earlier = out.len();
                    wall.step(mark, out);
                    match &mut self.path {
                        Some(path) => path.step(mark, &mut out[earlier..], &mut self.exits, tables),
                        None => out[earlier..]
                            .iter_mut()
                            .for_each(|it| _ = self.exits.explain(it, tables)),
                    }
                    if self.mode == TimeMode::CriticalPath {
                        out.clear();
                    }
                    self.exits.step(mark);
                }
            }
            IntervalTracker::Spans(spans) => {
                marks.iter().for_each(|it| spans.step(it, tables, out))
            }
        }
        !marks.is_empty()
    }

    /// Accounts for the time up to `moment`, which is `u64::MAX` at the end of the recording.
    /// [`next_rows`](Self::next_rows) then has the rows.
    pub fn conclude(&mut self, moment: u64, ending: Ending, tables: &mut Tables) {
        self.queue.release(moment.saturating_add(1));
        self.follow(usize::MAX, tables);
        let earlier = self.intervals.len();
        match &mut self.tracker {
            IntervalTracker::Wall(wall) => wall.conclude(ending, &mut self.intervals),
            IntervalTracker::Spans(spans) => spans.conclude(ending),
        }
        if let Some(path) = &mut self.path {
            path.conclude(&self.intervals[earlier..]);
        }
        if self.mode == TimeMode::CriticalPath {
            self.intervals.clear();
        }
    }

    /// The tables for the next tick, with the stacks of the waits and calls that go on.
    pub fn carry_over(&mut self, profile: &Profile) -> Tables {
        self.maker.forget_ids();
        self.exits.kinds = Default::default();
        let open: Vec<_> = match &mut self.tracker {
            IntervalTracker::Wall(wall) => wall.sites().collect(),
            IntervalTracker::Spans(spans) => spans.sites().collect(),
        };
        let queued = self.queue.waiting().iter_mut().filter_map(|mark| mark.what.site());
        let sites = open.into_iter().chain(queued);
        carry_over(
            profile,
            sites.map(|SampleSite { location, stack, labels }| (location, stack, labels)),
        )
    }

    /// The trust summary's lines about the time that the series leaves out so far.
    pub fn notes(&self) -> Vec<Note> {
        let mut notes = self.path.as_ref().map(CriticalPath::notes).unwrap_or_default();
        match &self.tracker {
            IntervalTracker::Wall(wall) if self.mode == TimeMode::CriticalPath => {
                notes.extend(notes::of_wall_events(&wall.ledger(), &self.plan));
            }
            IntervalTracker::Wall(wall) => notes.extend(notes::of_wall(&wall.ledger(), &self.plan)),
            IntervalTracker::Spans(spans) => {
                notes.extend(notes::of_spans(spans.ledger(), &self.plan));
            }
        }
        notes.extend(notes::of_late_records(self.queue.late()));
        notes
    }

    /// Fails if the records turned out to lack what the events promised.
    pub fn check_outcome(&self) -> Result<()> {
        match &self.tracker {
            IntervalTracker::Wall(wall) if wall.saw_no_wait_end() => Err(plan::wall_refusal(
                self.mode,
                "the recording does not tell when any wait ended",
            )),
            _ => Ok(()),
        }
    }
}
