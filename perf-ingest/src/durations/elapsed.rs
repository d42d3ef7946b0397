//! `--elapsed`: one more series, which adds up to the time from the first record to the last.
//!
//! Samples show only where a program runs, so a new sleep leaves them unchanged. This series splits
//! the recording into stretches in which some thread runs, or could, and gaps in which every thread
//! waits. The stretches are all at `[running]`. A gap is charged to the wait that ends it, at the
//! innermost frame of the program's own code:
//!
//! ```text
//! main    run ─┐ join ..................... ┌─ run
//! worker       └ run ─┐ sleep ..... ┌─ run ─┘
//! series  [running]   │ the sleep   │ [running]
//! ```

use hists_core::durations::{self, ELAPSED, WAIT_STACKS_EVENT, WAITS_LACK_STACKS};
use hists_core::model::{Id, Meta, Note, Profile, Row, Series, SeriesId, StackId, Tables};
use hists_core::own_code::is_own_code;
use hists_core::stream::Batch;
use rustc_hash::{FxHashMap, FxHashSet};

use super::marks::{Mark, MarkKind, SampleSite, Task};
use super::plan::{TimeMode, Timing, TimingPlan};
use super::queue::Queue;
use super::rows::placeholder_site;
use super::threads::ThreadIds;
use crate::input::{Chunk, Scanner};
use crate::machine::Machine;

/// From this percentage of the elapsed time on, waits without a stack get a note.
const WORTH_A_NOTE: f64 = 5.0;
/// Above this rate, a copy of the stack at each switch would slow the program, and lose samples.
const MOST_SWITCHES_PER_SECOND: f64 = 2000.0;

/// A part of the elapsed time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    start: u64,
    end: u64,
    task: Task,
    state: ProgramState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ProgramState {
    Running,
    /// Where the thread that ended the gap had left its processor, if a sample says so.
    Waiting(Option<SampleSite>),
}

/// Follows which threads run or wait for a processor.
#[derive(Default)]
struct RunnableThreads {
    active: FxHashSet<i32>,
    /// The threads of which it is known whether they are active.
    known: FxHashSet<i32>,
    wait_sites: FxHashMap<i32, SampleSite>,
    /// The start of the current stretch.
    since: Option<u64>,
    last_mark: Option<Mark>,
    switches: u64,
}

impl RunnableThreads {
    /// Returns the stretch that this mark ends, if it ends one.
    fn step(&mut self, mark: &Mark) -> Option<Stretch> {
        let (tid, was_idle) = (mark.task.tid, self.active.is_empty());
        let mut wait_site = None;
        match mark.what {
            _ if tid <= 0 => return None,
            MarkKind::Fork { .. } | MarkKind::Exec | MarkKind::SwitchIn => {
                wait_site = self.wait_sites.remove(&tid);
                self.active.insert(tid);
            }
            // If the recorder has attached to a running thread, no switch has announced it.
            MarkKind::Running { .. } if !self.known.contains(&tid) => _ = self.active.insert(tid),
            MarkKind::SwitchStack { site } | MarkKind::Switch { site, .. } => {
                self.wait_sites.insert(tid, site);
            }
            MarkKind::SwitchOut { preempted } => {
                self.switches += 1;
                match preempted {
                    true if !self.known.contains(&tid) => _ = self.active.insert(tid),
                    true => {}
                    false => _ = self.active.remove(&tid),
                }
            }
            MarkKind::Exit => _ = self.active.remove(&tid),
            _ => return None,
        }
        if !matches!(mark.what, MarkKind::SwitchStack { .. } | MarkKind::Switch { .. }) {
            self.known.insert(tid);
        }
        self.last_mark = Some(*mark);
        self.since.get_or_insert(mark.time);
        let state = if was_idle { ProgramState::Waiting(wait_site) } else { ProgramState::Running };
        (was_idle != self.active.is_empty()).then(|| self.cut(mark, state))?
    }

    /// The stretch that is open at the end of the recording.
    fn conclude(&mut self) -> Option<Stretch> {
        let is_idle = self.active.is_empty();
        self.cut(
            &self.last_mark?,
            if is_idle { ProgramState::Waiting(None) } else { ProgramState::Running },
        )
    }

    fn cut(&mut self, mark: &Mark, state: ProgramState) -> Option<Stretch> {
        let start = self.since.filter(|&since| since < mark.time)?;
        self.since = Some(mark.time);
        Some(Stretch { start, end: mark.time, task: mark.task, state })
    }
}

/// Makes the series, beside those that the recording has anyway.
pub struct Elapsed {
    plan: TimingPlan,
    queue: Queue,
    runnable: RunnableThreads,
    series: SeriesId,
    /// The event whose samples only lend their stacks to the waits.
    wait_stacks: Option<SeriesId>,
    threads: ThreadIds,
    /// The sites of `[running]` and of `[waiting]`.
    placeholders: [Option<SampleSite>; 2],
    /// The nanoseconds in all stretches, and in the gaps that have no stack.
    total: u64,
    without_stack: u64,
}

impl Elapsed {
    /// `None` if the recording has no records of context switches.
    pub fn new(scanner: &Scanner) -> Option<Self> {
        let plan =
            TimingPlan::new(TimeMode::Wall { times_waits: false, has_path: false }, scanner).ok();
        let wait_stacks = scanner.events.list().iter().position(|it| it.name == WAIT_STACKS_EVENT);
        Some(Self {
            plan: plan.filter(|plan| plan.timing == Timing::SwitchRecords)?,
            queue: Queue::default(),
            runnable: RunnableThreads::default(),
            series: SeriesId::default(),
            wait_stacks: wait_stacks.map(SeriesId::at),
            threads: ThreadIds::default(),
            placeholders: [None; 2],
            total: 0,
            without_stack: 0,
        })
    }

    /// Adds the series after the others, and prepares for the scanner's chunks.
    pub fn expect(&mut self, profile: &mut Profile, scanner: &mut Scanner, is_scanned: bool) {
        let series = &mut profile.meta.series;
        let call_stacks = series.iter().any(|series| series.call_stacks);
        self.series = SeriesId::at(series.len());
        series.push(Series { event: ELAPSED.into(), call_stacks, ..Series::default() });
        durations::declare_intervals(profile, self.series);
        self.queue.expect(scanner, is_scanned);
    }

    /// Takes in a chunk, of which `rows` are the samples.
    pub fn add(&mut self, chunk: &Chunk, rows: &[Row], scanner: &Scanner) {
        self.queue.add(chunk, rows, scanner, &self.plan);
    }

    /// Removes from a batch the samples that only give waits their stacks, as those are no cost.
    pub fn drop_wait_stacks(&self, batch: &mut Batch) {
        if let Some(wait_stacks) = self.wait_stacks {
            let all = std::mem::replace(batch, batch.emptied());
            let rows = all.rows.iter().zip(all.fields.by_row());
            batch.copy_from(&all, rows.filter(|((row, _), _)| row.series != wait_stacks));
        }
    }

    /// Appends the rows that are due or, once the recording `has_ended`, all that are left.
    pub fn push_rows(
        &mut self,
        has_ended: bool,
        batch: &mut Batch,
        profile: &mut Profile,
        machine: &Machine,
    ) {
        if has_ended {
            self.queue.release(u64::MAX);
        }
        let marks = self.queue.take(usize::MAX).iter();
        let mut stretches = Vec::from_iter(marks.filter_map(|mark| self.runnable.step(mark)));
        stretches.extend(has_ended.then(|| self.runnable.conclude()).flatten());
        for Stretch { start, end, task, state } in stretches {
            let (period, tables) = (end - start, &mut profile.tables);
            let call_stacks = profile.meta.series[self.series.index()].call_stacks;
            let mut placeholder = |position: usize, name| {
                *self.placeholders[position]
                    .get_or_insert_with(|| placeholder_site(name, call_stacks, tables))
            };
            let SampleSite { location, stack, .. } = match state {
                ProgramState::Running => placeholder(0, "[running]"),
                ProgramState::Waiting(None) => placeholder(1, "[waiting]"),
                ProgramState::Waiting(Some(site)) => at_own_code(site, &profile.meta, tables),
            };
            self.total += period;
            self.without_stack += if state == ProgramState::Waiting(None) { period } else { 0 };
            let thread = self.threads.id(task, end, tables, machine);
            let row = Row { series: self.series, thread, location, stack, ..Row::default() };
            batch.rows.push(Row { cpu: Row::NO_CPU, time: start, count: 1, period, ..row }, []);
        }
    }

    /// What the user can do about waits that have no stack.
    pub fn note(&self) -> Option<Note> {
        let percent = 100.0 * self.without_stack as f64 / self.total.max(1) as f64;
        let rate = 1e9 * self.runnable.switches as f64 / self.total.max(1) as f64;
        let (kind, remedy) = match rate <= MOST_SWITCHES_PER_SECOND {
            true => {
                (WAITS_LACK_STACKS, "to see where they wait, record with --wall as root".into())
            }
            false => (
                "waits",
                format!(
                    "at {rate:.0} switches a second, record their stacks with --wall and --call-graph fp"
                ),
            ),
        };
        let text = format!(
            "{percent:.1}% of the elapsed time is in waits without a stack, shown as [waiting]; {remedy}"
        );
        (percent >= WORTH_A_NOTE).then(|| Note { kind: kind.into(), text, severe: false })
    }
}

/// The note for a recording that cannot give the series.
pub fn note_without_switches() -> Note {
    let text =
        "elapsed time is left out, as no switches were recorded; record with --switch-events";
    Note { kind: "waits".into(), text: text.into(), severe: false }
}

/// Cuts a wait's stack at the innermost frame of the program's own code. Every wait is in the
/// scheduler, beneath a system library, so the program's call says more about it.
fn at_own_code(site: SampleSite, meta: &Meta, tables: &Tables) -> SampleSite {
    let is_own = |&stack: &StackId| is_own_code(meta, tables, tables.stacks[stack].location);
    tables.unwound(site.stack).find(is_own).map_or(site, |stack| site.ending_at(stack, tables))
}

#[cfg(test)]
mod tests {
    use hists_core::model::LocationId;

    use super::*;

    #[test]
    fn a_gap_goes_to_the_wait_that_ends_it() {
        let site = |id| SampleSite { location: LocationId(id), ..SampleSite::default() };
        let (sleeps, is_preempted) =
            (MarkKind::SwitchOut { preempted: false }, MarkKind::SwitchOut { preempted: true });
        let marks = [
            (10, 1, MarkKind::Exec),
            (12, 2, MarkKind::Fork { parent: Task { pid: 1, tid: 1 } }),
            (13, 1, MarkKind::SwitchStack { site: site(1) }),
            (13, 1, sleeps),
            (14, 2, MarkKind::SwitchIn),
            (15, 2, is_preempted),
            (18, 2, MarkKind::SwitchIn),
            (20, 2, MarkKind::SwitchStack { site: site(2) }),
            (20, 2, sleeps),
            (70, 2, MarkKind::SwitchIn),
            (75, 2, MarkKind::Exit),
            (76, 1, MarkKind::SwitchIn),
            (80, 1, MarkKind::Exit),
        ];
        let mut runnable = RunnableThreads::default();
        let step = |(time, tid, what)| {
            runnable.step(&Mark { time, task: Task { pid: 1, tid }, cpu: 0, what })
        };
        let found = Vec::from_iter(
            marks.into_iter().filter_map(step).map(|it| (it.end - it.start, it.state)),
        );
        let (running, waiting) =
            (ProgramState::Running, |id| ProgramState::Waiting(Some(site(id))));
        assert_eq!(
            found,
            [(10, running), (50, waiting(2)), (5, running), (1, waiting(1)), (4, running)]
        );
        assert_eq!(runnable.conclude(), None);
    }

    #[test]
    fn a_thread_that_ran_before_the_recorder_attached_keeps_the_program_running() {
        let sample = MarkKind::Running { site: SampleSite::default(), nanoseconds: 1 };
        let sleeps = MarkKind::SwitchOut { preempted: false };
        for first_sign in [sample, MarkKind::SwitchOut { preempted: true }] {
            let marks = [
                (10, 1, first_sign),
                (12, 2, MarkKind::SwitchIn),
                (13, 2, sleeps),
                (60, 2, MarkKind::SwitchIn),
                (61, 2, sleeps),
                (70, 1, MarkKind::Exit),
                // The kernel's exit path can be sampled after the record of the exit.
                (71, 1, sample),
            ];
            let mut runnable = RunnableThreads::default();
            let step = |(time, tid, what)| {
                runnable.step(&Mark { time, task: Task { pid: 1, tid }, cpu: 0, what })
            };
            let stretches = marks.into_iter().filter_map(step);
            let found = Vec::from_iter(stretches.map(|it| (it.start, it.end, it.state)));
            assert_eq!(found, [(10, 70, ProgramState::Running)]);
            assert!(runnable.active.is_empty());
        }
    }
}
