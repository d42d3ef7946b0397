//! What an event counts, by its `type` and its `config`, and what perf calls it.

use self::event_type::*;
use super::attribute::Attribute;

/// The fixed values of an attribute's `type`. Larger ones belong to the recorded machine's own
/// counting units.
pub mod event_type {
    pub const HARDWARE: u32 = 0;
    pub const SOFTWARE: u32 = 1;
    pub const TRACEPOINT: u32 = 2;
    pub const CACHE: u32 = 3;
    pub const RAW: u32 = 4;
    pub const BREAKPOINT: u32 = 5;
}

/// The `config` of some software events, which is also their position in [`SOFTWARE_EVENTS`].
const CPU_CLOCK: u64 = 0;
const TASK_CLOCK: u64 = 1;
const PAGE_FAULTS: u64 = 2;
const CONTEXT_SWITCHES: u64 = 3;
const MINOR_FAULTS: u64 = 5;
const EMULATION_FAULTS: u64 = 8;
const DUMMY: u64 = 9;

const HARDWARE_EVENTS: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

const SOFTWARE_EVENTS: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];

const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];

const CACHE_ACCESSES: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

impl Attribute {
    /// The id of the event's format, if it is a tracepoint, a kprobe or a uprobe.
    pub fn tracepoint_id(&self) -> Option<u64> {
        (self.kind == TRACEPOINT).then_some(self.config)
    }

    /// Whether the event has no samples, and only serves to record mappings and other changes.
    pub fn is_dummy(&self) -> bool {
        (self.kind, self.config) == (SOFTWARE, DUMMY)
    }

    /// Whether it is `cpu-clock` or `task-clock`, whose periods are nanoseconds.
    pub fn is_clock(&self) -> bool {
        self.kind == SOFTWARE && matches!(self.config, CPU_CLOCK | TASK_CLOCK)
    }

    /// Whether it counts page faults, or faults of alignment or emulation.
    pub fn counts_faults(&self) -> bool {
        self.kind == SOFTWARE
            && matches!(self.config, PAGE_FAULTS | MINOR_FAULTS..=EMULATION_FAULTS)
    }

    /// Whether it is a breakpoint, on code or on data.
    pub fn is_breakpoint(&self) -> bool {
        self.kind == BREAKPOINT
    }

    /// Whether it is a breakpoint on data, which is also called a watchpoint.
    pub fn watches_data(&self) -> bool {
        const ON_EXECUTION: u32 = 4;
        self.is_breakpoint() && self.breakpoint_type != ON_EXECUTION
    }

    /// Whether the processor counts it, and not the kernel.
    pub fn is_counter(&self) -> bool {
        !matches!(self.kind, SOFTWARE | TRACEPOINT | BREAKPOINT)
    }

    /// Whether it is `context-switches`.
    pub fn counts_switches(&self) -> bool {
        (self.kind, self.config) == (SOFTWARE, CONTEXT_SWITCHES)
    }

    /// The name that perf gives to an event which the recording does not describe.
    pub fn default_name(&self) -> String {
        let listed = |names: &[&'static str], index: u64| names.get(index as usize).copied();
        let name = match self.kind {
            HARDWARE => listed(&HARDWARE_EVENTS, self.config & 0xffff_ffff).map(String::from),
            SOFTWARE => listed(&SOFTWARE_EVENTS, self.config).map(String::from),
            TRACEPOINT => return format!("tracepoint {}", self.config),
            CACHE => listed(&CACHES, self.config & 0xff).and_then(|cache| {
                let accesses = CACHE_ACCESSES.get(self.config as usize >> 8 & 0xff)?;
                Some(format!("{cache}-{}", listed(accesses, self.config >> 16 & 0xff)?))
            }),
            RAW => Some(format!("raw {:#x}", self.config)),
            _ => None,
        };
        let name = name.unwrap_or_else(|| format!("type {} config {:#x}", self.kind, self.config));
        match self.modifiers().as_str() {
            "" => name,
            modifiers => format!("{name}:{modifiers}"),
        }
    }
}
