//! From intervals to rows. A row's time is its interval's start, and its period the length.

use hists_core::durations::{self, bucket};
use hists_core::keys;
use hists_core::model::*;
use hists_core::stream::{Batch, FieldId, Fields};
use rustc_hash::FxHashMap;

use super::interval::{Activity, Extent, Interval, State};
use super::marks::{Callee, SampleSite, Task, Waker};
use super::plan::{EventRole, TimeMode, TimingPlan};
use super::threads::ThreadIds;
use super::{locks, scheduler, syscalls};
use crate::format::OFF_CPU_SUMMARY_TIME;
use crate::machine::Machine;

pub fn callee_name(callee: Callee, plan: &TimingPlan) -> String {
    match callee {
        Callee::Syscall(number) => syscalls::name(&plan.arch, number),
        Callee::Syscall32(number) => syscalls::name_in_32_bit_process(&plan.arch, number),
        Callee::Lock(flags) => locks::name(flags),
        Callee::Probe(event) | Callee::Pair(event) => plan.names[usize::from(event)].clone(),
    }
}

/// All that an interval's labels depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LabelFacts {
    of_sample: LabelsId,
    subject: Subject,
    waker: StrId,
    bucket: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    State(State),
    Call(Callee),
}

/// Caches of ids, which are emptied when a tick ends.
#[derive(Default)]
struct Ids {
    threads: ThreadIds,
    labels: FxHashMap<LabelFacts, LabelsId>,
    /// The sites `[no stack]` and `[unsampled]`, for a wait and for running time that no sample
    /// locates.
    placeholders: [Option<SampleSite>; 2],
    /// Where each sampled wait called the scheduler.
    waits: FxHashMap<(LocationId, StackId), SampleSite>,
}

pub struct RowMaker {
    mode: TimeMode,
    /// The key `state` with `--wall`, and the key `span` with `--spans`.
    subject: ColumnId,
    waker: ColumnId,
    /// The waker's id is a field. As a label it would cost memory for each pair of threads, even if
    /// it were never shown.
    waker_tid: FieldId,
    /// The key `start`, with `--critical-path`.
    start: FieldId,
    /// The key `duration` and the measure `max`, if rows have them.
    timing: Option<(ColumnId, ColumnId)>,
    /// The measure for the time in inner calls, if calls can nest.
    nested: Option<ColumnId>,
    ids: Ids,
}

impl RowMaker {
    pub fn new(mode: TimeMode) -> Self {
        let (subject, waker, waker_tid, start, timing, nested, ids) = Default::default();
        Self { mode, subject, waker, waker_tid, start, timing, nested, ids }
    }

    /// Replaces the series of the recording's events, and declares the columns.
    pub fn describe(&mut self, plan: &TimingPlan, profile: &mut Profile, fields: &mut Fields) {
        let meta = &mut profile.meta;
        let mut used = meta.series.iter().zip(&plan.roles);
        let call_stacks = used.any(|(series, role)| series.call_stacks && role.has_site());
        let event = match self.mode {
            TimeMode::Wall { .. } | TimeMode::CriticalPath => {
                self.subject = meta.declare(keys::STATE.column());
                self.waker = meta.declare(keys::WAKER.column());
                if self.mode.path_series().is_some() {
                    self.start = fields.declare(keys::START.column());
                }
                self.waker_tid = fields.declare(keys::WAKER_TID.column());
                if self.mode == TimeMode::CriticalPath {
                    durations::CRITICAL_PATH
                } else {
                    durations::WALL
                }
            }
            TimeMode::Spans => {
                self.subject = meta.declare(keys::SPAN.column());
                durations::SPANS
            }
        };
        let second = matches!(self.mode, TimeMode::Wall { has_path: true, .. });
        let events = std::iter::once(event).chain(second.then_some(durations::CRITICAL_PATH));
        let series = |event: &str| Series { event: event.into(), call_stacks, ..Series::default() };
        meta.series = events.map(series).collect();
        for series in (0..meta.series.len()).map(SeriesId::at) {
            durations::declare_intervals(profile, series);
        }
        if matches!(self.mode, TimeMode::Wall { times_waits: true, .. } | TimeMode::Spans) {
            self.timing = Some(durations::declare_columns(profile));
        }
        if plan
            .has(|role| matches!(role, EventRole::ProbeEntry { .. } | EventRole::LockBegin { .. }))
        {
            self.nested = Some(durations::declare_nested(profile));
        }
    }

    pub fn forget_ids(&mut self) {
        self.ids = Ids::default();
    }

    /// Gives the key `start` to the row that is pushed next.
    pub fn give_start(&self, number: u64, Batch { rows, fields }: &mut Batch) {
        fields.push(rows.rows.len(), self.start, Datum { number, text: "" });
    }

    #[inline]
    pub fn push(
        &mut self,
        interval: &Interval,
        series: SeriesId,
        plan: &TimingPlan,
        Batch { rows, fields }: &mut Batch,
        profile: &mut Profile,
        machine: &Machine,
    ) {
        let Interval { task, cpu, end, length, site, activity, extent } = *interval;
        let (subject, waker) = match activity {
            Activity::State(state, waker) => (Subject::State(state), waker),
            Activity::Call(callee) => (Subject::Call(callee), None),
        };
        let site = match (site, subject) {
            (None, _) => self.placeholder(subject, profile),
            (Some(site), Subject::State(State::Running) | Subject::Call(_)) => site,
            (Some(site), Subject::State(_)) => {
                let known = self.ids.waits.entry((site.location, site.stack));
                let outside = known.or_insert_with(|| scheduler::outside(site, &profile.tables));
                SampleSite { labels: site.labels, ..*outside }
            }
        };
        let tables = &mut profile.tables;
        let waker = match waker {
            None => StrId::EMPTY,
            Some(Waker::HardInterrupt) => tables.strings.intern_ref("[hardirq]"),
            Some(Waker::SoftInterrupt) => tables.strings.intern_ref("[softirq]"),
            Some(Waker::Thread { pid, tid }) => {
                let number = i64::from(tid).cast_unsigned();
                fields.push(rows.rows.len(), self.waker_tid, Datum { number, text: "" });
                let thread = self.ids.threads.id(Task { pid, tid }, end, tables, machine);
                tables.threads[thread].comm
            }
        };
        let (count, whole, nested) = match extent {
            Extent::Part => (0, None, None),
            Extent::Untimed => (1, None, None),
            Extent::Timed(whole) => (1, Some(whole), None),
            Extent::Outer { whole, nested } => (1, Some(whole), self.nested.zip(Some(nested))),
            Extent::Resumed(whole) => (0, Some(whole), None),
            Extent::Total { count, .. } => (count.into(), length.checked_div(count.into()), None),
        };
        let longest =
            if let Extent::Total { longest, .. } = extent { Some(longest.into()) } else { whole };
        let timed = self.timing.map(|(_, max)| max).zip(longest);
        let bucket = timed.and(whole).map(|whole| *bucket(whole).start());
        let facts = LabelFacts { of_sample: site.labels, subject, waker, bucket };
        // The path's intervals are cut at an exec, and the one that ends there has the old name.
        let named_at = if self.mode.path_series() == Some(series) { end - length } else { end };
        let row = Row {
            series,
            thread: self.ids.threads.id(task, named_at, tables, machine),
            location: site.location,
            stack: site.stack,
            labels: self.labels(facts, plan, tables),
            cpu,
            time: if end >= OFF_CPU_SUMMARY_TIME { 0 } else { end.saturating_sub(length) },
            count,
            period: length,
            ..Row::default()
        };
        let measures = timed.filter(|_| count > 0).into_iter().chain(nested);
        rows.push(row, measures.map(|(column, time)| (column, time.into())));
    }

    #[inline]
    fn labels(&mut self, facts: LabelFacts, plan: &TimingPlan, tables: &mut Tables) -> LabelsId {
        *self.ids.labels.entry(facts).or_insert_with(|| {
            let mut labels = tables.labels[facts.of_sample].clone();
            let subject = match facts.subject {
                Subject::State(state) => state.name().to_owned(),
                Subject::Call(callee) => callee_name(callee, plan),
            };
            labels.push(Label::text(self.subject, tables.strings.intern(subject)));
            if facts.waker != StrId::EMPTY {
                labels.push(Label::text(self.waker, facts.waker));
            }
            if let Some(((column, _), bucket)) = self.timing.zip(facts.bucket) {
                labels.push(Label::whole(column, bucket, tables));
            }
            labels.sort_unstable();
            tables.labels.intern(labels)
        })
    }

    fn placeholder(&mut self, subject: Subject, profile: &mut Profile) -> SampleSite {
        let is_running = subject == Subject::State(State::Running);
        *self.ids.placeholders[usize::from(is_running)].get_or_insert_with(|| {
            let name = if is_running { "[unsampled]" } else { "[no stack]" };
            placeholder_site(name, profile.meta.series[0].call_stacks, &mut profile.tables)
        })
    }
}

/// A site of one frame, whose `name` says that no sample gives the real one.
pub fn placeholder_site(name: &str, has_stack: bool, tables: &mut Tables) -> SampleSite {
    let name = tables.strings.intern_ref(name);
    let symbol = tables.symbols.push(Symbol { name, ..Symbol::default() });
    let location = tables.locations.push(Location { symbol, ..Location::default() });
    let stack = match has_stack {
        true => tables.stacks.push(StackNode { caller: StackId::EMPTY, location }),
        false => StackId::EMPTY,
    };
    SampleSite { location, stack, labels: LabelsId::NONE }
}
