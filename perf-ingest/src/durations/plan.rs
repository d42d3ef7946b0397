//! What each of a recording's events is good for, and whether together they are enough.

use std::collections::BTreeMap;

use hists_core::{Error, Result};

use crate::Options;
use crate::format::{Attribute, Event, PayloadField, Tracepoint};
use crate::input::Scanner;

pub const WALL_RECIPE: &str = "perf record -g --switch-events -e cpu-clock/freq=1000/ \
                               -e sched:sched_switch,sched:sched_waking";
const UNPRIVILEGED_RECIPE: &str = "perf record -g --switch-events -e cpu-clock";
const SPANS_RECIPE: &str = "perf record -g -e raw_syscalls:sys_enter,raw_syscalls:sys_exit";

/// A sample stands for at most so many periods. Longer gaps are those of throttling.
const LONGEST_GAP: u64 = 10;

/// What the user asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Wall { times_waits: bool },
    Spans,
}

impl Question {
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
pub enum Role {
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

#[derive(Debug)]
pub struct Plan {
    /// By event.
    pub roles: Vec<Role>,
    /// By event: what the key `span` calls its calls.
    pub names: Vec<String>,
    pub timing: Timing,
    pub clock: Clock,
    pub has_off_cpu: bool,
    /// Whether a rate has thinned out the samples that add to switch records.
    pub is_thinned: bool,
    pub arch: String,
}

pub fn wall_refusal(cause: &str) -> Error {
    Error::failed(format!(
        "--wall: {cause}; record with `{WALL_RECIPE}`, or without the right to tracepoints \
         `{UNPRIVILEGED_RECIPE}`. `perf-hists record --wall` chooses for you"
    ))
}

fn spans_refusal(cause: &str) -> Error {
    Error::failed(format!(
        "--spans: {cause}; record system calls with `{SPANS_RECIPE}`, or a function with both \
         the probes that `perf probe -x BINARY -a FUNCTION -a FUNCTION%return` adds"
    ))
}

impl Plan {
    pub fn new(question: Question, scanner: &Scanner) -> Result<Self> {
        let events = scanner.events.list();
        let name = |event: &Event| event.tracepoint.as_ref().map(|it| it.name.clone());
        // A killed recorder has not named its machine, which is most likely this one.
        let arch = Some(scanner.features.arch.as_str()).filter(|arch| !arch.is_empty());
        let mut plan = Self {
            roles: events.iter().map(|_| Role::Unused).collect(),
            names: events.iter().map(|event| name(event).unwrap_or_default()).collect(),
            timing: Timing::Calls,
            clock: Clock::default(),
            has_off_cpu: scanner.events.any(Attribute::is_off_cpu),
            is_thinned: false,
            arch: arch.unwrap_or(std::env::consts::ARCH).to_owned(),
        };
        match question {
            Question::Wall { .. } => plan.cast_wall(scanner)?,
            Question::Spans => plan.cast_spans(scanner)?,
        }
        Ok(plan)
    }

    pub fn has(&self, test: impl Fn(&Role) -> bool) -> bool {
        self.roles.iter().any(test)
    }

    /// Gives a role to the first event that `role_of` has one for, and returns that event.
    fn cast_first<'a>(
        &mut self,
        events: &'a [Event],
        role_of: impl Fn(&Event) -> Option<Role>,
    ) -> Option<&'a Event> {
        let mut cast = events.iter().zip(&mut self.roles);
        cast.find_map(|(event, role)| role_of(event).map(|found| *role = found).map(|()| event))
    }

    fn cast_wall(&mut self, scanner: &Scanner) -> Result<()> {
        let events = scanner.events.list();
        let switch = self.cast_first(events, |event| {
            let field = fields_of(event, "sched", "sched_switch")?;
            let (previous, state) = (field("prev_pid")?, field("prev_state")?);
            Some(Role::Switch { previous, state, next: field("next_pid")? })
        });
        let counter = |event: &Event| {
            (event.attribute.counts_switches() && !event.attribute.excludes_kernel())
                .then_some(Role::SwitchStack)
        };
        let has_stacks = switch.or_else(|| self.cast_first(events, counter)).is_some();
        let has_records = scanner.has_switch_records || scanner.events.any(Attribute::has_switches);
        self.timing = match switch {
            _ if has_records && (has_stacks || !self.has_off_cpu) => Timing::SwitchRecords,
            Some(event) if event.attribute.samples_every_event() => Timing::SwitchSamples,
            _ if self.has_off_cpu => Timing::OffCpuSamples,
            Some(_) => {
                return Err(wall_refusal("only some context switches were sampled (-F, -c)"));
            }
            None => return Err(wall_refusal("the recording has no context switches")),
        };
        if self.timing == Timing::OffCpuSamples {
            self.roles.fill_with(|| Role::Unused);
            self.cast_first(events, |event| event.attribute.is_off_cpu().then_some(Role::OffCpu));
        } else if !scanner.events.are_timed() {
            return Err(wall_refusal("the recording has no times"));
        } else {
            let wake = |event: &Event, name, tells_who: bool| {
                let field = fields_of(event, "sched", name)?;
                let flags = field("common_flags").filter(|_| tells_who);
                Some(Role::Wake { target: field("pid")?, flags })
            };
            self.cast_first(events, |event| wake(event, "sched_waking", true))
                .or_else(|| self.cast_first(events, |event| wake(event, "sched_wakeup", false)));
        }
        let mut added = events.iter().zip(&self.roles).filter(|(_, role)| {
            matches!(role, Role::Switch { .. } | Role::SwitchStack | Role::Wake { .. })
        });
        self.is_thinned = added.any(|(event, _)| !event.attribute.samples_every_event());
        self.cast_running(events);
        Ok(())
    }

    /// A clock if there is one. Else cycles, of which each kind of core has an event.
    fn cast_running(&mut self, events: &[Event]) {
        let clock = |event: &Event| event.attribute.is_clock().then_some(Role::Running(None));
        let mut sampled = self.cast_first(events, clock);
        if sampled.is_none() {
            for (event, role) in events.iter().zip(&mut self.roles) {
                if event.name.contains("cycles") && !event.name.contains("stalled") {
                    *role = Role::Running(Some(sampling_interval(&event.attribute).unwrap_or(0)));
                    sampled = Some(event);
                }
            }
        }
        let Some(Event { attribute, .. }) = sampled else { return };
        let interval = sampling_interval(attribute);
        let most_kept = interval.map_or(u64::MAX, |it| it.saturating_mul(LONGEST_GAP));
        // Time in the kernel that went unsampled must not be given to the next sample outside it.
        let is_partial = attribute.excludes_kernel() || attribute.excludes_user();
        self.clock = Clock {
            most_per_sample: interval.filter(|_| is_partial).unwrap_or(most_kept),
            most_kept,
            longest_unsampled: interval.filter(|_| attribute.is_clock() && !is_partial),
            interrupts_switches: !attribute.is_clock(),
        };
    }

    fn cast_spans(&mut self, scanner: &Scanner) -> Result<()> {
        let events = scanner.events.list();
        self.cast_syscalls(events);
        self.cast_probes(events);
        let mut used = events.iter().zip(&self.roles).filter(|it| !matches!(it.1, Role::Unused));
        if used.clone().next().is_none() {
            return Err(spans_refusal("the recording has no pair of an entry and an exit"));
        }
        if let Some((event, _)) = used.find(|(event, _)| !event.attribute.samples_every_event()) {
            let cause = format!("only some of the events {} were sampled (-F, -c)", event.name);
            return Err(spans_refusal(&cause));
        }
        match scanner.events.are_timed() {
            true => Ok(()),
            false => Err(spans_refusal("the recording has no times")),
        }
    }

    /// Where both kinds were recorded, `raw_syscalls` has all the calls that `syscalls` has.
    fn cast_syscalls(&mut self, events: &[Event]) {
        for (system, number) in [("raw_syscalls", ["id"; 2]), ("syscalls", ["__syscall_nr", "nr"])]
        {
            let known = Directory::new(events, |tracepoint| tracepoint.system == system);
            for (name, &(entry, tracepoint)) in &known.0 {
                let exit = name.1.strip_prefix("sys_enter").map(|call| format!("sys_exit{call}"));
                let field =
                    |it: &Tracepoint| number.iter().find_map(|name| it.field(name)).cloned();
                if let Some((exit, exit_tracepoint)) =
                    exit.and_then(|name| known.get(system, &name))
                    && let (Some(on_entry), Some(on_exit)) =
                        (field(tracepoint), field(exit_tracepoint))
                {
                    self.roles[entry] = Role::SyscallEntry { number: on_entry };
                    self.roles[exit] = Role::SyscallExit { number: on_exit };
                }
            }
            if self.has(|role| matches!(role, Role::SyscallEntry { .. })) {
                return;
            }
        }
    }

    fn cast_probes(&mut self, events: &[Event]) {
        let entries = Directory::new(events, |it| it.field("__probe_ip").is_some());
        let returns = Directory::new(events, |it| it.field("__probe_ret_ip").is_some());
        let entry_role = |tracepoint: &Tracepoint| Role::ProbeEntry {
            address: tracepoint.field("__probe_ip").cloned(),
        };
        let mut pairs_by_address = false;
        for (&(system, name), &(event, tracepoint)) in returns.0.iter() {
            // The first is how `perf probe` names them, and the second how the kernel does.
            let named = [name.replacen("__return", "", 1), name.replacen("__exit", "__entry", 1)];
            let entry = named.iter().find_map(|name| entries.get(system, name));
            match entry {
                Some((entry, tracepoint)) => self.roles[entry] = entry_role(tracepoint),
                None if entries.0.is_empty() => continue,
                None => pairs_by_address = true,
            }
            let function = tracepoint.field("__probe_func").cloned();
            self.roles[event] = Role::ProbeReturn { entry: entry.map(|it| it.0 as u16), function };
        }
        for &(event, tracepoint) in entries.0.values() {
            if pairs_by_address {
                self.roles[event] = entry_role(tracepoint);
            }
            if let Some(function) = tracepoint.name.strip_suffix("__entry") {
                self.names[event] = function.to_owned();
            }
        }
    }
}

/// Some of the recorded tracepoints, by system and name. One that was recorded twice counts once.
struct Directory<'a>(BTreeMap<(&'a str, &'a str), (usize, &'a Tracepoint)>);

impl<'a> Directory<'a> {
    fn new(events: &'a [Event], test: impl Fn(&Tracepoint) -> bool) -> Self {
        let described = events.iter().enumerate().filter_map(|(position, event)| {
            let tracepoint = event.tracepoint.as_deref().filter(|tracepoint| test(tracepoint))?;
            Some(((&*tracepoint.system, &*tracepoint.name), (position, tracepoint)))
        });
        Self(described.collect())
    }

    fn get(&self, system: &str, name: &str) -> Option<(usize, &'a Tracepoint)> {
        let by_name: &BTreeMap<(&str, &str), _> = &self.0;
        by_name.get(&(system, name)).copied()
    }
}

/// The fields of an event by their names, if it is this tracepoint.
fn fields_of<'a>(
    event: &'a Event,
    system: &str,
    name: &str,
) -> Option<impl Fn(&str) -> Option<PayloadField> + use<'a>> {
    let tracepoint =
        event.tracepoint.as_ref().filter(|it| it.system == system && it.name == name)?;
    Some(|field: &str| tracepoint.field(field).cloned())
}

/// The nanoseconds of running from one sample to the next, as far as the event says.
fn sampling_interval(attribute: &Attribute) -> Option<u64> {
    match attribute.is_by_frequency() {
        true => 1_000_000_000_u64.checked_div(attribute.period),
        false => attribute.is_clock().then_some(attribute.period),
    }
}
