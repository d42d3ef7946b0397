//! `perf_event_attr`: how an event was recorded, and so what its samples hold. What it counts is
//! in `event_kind`.

use super::field::{Field, HeadLayout};
use super::{Builder, Cursor, Order};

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
    pub(super) breakpoint_type: u32,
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
        Some(Self { layout: HeadLayout::new(attribute.sample_type), ..attribute })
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
        Self { layout: HeadLayout::new(attribute.sample_type), ..attribute }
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

    /// How little skid was asked for, from 0 to 3. It is the number of `p` in the event's name.
    pub fn precision(&self) -> u64 {
        self.flags >> Flag::Precision as u32 & 3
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

    /// The letters after the colon in the event's name, such as `u` or `pp`.
    pub(super) fn modifiers(&self) -> String {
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
        let precision = self.precision() as usize;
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
