//! Builds `perf_event_attr`, which says what an event counts and what its samples hold.

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use crate::call_graph::CallGraph;
use crate::events::{Counter, Rate};

/// The attribute's size in Linux 5.13. perf refuses a recording with a larger one than it knows.
pub const ATTRIBUTE_BYTES: usize = 128;

/// The fields that every event has, so that all records start, or end, alike.
const COMMON_FIELDS: u64 = abi::PERF_SAMPLE_IDENTIFIER as u64
    | abi::PERF_SAMPLE_IP as u64
    | abi::PERF_SAMPLE_TID as u64
    | abi::PERF_SAMPLE_TIME as u64
    | abi::PERF_SAMPLE_CPU as u64;

/// The fields that only some events have, in their order in a sample.
#[derive(Clone, Copy)]
pub enum Field {
    Period = abi::PERF_SAMPLE_PERIOD as isize,
    CallChain = abi::PERF_SAMPLE_CALLCHAIN as isize,
    Payload = abi::PERF_SAMPLE_RAW as isize,
    Registers = abi::PERF_SAMPLE_REGS_USER as isize,
    Stack = abi::PERF_SAMPLE_STACK_USER as isize,
}

/// The bits of `sample_regs_user` on one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterSet {
    /// All the registers that unwinding may need.
    pub general: u64,
    pub stack_pointer: u32,
    pub program_counter: u32,
}

/// The architectures whose stack copies can be unwound. On x86-64, the bits in between are the
/// flags and the segment registers.
const REGISTER_SETS: [(&str, RegisterSet); 2] = [
    ("x86_64", RegisterSet { general: 0xff_01ff, stack_pointer: 7, program_counter: 8 }),
    ("aarch64", RegisterSet { general: (1 << 33) - 1, stack_pointer: 31, program_counter: 32 }),
];
/// aarch64's link register. It has the caller of a function that has no frame record.
const LINK_REGISTER: u64 = 1 << 30;

impl RegisterSet {
    pub fn of(architecture: &str) -> Option<Self> {
        REGISTER_SETS.into_iter().find(|(name, _)| *name == architecture).map(|(_, set)| set)
    }

    pub fn of_this_machine() -> Option<Self> {
        Self::of(std::env::consts::ARCH)
    }

    /// The two registers that `/proc` tells of a blocked thread. The stack pointer comes first.
    pub fn pointers(self) -> u64 {
        1 << self.stack_pointer | 1 << self.program_counter
    }

    /// The position of a register among the general ones in a sample.
    pub fn position(self, bit: u32) -> usize {
        (self.general & ((1 << bit) - 1)).count_ones() as usize
    }
}

#[derive(Clone, Copy)]
pub struct Attribute(pub perf_event_attr);

impl Attribute {
    /// An event that is disabled, and takes no samples yet.
    pub fn new(Counter { kind, config }: Counter) -> Self {
        let mut raw = perf_event_attr::default();
        (raw.type_, raw.config, raw.size) = (kind, config, ATTRIBUTE_BYTES as u32);
        raw.sample_type = COMMON_FIELDS;
        raw.set_disabled(1);
        raw.set_sample_id_all(1);
        // This stage makes records of its own, so it must be able to read the records' clock.
        raw.set_use_clockid(1);
        raw.clockid = libc::CLOCK_MONOTONIC;
        Self(raw)
    }

    pub fn counter(&self) -> Counter {
        Counter { kind: self.0.type_, config: self.0.config }
    }

    pub fn has(&self, field: Field) -> bool {
        self.0.sample_type & field as u64 != 0
    }

    pub fn with(mut self, field: Field) -> Self {
        self.0.sample_type |= field as u64;
        self
    }

    pub fn in_user_space_only(mut self) -> Self {
        self.0.set_exclude_kernel(1);
        self.0.set_exclude_hv(1);
        self.0.set_exclude_callchain_kernel(1);
        self
    }

    pub fn rate(&self) -> Rate {
        match self.0.freq() {
            0 => Rate::Period(self.0.sample_period),
            _ => Rate::Hertz(self.0.sample_freq),
        }
    }

    pub fn with_rate(mut self, rate: Rate) -> Self {
        let (Rate::Hertz(number) | Rate::Period(number)) = rate;
        self.0.sample_period = number;
        self.0.set_freq(matches!(rate, Rate::Hertz(_)).into());
        // If its samples state their period, a software event ignores a fixed one.
        if matches!(rate, Rate::Period(2..)) { self } else { self.with(Field::Period) }
    }

    pub fn with_call_graph(mut self, call_graph: CallGraph) -> Self {
        match (call_graph, RegisterSet::of_this_machine()) {
            (CallGraph::None, _) => self,
            (CallGraph::Copy(bytes), Some(registers)) => {
                self.with_stack_copy(registers.general, bytes)
            }
            (CallGraph::Copy(_), None) => self.with(Field::CallChain),
            (CallGraph::FramePointers(depth), _) => {
                self.0.sample_max_stack = depth.unwrap_or(0);
                if cfg!(target_arch = "aarch64") {
                    self = self.with_registers(LINK_REGISTER);
                }
                self.with(Field::CallChain)
            }
        }
    }

    pub fn with_registers(mut self, registers: u64) -> Self {
        self.0.sample_regs_user = registers;
        self.with(Field::Registers)
    }

    /// Makes each sample copy these `registers` and `bytes` of the stack. The call chain then has
    /// only the kernel's frames.
    pub fn with_stack_copy(mut self, registers: u64, bytes: u32) -> Self {
        self.0.sample_stack_user = bytes;
        self.0.set_exclude_callchain_user(1);
        self.with_registers(registers).with(Field::Stack).with(Field::CallChain)
    }

    pub fn without_stack_copy(mut self) -> Self {
        self.0.sample_stack_user = 0;
        self.without(Field::Stack)
    }

    pub fn without(mut self, field: Field) -> Self {
        self.0.sample_type &= !(field as u64);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pointers_are_among_the_general_registers_of_every_architecture() {
        for (name, count, positions) in [("x86_64", 17, [7, 8]), ("aarch64", 33, [31, 32])] {
            let set = RegisterSet::of(name).unwrap();
            assert_eq!((set.general.count_ones(), set.pointers() & !set.general), (count, 0));
            assert_eq!(
                [set.stack_pointer, set.program_counter].map(|it| set.position(it)),
                positions
            );
        }
    }
}
