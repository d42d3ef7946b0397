//! A ring buffer that the kernel fills with the records of one processor.
//!
//! The first page holds two positions, which only ever grow: the *head*, up to which the kernel has
//! written, and the *tail*, up to which we have read. The kernel never writes over the bytes between
//! them. When the ring is full, it drops records and counts them.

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
use crate::format::record::{HEADER_BYTES, Record};

pub struct Ring {
    /// The event that the ring belongs to. It is a dummy of our own process, so that the ring
    /// outlives any recorded thread.
    pub owner: OpenEvent,
    pub cpu: i32,
    memory: MmapRaw,
    size: usize,
    /// Room for a record that goes on at the ring's start.
    joined: Vec<u8>,
}

impl Ring {
    /// A ring of `size` bytes, which is a power of two. It wakes its reader after every `wake_bytes`.
    pub fn new(cpu: i32, size: usize, wake_bytes: usize) -> io::Result<Self> {
        let mut attribute = Attribute::new(Counter::DUMMY).in_user_space_only();
        attribute.0.set_watermark(1);
        attribute.0.wakeup_watermark = wake_bytes as u32;
        let owner = OpenEvent::open(attribute, std::process::id() as i32, cpu)?;
        let length = rustix::param::page_size() + size;
        let memory = MmapOptions::new().len(length).map_raw(owner.as_fd().as_raw_fd())?;
        Ok(Self { owner, cpu, memory, size, joined: Vec::new() })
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

    /// Passes each unread record before `head` to `take`, and gives its room back to the kernel.
    pub fn drain(&mut self, Head(head): Head, mut take: impl FnMut(Record)) {
        let mut joined = std::mem::take(&mut self.joined);
        let tail = self.position(offset_of!(perf_event_mmap_page, data_tail));
        let mut next = tail.load(Ordering::Relaxed);
        while next < head {
            let size = Record::size_in(self.unread(next, HEADER_BYTES));
            if size < HEADER_BYTES || size as u64 > head - next {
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

    /// The `length` bytes at a position between tail and head, as far as they precede the ring's end.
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
