//! The hardware and software events that every kernel knows by number.

use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE, PERF_TYPE_SOFTWARE};

/// The names of each event, at the position that is its number.
const HARDWARE: [&str; 10] = [
    "cycles cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend idle-cycles-frontend",
    "stalled-cycles-backend idle-cycles-backend",
    "ref-cycles",
];
const SOFTWARE: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults faults",
    "context-switches cs",
    "cpu-migrations migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "",
    "cgroup-switches",
];
const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
/// Each kind of access, and then its misses.
const CACHE_ACCESSES: [&str; 6] =
    ["loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"];

/// The `type` and the `config` of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    pub kind: u32,
    pub config: u64,
}

impl Counter {
    pub const CYCLES: Self = Self { kind: PERF_TYPE_HARDWARE, config: 0 };
    pub const CPU_CLOCK: Self = Self::software(0);
    pub const TASK_CLOCK: Self = Self::software(1);
    pub const CONTEXT_SWITCHES: Self = Self::software(3);
    /// This event never fires, and only serves to ask for records other than samples.
    pub const DUMMY: Self = Self::software(9);
    /// The event whose samples are whatever a program made them.
    pub const PROGRAM_OUTPUT: Self = Self::software(10);

    const fn software(config: u64) -> Self {
        Self { kind: PERF_TYPE_SOFTWARE, config }
    }

    pub fn named(name: &str) -> Option<Self> {
        let number = |table: &[&str], name: &str| {
            let has_name = |names: &&str| names.split_whitespace().any(|known| known == name);
            table.iter().position(has_name).map(|position| position as u64)
        };
        let of_cache = |(cache, start): (u64, &str)| {
            let access = number(&CACHE_ACCESSES, name.strip_prefix(start)?.strip_prefix('-')?)?;
            let config = cache | (access / 2) << 8 | (access % 2) << 16;
            Some(Self { kind: PERF_TYPE_HW_CACHE, config })
        };
        (number(&HARDWARE, name).map(|config| Self { kind: PERF_TYPE_HARDWARE, config }))
            .or_else(|| number(&SOFTWARE, name).map(Self::software))
            .or_else(|| (0..).zip(CACHES).find_map(of_cache))
    }

    pub fn is_hardware(self) -> bool {
        matches!(self.kind, PERF_TYPE_HARDWARE | PERF_TYPE_HW_CACHE)
    }

    /// Whether it counts nanoseconds.
    pub fn is_clock(self) -> bool {
        self == Self::CPU_CLOCK || self == Self::TASK_CLOCK
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_kernels_numbers() {
        let numbers = |name| Counter::named(name).map(|it| (it.kind, it.config));
        assert_eq!(numbers("branch-misses"), Some((0, 5)));
        assert_eq!(numbers("cs"), Some((1, 3)));
        assert_eq!(numbers("cgroup-switches"), Some((1, 11)));
        assert_eq!(numbers("LLC-store-misses"), Some((3, 0x1_0102)));
        assert_eq!(numbers("branch-loads"), Some((3, 5)));
        assert_eq!([numbers(""), numbers("LLC")], [None, None]);
    }
}
