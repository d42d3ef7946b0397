//! What each of a recording's events is good for, and whether together they are enough.

mod spans;
mod wall;

use hists_core::Result;

pub use self::wall::{WALL_RECIPE, wall_refusal};
use crate::Options;
use crate::format::{Attribute, Event, PayloadField};
use crate::input::Scanner;

/// What the user asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeMode {
    Wall { times_waits: bool },
    Spans,
}

impl TimeMode {
    pub fn of(options: &Options) -> Option<Self> {
        let wall = Self::Wall { times_waits: options.durations };
        options.wall.then_some(wall).or(options.spans.then_some(Self::Spans))
    }
}

/// Which records say when something starts and ends. Any others only add to that, so that
/// nothing is counted twice.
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
    /// The most that is kept for later samples.
    pub most_kept: u64,
    /// No thread runs for longer without a sample, if there is such a time.
    pub longest_unsampled: Option<u64>,
    /// Whether it can interrupt a context switch, as a hardware counter can.
    pub interrupts_switches: bool,
}

#[derive(Debug)]
pub enum EventRole {
    Unused,
    /// Samples of running threads. Each stands for so many nanoseconds, or else for its period.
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
    SyscallEntry {
        number: PayloadField,
    },
    SyscallExit {
        number: PayloadField,
    },
    ProbeEntry {
        address: Option<PayloadField>,
    },
    /// It belongs to the entry event that is named like it, or else to the one at `function`.
    ProbeReturn {
        entry: Option<u16>,
        function: Option<PayloadField>,
    },
}

impl EventRole {
    /// Whether time is put where its samples were taken.
    pub fn has_site(&self) -> bool {
        !matches!(
            self,
            Self::Unused | Self::Wake { .. } | Self::SyscallExit { .. } | Self::ProbeReturn { .. }
        )
    }
}

#[derive(Debug)]
pub struct TimingPlan {
    /// By event.
    pub roles: Vec<EventRole>,
    /// By event: what the key `span` calls its calls.
    pub names: Vec<String>,
    pub timing: Timing,
    pub clock: Clock,
    pub has_off_cpu: bool,
    /// Whether a rate has thinned out the samples that add to switch records.
    pub is_thinned: bool,
    pub arch: String,
}

impl TimingPlan {
    pub fn new(mode: TimeMode, scanner: &Scanner) -> Result<Self> {
        let events = scanner.events.list();
        let name = |event: &Event| event.tracepoint.as_ref().map(|it| it.name.clone());
        // A killed recorder has not named its machine, which is most likely this one.
        let arch = Some(scanner.features.arch.as_str()).filter(|arch| !arch.is_empty());
        let mut plan = Self {
            roles: events.iter().map(|_| EventRole::Unused).collect(),
            names: events.iter().map(|event| name(event).unwrap_or_default()).collect(),
            timing: Timing::Calls,
            clock: Clock::default(),
            has_off_cpu: scanner.events.any(Attribute::is_off_cpu),
            is_thinned: false,
            arch: arch.unwrap_or(std::env::consts::ARCH).to_owned(),
        };
        match mode {
            TimeMode::Wall { .. } => plan.assign_for_wall(scanner)?,
            TimeMode::Spans => plan.assign_for_spans(scanner)?,
        }
        Ok(plan)
    }

    pub fn has(&self, test: impl Fn(&EventRole) -> bool) -> bool {
        self.roles.iter().any(test)
    }
}
