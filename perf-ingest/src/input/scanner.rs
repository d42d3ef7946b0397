//! The first pass over the records. It cuts them into chunks, and reads every record that is not a
//! sample. Of a sample it reads only the size and the time.
//!
//! Every record has a *moment*: its time or, in a recording without times, its position. Changes to
//! the machine, such as mappings, are sorted by their moments. Samples are never sorted, and each
//! is later looked up in the machine as it was at the sample's moment.

use std::collections::VecDeque;
use std::io::{self, Write};

use hists_core::perf_data::{UPDATE_OF_NAME, flag};
use rustc_hash::FxHashMap;

use super::Bytes;
use super::framing::Framing;
use super::survey::Survey;
use crate::format::{
    Attribute, Change, Cursor, Events, Features, Order, Record, ThreadEvent, Words, kind,
};
use crate::hardware::spe::{DecodedSamples, SpeDecoder};

/// The limit on tracing data, which is several times what the formats of all tracepoints take.
/// Larger data is skipped.
const MAX_TRACING_DATA: u64 = 64 << 20;

/// A range of whole records with at least one sample. One worker decodes it. With
/// [`Scanner::keeps_all_records`], a chunk may also have no sample, or be part of a payload.
#[derive(Debug)]
pub struct Chunk {
    pub bytes: Bytes,
    /// The chunk's offset in its file, or the offset of the compressed data that held it.
    pub offset: u64,
    /// The total size of the records that were scanned before this chunk.
    pub position: u64,
    /// The moments of the earliest and the latest sample.
    pub moments: (u64, u64),
    pub samples: usize,
}

/// Why [`Scanner::scan`] returned.
pub(super) enum Stop {
    /// The chunk is large enough.
    Full,
    /// No whole record is left.
    Starved,
    /// The next bytes, of this number, are not records.
    Payload(u64),
    Compressed(Bytes),
    Damaged(&'static str),
}

/// A place at which the reading of a file had to stop.
#[derive(Debug, PartialEq, Eq)]
pub struct Damage {
    /// The file's name, if the recording is a folder.
    pub file: Option<String>,
    pub offset: u64,
    pub cause: &'static str,
}

/// What went wrong while recording or since, as far as the records show.
#[derive(Debug, Default)]
pub struct Incidents {
    /// The recorder never wrote the size of the data.
    pub unfinished: bool,
    /// The header of a shrunk recording says that records are missing at its end.
    pub ends_early: bool,
    pub damage: Vec<Damage>,
    /// The offset of a feature that could not be read.
    pub broken_feature: Option<u64>,
    /// The number of malformed records, and the offset of the first.
    pub malformed: Option<(u64, u64)>,
    pub lost_samples: u64,
    pub lost_records: u64,
    pub throttles: u64,
    pub trace_bytes: u64,
    /// The user stopped the reading of a file.
    pub interrupted: bool,
}

impl Incidents {
    /// Whether the recording has fewer records than its recorder got from the kernel.
    pub fn lack_records(&self) -> bool {
        self.unfinished || self.ends_early || !self.damage.is_empty()
    }

    pub fn add_malformed(&mut self, count: u64, offset: u64) {
        self.malformed.get_or_insert((0, offset)).0 += count;
    }
}

/// All that has been learnt from the records so far, and the chunks that await conversion.
#[derive(Default)]
pub struct Scanner {
    pub order: Order,
    pub events: Events,
    pub features: Features,
    pub incidents: Incidents,
    pub chunks: VecDeque<Chunk>,
    /// The bytes in `chunks` that are not mapped from a file.
    pub held_bytes: usize,
    /// The paths of control groups, by id.
    pub cgroups: FxHashMap<u64, String>,
    pub spe: SpeDecoder,
    /// Set on a second pass over a file, whose other records have been read already.
    pub replaying: bool,
    /// Whether every byte is kept in a chunk, as is needed to write the recording anew.
    pub keeps_all_records: bool,
    /// Whether each [`ThreadEvent`] counts as a sample, and so is kept in a chunk.
    pub keeps_thread_events: bool,
    /// Whether any of the thread events that were kept is a context switch.
    pub has_switch_records: bool,
    /// The types of the records, other than samples, that are also put in `kept_aside`.
    pub kinds_kept_aside: Vec<u32>,
    /// Whether records of every such type are.
    pub keeps_all_aside: bool,
    /// Those records with their moments, until someone takes them.
    pub kept_aside: Vec<(u64, Bytes)>,
    changes: Vec<(u64, Change)>,
    /// User call chains that were recorded after their samples, by thread and cookie.
    deferred: FxHashMap<(i32, u64), (u64, Bytes)>,
    position: u64,
    latest: u64,
    latest_of_last_round: u64,
    settled: u64,
}

impl Scanner {
    pub fn new(order: Order, events: Events, features: Features, incidents: Incidents) -> Self {
        Self { order, events, features, incidents, ..Self::default() }
    }

    /// Scans at most one chunk from the start of `bytes`, and returns its length.
    pub(super) fn scan(
        &mut self,
        bytes: &Bytes,
        offset: u64,
        survey: &mut Survey,
    ) -> (usize, Stop) {
        let time_offset = self.events.common_time_offset().filter(|_| self.order == Order::Little);
        if let Some(time_offset) = time_offset {
            survey.look_ahead(bytes, time_offset);
        }
        let limit = survey.chunk_limit();
        let all = &bytes[..];
        let mut samples = SampleTally { count: 0, moments: SampleTally::NO_MOMENTS };
        let mut used = 0;
        let stop = loop {
            if let Some(time_offset) = time_offset {
                let run = survey.run(all, used, time_offset);
                samples.add(run.samples, run.times);
                used += run.bytes;
            }
            if used >= limit {
                break Stop::Full;
            }
            let record = match Record::first(&all[used..], self.order) {
                Ok(Some(record)) => record,
                Ok(None) => break Stop::Starved,
                Err(cause) => break Stop::Damaged(cause),
            };
            let start = used;
            used += record.size();
            if record.kind == kind::SAMPLE {
                let moment =
                    self.moment(|| self.events.time_of_sample(&record).unwrap_or(0), start);
                samples.add(1, (moment, moment));
                continue;
            }
            // Taking the address of a copy lets the compiler keep a sample's `record` in registers.
            let record = &{ record };
            self.keep_if_thread_event(record, &mut samples);
            self.latest = self.latest.max(samples.moments.1);
            if self.keeps_all_aside || self.kinds_kept_aside.contains(&record.kind) {
                self.keep_aside(record, start, bytes);
            }
            let is_sound = match Framing::of(record) {
                None => false,
                Some(Framing::Plain) => {
                    self.replaying || self.read_non_sample(record, bytes, start).is_some()
                }
                Some(Framing::Compressed(range)) => {
                    break Stop::Compressed(bytes.slice(start..used).slice(range));
                }
                Some(Framing::BrokenCompression) => {
                    break Stop::Damaged("the compressed record before it is damaged");
                }
                Some(Framing::Payload(length)) => {
                    if self.read_payload(record, length, &all[used..], offset + start as u64) {
                        break Stop::Payload(length);
                    }
                    used = start;
                    break Stop::Starved;
                }
            };
            if !is_sound && !self.replaying {
                self.incidents.add_malformed(1, offset + start as u64);
            }
        };
        let SampleTally { count: samples, moments } = samples;
        self.latest = self.latest.max(moments.1);
        if samples > 0 || (self.keeps_all_records && used > 0) {
            let (bytes, position) = (bytes.slice(0..used), self.position);
            self.hold(Chunk { bytes, offset, position, moments, samples });
        }
        self.position += used as u64;
        (used, stop)
    }

    fn hold(&mut self, chunk: Chunk) {
        self.held_bytes += if chunk.bytes.is_mapped() { 0 } else { chunk.bytes.len() };
        self.chunks.push_back(chunk);
    }

    /// Takes bytes that follow a record without being one, such as a hardware trace.
    pub(super) fn pass_payload(&mut self, bytes: Bytes, offset: u64) {
        self.spe.continue_block(&bytes);
        if self.keeps_all_records && !bytes.is_empty() {
            let (position, moments) = (self.position, SampleTally::NO_MOMENTS);
            self.hold(Chunk { bytes, offset, position, moments, samples: 0 });
        }
    }

    /// Takes samples that were decoded from a trace. In a recording without times, they count as
    /// its last records.
    pub fn add_decoded(&mut self, DecodedSamples { records, count, times }: DecodedSamples) {
        let position = self.position;
        let moments = if self.events.are_timed() { times } else { (position, position) };
        self.hold(Chunk { bytes: records.into(), offset: 0, position, moments, samples: count });
    }

    /// Prepares for a second pass over the whole recording, which keeps all its records.
    pub fn start_again(&mut self) {
        self.chunks.clear();
        (self.held_bytes, self.position) = (0, 0);
        (self.replaying, self.keeps_all_records, self.keeps_thread_events) = (true, true, false);
    }

    #[inline]
    fn moment(&self, time: impl FnOnce() -> u64, start: usize) -> u64 {
        if self.events.are_timed() { time() } else { self.position + start as u64 }
    }

    #[inline(never)]
    fn keep_aside(&mut self, record: &Record, start: usize, bytes: &Bytes) {
        let moment = match record.kind {
            _ if self.replaying => return,
            // The end of a round settles the records of the round before it.
            kind::FINISHED_ROUND => self.latest_of_last_round.saturating_add(1),
            kind::ATTRIBUTE.. => self.settled,
            _ => self.moment_of_other(record, start),
        };
        self.kept_aside.push((moment, bytes.slice(start..start + record.size())));
    }

    fn keep_if_thread_event(&mut self, record: &Record, samples: &mut SampleTally) {
        if self.keeps_thread_events && ThreadEvent::parse(record).is_some() {
            self.has_switch_records |= matches!(record.kind, kind::SWITCH | kind::SWITCH_CPU_WIDE);
            match self.events.trailer(record).time {
                0 | u64::MAX => samples.add(1, SampleTally::NO_MOMENTS),
                time => samples.add(1, (time, time)),
            }
        }
    }

    /// Reads the record at `start` of `bytes`, which is not a sample. Returns `None` if it is
    /// malformed.
    #[inline(never)]
    fn read_non_sample(&mut self, record: &Record, bytes: &Bytes, start: usize) -> Option<()> {
        if record.kind == kind::CALLCHAIN_DEFERRED {
            self.keep_deferred_chain(record, start, bytes.slice(start + 8..start + record.size()))
        } else if Change::is_kind(record.kind) {
            let change = (self.moment_of_other(record, start), Change::parse(record)?);
            self.changes.push(change);
            Some(())
        } else {
            self.read_unordered(record)
        }
    }

    /// Reads the `length` bytes at the start of `rest`, which follow the record at `offset`.
    /// Returns false if they are needed and have not all come down the pipe yet.
    fn read_payload(&mut self, record: &Record, length: u64, rest: &[u8], offset: u64) -> bool {
        if record.kind == kind::TRACING_DATA && length <= MAX_TRACING_DATA {
            let Some(data) = rest.get(..length as usize) else { return false };
            if !self.replaying && self.events.read_tracing_data(data).is_none() {
                self.incidents.add_malformed(1, offset);
            }
        } else if record.kind == kind::AUXTRACE
            && !self.replaying
            && self.spe.begin_block(record, length, self.latest).is_none()
        {
            add(&mut self.incidents.trace_bytes, length);
        }
        true
    }

    fn moment_of_other(&mut self, record: &Record, start: usize) -> u64 {
        let moment = match self.moment(|| self.events.trailer(record).time, start) {
            // Records that perf synthesised have no time. They apply from the last settled moment
            // on.
            0 | u64::MAX => self.settled,
            moment => moment,
        };
        self.latest = self.latest.max(moment);
        moment
    }

    fn keep_deferred_chain(&mut self, record: &Record, start: usize, body: Bytes) -> Option<()> {
        let mut fields = record.body;
        let (cookie, length) = (fields.u64()?, fields.counted_words()?.len());
        let chain = body.slice(16..16 + 8 * length);
        let chain = if chain.is_mapped() { chain } else { chain.to_vec().into() };
        let moment = self.moment_of_other(record, start);
        self.deferred.insert((self.events.trailer(record).tid, cookie), (moment, chain));
        Some(())
    }

    /// Reads a record whose order relative to the samples does not matter.
    fn read_unordered(&mut self, record: &Record) -> Option<()> {
        let mut body = record.body;
        match record.kind {
            // In each round, the recorder empties every processor's buffer once. No later record
            // can be older than the newest record of the previous round.
            kind::FINISHED_ROUND => {
                self.settled = std::mem::replace(&mut self.latest_of_last_round, self.latest);
            }
            kind::ATTRIBUTE => {
                let attribute = Attribute::parse(&mut body)?;
                self.events.add(attribute, body.rest_as_words().iter()).ok()?;
            }
            kind::FEATURE => self.features.read(body.u64()?, body, &mut self.events)?,
            kind::BUILD_ID => self.features.read_build_id(record)?,
            kind::EVENT_UPDATE if body.u64()? == UPDATE_OF_NAME => {
                if let Some(event) = self.events.with_id(body.u64()?) {
                    self.events.rename(event, body.text());
                }
            }
            kind::CGROUP => drop(self.cgroups.insert(body.u64()?, body.text())),
            kind::LOST => add(&mut self.incidents.lost_records, body.at(8)?.u64()?),
            kind::LOST_SAMPLES if !record.has_flag(flag::LOST_BY_FILTER) => {
                add(&mut self.incidents.lost_samples, body.u64()?);
            }
            other if other == kind::TRACING_DATA || kind::SIMPLEPERF.contains(&other) => {
                self.features.simpleperf.read_record(record, &mut self.events)?;
            }
            kind::THROTTLE => self.incidents.throttles += 1,
            _ => self.spe.read_record(record, &mut self.events)?,
        }
        Some(())
    }

    /// The moment up to which all records have been seen. Earlier moments are called *settled*.
    pub fn settled(&self) -> u64 {
        if self.events.are_timed() { self.settled } else { self.position }
    }

    /// The latest moment of any record so far.
    pub fn latest(&self) -> u64 {
        self.latest
    }

    /// The changes that have not been handed over. New ones come last.
    pub fn waiting_changes(&self) -> &[(u64, Change)] {
        &self.changes
    }

    /// Hands over the changes up to `moment`, in order.
    pub fn take_changes(&mut self, moment: u64) -> impl Iterator<Item = (u64, Change)> {
        self.changes.sort_by_key(|change| change.0);
        let due = self.changes.partition_point(|change| change.0 <= moment);
        self.changes.drain(..due)
    }

    /// Hands over the oldest chunk, if it passes `test`.
    pub fn take_chunk(&mut self, test: impl FnOnce(&Chunk) -> bool) -> Option<Chunk> {
        let chunk = self.chunks.pop_front_if(|chunk| test(chunk))?;
        self.held_bytes -= if chunk.bytes.is_mapped() { 0 } else { chunk.bytes.len() };
        Some(chunk)
    }

    /// Moves the chunks that are held in memory to a temporary file. They keep their order.
    pub fn spill_chunks(&mut self) -> io::Result<()> {
        spill(self.chunks.iter_mut().map(|chunk| &mut chunk.bytes))?;
        self.held_bytes = 0;
        Ok(())
    }

    /// Does the same for the blocks of a trace.
    pub fn spill_trace(&mut self) -> io::Result<()> {
        spill(self.spe.waiting_blocks())?;
        self.spe.held_bytes = 0;
        Ok(())
    }

    /// The deferred user part of the call chain that ended in `cookie`.
    pub fn deferred_chain(&self, tid: i32, cookie: u64) -> Option<Words<'_>> {
        let (_, chain) = self.deferred.get(&(tid, cookie))?;
        Some(Cursor::new(chain, self.order).rest_as_words())
    }

    /// Drops the deferred chains that only samples before `moment` could want.
    pub fn forget_chains_before(&mut self, moment: u64) {
        self.deferred.retain(|_, chain| chain.0 >= moment);
    }
}

/// Replaces those `pieces` that are in memory with mappings of a temporary file.
fn spill<'a>(pieces: impl Iterator<Item = &'a mut Bytes>) -> io::Result<()> {
    let held = Vec::from_iter(pieces.filter(|bytes| !bytes.is_mapped()));
    let mut file = tempfile::tempfile()?;
    held.iter().try_for_each(|bytes| file.write_all(bytes))?;
    let mut rest = Bytes::map(&file)?;
    for bytes in held {
        *bytes = rest.slice(0..bytes.len());
        rest.advance(bytes.len());
    }
    Ok(())
}

/// The number and the time range of a chunk's samples so far.
struct SampleTally {
    count: usize,
    /// The moments of the earliest and the latest sample.
    moments: (u64, u64),
}

impl SampleTally {
    const NO_MOMENTS: (u64, u64) = (u64::MAX, 0);

    #[inline]
    fn add(&mut self, count: usize, (earliest, latest): (u64, u64)) {
        self.count += count;
        self.moments = (self.moments.0.min(earliest), self.moments.1.max(latest));
    }
}

/// Saturating is enough, because these counts only appear in warnings.
fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}
