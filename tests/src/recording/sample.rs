//! One sample record.

use super::abi::{branch, context, misc, read, sample};
use super::{Event, Fields, PID, event_id};

/// The values of a sample. Its event decides which of them are written.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The position of its event in the recording.
    pub event: usize,
    /// The id to write, if it is not that event's.
    pub id: Option<u64>,
    /// The privilege level, from [`misc`].
    pub mode: u16,
    /// The sampled address.
    pub ip: u64,
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// The processor.
    pub cpu: u32,
    /// The number of events that it stands for.
    pub period: u64,
    /// The running totals of its event and, in a group, of those that follow it.
    pub counts: Vec<u64>,
    /// The call chain, innermost first, with its [`context`] markers.
    pub chain: Vec<u64>,
    /// A tracepoint's data.
    pub raw: Vec<u8>,
    /// The branch stack, newest first.
    pub branches: Vec<Branch>,
    /// One value for each bit of [`Event::user_registers`], or none for a kernel thread.
    pub registers: Vec<u64>,
    /// The user stack, from the stack pointer up.
    pub stack: Vec<u8>,
    /// The data address.
    pub address: u64,
    /// Its physical address.
    pub physical_address: u64,
    /// The weight, or all three parts of a weight structure.
    pub weight: u64,
    /// A `perf_mem_data_src`.
    pub data_source: u64,
    /// The transaction flags.
    pub transaction: u64,
    /// The id of the control group.
    pub cgroup: u64,
}

/// One entry of a branch stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Branch {
    /// The branch instruction.
    pub from: u64,
    /// Its target.
    pub to: u64,
    /// Cycles since the previous branch.
    pub cycles: u16,
    /// Whether it was mispredicted, if the hardware says.
    pub mispredicted: Option<bool>,
    /// Whether it was inside a transaction.
    pub in_transaction: bool,
    /// Whether it aborted a transaction.
    pub aborted: bool,
}

impl Branch {
    /// A branch that was predicted.
    pub fn new(from: u64, to: u64, cycles: u16) -> Self {
        Self { from, to, cycles, mispredicted: Some(false), ..Self::default() }
    }

    fn write(&self, fields: Fields) -> Fields {
        fields.u64(self.from).u64(self.to).bits([
            ((self.mispredicted == Some(true)).into(), 1),
            ((self.mispredicted == Some(false)).into(), 1),
            (self.in_transaction.into(), 1),
            (self.aborted.into(), 1),
            (self.cycles.into(), 16),
        ])
    }
}

fn in_kernel(address: u64) -> bool {
    address >> 63 == 1
}

impl Sample {
    /// A sample of period 1 in process [`PID`]. The upper half of memory is the kernel's.
    pub fn at(ip: u64) -> Self {
        let mode = if in_kernel(ip) { misc::KERNEL } else { misc::USER };
        Self { ip, mode, pid: PID, tid: PID, period: 1, ..Self::default() }
    }

    /// A sample at the first of these addresses, whose call chain is all of them, with markers.
    pub fn in_stack(innermost_first: &[u64]) -> Self {
        let mut chain = Vec::new();
        for part in innermost_first.chunk_by(|&a, &b| in_kernel(a) == in_kernel(b)) {
            chain.push(if in_kernel(part[0]) { context::KERNEL } else { context::USER });
            chain.extend(part);
        }
        Self { chain, ..Self::at(innermost_first[0]) }
    }

    /// Sets the position of its event.
    pub fn event(self, event: usize) -> Self {
        Self { event, ..self }
    }

    /// Sets its process and thread.
    pub fn thread(self, pid: i32, tid: i32) -> Self {
        Self { pid, tid, ..self }
    }

    /// Sets its processor.
    pub fn cpu(self, cpu: u32) -> Self {
        Self { cpu, ..self }
    }

    /// Sets its period.
    pub fn period(self, period: u64) -> Self {
        Self { period, ..self }
    }

    /// Ends its chain with a cookie, for [`Recording::deferred`](super::Recording::deferred).
    pub fn deferred(mut self, cookie: u64) -> Self {
        self.chain.extend([context::USER_DEFERRED, cookie]);
        self
    }

    /// The record's contents.
    pub(super) fn fields(&self, event: &Event, time: u64) -> Fields {
        use sample::*;
        let word = |value| Fields::new().u64(value);
        let id = self.id.unwrap_or(event_id(self.event));
        let raw_size = (self.raw.len() + 4).next_multiple_of(8) - 4;
        let interrupt_registers = vec![0; event.interrupt_registers.count_ones() as usize];
        let in_order = [
            (IDENTIFIER, word(id)),
            (IP, word(self.ip)),
            (TID, Fields::new().i32(self.pid).i32(self.tid)),
            (TIME, word(time)),
            (ADDR, word(self.address)),
            (ID, word(id)),
            (STREAM_ID, word(id)),
            (CPU, Fields::new().u32(self.cpu).u32(0)),
            (PERIOD, word(self.period)),
            (READ, self.read_values(event.read_format, time)),
            (CALLCHAIN, Fields::new().counted(&self.chain)),
            (RAW, Fields::new().u32(raw_size as u32).padded(&self.raw, raw_size)),
            (BRANCH_STACK, self.branch_stack(event.branch_sample_type)),
            (REGS_USER, registers(&self.registers)),
            (STACK_USER, self.user_stack()),
            (WEIGHT | WEIGHT_STRUCT, word(self.weight)),
            (DATA_SRC, word(self.data_source)),
            (TRANSACTION, word(self.transaction)),
            (REGS_INTR, registers(&interrupt_registers)),
            (PHYS_ADDR, word(self.physical_address)),
            (CGROUP, word(self.cgroup)),
            (DATA_PAGE_SIZE, word(4096)),
            (CODE_PAGE_SIZE, word(4096)),
            (AUX, word(0)),
        ];
        selected(event.sample_type, in_order)
    }

    fn read_values(&self, format: u64, time: u64) -> Fields {
        let word = |value| Fields::new().u64(value);
        let times = [read::TOTAL_TIME_ENABLED, read::TOTAL_TIME_RUNNING];
        let times = selected(format, times.map(|bit| (bit, word(time))));
        let after_count = |member| {
            selected(
                format,
                [(read::ID, word(event_id(self.event + member))), (read::LOST, word(0))],
            )
        };
        if format & read::GROUP == 0 {
            return word(self.counts.first().copied().unwrap_or(0)).and(times).and(after_count(0));
        }
        let start = word(self.counts.len() as u64).and(times);
        let members = self.counts.iter().enumerate();
        members.fold(start, |fields, (member, &count)| fields.u64(count).and(after_count(member)))
    }

    fn branch_stack(&self, kind: u64) -> Fields {
        let count = self.branches.len();
        let index = selected(kind, [(branch::HW_INDEX, Fields::new().u64(0))]);
        let counters = selected(kind, [(branch::COUNTERS, Fields::new().padded(&[], 8 * count))]);
        let start = Fields::new().u64(count as u64).and(index);
        self.branches.iter().fold(start, |fields, branch| branch.write(fields)).and(counters)
    }

    fn user_stack(&self) -> Fields {
        let size = self.stack.len().next_multiple_of(8);
        let fields = Fields::new().u64(size as u64).padded(&self.stack, size);
        if size == 0 { fields } else { fields.u64(self.stack.len() as u64) }
    }
}

fn registers(values: &[u64]) -> Fields {
    const ABI_64: u64 = 2;
    Fields::new().u64(if values.is_empty() { 0 } else { ABI_64 }).u64s(values)
}

/// Those parts whose bit is set in `mask`.
pub(super) fn selected(mask: u64, parts: impl IntoIterator<Item = (u64, Fields)>) -> Fields {
    let parts = parts.into_iter().filter(|(bit, _)| mask & bit != 0);
    parts.fold(Fields::new(), |fields, (_, part)| fields.and(part))
}
