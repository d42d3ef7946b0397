//! What was counted, and which fields its samples have.

use super::abi::{flag, read, sample};
use super::{ByteOrder, Fields};

/// A `perf_event_attr` with its name. Set the rarer fields directly.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// Its name in the event-description feature.
    pub name: String,
    /// The attribute's `type`: 0 is hardware, 1 software, 2 a tracepoint.
    pub kind: u32,
    /// Which event of that type it is.
    pub config: u64,
    /// The fixed period, or the frequency.
    pub period: u64,
    /// Bits of [`sample`].
    pub sample_type: u64,
    /// Bits of [`read`].
    pub read_format: u64,
    /// Bits of [`flag`].
    pub flags: u64,
    /// Bits of [`branch`](super::abi::branch).
    pub branch_sample_type: u64,
    /// Which user registers a sample holds.
    pub user_registers: u64,
    /// Which registers at the interrupt a sample holds.
    pub interrupt_registers: u64,
    /// A tracepoint's `format` file.
    pub format: Option<String>,
}

impl Event {
    /// An event whose samples have an id, an address, a thread, a time, a processor and a period.
    pub fn new(name: &str) -> Self {
        use sample::*;
        let (kind, config) = match name.split(':').next().unwrap_or(name) {
            "cycles" => (0, 0),
            "instructions" => (0, 1),
            "cache-misses" => (0, 3),
            "branches" => (0, 4),
            "cpu-clock" => (1, 0),
            "task-clock" => (1, 1),
            "page-faults" => (1, 2),
            "dummy" => (1, 9),
            raw => (4, raw.bytes().map(u64::from).sum()),
        };
        Self {
            name: name.to_owned(),
            kind,
            config,
            period: 1000,
            sample_type: IDENTIFIER | IP | TID | TIME | CPU | PERIOD,
            read_format: read::ID,
            flags: flag::SAMPLE_ID_ALL | flag::EXCLUDE_GUEST,
            ..Self::default()
        }
    }

    /// Adds fields to its samples.
    pub fn with(self, fields: u64) -> Self {
        Self { sample_type: self.sample_type | fields, ..self }
    }

    /// Removes fields from its samples.
    pub fn without(self, fields: u64) -> Self {
        Self { sample_type: self.sample_type & !fields, ..self }
    }

    /// As `perf record -g`.
    pub fn with_call_chains(self) -> Self {
        self.with(sample::CALLCHAIN)
    }

    /// As `perf record -j`, with bits of [`branch`](super::abi::branch).
    pub fn with_branches(self, branch_sample_type: u64) -> Self {
        Self { branch_sample_type, ..self.with(sample::BRANCH_STACK) }
    }

    /// As `perf record --call-graph dwarf`, with a bit for each register that is saved.
    pub fn with_user_stacks(self, user_registers: u64) -> Self {
        let flags = self.flags | flag::EXCLUDE_CALLCHAIN_USER;
        let fields = sample::CALLCHAIN | sample::REGS_USER | sample::STACK_USER;
        Self { user_registers, flags, ..self.with(fields) }
    }

    /// As `:S`: samples hold the counts of the whole group. Give it to every member.
    pub fn with_group_counts(self) -> Self {
        Self { read_format: self.read_format | read::GROUP, ..self.with(sample::READ) }
    }

    /// The attribute, cut or filled with zeros to `size` bytes.
    pub(super) fn attribute(&self, size: usize, order: ByteOrder) -> Fields {
        const STACK_BYTES: u32 = 8192;
        let flags: Vec<_> = (0..64).map(|bit| (self.flags >> bit & 1, 1)).collect();
        let fields = Fields::new()
            .u32(self.kind)
            .u32(size as u32)
            .u64s(&[self.config, self.period, self.sample_type, self.read_format])
            .bits(flags)
            .padded(&[], 24) // wake-up and breakpoint settings
            .u64s(&[self.branch_sample_type, self.user_registers])
            .u32(if self.sample_type & sample::STACK_USER != 0 { STACK_BYTES } else { 0 })
            .u32(0) // the clock
            .u64(self.interrupt_registers);
        Fields::new().padded(&fields.encode(order), size)
    }
}

/// The id that records give for the event at `index`.
pub fn event_id(index: usize) -> u64 {
    100 + index as u64
}
