//! The fields of a sample record.
//!
//! The parsers are always inlined, so that a caller pays only for the fields that it reads. Left to
//! the compiler, they make a report of 470 MB of stacks run about 4% more instructions.

use hists_core::perf_data::REGISTERS_ARE_64_BIT;

use super::{Attribute, Cursor, Field, Mode, Order, Record, Words, off_cpu};

/// The bits of `read_format`.
mod read {
    pub const TIMES: u64 = 0b11;
    pub const ID: u64 = 1 << 2;
    pub const GROUP: u64 = 1 << 3;
    pub const LOST: u64 = 1 << 4;
}

/// The fields that follow the call chain.
const TAIL: u64 = !0 << Field::Raw as u32 & !(1 << Field::Identifier as u32);
/// The bits of a sample's `misc` that hold [`Sample::cut_code`]. The kernel and perf use none of
/// them.
pub(super) const CUT_CODE_SHIFT: u32 = 8;
pub(super) const CUT_CODE_MASK: u16 = 0xf;

/// What every row needs of its sample. A field that is not recorded is zero, or -1 for ids.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub mode: Mode,
    pub ip: u64,
    pub pid: i32,
    pub tid: i32,
    pub time: u64,
    pub cpu: i32,
    pub period: u64,
}

impl Head {
    #[inline(always)]
    pub fn parse(record: &Record, attribute: &Attribute) -> Option<Self> {
        if attribute.has_off_cpu_payloads() {
            return Self::of_off_cpu(*record, attribute);
        }
        Self::as_written(record, attribute)
    }

    #[cold]
    fn of_off_cpu(record: Record, attribute: &Attribute) -> Option<Self> {
        let payload = off_cpu::Payload::parse(Sample::as_written(&record, attribute)?.payload)?;
        let off_cpu::Payload { pid, tid, nanoseconds: period, .. } = payload;
        let written = Self::as_written(&record, attribute)?;
        Some(Self { mode: Mode::User, ip: payload.ip(), pid, tid, period, ..written })
    }

    #[inline(always)]
    fn as_written(record: &Record, attribute: &Attribute) -> Option<Self> {
        let (layout, mut body) = (&attribute.layout, record.body);
        let words = body.words(layout.words.into())?;
        let word = |index| words.get(index)?.u64();
        let pair = |index| words.get(index).and_then(|mut word| Some((word.i32()?, word.i32()?)));
        let (pid, tid) = pair(layout.thread).unwrap_or((-1, -1));
        Some(Self {
            mode: record.mode(),
            ip: word(layout.ip).unwrap_or(0),
            pid,
            tid,
            time: word(layout.time).unwrap_or(0),
            cpu: pair(layout.cpu).map_or(-1, |(cpu, _)| cpu.max(-1)),
            period: word(layout.period).unwrap_or(attribute.period),
        })
    }
}

/// What only some rows need of their sample. A field that is not recorded is zero or empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample<'a> {
    pub mode: Mode,
    pub ip: u64,
    pub tid: i32,
    /// The data address.
    pub address: u64,
    counters: Words<'a>,
    pub chain: Words<'a>,
    /// A tracepoint's payload, which its [`Tracepoint`](super::Tracepoint) describes.
    pub payload: Cursor<'a>,
    branches: Words<'a>,
    /// The user registers of a 64-bit thread.
    pub registers: Words<'a>,
    /// Whether the thread has a user side, which kernel threads lack.
    pub has_user_state: bool,
    /// In a shrunk recording, the code of the reason why the stack was cut.
    pub cut_code: u16,
    /// The valid part of the copy of the user stack.
    pub stack: &'a [u8],
    /// With [`Field::WeightStruct`], three latencies of 32, 16 and 16 bits, the lowest first.
    pub weight: u64,
    pub data_source: u64,
    pub transaction: u64,
    pub physical_address: u64,
    pub cgroup: u64,
    pub data_page_size: u64,
    pub code_page_size: u64,
}

impl<'a> Sample<'a> {
    #[inline(always)]
    pub fn parse(record: &Record<'a>, attribute: &Attribute) -> Option<Self> {
        let mut sample = Self::as_written(record, attribute)?;
        if attribute.has_off_cpu_payloads() {
            let payload = off_cpu::Payload::parse(sample.payload)?;
            (sample.mode, sample.ip, sample.tid) = (Mode::User, payload.ip(), payload.tid);
            (sample.chain, sample.cgroup) = (payload.chain, payload.cgroup);
        }
        Some(sample)
    }

    /// Parses only the sample's [`payload`](Self::payload), which is much faster than parsing all
    /// of it.
    #[inline(always)]
    pub fn payload(record: &Record<'a>, attribute: &Attribute) -> Option<Cursor<'a>> {
        let mut body = record.body;
        body.words(attribute.layout.words.into())?;
        if attribute.has(Field::Read) {
            counter_words(&mut body, attribute.read_format)?;
        }
        if attribute.has(Field::CallChain) {
            body.counted_words()?;
        }
        let size = if attribute.has(Field::Raw) { body.u32()? } else { 0 };
        body.take(size.into())
    }

    #[inline(always)]
    fn as_written(record: &Record<'a>, attribute: &Attribute) -> Option<Self> {
        let (Head { ip, tid, .. }, mut body) = (Head::as_written(record, attribute)?, record.body);
        let address = body.words(attribute.layout.words.into())?.get(attribute.layout.address);
        let address = address.and_then(|mut word| word.u64()).unwrap_or(0);
        let mut sample = Self { mode: record.mode(), ip, tid, address, ..Self::default() };
        sample.cut_code = record.misc >> CUT_CODE_SHIFT & CUT_CODE_MASK;
        if attribute.has(Field::Read) {
            sample.counters = counter_words(&mut body, attribute.read_format)?;
        }
        if attribute.has(Field::CallChain) {
            sample.chain = body.counted_words()?;
        }
        if attribute.sample_type & TAIL != 0 {
            sample.parse_tail(body, attribute)?;
        }
        Some(sample)
    }

    #[inline(always)]
    pub(super) fn parse_payload_and_branches(
        &mut self,
        body: &mut Cursor<'a>,
        attribute: &Attribute,
    ) -> Option<()> {
        if attribute.has(Field::Raw) {
            let size = body.u32()?;
            self.payload = body.take(size.into())?;
        }
        if attribute.has(Field::BranchStack) {
            let count = body.u64()?;
            body.words(attribute.has_branch_index().into())?;
            self.branches = body.words(count.checked_mul(3)?)?;
            body.words(if attribute.has_branch_counters() { count } else { 0 })?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn parse_user_state(
        &mut self,
        body: &mut Cursor<'a>,
        attribute: &Attribute,
    ) -> Option<()> {
        let abi = optional_word(body, attribute, Field::UserRegisters)?;
        if abi != 0 {
            let registers = body.words(attribute.user_registers.count_ones().into())?;
            self.registers = if abi == REGISTERS_ARE_64_BIT { registers } else { Words::default() };
            self.has_user_state = true;
        }
        let stack_size = optional_word(body, attribute, Field::UserStack)?;
        if stack_size != 0 {
            self.stack = body.take(stack_size)?.bytes(body.u64()?)?;
        }
        Some(())
    }

    #[inline(always)]
    fn parse_tail(&mut self, mut body: Cursor<'a>, attribute: &Attribute) -> Option<()> {
        let word = |body: &mut Cursor, field| optional_word(body, attribute, field);
        self.parse_payload_and_branches(&mut body, attribute)?;
        self.parse_user_state(&mut body, attribute)?;
        if attribute.has(Field::Weight) || attribute.has(Field::WeightStruct) {
            self.weight = body.u64()?;
        }
        self.data_source = word(&mut body, Field::DataSource)?;
        self.transaction = word(&mut body, Field::Transaction)?;
        if word(&mut body, Field::InterruptRegisters)? != 0 {
            body.words(attribute.interrupt_registers.count_ones().into())?;
        }
        self.physical_address = word(&mut body, Field::PhysicalAddress)?;
        self.cgroup = word(&mut body, Field::Cgroup)?;
        self.data_page_size = word(&mut body, Field::DataPageSize)?;
        self.code_page_size = word(&mut body, Field::CodePageSize)?;
        Some(())
    }

    /// The id and the running total of each counter that was read with the sample. The id is
    /// `None` if the event does not record ids.
    pub fn counters(&self, attribute: &Attribute) -> impl Iterator<Item = (Option<u64>, u64)> {
        ids_and_totals(self.counters, attribute.read_format)
    }

    /// The branch stack, newest first.
    pub fn branches(&self) -> impl Iterator<Item = BranchEntry> {
        self.branches.runs(3).filter_map(BranchEntry::parse)
    }
}

#[inline(always)]
fn optional_word(body: &mut Cursor, attribute: &Attribute, field: Field) -> Option<u64> {
    if attribute.has(field) { body.u64() } else { Some(0) }
}

/// The id and the total of each counter at the start of `body`, as a READ record has them.
pub fn read_counters(
    mut body: Cursor,
    format: u64,
) -> Option<impl Iterator<Item = (Option<u64>, u64)>> {
    Some(ids_and_totals(counter_words(&mut body, format)?, format))
}

fn ids_and_totals(counters: Words, format: u64) -> impl Iterator<Item = (Option<u64>, u64)> {
    let (length, has_id) = (counter_length(format), format & read::ID != 0);
    let id_offset = 8 * (length - 1 - u64::from(format & read::LOST != 0));
    counters.runs(length as usize).filter_map(move |mut counter| {
        let id = if has_id { counter.at(id_offset)?.u64() } else { None };
        Some((id, counter.u64()?))
    })
}

/// The number of words of one counter. A group has its times once, ahead of its counters.
fn counter_length(format: u64) -> u64 {
    let times = if format & read::GROUP == 0 { read::TIMES } else { 0 };
    1 + u64::from((format & (times | read::ID | read::LOST)).count_ones())
}

pub(super) fn counter_words<'a>(body: &mut Cursor<'a>, format: u64) -> Option<Words<'a>> {
    let mut count = 1;
    if format & read::GROUP != 0 {
        count = body.u64()?;
        body.words((format & read::TIMES).count_ones().into())?;
    }
    body.words(count.checked_mul(counter_length(format))?)
}

/// One taken branch.
#[derive(Clone, Copy, Debug)]
pub struct BranchEntry {
    pub from: u64,
    pub to: u64,
    pub mispredicted: Option<bool>,
    pub in_transaction: bool,
    pub aborted: bool,
    pub cycles: u16,
}

impl BranchEntry {
    fn parse(mut entry: Cursor) -> Option<Self> {
        let (from, to, word) = (entry.u64()?, entry.u64()?, entry.u64()?);
        // Big-endian compilers lay bit fields out from the top.
        let (flags, cycles) = match entry.order() {
            Order::Little => (word, word >> 4),
            Order::Big => (word.reverse_bits(), word >> 44),
        };
        Some(Self {
            from,
            to,
            mispredicted: (flags & 3 != 0).then_some(flags & 1 != 0),
            in_transaction: flags & 4 != 0,
            aborted: flags & 8 != 0,
            cycles: cycles as u16,
        })
    }
}
