//! Takes a sample apart, and puts one together.

use hists_core::perf_data::marker;

use super::side_band;
use crate::kernel::attribute::{Attribute, Field};
use crate::record::{self, EventId, LARGEST_RECORD, Put, Record, Stamp, flag, kind};

/// The header, the id, the address and the stamp.
const COMMON_BYTES: usize = 48;

/// A made-up kernel function, such as `[kernel]`, for samples that have no real address.
pub struct Placeholder {
    name: &'static str,
    address: u64,
    chain: [[u8; 8]; 2],
}

impl Placeholder {
    pub const fn new(name: &'static str, address: u64) -> Self {
        Self { name, address, chain: [marker::KERNEL.to_ne_bytes(), address.to_ne_bytes()] }
    }

    /// Appends the record that gives the address its name.
    pub fn declare(&self, out: &mut Vec<u8>) {
        side_band::kernel_symbol(out, self.address, 16, self.name);
    }

    pub fn sample(&self) -> Sample<'_> {
        Sample {
            misc: flag::IN_KERNEL,
            ip: self.address,
            chain: self.chain.as_flattened(),
            ..Sample::default()
        }
    }
}

/// A sample. The fields that its event lacks are empty.
#[derive(Clone, Copy, Default)]
pub struct Sample<'a> {
    pub misc: u16,
    pub ip: u64,
    pub stamp: Stamp,
    pub period: u64,
    pub chain: &'a [u8],
    /// The raw data, such as a tracepoint's fields. Together with the 32-bit length before it, it
    /// fills a whole number of words.
    pub payload: &'a [u8],
    /// A word that says how wide the registers are, and then one for each.
    pub registers: &'a [u8],
    /// The part of the stack's copy that the kernel has filled.
    pub stack: &'a [u8],
}

impl<'a> Sample<'a> {
    pub fn parse(record: Record<'a>, attribute: &Attribute) -> Self {
        let (misc, ip, stamp) = (record.misc(), record.u64_at(16), record.stamp());
        let mut sample =
            Self { misc, ip, stamp, period: attribute.0.sample_period, ..Self::default() };
        let part = |start: usize, length: usize| record.0.get(start..start + length).unwrap_or(&[]);
        let mut next = COMMON_BYTES;
        if attribute.has(Field::Period) {
            sample.period = record.u64_at(next);
            next += 8;
        }
        if attribute.has(Field::CallChain) {
            sample.chain = part(next + 8, 8 * record.u64_at(next) as usize);
            next += 8 + sample.chain.len();
        }
        if attribute.has(Field::Payload) {
            sample.payload = part(next + 4, record.u32_at(next) as usize);
            next += 4 + sample.payload.len();
        }
        if attribute.has(Field::Registers) {
            if record.u64_at(next) != 0 {
                let count = attribute.0.sample_regs_user.count_ones() as usize;
                sample.registers = part(next, 8 + 8 * count);
            }
            next += sample.registers.len().max(8);
        }
        if attribute.has(Field::Stack) && record.u64_at(next) != 0 {
            let filled = record.u64_at(next + 8 + record.u64_at(next) as usize);
            sample.stack = part(next + 8, filled as usize);
        }
        sample
    }

    /// Appends the sample with the fields that `attribute` has. The kernel leaves room for the
    /// largest stack in every sample, whereas this one takes only as much as its stack needs.
    pub fn write(&self, out: &mut Vec<u8>, EventId(id): EventId, attribute: &Attribute) {
        let start = out.len();
        record::build(out, kind::SAMPLE, self.misc, |out| {
            out.u64(id).u64(self.ip).stamp(self.stamp);
            if attribute.has(Field::Period) {
                out.u64(self.period);
            }
            if attribute.has(Field::CallChain) {
                out.u64(self.chain.len() as u64 / 8).bytes(self.chain);
            }
            if attribute.has(Field::Payload) {
                out.u32((self.payload.len() as u32 + 4).next_multiple_of(8) - 4)
                    .bytes(self.payload);
                record::pad(out, start);
            }
            if attribute.has(Field::Registers) {
                out.bytes(if self.registers.is_empty() { &[0; 8] } else { self.registers });
            }
            if attribute.has(Field::Stack) {
                let room = LARGEST_RECORD.saturating_sub(out.len() - start + 16);
                let size = self.stack.len().min(room) / 8 * 8;
                out.u64(size as u64);
                if size > 0 {
                    out.bytes(&self.stack[..size]).u64(size as u64);
                }
            }
        });
    }

    /// The register at a position among those that the event records.
    pub fn register(&self, position: usize) -> u64 {
        Record(self.registers).u64_at(8 + 8 * position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::{Counter, Rate};

    #[test]
    fn a_written_sample_is_read_back_and_a_huge_stack_is_cut_to_fit() {
        let attribute = Attribute::new(Counter::CPU_CLOCK).with_rate(Rate::Hertz(9));
        let attribute = attribute.with(Field::Payload).with_stack_copy(0b11, 65528);
        let (chain, payload, registers) = (&[1; 16][..], &[2; 12][..], &[3; 24][..]);
        for (stack_bytes, kept) in [(0, 0), (64, 64), (65528, 65392)] {
            let (stack, mut out) = (&vec![4; stack_bytes], Vec::new());
            let sample =
                Sample { period: 7, chain, payload, registers, stack, ..Sample::default() };
            sample.write(&mut out, EventId::FIRST, &attribute);
            let read = Sample::parse(Record(&out), &attribute);
            assert_eq!(Record::size_in(&out), out.len());
            assert_eq!((read.period, read.chain, read.payload), (7, chain, payload));
            assert_eq!((read.registers, read.stack.len()), (registers, kept));
        }
    }
}
