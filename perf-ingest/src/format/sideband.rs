//! The records that tell how the recorded machine changed, and when its threads ran.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use hists_core::captured::ARGUMENTS_MARK;
use hists_core::perf_data::flag;

use super::{Builder, Mode, Record, kind};

const PROT_EXEC: u32 = 4;
/// simpleperf marks the mappings that it makes up for the code of Android's JIT compiler.
const PROT_ANDROID_JIT: u32 = 0x4000;
const MAP_HUGETLB: u32 = 0x4_0000;

/// A change to the threads or to what they have mapped.
#[derive(Clone, Debug)]
pub enum Change {
    Map(Box<Mmap>),
    Rename {
        pid: i32,
        tid: i32,
        name: String,
        /// Whether the process now runs another program.
        is_exec: bool,
        /// The process's command line, if `perf-capture` has added it.
        arguments: Option<Arc<[u8]>>,
    },
    Fork {
        pid: i32,
        tid: i32,
        parent_pid: i32,
        parent_tid: i32,
        inherits_mappings: bool,
    },
    Exit {
        tid: i32,
    },
    /// Code that the kernel generated, such as a BPF program. Without a name, it was removed.
    KernelCode {
        start: u64,
        size: u64,
        name: Option<String>,
    },
}

/// A new mapping.
#[derive(Clone, Debug, Default)]
pub struct Mmap {
    pub mode: Mode,
    pub pid: i32,
    pub start: u64,
    pub size: u64,
    pub offset: u64,
    /// As `st_dev`. Zero if it is unknown.
    pub device: u64,
    pub inode: u64,
    pub generation: u64,
    pub build_id: Vec<u8>,
    pub executable: bool,
    /// Whether `path` only names a symbol table, which has virtual addresses.
    pub is_android_jit: bool,
    pub huge_pages: bool,
    /// The bits of `mmap`'s `prot` and `flags`. The older type of record has neither.
    pub rights: Option<(u32, u32)>,
    pub path: PathBuf,
}

impl Change {
    /// Whether records of this type are changes.
    pub fn is_kind(kind: u32) -> bool {
        use kind::*;
        matches!(kind, MMAP | MMAP2 | COMM | FORK | EXIT | KSYMBOL)
    }

    pub fn parse(record: &Record) -> Option<Self> {
        let mut body = record.body;
        Some(match record.kind {
            kind::MMAP | kind::MMAP2 => Self::Map(Box::new(Mmap::parse(record)?)),
            kind::COMM => Self::Rename {
                pid: body.i32()?,
                tid: body.i32()?,
                name: body.text(),
                is_exec: record.has_flag(flag::COMM_BY_EXEC),
                arguments: arguments(record).map(|(_, words)| words.into()),
            },
            kind::FORK => Self::Fork {
                pid: body.i32()?,
                parent_pid: body.i32()?,
                tid: body.i32()?,
                parent_tid: body.i32()?,
                inherits_mappings: !record.has_flag(flag::FORK_WAS_FOUND),
            },
            kind::EXIT => Self::Exit { tid: body.at(8)?.i32()? },
            kind::KSYMBOL => {
                let (start, size, _, flags) = (body.u64()?, body.u32()?, body.u16()?, body.u16()?);
                let name = (flags & 1 == 0).then(|| body.text());
                Self::KernelCode { start, size: size.into(), name }
            }
            _ => return None,
        })
    }
}

/// Where the body of a COMM record has the command line that `perf-capture` adds after the name,
/// and the words of that command line.
fn arguments<'a>(record: &Record<'a>) -> Option<(Range<usize>, &'a [u8])> {
    let start = (8 + record.body.at(8)?.until_nul().len() + 1).next_multiple_of(8);
    let mut rest = record.body.at(start as u64)?;
    rest.bytes(ARGUMENTS_MARK.len() as u64).filter(|mark| mark == ARGUMENTS_MARK)?;
    let words = rest.counted()?;
    let end = (start + 8 + words.len()).next_multiple_of(8).min(record.body.rest().len());
    Some((start..end, words))
}

/// A COMM record without its command line. `None` if it has none.
pub fn without_arguments(record: &Record) -> Option<Vec<u8>> {
    let ((added, _), body) = (arguments(record)?, record.body.rest());
    let mut bytes = Builder::new(record.body.order());
    bytes.u32(record.kind).u16(record.misc).u16((record.size() - added.len()) as u16);
    Some(bytes.raw(&body[..added.start]).raw(&body[added.end..]).take())
}

impl Mmap {
    /// The mapping's rights as `/proc/PID/maps` shows them, such as `r-xp`.
    pub fn permissions(&self) -> String {
        const PROT_READ: u32 = 1;
        const MAP_SHARED: u32 = 1;
        let usual = PROT_READ | if self.executable { PROT_EXEC } else { 0 };
        let (protection, flags) = self.rights.unwrap_or((usual, 0));
        let letter =
            |(bit, letter): (usize, char)| if protection >> bit & 1 != 0 { letter } else { '-' };
        let sharing = if flags & MAP_SHARED != 0 { 's' } else { 'p' };
        "rwx".char_indices().map(letter).chain([sharing]).collect()
    }

    fn parse(record: &Record) -> Option<Self> {
        let mut body = record.body;
        let (pid, _tid) = (body.i32()?, body.i32()?);
        let mut mmap = Self {
            mode: record.mode(),
            pid,
            start: body.u64()?,
            size: body.u64()?,
            offset: body.u64()?,
            executable: !record.has_flag(flag::MMAP_IS_DATA),
            ..Self::default()
        };
        if record.kind == kind::MMAP2 {
            let mut identity = body.take(24)?;
            if record.has_flag(flag::MMAP_HAS_BUILD_ID) {
                let length = identity.u8()?.min(20);
                mmap.build_id = identity.at(3)?.bytes(length.into())?.to_vec();
            } else {
                mmap.device = rustix::fs::makedev(identity.u32()?, identity.u32()?);
                (mmap.inode, mmap.generation) = (identity.u64()?, identity.u64()?);
            }
            let protection = body.u32()?;
            mmap.is_android_jit = protection & PROT_ANDROID_JIT != 0;
            mmap.executable = protection & PROT_EXEC != 0 || mmap.is_android_jit;
            let flags = body.u32()?;
            (mmap.huge_pages, mmap.rights) = (flags & MAP_HUGETLB != 0, Some((protection, flags)));
        }
        mmap.path = OsStr::from_bytes(body.until_nul()).into();
        Some(mmap)
    }
}

/// What a record says of when threads live and run. A thread is its pid and its tid.
#[derive(Clone, Copy, Debug)]
pub enum ThreadEvent {
    Named {
        thread: (i32, i32),
        by_exec: bool,
    },
    Forked {
        thread: (i32, i32),
        parent: (i32, i32),
    },
    Exited((i32, i32)),
    /// The record's trailer says which thread.
    SwitchedIn,
    SwitchedOut {
        preempted: bool,
    },
    /// Records of any kind were lost.
    Lost,
}

impl ThreadEvent {
    #[inline]
    pub fn parse(record: &Record) -> Option<Self> {
        let id = |offset| record.body.at(offset)?.i32();
        Some(match record.kind {
            kind::SWITCH | kind::SWITCH_CPU_WIDE => match record.has_flag(flag::SWITCH_OUT) {
                true => Self::SwitchedOut { preempted: record.has_flag(flag::SWITCH_PREEMPTED) },
                false => Self::SwitchedIn,
            },
            // With -p, the command that only says how long to record has this name and no other.
            kind::COMM if record.body.at(8)?.until_nul() == b"perf-exec" => return None,
            kind::COMM => Self::Named {
                thread: (id(0)?, id(4)?),
                by_exec: record.has_flag(flag::COMM_BY_EXEC),
            },
            kind::FORK if !record.has_flag(flag::FORK_WAS_FOUND) => {
                Self::Forked { thread: (id(0)?, id(8)?), parent: (id(4)?, id(12)?) }
            }
            kind::EXIT => Self::Exited((id(0)?, id(8)?)),
            kind::LOST | kind::LOST_SAMPLES => Self::Lost,
            _ => return None,
        })
    }
}
