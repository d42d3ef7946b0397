//! The packets of a profiling buffer, as the Arm architecture defines them.
//!
//! A packet is a header of one byte, or two if it is *extended*, and a little-endian payload. Bits
//! 5 and 4 of the header give the payload's size. The packets up to an end packet or a timestamp
//! describe one sampled operation, as here a load that took 50 cycles:
//!
//! ```text
//! b0 00 10 40 00 00 00 00 80   address 0, the program counter: 0x401000
//! 49 00                        operation: a load
//! 52 06 00                     events: it retired, and accessed the first-level cache
//! 98 32 00                     counter 0, the total latency
//! b2 00 50 00 00 00 00 00 00   address 2, the data's: 0x5000
//! 01                           end
//! ```

/// The header of the program counter's packet, with which processors begin each operation.
const PROGRAM_COUNTER: u8 = 0xb0;
/// The bits of an address packet that are the address. The rest are a tag or a privilege level.
const ADDRESS_BITS: u64 = (1 << 56) - 1;

/// What can happen to an operation, by its bit in the events packet.
#[derive(Clone, Copy)]
pub enum Outcome {
    L1Access = 2,
    L1Miss = 3,
    TlbAccess = 4,
    TlbMiss = 5,
    LastLevelAccess = 8,
    LastLevelMiss = 9,
    RemoteAccess = 10,
    PartialPredicate = 17,
    EmptyPredicate = 18,
    L2Access = 19,
    L2Miss = 20,
    Modified = 21,
    RecentlyFetched = 22,
    Snooped = 23,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Other,
    Load,
    Store,
    Branch,
}

/// One sampled operation. A number that it lacks is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operation {
    pub ip: u64,
    pub class: Class,
    subclass: u8,
    events: u64,
    /// The cycles from its dispatch to its completion.
    pub latency: u64,
    pub data_address: u64,
    pub physical_address: u64,
    pub branch_target: u64,
    /// Where a load found its data, in a code that each kind of core defines for itself.
    pub source: Option<u64>,
    /// Linux keeps the thread's id in the context register.
    pub tid: Option<i32>,
    /// In ticks of the system counter.
    pub timestamp: Option<u64>,
}

impl Operation {
    pub fn had(&self, outcome: Outcome) -> bool {
        self.events >> outcome as u32 & 1 != 0
    }

    pub fn accesses_memory(&self) -> bool {
        matches!(self.class, Class::Load | Class::Store)
    }

    /// For a vector operation, perf's letter for its predicate and the name of its extension.
    pub fn simd(&self) -> Option<(u8, &'static [u8; 3])> {
        let fits = |mask, bits| self.subclass & mask == bits;
        let (is_other, is_access) = (self.class == Class::Other, self.accesses_memory());
        let (letter, extension) = if is_other && fits(0x89, 0x08) || is_access && fits(0x0a, 0x08) {
            let is_predicated = fits(0x04, 0x04);
            (if is_predicated { b'f' } else { b'd' }, b"SVE")
        } else if is_other && fits(0x89, 0x88) {
            (b'.', b"SME")
        } else if is_other && fits(0xfc, 0x04) || is_access && fits(0xfe, 0x04) {
            (b'.', b"ASE")
        } else {
            return None;
        };
        Some(match (self.had(Outcome::EmptyPredicate), self.had(Outcome::PartialPredicate)) {
            (true, _) => (b'e', extension),
            (_, true) => (b'p', extension),
            _ => (letter, extension),
        })
    }
}

enum Packet {
    Padding,
    End,
    Timestamp(u64),
    Events(u64),
    Source(u64),
    Context(u64),
    Kind { class: u8, subclass: u8 },
    Address { index: u8, payload: u64 },
    Counter { index: u8, count: u64 },
}

impl Packet {
    /// The packet at `offset` and its length. `None` if it is cut short or has no valid header.
    #[inline]
    fn parse(bytes: &[u8], offset: usize) -> Option<(Self, usize)> {
        let (header, index, header_length) = match *bytes.get(offset..)? {
            [0x00, ..] => return Some((Self::Padding, 1)),
            [0x01, ..] => return Some((Self::End, 1)),
            // The first version of SPE can also pad up to a multiple of a power of two.
            [first @ 0x20..=0x2f, 0x00, ..] => {
                let end = (offset + 2).next_multiple_of(2 << (first & 0xf));
                return Some((Self::Padding, end - offset));
            }
            [first @ 0x20..=0x23, second @ (0x98..=0x9f | 0xb0..=0xb7), ..] => {
                (second, (first & 3) << 3 | second & 7, 2)
            }
            [header, ..] => (header, header & 7, 1),
            [] => return None,
        };
        let payload = bytes.get(offset + header_length..)?.get(..1 << (header >> 4 & 3))?;
        let value = payload.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let packet = match header {
            0x71 => Self::Timestamp(value),
            0x42 | 0x52 | 0x62 | 0x72 => Self::Events(value),
            0x43 | 0x53 | 0x63 | 0x73 => Self::Source(value),
            0x64..=0x67 => Self::Context(value),
            0x48..=0x4b => Self::Kind { class: header & 3, subclass: value as u8 },
            0x98..=0x9f => Self::Counter { index, count: value },
            0xb0..=0xb7 => Self::Address { index, payload: value },
            _ => return None,
        };
        Some((packet, header_length + payload.len()))
    }
}

/// Gathers packets into operations. An operation may go on in the next block of its buffer.
#[derive(Default)]
pub struct PacketReader {
    /// The operation so far, once it has a packet.
    partial: Option<Operation>,
    has_ip: bool,
    /// The number of places at which an operation had to be dropped.
    pub damaged: u64,
}

impl PacketReader {
    /// Reads the next whole operation, and moves `offset` past it. `None` at the end of `bytes`.
    pub fn next(&mut self, bytes: &[u8], offset: &mut usize) -> Option<Operation> {
        while *offset < bytes.len() {
            let Some((packet, length)) = Packet::parse(bytes, *offset) else {
                (self.partial, self.has_ip, self.damaged) = (None, false, self.damaged + 1);
                *offset = next_operation(bytes, *offset + 1);
                continue;
            };
            *offset += length;
            if let Some(operation) = self.add(packet) {
                return Some(operation);
            }
        }
        None
    }

    /// Drops an operation that has not been completed.
    pub fn abandon(&mut self) {
        self.damaged += u64::from(self.partial.take().is_some());
        self.has_ip = false;
    }

    /// Returns the operation if `packet` completes it.
    #[inline]
    fn add(&mut self, packet: Packet) -> Option<Operation> {
        match packet {
            Packet::Padding => return None,
            Packet::End | Packet::Timestamp(_) if !self.has_ip => {
                self.abandon();
                return None;
            }
            // A buffer that fills up can end within an operation.
            Packet::Address { index: 0, .. } if self.has_ip => self.abandon(),
            _ => {}
        }
        let operation = self.partial.get_or_insert_default();
        let is_last = matches!(packet, Packet::End | Packet::Timestamp(_));
        match packet {
            Packet::Timestamp(ticks) => operation.timestamp = Some(ticks),
            Packet::Events(events) => operation.events = events,
            Packet::Source(code) => operation.source = Some(code),
            Packet::Context(tid) => operation.tid = Some(tid as i32),
            Packet::Kind { class, subclass } => {
                operation.subclass = subclass;
                operation.class = match (class, subclass & 1) {
                    (1, 0) => Class::Load,
                    (1, _) => Class::Store,
                    (2, _) => Class::Branch,
                    _ => Class::Other,
                };
            }
            Packet::Address { index: 0, payload } => {
                (operation.ip, self.has_ip) = (virtual_address(payload), true);
            }
            Packet::Address { index: 1, payload } => {
                operation.branch_target = virtual_address(payload);
            }
            Packet::Address { index: 2, payload } => {
                operation.data_address = virtual_address(payload);
            }
            Packet::Address { index: 3, payload } => {
                operation.physical_address = payload & ADDRESS_BITS;
            }
            Packet::Counter { index: 0, count } => operation.latency = count,
            Packet::Address { .. } | Packet::Counter { .. } | Packet::Padding | Packet::End => {}
        }
        self.has_ip &= !is_last;
        self.partial.take_if(|_| is_last)
    }
}

/// The top byte of a virtual address repeats its bit 55, which is set in the kernel's half.
fn virtual_address(payload: u64) -> u64 {
    ((payload << 8).cast_signed() >> 8).cast_unsigned()
}

/// The offset at which reading can go on after damage: that of the next program counter. Four of
/// that packet's bits are always zero, which tells it from most bytes that only look like it.
fn next_operation(bytes: &[u8], from: usize) -> usize {
    let is_start = |packet: &[u8]| packet[0] == PROGRAM_COUNTER && packet[8] & 0x0f == 0;
    bytes[from..].windows(9).position(is_start).map_or(bytes.len(), |distance| from + distance)
}
