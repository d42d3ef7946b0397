//! The key `parallelism`: how many of the recorded threads were on a processor at a row's time.
//!
//! Context switches are applied in time order, and each adds a step to a list in which rows look up
//! their times. A thread that is first seen leaving its processor, or being sampled, has run since
//! the recording began, and so raises every earlier step too. That matters when the recorder
//! attached to a running program. perf instead assumes that exactly one thread ran at the start.

use hists_core::model::{ColumnId, Label, LabelsId, Row, SeriesId, Tables};
use hists_core::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::{Events, Record, ThreadEvent, kind};

/// The types of the records that tell when threads run.
pub const RECORD_KINDS: [u32; 4] = [kind::SWITCH, kind::SWITCH_CPU_WIDE, kind::EXIT, kind::COMM];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Move {
    In,
    Out,
    /// The thread runs, and it is the only one that its process has left.
    Exec,
}

#[derive(Clone, Copy)]
struct Switch {
    time: u64,
    pid: i32,
    tid: i32,
    direction: Move,
}

#[derive(Default)]
pub struct Parallelism {
    /// `None` until the recording is known to have context switches.
    pub column: Option<ColumnId>,
    /// The number of processors, or zero if it is unknown.
    pub processors: u32,
    /// Past its budget, `perf-capture --wall` adds switches up into samples of this series. The
    /// switches themselves are then missing.
    pub summed_switches: Option<SeriesId>,
    like_perf: bool,
    /// The switches that earlier ones may still follow in the recording.
    waiting: Vec<Switch>,
    /// The process of each thread that is on a processor.
    running: FxHashMap<i32, i32>,
    seen: FxHashSet<i32>,
    /// How many threads ran when the recording began.
    at_start: i32,
    /// From each time on, this many more threads ran than at the start.
    steps: Vec<(u64, i32)>,
    /// How many of the steps there were when the last tick ended.
    steps_at_last_tick: usize,
    labels: FxHashMap<(LabelsId, i32), LabelsId>,
}

impl Parallelism {
    pub fn new(like_perf: bool) -> Self {
        Self { like_perf, at_start: like_perf.into(), ..Self::default() }
    }

    /// Takes in a record, in the order of the recording.
    pub fn note(&mut self, time: u64, record: &Record, events: &Events) {
        let of_trailer = || {
            let trailer = events.trailer(record);
            (trailer.pid, trailer.tid)
        };
        let ((pid, tid), direction) = match ThreadEvent::parse(record) {
            Some(ThreadEvent::SwitchedIn) => (of_trailer(), Move::In),
            Some(ThreadEvent::SwitchedOut { .. }) => (of_trailer(), Move::Out),
            Some(ThreadEvent::Exited(thread)) => (thread, Move::Out),
            Some(ThreadEvent::Named { thread, by_exec: true }) => (thread, Move::Exec),
            _ => return,
        };
        self.waiting.push(Switch { time, pid, tid, direction });
    }

    /// Applies the switches up to `moment`.
    pub fn advance(&mut self, moment: u64) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_by_key(|switch| switch.time);
        for switch in waiting.drain(..waiting.partition_point(|switch| switch.time <= moment)) {
            let (latest, level) = self.steps.last().copied().unwrap_or_default();
            let change = self.apply(switch);
            self.steps.push((switch.time.max(latest), level + change));
        }
        self.waiting = waiting;
    }

    /// Returns the change in the number of running threads.
    fn apply(&mut self, Switch { pid, tid, direction, .. }: Switch) -> i32 {
        if self.like_perf {
            return i32::from(direction == Move::In) - i32::from(direction == Move::Out);
        }
        // Thread 0 is a processor's idle loop, and a thread that has exited has the id -1.
        if tid <= 0 {
            return 0;
        }
        if direction == Move::Out {
            self.note_running_since_start(pid, tid);
        }
        self.seen.insert(tid);
        let before = self.running.len();
        if direction == Move::Exec {
            self.running.retain(|_, process| *process != pid);
        }
        match direction {
            Move::Out => self.running.remove(&tid),
            Move::In | Move::Exec => self.running.insert(tid, pid),
        };
        self.running.len() as i32 - before as i32
    }

    fn note_running_since_start(&mut self, pid: i32, tid: i32) {
        if tid > 0 && !self.like_perf && self.seen.insert(tid) {
            self.running.insert(tid, pid);
            self.at_start += 1;
        }
    }

    pub fn add_to(&mut self, rows: &mut [Row], tables: &mut Tables) -> Result<()> {
        let Some(column) = self.column else { return Ok(()) };
        if rows.iter().any(|row| Some(row.series) == self.summed_switches) {
            return Err(Error::failed(
                "parallelism needs every context switch, and --wall has added some up; \
                 record with --latency too",
            ));
        }
        for same_thread in rows.chunk_by(|a, b| a.thread == b.thread) {
            let thread = tables.threads[same_thread[0].thread];
            self.note_running_since_start(thread.pid, thread.tid);
        }
        for row in rows {
            let level = self.level_at(row.time);
            row.labels = *self.labels.entry((row.labels, level)).or_insert_with(|| {
                let mut labels = tables.labels[row.labels].clone();
                labels.push(Label::whole(column, u64::from(level.unsigned_abs()), tables));
                labels.sort_unstable();
                tables.labels.intern(labels)
            });
        }
        Ok(())
    }

    /// Lost records can push the count out of its bounds, so it is kept within them.
    fn level_at(&self, time: u64) -> i32 {
        let earlier = &self.steps[..self.steps.partition_point(|&(start, _)| start <= time)];
        let level = self.at_start + earlier.last().map_or(0, |&(_, level)| level);
        let most = i32::try_from(self.processors).ok().filter(|&count| count > 0);
        level.clamp(1, most.unwrap_or(i32::MAX))
    }

    /// Forgets the ids of a tick that has ended, and the steps of the tick before it.
    pub fn end_tick(&mut self) {
        self.labels.clear();
        self.steps.drain(..self.steps_at_last_tick.saturating_sub(1));
        self.steps_at_last_tick = self.steps.len();
    }
}
