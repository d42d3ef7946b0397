//! Cuts a jitdump into records, and finds the next function after a record that is torn.
//!
//! A torn record claims more bytes than its runtime wrote, as .NET 10's blocks of stubs do. The
//! claimed bytes then hold later records. A tear is recognised because no valid header follows the
//! claimed bytes.

use std::ops::Range;

use gimli::{Endianity, RunTimeEndian};

pub const CODE_LOAD: u32 = 0;
pub const CODE_MOVE: u32 = 1;
pub const DEBUG_INFO: u32 = 2;
pub const UNWINDING_INFO: u32 = 4;

/// The size of a record's header, which has the record's kind, size and time.
const HEADER_BYTES: usize = 16;
/// The size of a load record's header and fixed fields. The function's name and code follow them.
const LOAD_BYTES: usize = 56;
/// A record's kind must be below this number. Five kinds are defined, and the rest of the range is
/// left for future kinds.
const KINDS: u32 = 256;
/// A writer may pad a record to a multiple of so many bytes.
const ALIGNMENT: usize = 8;

/// An iterator over the byte ranges of a dump's whole records.
pub struct Records<'a> {
    pub bytes: &'a [u8],
    pub endian: RunTimeEndian,
    /// The id of the process that writes the dump.
    pub pid: u32,
    pub next: usize,
    /// Where the first bytes are that belong to no whole record.
    pub first_tear: Option<usize>,
}

impl Iterator for Records<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let length = self.bytes.len();
        while self.next < length {
            let start = self.next;
            let end = self.claimed_end(start).filter(|&end| end <= length);
            // A dump that is still being written may stop within the next header.
            let is_followed = |&end: &usize| length - end < 8 || self.claimed_end(end).is_some();
            let next_load = || (start + 1..length).find(|&at| self.is_load(at)).unwrap_or(length);
            self.next = end.filter(is_followed).unwrap_or_else(next_load);
            let whole_end = end.filter(|&end| end <= self.next);
            if whole_end != Some(self.next) {
                self.first_tear.get_or_insert(whole_end.unwrap_or(start));
            }
            if let Some(end) = whole_end {
                return Some(start..end);
            }
        }
        None
    }
}

impl Records<'_> {
    fn u32_at(&self, offset: usize) -> Option<u32> {
        Some(self.endian.read_u32(self.bytes.get(offset..offset + 4)?))
    }

    /// Where the record at `start` says that it ends, if those bytes can be a header.
    fn claimed_end(&self, start: usize) -> Option<usize> {
        let (kind, size) = (self.u32_at(start)?, self.u32_at(start + 4)? as usize);
        let is_sound = kind < KINDS && size >= HEADER_BYTES;
        // Machine code has many small numbers that look like a header, so a load record must also
        // be large enough for the code that it claims to hold.
        let is_too_small = || self.code_size(start).is_some_and(|code| code > size as u64);
        (is_sound && !(kind == CODE_LOAD && is_too_small())).then_some(start + size)
    }

    fn code_size(&self, load: usize) -> Option<u64> {
        Some(self.endian.read_u64(self.bytes.get(load + 40..load + 48)?))
    }

    /// Whether a load of this process starts here, whose size is that of its name and its code.
    fn is_load(&self, start: usize) -> bool {
        let adds_up = || {
            let name_end = self.claimed_end(start)?.checked_sub(self.code_size(start)? as usize)?;
            let name = self.bytes.get(start + LOAD_BYTES..name_end)?;
            Some(name.len() - memchr::memchr(0, name)? <= ALIGNMENT)
        };
        self.u32_at(start) == Some(CODE_LOAD)
            && self.u32_at(start + HEADER_BYTES) == Some(self.pid)
            && adds_up() == Some(true)
    }
}
