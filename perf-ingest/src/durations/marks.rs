//! Marks: what each record says about a thread at one time, in a form that is small enough to sort.

use std::hash::BuildHasher;

pub use hists_core::captured::Waker;
use hists_core::captured::{NO_STACK_ADDRESS, WaitNote, WaitState, WaitTotal};
use hists_core::model::{Id, LabelsId, LocationId, Row, StackId, Tables};
use rustc_hash::FxBuildHasher;

use super::locks;
use super::plan::{EventRole, Timing, TimingPlan};
use super::state::State;
use crate::format::{
    Change, Cursor, Field, Head, Mode, PayloadField, Record, Sample, Shape, ThreadEvent, kind,
};
use crate::input::{Chunk, Scanner};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub pid: i32,
    pub tid: i32,
}

/// Where a sample was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampleSite {
    pub location: LocationId,
    pub stack: StackId,
    pub labels: LabelsId,
}

impl SampleSite {
    /// This site with only the outer frames that make up `stack`, if any of those can have Self.
    pub fn ending_at(self, stack: StackId, tables: &Tables) -> Self {
        tables.real_frame(stack).map_or(self, |location| Self { location, stack, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Callee {
    Syscall(i32),
    /// A system call of a 32-bit process. Its records look like any other's, so only the tracker
    /// of calls can tell.
    Syscall32(i32),
    /// The position of a probe's event.
    Probe(u16),
    /// A wait for one of the kernel's locks, with the flags that tell its kind.
    Lock(u8),
    /// The position of the event that begins a span of `--pair`.
    Pair(u16),
}

/// A thread's id as a tracepoint's payload has it. It is the id in the root namespace, whereas
/// other ids are in the recorder's namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelTid(pub i32);

/// What happened to a mark's thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    /// The buffer of the mark's processor has overflowed since its last record.
    Lost,
    /// The thread was there when the recording began.
    Found,
    Fork {
        parent: Task,
    },
    /// The process has mapped its vdso. The kernel puts that below 4 GiB just for 32-bit programs.
    Vdso {
        is_32_bit: bool,
    },
    Exec,
    Exit,
    SwitchIn,
    SwitchOut {
        preempted: bool,
    },
    /// The thread is about to leave its processor. `state` is `None` if the thread has exited.
    Switch {
        site: SampleSite,
        own: KernelTid,
        state: Option<State>,
        next: KernelTid,
    },
    SwitchStack {
        site: SampleSite,
    },
    Wake {
        target: KernelTid,
        waker: Option<Waker>,
    },
    /// The thread was waiting already when the recording began.
    FoundWaiting {
        site: SampleSite,
        has_site: bool,
        state: State,
    },
    /// From now on, the recorder adds up the thread's short waits, and records only their totals.
    TotalsBegin,
    /// The waker of the next total. As a field of that total, it would make every mark larger.
    WakerOfTotal(Waker),
    Total {
        site: SampleSite,
        has_site: bool,
        state: State,
        nanoseconds: u64,
        count: u32,
        longest: u32,
        is_last: bool,
    },
    Running {
        site: SampleSite,
        nanoseconds: u64,
    },
    OffCpu {
        site: SampleSite,
        nanoseconds: u64,
    },
    /// `address` is that of a probe or a lock, and `in_user` says that it is a uprobe.
    Entry {
        site: SampleSite,
        callee: Callee,
        address: u64,
        in_user: bool,
    },
    /// A call has returned. Without an `address`, `callee` is that of its entry. Otherwise `callee`
    /// is the return probe, and the entry is the one at `address`.
    Return {
        callee: Callee,
        address: Option<u64>,
    },
    /// A span of `--pair` begins. `value` is that of the field which links it to its end, if any.
    Begin {
        site: SampleSite,
        pair: u16,
        value: Option<u64>,
    },
    End {
        pair: u16,
        value: Option<u64>,
    },
}

impl MarkKind {
    pub fn site(&mut self) -> Option<&mut SampleSite> {
        match self {
            Self::Switch { site, .. }
            | Self::SwitchStack { site }
            | Self::FoundWaiting { site, .. }
            | Self::Total { site, .. }
            | Self::Running { site, .. }
            | Self::OffCpu { site, .. }
            | Self::Begin { site, .. }
            | Self::Entry { site, .. } => Some(site),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub time: u64,
    pub task: Task,
    pub cpu: i32,
    pub what: MarkKind,
}

/// Appends the marks of a chunk, in the order of its records. `rows` are the chunk's samples, in
/// the same order.
pub fn read(
    chunk: &Chunk,
    rows: &[Row],
    scanner: &Scanner,
    plan: &TimingPlan,
    marks: &mut Vec<Mark>,
) {
    let (mut rows, first) = (rows.iter().peekable(), marks.len());
    for (_, record) in Record::all(&chunk.bytes, scanner.order) {
        let mark = match record.kind {
            kind::SAMPLE => of_sample(&record, &mut rows, scanner, plan, marks),
            _ if plan.timing == Timing::Calls => {
                of_process(&record, scanner).or_else(|| of_other(&record, scanner))
            }
            _ => of_other(&record, scanner),
        };
        // The kernel writes a record of lost data before the next record that fits, but gives it a
        // later time.
        if let (Some(mark), Some(last)) = (&mark, marks[first..].last_mut())
            && last.what == MarkKind::Lost
            && mark.time != 0
            && (mark.cpu == last.cpu || mark.cpu.min(last.cpu) == Row::NO_CPU)
        {
            last.time = last.time.min(mark.time);
        }
        marks.extend(mark);
    }
}

/// The mark of a record that tells whether a process is a 32-bit one.
fn of_process(record: &Record, scanner: &Scanner) -> Option<Mark> {
    let (task, what) = match Change::parse(record)? {
        // A 32-bit Arm process may have no vdso, but always has a page for returning from signals.
        Change::Map(mmap) if matches!(mmap.path.to_str(), Some("[vdso]" | "[sigpage]")) => (
            Task { pid: mmap.pid, tid: mmap.pid },
            MarkKind::Vdso { is_32_bit: mmap.start >> 32 == 0 },
        ),
        _ => return None,
    };
    let trailer = scanner.events.trailer(record);
    let time = if trailer.time == u64::MAX { 0 } else { trailer.time };
    Some(Mark { time, task, cpu: trailer.cpu, what })
}

fn of_other(record: &Record, scanner: &Scanner) -> Option<Mark> {
    let (event, trailer) = (ThreadEvent::parse(record)?, scanner.events.trailer(record));
    let (own, is_made_up) = ((trailer.pid, trailer.tid), matches!(trailer.time, 0 | u64::MAX));
    let ((pid, tid), what) = match event {
        ThreadEvent::Named { thread, .. } if is_made_up => (thread, MarkKind::Found),
        _ if is_made_up => return None,
        ThreadEvent::Named { thread, by_exec } => (thread, by_exec.then_some(MarkKind::Exec)?),
        ThreadEvent::Forked { thread, parent: (pid, tid) } => {
            (thread, MarkKind::Fork { parent: Task { pid, tid } })
        }
        ThreadEvent::Exited(thread) => (thread, MarkKind::Exit),
        ThreadEvent::SwitchedIn => (own, MarkKind::SwitchIn),
        ThreadEvent::SwitchedOut { preempted } => (own, MarkKind::SwitchOut { preempted }),
        ThreadEvent::Lost => (own, MarkKind::Lost),
    };
    let time = if is_made_up { 0 } else { trailer.time };
    Some(Mark { time, task: Task { pid, tid }, cpu: trailer.cpu, what })
}

fn of_sample<'a>(
    record: &Record,
    rows: &mut std::iter::Peekable<impl Iterator<Item = &'a Row>>,
    scanner: &Scanner,
    plan: &TimingPlan,
    marks: &mut Vec<Mark>,
) -> Option<Mark> {
    let event = scanner.events.of_sample(record)?;
    let attribute = &scanner.events.list()[event].attribute;
    let Head { ip, pid, tid, time, cpu, .. } = Head::parse(record, attribute)?;
    // A malformed sample has no row, and one that reads a group has one for each counter.
    let reads_group = attribute.has(Field::Read);
    let is_own = |row: &&Row| row.time == time && (reads_group || row.series.index() == event);
    let row = rows.next_if(is_own)?;
    while reads_group && rows.next_if(is_own).is_some() {}

    let (site, task) = (
        SampleSite { location: row.location, stack: row.stack, labels: row.labels },
        Task { pid, tid },
    );
    let payload = || Some(Sample::parse(record, attribute)?.payload);
    let value_of = |link: &Option<PayloadField>| match link {
        Some(field) => linking_value(field, payload()?).map(Some),
        None => Some(None),
    };
    let what = match plan.roles.get(event)? {
        EventRole::Unused => return None,
        // `perf-capture` makes these up for time in the kernel, at times when the thread may wait.
        EventRole::Running(_) if attribute.excludes_kernel() && record.mode() == Mode::Kernel => {
            return None;
        }
        EventRole::WaitNotes => {
            let before = |what| marks.push(Mark { time, task, cpu, what });
            of_note(WaitNote::parse(payload()?.rest())?, row, site, ip != NO_STACK_ADDRESS, before)
        }
        EventRole::Running(interval) => {
            MarkKind::Running { site, nanoseconds: interval.unwrap_or(row.period) }
        }
        EventRole::OffCpu => MarkKind::OffCpu { site, nanoseconds: row.period },
        EventRole::SwitchStack => MarkKind::SwitchStack { site },
        EventRole::Switch { previous, state, next } => {
            let payload = payload()?;
            MarkKind::Switch {
                site,
                own: KernelTid(previous.integer(payload)? as i32),
                state: WaitState::after_switch(state.bits(payload)?).map(State::from),
                next: KernelTid(next.integer(payload)? as i32),
            }
        }
        EventRole::Wake { target, flags } => {
            let payload = payload()?;
            let waker = flags.as_ref().and_then(|flags| flags.integer(payload));
            let waker = waker.map(|flags| Waker::of_wake_up(flags as u64, pid, tid));
            MarkKind::Wake { target: KernelTid(target.integer(payload)? as i32), waker }
        }
        EventRole::SyscallEntry { number } => {
            let callee = Callee::Syscall(number.integer(payload()?)? as i32);
            MarkKind::Entry { site, callee, address: 0, in_user: false }
        }
        EventRole::SyscallExit { number } => {
            let callee = Callee::Syscall(number.integer(payload()?)? as i32);
            MarkKind::Return { callee, address: None }
        }
        EventRole::ProbeEntry { address } => MarkKind::Entry {
            site,
            callee: Callee::Probe(event as u16),
            address: address.as_ref()?.bits(payload()?)?,
            in_user: record.mode() == Mode::User,
        },
        EventRole::ProbeReturn { entry: Some(entry), .. } => {
            MarkKind::Return { callee: Callee::Probe(*entry), address: None }
        }
        EventRole::ProbeReturn { entry: None, function } => MarkKind::Return {
            callee: Callee::Probe(event as u16),
            address: Some(function.as_ref()?.bits(payload()?)?),
        },
        EventRole::LockBegin { address, flags } => {
            let callee = Callee::Lock(flags.bits(payload()?)? as u8);
            MarkKind::Entry { site, callee, address: address.bits(payload()?)?, in_user: false }
        }
        EventRole::LockEnd { address } => MarkKind::Return {
            callee: Callee::Lock(locks::UNKNOWN_FLAGS),
            address: Some(address.bits(payload()?)?),
        },
        EventRole::PairBegin { link } => {
            MarkKind::Begin { site, pair: event as u16, value: value_of(link)? }
        }
        EventRole::PairEnd { begin, link } => {
            MarkKind::End { pair: *begin, value: value_of(link)? }
        }
    };
    Some(Mark { time, task, cpu, what })
}

/// A number that is equal for equal values of a field. Text and arrays are hashed.
fn linking_value(field: &PayloadField, payload: Cursor) -> Option<u64> {
    Some(match field.shape {
        Shape::Integer => field.integer(payload)?.cast_unsigned(),
        Shape::Text => FxBuildHasher.hash_one(field.text(payload)?),
        Shape::Array(_) => FxBuildHasher.hash_one(field.data(payload)?.rest()),
    })
}

/// The mark of a sample that `perf-capture` made. `before` receives any mark that must precede it.
fn of_note(
    note: WaitNote,
    row: &Row,
    site: SampleSite,
    has_site: bool,
    before: impl FnOnce(MarkKind),
) -> MarkKind {
    match note {
        WaitNote::Stack => MarkKind::SwitchStack { site },
        WaitNote::Found(state) => MarkKind::FoundWaiting { site, has_site, state: state.into() },
        WaitNote::TotalsBegin => MarkKind::TotalsBegin,
        WaitNote::Total(WaitTotal { state, waker, count, longest, is_last }) => {
            if let Some(waker) = waker {
                before(MarkKind::WakerOfTotal(waker));
            }
            let [count, longest] = [count, longest].map(|it| it.try_into().unwrap_or(u32::MAX));
            let (state, nanoseconds) = (state.into(), row.period);
            MarkKind::Total { site, has_site, state, nanoseconds, count, longest, is_last }
        }
    }
}
