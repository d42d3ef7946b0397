//! Reads and builds records.
//!
//! Every event of this stage has the same common fields. A sample starts with them, and any other
//! record of the kernel's ends with them, so they are found without knowing the event.

pub use hists_core::perf_data::{RECORD_HEADER_SIZE, flag, kind};

/// A record states its size in 16 bits, and is a whole number of words.
pub const LARGEST_RECORD: usize = 65528;
const TRAILER_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Task {
    pub pid: i32,
    pub tid: i32,
}

/// The id of an event in the recording. The kernel has one for each thread and processor, which
/// would not all fit in the header, so the reader replaces them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId(pub u64);

impl EventId {
    pub const FIRST: Self = Self::at(0);

    /// Readers take the id 0 for no id at all.
    pub const fn at(position: usize) -> Self {
        Self(position as u64 + 1)
    }
}

/// The common fields: who made a record, when and where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub task: Task,
    /// Zero for a record that describes the state before the recording began.
    pub time: u64,
    pub cpu: u32,
}

/// One whole record of the kernel's. The kernel is trusted to write records as it was asked to.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [u8]);

impl<'a> Record<'a> {
    fn first_in(bytes: &'a [u8]) -> Self {
        Self(&bytes[..Self::size_in(bytes)])
    }

    /// The size of the record that starts with this header.
    pub fn size_in(header: &[u8]) -> usize {
        u16::from_ne_bytes(Record(header).bytes_at(6)).into()
    }

    fn bytes_at<const N: usize>(self, offset: usize) -> [u8; N] {
        self.0.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    pub fn u32_at(self, offset: usize) -> u32 {
        u32::from_ne_bytes(self.bytes_at(offset))
    }

    pub fn i32_at(self, offset: usize) -> i32 {
        i32::from_ne_bytes(self.bytes_at(offset))
    }

    pub fn u64_at(self, offset: usize) -> u64 {
        u64::from_ne_bytes(self.bytes_at(offset))
    }

    pub fn task_at(self, offset: usize) -> Task {
        Task { pid: self.i32_at(offset), tid: self.i32_at(offset + 4) }
    }

    pub fn kind(self) -> u32 {
        self.u32_at(0)
    }

    pub fn misc(self) -> u16 {
        u16::from_ne_bytes(self.bytes_at(4))
    }

    pub fn has_flag(self, flag: u16) -> bool {
        self.misc() & flag != 0
    }

    fn id_offset(self) -> usize {
        if self.kind() == kind::SAMPLE { RECORD_HEADER_SIZE } else { self.0.len() - 8 }
    }

    /// The kernel's id of the event that made the record.
    pub fn id(self) -> u64 {
        self.u64_at(self.id_offset())
    }

    pub fn stamp(self) -> Stamp {
        // In a sample, the id and the address come first.
        let start = if self.kind() == kind::SAMPLE { 24 } else { self.0.len() - TRAILER_BYTES };
        Stamp {
            task: self.task_at(start),
            time: self.u64_at(start + 8),
            cpu: self.u32_at(start + 16),
        }
    }

    /// The number of records that this one reports as lost.
    pub fn lost_count(self) -> u64 {
        if self.kind() == kind::LOST { self.u64_at(16) } else { 0 }
    }

    /// Appends the record to `out`, as one of `event`.
    pub fn copy_to(self, out: &mut Vec<u8>, EventId(id): EventId) {
        let start = out.len();
        out.extend_from_slice(self.0);
        let in_body = match self.kind() {
            kind::LOST => Some(RECORD_HEADER_SIZE),
            kind::THROTTLE | kind::UNTHROTTLE => Some(RECORD_HEADER_SIZE + 8),
            _ => None,
        };
        for offset in in_body.into_iter().chain([self.id_offset()]) {
            out[start + offset..][..8].copy_from_slice(&id.to_ne_bytes());
        }
    }
}

/// Appends numbers and texts to a buffer.
pub trait Put {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self;

    fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_ne_bytes())
    }

    fn i32(&mut self, number: i32) -> &mut Self {
        self.bytes(&number.to_ne_bytes())
    }

    fn u64(&mut self, number: u64) -> &mut Self {
        self.bytes(&number.to_ne_bytes())
    }

    fn task(&mut self, Task { pid, tid }: Task) -> &mut Self {
        self.i32(pid).i32(tid)
    }

    fn stamp(&mut self, Stamp { task, time, cpu }: Stamp) -> &mut Self {
        self.task(task).u64(time).u32(cpu).u32(0)
    }

    /// The text, and at least one NUL up to a whole number of words.
    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.bytes(text).bytes(&[0; 8][text.len() % 8..])
    }
}

impl Put for Vec<u8> {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }
}

/// Appends a record whose body `fill` appends. A body that is too large for a record is left out.
pub fn build(out: &mut Vec<u8>, kind: u32, misc: u16, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.u32(kind).bytes(&misc.to_ne_bytes()).bytes(&[0; 2]);
    fill(out);
    pad(out, start);
    match u16::try_from(out.len() - start) {
        Ok(size) => out[start + 6..][..2].copy_from_slice(&size.to_ne_bytes()),
        Err(_) => out.truncate(start),
    }
}

/// Like [`build`], for the types that the kernel writes, which end with the common fields.
pub fn build_stamped(
    out: &mut Vec<u8>,
    (kind, misc): (u32, u16),
    stamp: Stamp,
    fill: impl FnOnce(&mut Vec<u8>),
) {
    build(out, kind, misc, |out| {
        let start = out.len();
        fill(out);
        pad(out, start);
        out.stamp(stamp).u64(EventId::FIRST.0);
    });
}

/// Makes the bytes from `start` on a whole number of words.
pub fn pad(out: &mut Vec<u8>, start: usize) {
    out.resize(start + (out.len() - start).next_multiple_of(8), 0);
}

/// Records of several rings, to be taken in the order of their times.
#[derive(Default)]
pub struct Sorter {
    bytes: Vec<u8>,
    /// The time and the offset of each record.
    entries: Vec<(u64, usize)>,
}

impl Sorter {
    pub fn add(&mut self, record: Record) {
        self.entries.push((record.stamp().time, self.bytes.len()));
        self.bytes.extend_from_slice(record.0);
    }

    /// The records that it holds, in no order.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.entries.iter().map(|&(_, offset)| Record::first_in(&self.bytes[offset..]))
    }

    /// Passes on the records from before `time`, and keeps the others.
    pub fn take_before(&mut self, time: u64, mut take: impl FnMut(Record)) {
        // A stable sort is quick on the sorted runs of the rings.
        self.entries.sort_by_key(|&(time, _)| time);
        let mut later = Self::default();
        for (own_time, offset) in self.entries.drain(..) {
            let record = Record::first_in(&self.bytes[offset..]);
            if own_time < time { take(record) } else { later.add(record) }
        }
        self.bytes.clear();
        self.bytes.extend(later.bytes);
        self.entries.extend(later.entries);
    }
}
