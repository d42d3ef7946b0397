//! `perf_event_attr`: what an event counts, and which fields its samples have.

use super::{Builder, Cursor, Order};

/// The bits of `sample_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Ip = 0,
    Tid = 1,
    Time = 2,
    Address = 3,
    Read = 4,
    CallChain = 5,
    Id = 6,
    Cpu = 7,
    Period = 8,
    StreamId = 9,
    Raw = 10,
    BranchStack = 11,
    UserRegisters = 12,
    UserStack = 13,
    Weight = 14,
    DataSource = 15,
    Identifier = 16,
    Transaction = 17,
    InterruptRegisters = 18,
    PhysicalAddress = 19,
    Cgroup = 21,
    DataPageSize = 22,
    CodePageSize = 23,
    WeightStruct = 24,
}

/// The bits of the attribute's flag word.
#[derive(Clone, Copy)]
enum Flag {
    Inherit = 1,
    ExcludeUser = 4,
    ExcludeKernel = 5,
    ExcludeHypervisor = 6,
    Frequency = 10,
    /// The lower of two bits.
    Precision = 15,
    SampleIdAll = 18,
    ExcludeHost = 19,
    ExcludeGuest = 20,
    ExcludeUserChain = 22,
    UseClockId = 25,
    ContextSwitch = 26,
    DeferChain = 38,
}

/// The size of the first version of the attribute, whose own size field is zero.
const FIRST_SIZE: u32 = 64;
/// The depth at which the kernel cuts call chains unless it is told otherwise.
const KERNEL_MAX_STACK: u16 = 127;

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

/// The parts of an attribute that matter for reading.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attribute {
    pub kind: u32,
    pub size: u32,
    pub config: u64,
    /// `config1` and `config2`, which some raw events need beside `config`.
    pub more_config: [u64; 2],
    /// The period, or the frequency.
    pub period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    flags: u64,
    /// For a breakpoint, whether it waits for reads, for writes or for execution.
    breakpoint_type: u32,
    branch_sample_type: u64,
    pub user_registers: u64,
    /// How many bytes of the user stack the kernel was asked to copy. The kernel takes only
    /// multiples of 8, so an odd number can mark the events of a shrunk recording.
    pub stack_copy_size: u32,
    pub interrupt_registers: u64,
    max_stack: u16,
    pub(super) layout: HeadLayout,
    /// Only its name tells the event of `perf record --off-cpu` from other output of BPF.
    pub(super) is_off_cpu: bool,
    /// Whether the samples were decoded from a trace.
    pub is_decoded: bool,
    /// Set if nothing will use the stacks of the event's samples, so that they are not walked.
    pub ignores_stacks: bool,
}

/// The fields of one word each with which a sample starts, in their order.
const HEAD: [Field; 9] = {
    use Field::*;
    [Identifier, Ip, Tid, Time, Address, Id, StreamId, Cpu, Period]
};

/// The position of each field among the first words of an event's samples. A missing field has
/// `u8::MAX`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HeadLayout {
    pub ip: u8,
    pub thread: u8,
    pub time: u8,
    pub address: u8,
    pub id: u8,
    pub cpu: u8,
    pub period: u8,
    pub words: u8,
}

impl HeadLayout {
    pub fn new(attribute: &Attribute) -> Self {
        let present = || HEAD.into_iter().filter(|&field| attribute.has(field));
        let word =
            |field| present().position(|other| other == field).map_or(u8::MAX, |at| at as u8);
        Self {
            ip: word(Field::Ip),
            thread: word(Field::Tid),
            time: word(Field::Time),
            address: word(Field::Address),
            id: word(Field::Identifier).min(word(Field::Id)),
            cpu: word(Field::Cpu),
            period: word(Field::Period),
            words: present().count() as u8,
        }
    }
}

impl Attribute {
    /// Reads as many bytes as the attribute says that it has. Fields past those are zero.
    pub fn parse(cursor: &mut Cursor) -> Option<Self> {
        let size = match cursor.at(4)?.u32()? {
            0 => FIRST_SIZE,
            1..FIRST_SIZE => return None,
            size => size,
        };
        let mut own = cursor.take(size.into())?;
        let word = |offset| own.at(offset).and_then(|mut field| field.u64()).unwrap_or(0);
        let attribute = Self {
            size,
            config: word(8),
            more_config: [word(56), word(64)],
            period: word(16),
            sample_type: word(24),
            read_format: word(32),
            // Big-endian compilers lay bit fields out from the top.
            flags: if own.order() == Order::Big { word(40).reverse_bits() } else { word(40) },
            breakpoint_type: own.at(52).and_then(|mut field| field.u32()).unwrap_or(0),
            branch_sample_type: word(72),
            user_registers: word(80),
            stack_copy_size: own.at(88).and_then(|mut field| field.u32()).unwrap_or(0),
            interrupt_registers: word(96),
            max_stack: own.at(108).and_then(|mut field| field.u16()).unwrap_or(0),
            kind: own.u32()?,
            layout: HeadLayout::default(),
            is_off_cpu: false,
            is_decoded: false,
            ignores_stacks: false,
        };
        Some(Self { layout: HeadLayout::new(&attribute), ..attribute })
    }

    /// An event of the type `kind` whose samples are decoded from the trace of `recorded`.
    pub fn decoded_from(
        recorded: &Self,
        kind: u32,
        fields: impl Iterator<Item = Field>,
        period: u64,
    ) -> Self {
        let levels = 1 << Flag::ExcludeUser as u32 | 1 << Flag::ExcludeKernel as u32;
        let attribute = Self {
            kind,
            size: recorded.size,
            period,
            sample_type: fields.fold(0, |bits, field| bits | 1 << field as u32),
            flags: recorded.flags & levels,
            is_decoded: true,
            ..Self::default()
        };
        Self { layout: HeadLayout::new(&attribute), ..attribute }
    }

    /// Reads an attribute, and returns its bytes as they are in a shrunk recording.
    pub fn shrunk(cursor: &mut Cursor) -> Option<Vec<u8>> {
        let (order, all) = (cursor.order(), cursor.rest());
        let old = Self::parse(cursor)?;
        let mut bytes = all[..old.size as usize].to_vec();
        if !old.has(Field::UserStack) {
            return Some(bytes);
        }
        let mut set = |offset: usize, value: &mut Builder| {
            let field = bytes.get_mut(offset..offset + value.bytes.len());
            field.into_iter().for_each(|field| field.copy_from_slice(&value.bytes));
        };
        let (is_unwound, new) = (old.is_unwound_from_copies(), || Builder::new(order));
        let gone = 1 << Field::UserRegisters as u32 | 1 << Field::UserStack as u32;
        let flags = old.flags & !(u64::from(is_unwound) << Flag::ExcludeUserChain as u32);
        set(24, new().u64(old.sample_type & !gone | 1 << Field::CallChain as u32));
        set(40, new().u64(if order == Order::Big { flags.reverse_bits() } else { flags }));
        set(80, new().u64(0).u32(if is_unwound { old.stack_copy_size | 1 } else { 0 }));
        Some(bytes)
    }

    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.sample_type >> field as u32 & 1 != 0
    }

    /// The total size in a sample of those `fields` that the event records.
    #[inline]
    pub fn size_of(&self, fields: &[Field]) -> u64 {
        fields.iter().map(|&field| 8 * u64::from(self.has(field))).sum()
    }

    #[inline]
    fn is(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }

    /// Whether records other than samples end in a thread, a time and an id.
    pub fn sample_id_all(&self) -> bool {
        self.is(Flag::SampleIdAll)
    }

    /// Whether [`period`](Self::period) is a frequency.
    pub fn is_by_frequency(&self) -> bool {
        self.is(Flag::Frequency)
    }

    /// The id of the event's format, if it is a tracepoint, a kprobe or a uprobe.
    pub fn tracepoint_id(&self) -> Option<u64> {
        (self.kind == 2).then_some(self.config)
    }

    /// Whether the event has no samples, and only serves to record mappings and other changes.
    pub fn is_dummy(&self) -> bool {
        (self.kind, self.config) == (1, 9)
    }

    /// Whether no sample is taken in the kernel.
    pub fn excludes_kernel(&self) -> bool {
        self.is(Flag::ExcludeKernel)
    }

    /// Whether no sample is taken in user space.
    pub fn excludes_user(&self) -> bool {
        self.is(Flag::ExcludeUser)
    }

    /// Whether samples are taken only within virtual machines.
    pub fn excludes_host(&self) -> bool {
        self.is(Flag::ExcludeHost)
    }

    /// Whether it is `cpu-clock` or `task-clock`, whose periods are nanoseconds.
    pub fn is_clock(&self) -> bool {
        self.kind == 1 && self.config <= 1
    }

    /// Whether it counts page faults, or faults of alignment or emulation.
    pub fn counts_faults(&self) -> bool {
        self.kind == 1 && matches!(self.config, 2 | 5..=8)
    }

    /// Whether it is a breakpoint, on code or on data.
    pub fn is_breakpoint(&self) -> bool {
        self.kind == 5
    }

    /// Whether it is a breakpoint on data, which is also called a watchpoint.
    pub fn watches_data(&self) -> bool {
        const ON_EXECUTION: u32 = 4;
        self.is_breakpoint() && self.breakpoint_type != ON_EXECUTION
    }

    /// Whether the processor counts it, and not the kernel.
    pub fn is_counter(&self) -> bool {
        !matches!(self.kind, 1 | 2 | 5)
    }

    /// How little skid was asked for, from 0 to 3. It is the number of `p` in the event's name.
    pub fn precision(&self) -> u64 {
        self.flags >> Flag::Precision as u32 & 3
    }

    /// Whether it is `context-switches`.
    pub fn counts_switches(&self) -> bool {
        self.kind == 1 && self.config == 3
    }

    /// Whether it asks for a record of each context switch (`--switch-events`).
    pub fn has_switches(&self) -> bool {
        self.is(Flag::ContextSwitch)
    }

    /// Whether a tracepoint is sampled each time it fires. The kernel ignores a fixed period
    /// where samples have one of their own.
    pub fn samples_every_event(&self) -> bool {
        !self.is_by_frequency() && (self.period <= 1 || self.has(Field::Period))
    }

    /// Whether it is the event of `perf record --off-cpu`.
    pub fn is_off_cpu(&self) -> bool {
        self.is_off_cpu
    }

    /// Whether its samples are those of recent `perf record --off-cpu`.
    #[inline]
    pub fn has_off_cpu_payloads(&self) -> bool {
        self.is_off_cpu && self.has(Field::Raw)
    }

    /// Whether each thread has counters of its own.
    pub fn counts_by_thread(&self) -> bool {
        self.is(Flag::Inherit) && self.has(Field::Tid)
    }

    /// Whether times are on a clock that programs can read too.
    #[inline]
    pub fn has_public_clock(&self) -> bool {
        self.is(Flag::UseClockId)
    }

    /// Whether samples hold a copy of the stack, to be unwound.
    #[inline]
    pub fn has_stack_copies(&self) -> bool {
        self.has(Field::UserRegisters) && self.has(Field::UserStack)
    }

    /// Whether the user part of the stacks is what those copies give.
    pub fn is_unwound_from_copies(&self) -> bool {
        self.has_stack_copies() && self.excludes_user_chain() && !self.has_lbr_call_stacks()
    }

    /// Whether the user part of call chains was unwound from copies when the recording was shrunk.
    #[inline]
    pub fn has_unwound_chains(&self) -> bool {
        self.stack_copy_size % 2 == 1 && !self.has(Field::UserStack)
    }

    /// Whether stacks come from unwind tables, now or when the recording was shrunk.
    #[inline]
    pub fn has_dwarf_stacks(&self) -> bool {
        self.has_stack_copies() || self.has_unwound_chains()
    }

    /// Whether the kernel left the user part out of call chains.
    pub fn excludes_user_chain(&self) -> bool {
        self.is(Flag::ExcludeUserChain)
    }

    /// Whether the kernel found the user part of call chains by following frame pointers.
    #[inline]
    pub fn has_frame_pointer_chains(&self) -> bool {
        let is_replaced =
            self.excludes_user_chain() || self.has_unwound_chains() || self.has_lbr_call_stacks();
        self.has(Field::CallChain) && !is_replaced || self.has_off_cpu_payloads()
    }

    /// Whether the user part of a call chain may come in a later record (`--call-graph fp,defer`).
    pub fn defers_user_chains(&self) -> bool {
        self.is(Flag::DeferChain)
    }

    /// Whether the branch stack is a call stack (`--call-graph lbr`).
    #[inline]
    pub fn has_lbr_call_stacks(&self) -> bool {
        self.has(Field::BranchStack) && self.branch_sample_type >> 11 & 1 != 0
    }

    /// Whether samples list the last taken branches.
    #[inline]
    pub fn has_branch_stacks(&self) -> bool {
        self.has(Field::BranchStack) && !self.has_lbr_call_stacks()
    }

    /// Whether branch stacks hold every kind of branch, so that the code between two is straight.
    pub fn has_all_branches(&self) -> bool {
        self.branch_sample_type >> 3 & 1 != 0
    }

    pub(super) fn has_branch_index(&self) -> bool {
        self.branch_sample_type >> 17 & 1 != 0
    }

    pub(super) fn has_branch_counters(&self) -> bool {
        self.branch_sample_type >> 19 & 1 != 0
    }

    /// The number of frames at which the kernel cut call chains.
    pub fn chain_limit(&self) -> usize {
        usize::from(if self.max_stack == 0 { KERNEL_MAX_STACK } else { self.max_stack })
    }

    /// The name that perf gives to an event which the recording does not describe.
    pub fn default_name(&self) -> String {
        let listed = |names: &[&'static str], index: u64| names.get(index as usize).copied();
        let name = match self.kind {
            0 => listed(&HARDWARE_EVENTS, self.config & 0xffff_ffff).map(String::from),
            1 => listed(&SOFTWARE_EVENTS, self.config).map(String::from),
            2 => return format!("tracepoint {}", self.config),
            3 => listed(&CACHES, self.config & 0xff).and_then(|cache| {
                let accesses = CACHE_ACCESSES.get(self.config as usize >> 8 & 0xff)?;
                Some(format!("{cache}-{}", listed(accesses, self.config >> 16 & 0xff)?))
            }),
            4 => Some(format!("raw {:#x}", self.config)),
            _ => None,
        };
        let name = name.unwrap_or_else(|| format!("type {} config {:#x}", self.kind, self.config));
        match self.modifiers().as_str() {
            "" => name,
            modifiers => format!("{name}:{modifiers}"),
        }
    }

    fn modifiers(&self) -> String {
        let included = |flags: &[(Flag, char)]| -> String {
            flags.iter().filter(|(flag, _)| !self.is(*flag)).map(|(_, letter)| letter).collect()
        };
        let levels =
            [(Flag::ExcludeKernel, 'k'), (Flag::ExcludeUser, 'u'), (Flag::ExcludeHypervisor, 'h')];
        let mut text = included(&levels);
        let restricted = text.len() < levels.len();
        if !restricted {
            text.clear();
        }
        let precision = (self.flags >> 15 & 3) as usize;
        text += &"p".repeat(precision);
        let excludes_guest_by_default = !restricted && precision == 0;
        if self.is(Flag::ExcludeHost) || self.is(Flag::ExcludeGuest) != excludes_guest_by_default {
            text += &included(&[(Flag::ExcludeHost, 'H'), (Flag::ExcludeGuest, 'G')]);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undescribed_events_are_named_as_perf_names_them() {
        let name = |kind, config, flags| {
            Attribute { kind, config, flags, ..Attribute::default() }.default_name()
        };
        let no_guest = 1 << Flag::ExcludeGuest as u32;
        assert_eq!(name(1, 0, 0), "cpu-clock:HG");
        assert_eq!(name(0, 0, no_guest), "cycles");
        assert_eq!(name(0, 0, 3 << 15), "cycles:ppp");
        assert_eq!(name(0, 1, no_guest | 3 << 5), "instructions:uH");
        assert_eq!(name(3, 0x1_0002, no_guest), "LLC-load-misses");
        assert_eq!(name(4, 0x1cd, no_guest), "raw 0x1cd");
    }
}
