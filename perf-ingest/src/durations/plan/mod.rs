//! Decides what each of a recording's events is used for, and whether the events are enough.

mod pairs;
mod spans;
mod wall;

use hists_core::Result;
use hists_core::model::SeriesId;

pub use self::wall::wall_refusal;
use crate::Options;
use crate::format::{Attribute, Event, PayloadField};
use crate::input::Scanner;
use crate::pair::TracepointPair;

/// Which time is measured: that of `--wall`, `--critical-path` or `--spans`. `times_waits` is
/// `--durations`, and `has_path` says that `--critical-path` is given too, for a second series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeMode {
    Wall { times_waits: bool, has_path: bool },
    CriticalPath,
    Spans,
}

impl TimeMode {
    pub fn of(options: &Options) -> Option<Self> {
        let wall = Self::Wall { times_waits: options.durations, has_path: options.critical_path };
        let modes = [
            (options.wall, wall),
            (options.critical_path, Self::CriticalPath),
            (options.spans, Self::Spans),
        ];
        modes.into_iter().find_map(|(is_asked, mode)| is_asked.then_some(mode))
    }

    /// The series that holds the critical path, if that is asked for.
    pub fn path_series(self) -> Option<SeriesId> {
        match self {
            Self::CriticalPath => Some(SeriesId(0)),
            Self::Wall { has_path: true, .. } => Some(SeriesId(1)),
            _ => None,
        }
    }

    /// The option that asks for it.
    pub fn option(self) -> &'static str {
        match self {
            Self::Wall { .. } => "--wall",
            Self::CriticalPath => "--critical-path",
            Self::Spans => "--spans",
        }
    }
}

/// The records that say when a wait or a call starts and ends. Other records only add details such
/// as stacks, so that no time is counted twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    SwitchRecords,
    SwitchSamples,
    OffCpuSamples,
    Calls,
}

/// How the samples of running threads were taken. All times are nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// The most running time that one sample stands for.
    pub most_per_sample: u64,
    /// The most running time that may wait for a later sample. Any more is shown as `[unsampled]`.
    pub most_kept: u64,
    /// The longest that a thread can run without being sampled, if there is such a bound.
    pub longest_unsampled: Option<u64>,
    /// Whether a sample can be taken in the middle of a context switch, as a hardware counter's
    /// can.
    pub interrupts_switches: bool,
}

#[derive(Debug)]
pub enum EventRole {
    Unused,
    /// Samples of running threads. Each stands for this many nanoseconds, or for its period if this
    /// is `None`.
    Running(Option<u64>),
    /// `sched:sched_switch`.
    Switch {
        previous: PayloadField,
        state: PayloadField,
        next: PayloadField,
    },
    /// `context-switches`, which has a stack and nothing else.
    SwitchStack,
    /// `sched:sched_waking`, or without `flags` `sched:sched_wakeup`, which may fire on the
    /// woken thread's processor and so does not tell who woke it.
    Wake {
        target: PayloadField,
        flags: Option<PayloadField>,
    },
    OffCpu,
    /// Samples that `perf-capture` made, whose payloads tell of waits.
    WaitNotes,
    SyscallEntry {
        number: PayloadField,
    },
    SyscallExit {
        number: PayloadField,
    },
    ProbeEntry {
        address: Option<PayloadField>,
    },
    /// A return probe. It pairs with the `entry` event of the matching name or, without one, with
    /// the entry whose address is in the field `function`.
    ProbeReturn {
        entry: Option<u16>,
        function: Option<PayloadField>,
    },
    /// `lock:contention_begin`.
    LockBegin {
        address: PayloadField,
        flags: PayloadField,
    },
    LockEnd {
        address: PayloadField,
    },
    /// The first tracepoint of a `--pair`. Without a field as its `link`, it pairs within its
    /// thread.
    PairBegin {
        link: Option<PayloadField>,
    },
    PairEnd {
        begin: u16,
        link: Option<PayloadField>,
    },
}

impl EventRole {
    /// Whether intervals take their location and stack from this event's samples.
    pub fn has_site(&self) -> bool {
        !matches!(
            self,
            Self::Unused
                | Self::Wake { .. }
                | Self::SyscallExit { .. }
                | Self::ProbeReturn { .. }
                | Self::LockEnd { .. }
                | Self::PairEnd { .. }
        )
    }
}

#[derive(Debug)]
pub struct TimingPlan {
    /// The role of each event.
    pub roles: Vec<EventRole>,
    /// For each event, the value of the key `span` for its calls.
    pub names: Vec<String>,
    pub timing: Timing,
    pub clock: Clock,
    pub has_off_cpu: bool,
    /// Whether `-F` or `-c` has dropped some of the scheduler's samples, which give waits their
    /// stacks and states.
    pub is_thinned: bool,
    pub arch: String,
}

impl TimingPlan {
    pub fn new(mode: TimeMode, scanner: &Scanner) -> Result<Self> {
        Self::with_pairs(mode, &[], scanner)
    }

    /// With any `pairs`, those are the only spans.
    pub fn with_pairs(mode: TimeMode, pairs: &[TracepointPair], scanner: &Scanner) -> Result<Self> {
        let events = scanner.events.list();
        let name = |event: &Event| event.tracepoint.as_ref().map(|it| it.name.clone());
        let mut plan = Self {
            roles: events.iter().map(|_| EventRole::Unused).collect(),
            names: events.iter().map(|event| name(event).unwrap_or_default()).collect(),
            timing: Timing::Calls,
            clock: Clock::default(),
            has_off_cpu: scanner.events.any(Attribute::is_off_cpu),
            is_thinned: false,
            arch: scanner.features.likely_arch().to_owned(),
        };
        match mode {
            TimeMode::Wall { .. } | TimeMode::CriticalPath => {
                plan.assign_for_wall(mode, scanner)?
            }
            TimeMode::Spans => plan.assign_for_spans(pairs, scanner)?,
        }
        Ok(plan)
    }

    pub fn has(&self, test: impl Fn(&EventRole) -> bool) -> bool {
        self.roles.iter().any(test)
    }
}
