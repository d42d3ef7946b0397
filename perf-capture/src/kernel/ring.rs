//! A ring buffer that the kernel fills with the records of one processor.
//!
//! The first page holds two positions, which only ever grow: the *head*, up to which the kernel has
//! written, and the *tail*, up to which we have read. The kernel never writes over the bytes
//! between them. When the ring is full, it drops records, and reports their number before the next
//! one that fits.

#![allow(unsafe_code)]

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::attribute::Attribute;
use super::calls::OpenEvent;
use crate::events::Counter;
use crate::record::{LARGEST_RECORD, RECORD_HEADER_SIZE, Record, kind};

/// Counts of the records that were read from some rings, and of those that were lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub taken: u64,
    /// The lost records that the kernel has reported since the recording's start.
    pub lost: u64,
    pub lost_before_start: u64,
    /// Whether a ring has been so full that there may be a loss which is yet to be reported.
    pub may_have_overflowed: bool,
}

impl Tally {
    pub fn plus(self, other: Self) -> Self {
        Self {
            taken: self.taken + other.taken,
            lost: self.lost + other.lost,
            lost_before_start: self.lost_before_start + other.lost_before_start,
            may_have_overflowed: self.may_have_overflowed || other.may_have_overflowed,
        }
    }
}

pub struct Ring {
    /// The event that the ring belongs to. It is a dummy of our own process, so that the ring
    /// outlives any recorded thread.
    pub owner: OpenEvent,
    pub cpu: i32,
    memory: MmapRaw,
    size: usize,
    /// A buffer in which a record that wraps around the ring's end is put together.
    joined: Vec<u8>,
    pub tally: Tally,
    /// Whether no record has come since [`Self::start_afresh`].
    is_fresh: bool,
}

impl Ring {
    /// A ring of `size` bytes, which is a power of two. It wakes its reader after every
    /// `wake_bytes`.
    pub fn new(cpu: i32, size: usize, wake_bytes: usize) -> io::Result<Self> {
        let mut attribute = Attribute::new(Counter::DUMMY).in_user_space_only();
        attribute.0.set_watermark(1);
        attribute.0.wakeup_watermark = wake_bytes as u32;
        let owner = OpenEvent::open(attribute, std::process::id() as i32, cpu)?;
        let length = rustix::param::page_size() + size;
        let memory = MmapOptions::new().len(length).map_raw(owner.as_fd().as_raw_fd())?;
        Ok(Self {
            owner,
            cpu,
            memory,
            size,
            joined: Vec::new(),
            tally: Tally::default(),
            is_fresh: false,
        })
    }

    fn position(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: The offset is that of an aligned word of the first page, which is mapped as long
        // as `self` lives, and which the kernel too reads and writes only as a whole.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }

    /// The position up to which the kernel has written by now.
    pub fn head(&self) -> Head {
        Head(self.position(offset_of!(perf_event_mmap_page, data_head)).load(Ordering::Acquire))
    }

    /// Drops the records so far. Any that did not fit are not counted as lost by the recording.
    pub fn start_afresh(&mut self) {
        // The first round makes room, and the second takes what the kernel reports on finding room.
        for _ in 0..2 {
            self.drain(self.head(), |_| {});
        }
        let lost_before_start = self.tally.lost + self.tally.lost_before_start;
        (self.tally, self.is_fresh) = (Tally { lost_before_start, ..Tally::default() }, true);
    }

    /// Passes each unread record before `head` to `take`, and gives its room back to the kernel.
    pub fn drain(&mut self, head: Head, mut take: impl FnMut(Record)) {
        let tail = self.position(offset_of!(perf_event_mmap_page, data_tail));
        let room =
            self.size.saturating_sub((self.head().0 - tail.load(Ordering::Relaxed)) as usize);
        let (mut tally, mut is_fresh) = (self.tally, self.is_fresh);
        tally.may_have_overflowed |= room <= LARGEST_RECORD + self.size / 4;
        self.for_each_unread(head, |record| {
            if std::mem::take(&mut is_fresh) && record.kind() == kind::LOST {
                tally.lost_before_start += record.lost_count();
            } else {
                tally.taken += 1;
                tally.lost += record.lost_count();
                take(record);
            }
        });
        (self.tally, self.is_fresh) = (tally, is_fresh);
    }

    fn for_each_unread(&mut self, Head(head): Head, mut take: impl FnMut(Record)) {
        let mut joined = std::mem::take(&mut self.joined);
        let tail = self.position(offset_of!(perf_event_mmap_page, data_tail));
        let mut next = tail.load(Ordering::Relaxed);
        while next < head {
            let size = Record::size_in(self.unread(next, RECORD_HEADER_SIZE));
            if size < RECORD_HEADER_SIZE || size as u64 > head - next {
                // The kernel writes no such record. Nothing after it could be trusted.
                tail.store(head, Ordering::Release);
                break;
            }
            let start = self.unread(next, size);
            if start.len() == size {
                take(Record(start));
            } else {
                joined.clear();
                joined.extend_from_slice(start);
                joined.extend_from_slice(self.unread(0, size - start.len()));
                take(Record(&joined));
            }
            next += size as u64;
            tail.store(next, Ordering::Release);
        }
        self.joined = joined;
    }

    /// The `length` bytes at a position between tail and head, as far as they precede the ring's
    /// end.
    fn unread(&self, position: u64, length: usize) -> &[u8] {
        let offset = position as usize & (self.size - 1);
        let first_page = self.memory.len() - self.size;
        // SAFETY: The bytes lie within the mapping, and the kernel leaves them alone until the tail
        // has passed them, by when `drain` has dropped the slice.
        unsafe {
            let start = self.memory.as_ptr().add(first_page + offset);
            std::slice::from_raw_parts(start, length.min(self.size - offset))
        }
    }
}

/// A value that the head of a ring has had.
#[derive(Clone, Copy)]
pub struct Head(u64);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::Rate;
    use crate::kernel::calls::CALLING_THREAD;
    use crate::kernel::machine;

    /// Takes a page fault on each of many pages.
    fn fault() {
        let mut pages = MmapOptions::new().len(1 << 20).map_anon().unwrap();
        pages.chunks_mut(rustix::param::page_size()).for_each(|page| page[0] = 1);
        std::hint::black_box(&pages);
    }

    #[test]
    #[ignore = "needs the right to record"]
    fn only_losses_since_the_start_count() {
        let faults = Counter { kind: 1, config: 2 };
        let attribute = Attribute::new(faults).with_rate(Rate::Period(1)).in_user_space_only();
        let attribute = attribute.with_stack_copy(1, 2048);
        let (mut rings, mut events) = (Vec::new(), Vec::new());
        for cpu in machine::online_cpus() {
            let ring = rings.push_mut(Ring::new(cpu, rustix::param::page_size(), 1).unwrap());
            let event = events.push_mut(OpenEvent::open(attribute, CALLING_THREAD, cpu).unwrap());
            event.write_to(&ring.owner).unwrap();
        }
        let mut overflow_and_drain = |starts_afresh: bool| {
            events.iter().for_each(|event| event.set_enabled(true).unwrap());
            (0..8).for_each(|_| fault());
            events.iter().for_each(|event| event.set_enabled(false).unwrap());
            for ring in &mut rings {
                if starts_afresh { ring.start_afresh() } else { ring.drain(ring.head(), |_| {}) }
            }
            rings.iter().map(|ring| ring.tally).fold(Tally::default(), Tally::plus)
        };
        assert_eq!(overflow_and_drain(true), Tally::default());
        // The first loss is reported now. The second is not, as no record has followed it.
        let second = overflow_and_drain(false);
        assert!(second.lost == 0 && second.taken > 0 && second.may_have_overflowed, "{second:?}");
    }
}
