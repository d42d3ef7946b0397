//! Decodes the traces of Arm's Statistical Profiling Extension (SPE) into ordinary samples.
//!
//! With SPE the processor itself picks an operation now and then, and writes packets about it to a
//! buffer. The recorder saves each buffer in blocks, which follow `AUXTRACE` records. One operation
//! becomes a sample of each event that it belongs to. A load that missed the first-level cache is
//! thus a sample of `l1d-miss`, `l1d-access`, `memory` and `instructions`.
//!
//! A block is saved when its buffer fills, so the recorder's rounds say nothing of its age. Blocks
//! are therefore only collected while the recording is read. When all mappings and context switches
//! are known, the buffers are merged by time, and written as chunks of sample records. The rest of
//! the stage treats those like the kernel's.

mod buffer;
mod faults;
mod itrace;
mod metadata;
mod packets;
mod samples;
mod source;
mod threads;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hists_core::model::Note;
use hists_symbols::bytes::Bytes;
use rustc_hash::FxHashMap;

use buffer::{Block, Buffer, TimedOperation};
use faults::TraceFaults;
pub use itrace::{ALL_EVENTS, Itrace};
use metadata::{Clock, Metadata};
use samples::{Circumstances, SampleWriter};
use threads::Schedules;

use crate::format::{Builder, Events, Order, Record, kind};

const CHUNK_BYTES: usize = 128 << 10;

/// Sample records, with the times of the earliest and the latest.
pub struct DecodedSamples {
    pub records: Vec<u8>,
    pub count: usize,
    pub times: (u64, u64),
}

/// The block whose bytes are being read.
struct Arriving {
    buffer: usize,
    saved_at: u64,
    missing: u64,
    /// Its bytes so far, if they do not come at once.
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct SpeDecoder {
    /// The events to make. With `None`, traces are skipped.
    pub itrace: Option<Itrace>,
    /// Whether a load without a data source packet has the code 0, as it does in perf.
    pub like_perf: bool,
    /// Set once an `AUXTRACE_INFO` record has shown that the recording has an SPE trace.
    setup: Option<(Metadata, SampleWriter)>,
    clock: Option<Clock>,
    /// The latest time at which the kernel said that a buffer had new data.
    last_filled: u64,
    schedules: Schedules,
    buffers: Vec<Buffer>,
    /// The position of each buffer, by its processor and its thread.
    positions: FxHashMap<(i32, i32), usize>,
    arriving: Option<Arriving>,
    /// The size of the blocks that are not mapped from a file.
    pub held_bytes: usize,
    /// The time of each buffer's current operation, with the buffer's position.
    earliest: BinaryHeap<Reverse<(u64, usize)>>,
    operations: u64,
    faults: TraceFaults,
}

impl SpeDecoder {
    pub fn is_active(&self) -> bool {
        self.setup.is_some()
    }

    /// Reads any record that bears on decoding. Returns `None` if it is malformed.
    pub fn read_record(&mut self, record: &Record, events: &mut Events) -> Option<()> {
        match (record.kind, &self.itrace, self.is_active()) {
            (kind::TIME_CONV, ..) => self.clock = Clock::parse(record.body),
            (kind::AUXTRACE_INFO, Some(itrace), false) if Metadata::is_of_spe(record.body) => {
                let metadata = Metadata::parse(record.body)?;
                let writer = SampleWriter::declare(itrace, metadata.pmu, events)?;
                self.setup = Some((metadata, writer));
            }
            (kind::SWITCH | kind::SWITCH_CPU_WIDE, _, true) => {
                self.schedules.add_switch(record, events);
            }
            (kind::AUX, _, true) => {
                self.faults.add_flags(record.body.at(16)?.u64()?);
                self.last_filled = self.last_filled.max(events.trailer(record).time);
            }
            _ => {}
        }
        Some(())
    }

    /// Expects the block that follows this `AUXTRACE` record. `latest` is the latest time of any
    /// record so far. Returns `None` if the block will be skipped.
    pub fn begin_block(&mut self, record: &Record, length: u64, latest: u64) -> Option<()> {
        let mut ids = record.body.at(28).filter(|_| self.is_active())?;
        let (tid, cpu) = (ids.i32()?, ids.i32()?.max(-1));
        self.end_block();
        let buffer = *self.positions.entry((cpu, tid)).or_insert_with(|| {
            self.buffers.push(Buffer::new(cpu, tid));
            self.buffers.len() - 1
        });
        let saved_at = latest.max(self.last_filled);
        let arriving = Arriving { buffer, saved_at, missing: length, bytes: Vec::new() };
        self.arriving = (length > 0).then_some(arriving);
        Some(())
    }

    /// Takes the next bytes of the expected block, if one is expected.
    pub fn continue_block(&mut self, bytes: &Bytes) {
        let Some(arriving) = &mut self.arriving else { return };
        arriving.missing = arriving.missing.saturating_sub(bytes.len() as u64);
        if bytes.is_mapped() {
            let block = Block { bytes: bytes.clone(), saved_at: arriving.saved_at };
            self.buffers[arriving.buffer].blocks.push_back(block);
        } else {
            arriving.bytes.extend_from_slice(bytes);
        }
        if arriving.missing == 0 {
            self.end_block();
        }
    }

    /// Keeps as much of the expected block as has come.
    pub fn end_block(&mut self) {
        if let Some(Arriving { buffer, saved_at, bytes, .. }) = self.arriving.take()
            && !bytes.is_empty()
        {
            self.held_bytes += bytes.len();
            self.buffers[buffer].blocks.push_back(Block { bytes: bytes.into(), saved_at });
        }
    }

    /// The bytes of the blocks that wait.
    pub fn waiting_blocks(&mut self) -> impl Iterator<Item = &mut Bytes> {
        self.buffers.iter_mut().flat_map(|it| &mut it.blocks).map(|block| &mut block.bytes)
    }

    /// Prepares to decode the blocks that have come. `cpuid` is that of the recording's header.
    pub fn start(&mut self, cpuid: &str) {
        if let Some((metadata, _)) = &mut self.setup {
            metadata.learn_cpuid(cpuid);
        }
        self.schedules.sort();
        self.held_bytes = 0;
        for (position, buffer) in self.buffers.iter_mut().enumerate() {
            self.schedules.forget_before(buffer.cpu, buffer.last_time);
            if buffer.current.is_none() {
                self.earliest.extend(buffer.advance(self.clock).map(|at| Reverse((at, position))));
            }
        }
    }

    /// The next chunk of samples. `process_of` gives the process of a thread at a time.
    pub fn decode(
        &mut self,
        order: Order,
        process_of: impl Fn(i32, u64) -> Option<i32>,
    ) -> Option<DecodedSamples> {
        let (metadata, writer) = self.setup.as_ref()?;
        let (mut records, mut count, mut times) = (Builder::new(order), 0, (u64::MAX, 0));
        while records.bytes.len() < CHUNK_BYTES
            && let Some(Reverse((_, position))) = self.earliest.pop()
        {
            let buffer = &mut self.buffers[position];
            let timed @ TimedOperation { mut operation, time, has_own_time } = buffer.current?;
            self.operations += 1;
            if self.operations.is_multiple_of(writer.period()) {
                let known = known_thread(&timed, buffer, &self.schedules);
                self.faults.without_thread += u64::from(known.is_none());
                self.faults.without_time += u64::from(!has_own_time);
                let (tid, cpu) = (known.unwrap_or(buffer.tid), buffer.cpu);
                operation.source = operation.source.or(self.like_perf.then_some(0));
                let data_source = source::data_source(&operation, metadata.codes_of(cpu));
                let pid = process_of(tid, time).unwrap_or(-1);
                let circumstances = Circumstances { pid, tid, cpu, time, data_source };
                count += writer.write(&operation, &circumstances, &mut records);
                times = (times.0.min(time), times.1.max(time));
            }
            self.earliest.extend(buffer.advance(self.clock).map(|at| Reverse((at, position))));
        }
        (count > 0).then(|| DecodedSamples { records: records.take(), count, times })
    }

    /// The lines for the trust summary, once the whole recording has been decoded.
    pub fn notes(&mut self, has_times: bool) -> Vec<Note> {
        self.buffers.iter_mut().for_each(|buffer| buffer.reader.abandon());
        let damaged = self.buffers.iter().map(|buffer| buffer.reader.damaged).sum();
        self.faults.notes(damaged, has_times)
    }
}

/// The thread that ran the operation, if the recording tells.
fn known_thread(timed: &TimedOperation, buffer: &Buffer, schedules: &Schedules) -> Option<i32> {
    if buffer.cpu < 0 {
        return Some(buffer.tid);
    }
    let by_switches = || schedules.thread_at(buffer.cpu, timed.time).filter(|_| timed.has_own_time);
    timed.operation.tid.or_else(by_switches).or(buffer.last_context)
}
