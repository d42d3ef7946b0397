//! The header of a record, and the record types.

use hists_core::model::Level;
use hists_core::perf_data::RECORD_HEADER_SIZE;

use super::{Cursor, Order};

/// The record types of the kernel, of perf and of simpleperf.
pub mod kind {
    pub use hists_core::perf_data::kind::*;

    pub const SIMPLEPERF_KALLSYMS: u32 = 32769;
    pub const SIMPLEPERF_OBJECT: u32 = 32770;
    pub const SIMPLEPERF_SYMBOL: u32 = 32771;
    pub const SIMPLEPERF_SPLIT: u32 = 32772;
    pub const SIMPLEPERF_SPLIT_END: u32 = 32773;
    pub const SIMPLEPERF_EVENT_IDS: u32 = 32774;
    pub const SIMPLEPERF_TRACING_DATA: u32 = 32777;
    /// The types of simpleperf's own records, with room for those that it may add.
    pub const SIMPLEPERF: std::ops::Range<u32> = 32769..32832;
}

/// The names of the kernel's record types from 1, and of perf's own from [`kind::ATTRIBUTE`].
const KERNELS_KINDS: &str = "MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX \
    ITRACE_START LOST_SAMPLES SWITCH SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE \
    AUX_OUTPUT_HW_ID CALLCHAIN_DEFERRED";
const PERFS_KINDS: &str = "ATTR EVENT_TYPE TRACING_DATA BUILD_ID FINISHED_ROUND ID_INDEX \
    AUXTRACE_INFO AUXTRACE AUXTRACE_ERROR THREAD_MAP CPU_MAP STAT_CONFIG STAT STAT_ROUND \
    EVENT_UPDATE TIME_CONV FEATURE COMPRESSED FINISHED_INIT COMPRESSED2 BPF_METADATA SCHEDSTAT_CPU \
    SCHEDSTAT_DOMAIN";

/// What perf calls a type of record, without `PERF_RECORD_`.
pub fn kind_name(kind: u32) -> Option<&'static str> {
    let (names, first) =
        if kind < kind::ATTRIBUTE { (KERNELS_KINDS, 1) } else { (PERFS_KINDS, kind::ATTRIBUTE) };
    names.split_whitespace().nth(kind.checked_sub(first)? as usize)
}

/// Record types are numbered consecutively, and are below 100 today. A far larger type is taken for
/// damage.
const MAX_KIND: u32 = 4095;

/// The privilege level in a record's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Unknown,
    Kernel,
    User,
    Hypervisor,
    Guest,
}

impl Mode {
    #[inline]
    pub fn level(self) -> Level {
        match self {
            Self::Kernel => Level::Kernel,
            Self::User => Level::User,
            Self::Guest => Level::Guest,
            Self::Unknown | Self::Hypervisor => Level::Hypervisor,
        }
    }
}

/// One whole record.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: Cursor<'a>,
}

impl<'a> Record<'a> {
    /// The record at the start of `bytes`, or `None` if it is not all there.
    #[inline]
    pub fn first(bytes: &'a [u8], order: Order) -> Result<Option<Self>, &'static str> {
        let Some(header) = bytes.first_chunk::<RECORD_HEADER_SIZE>() else { return Ok(None) };
        let mut header = Cursor::new(header, order);
        let Some(((kind, misc), size)) = header.u32().zip(header.u16()).zip(header.u16()) else {
            return Ok(None);
        };
        let is_known = (1..=MAX_KIND).contains(&kind) || kind::SIMPLEPERF.contains(&kind);
        if usize::from(size) < RECORD_HEADER_SIZE || !is_known {
            return Err("no record starts there");
        }
        let body = bytes.get(RECORD_HEADER_SIZE..size.into());
        Ok(body.map(|body| Self { kind, misc, body: Cursor::new(body, order) }))
    }

    /// The records of `bytes` with their offsets, as far as they are whole.
    #[inline]
    pub fn all(bytes: &'a [u8], order: Order) -> impl Iterator<Item = (usize, Self)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (offset, record) = (next, Self::first(&bytes[next..], order).ok()??);
            next += record.size();
            Some((offset, record))
        })
    }

    /// The record's size, including its header.
    #[inline]
    pub fn size(&self) -> usize {
        RECORD_HEADER_SIZE + self.body.rest().len()
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        match self.misc & 7 {
            1 => Mode::Kernel,
            2 => Mode::User,
            3 => Mode::Hypervisor,
            4 | 5 => Mode::Guest,
            _ => Mode::Unknown,
        }
    }

    /// One of the flags in the header, whose meaning depends on the type.
    pub fn has_flag(&self, flag: u16) -> bool {
        self.misc & flag != 0
    }
}
