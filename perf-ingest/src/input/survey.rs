//! Skips runs of samples for the scanner. In a mapped file, all workers do so ahead of it.
//!
//! A record's start is known only from the size of the record before it. A worker that starts in
//! the middle of a file therefore guesses where a record starts, and *surveys* the runs of samples
//! from there. The scanner uses a surveyed run only when it has itself arrived at the run's first
//! byte, so a wrong guess costs time but cannot change the result.
//!
//! Without the survey, a report of 320 MB of system calls takes about 8% longer on two cores.

use std::collections::VecDeque;
use std::ops::Range;

use hists_core::prefetch::{AHEAD_BYTES, prefetch};
use rayon::prelude::*;

use super::Bytes;
use crate::format::{Order, Record, kind};

/// A chunk ends with the record that reaches a multiple of this size. A worker can thus tell where
/// a chunk ends without knowing the chunks before it.
const CHUNK_BYTES: usize = 128 << 10;
const TASK_BYTES: usize = 4 * CHUNK_BYTES;
const TASKS_PER_WORKER: usize = 8;
/// Limits the memory in use, as all pages of one survey are resident together.
const MAX_TASKS: usize = 64;
const RECORD_ALIGNMENT: usize = 8;
const MAX_RECORD_BYTES: usize = 1 << 16;
/// A position is taken for a record's start if this many plausible records follow it.
const PLAUSIBLE_RECORDS: usize = 4;
/// If a task starts with this many records of one size, [`hop`] can predict their positions, and
/// the cache need not be warmed.
const SAME_SIZES: usize = 16;
/// Among records of this mean size, such as those with copies of the stack, finding the places to
/// warm from would read more bytes than all the headers have. That would add 2% to a report of
/// 90 MB of such records.
const LARGE_RECORD_BYTES: usize = 2048;
/// Warming reads this many places in turn, so that their cache misses overlap.
const WARMING_CURSORS: usize = 8;

/// Consecutive records that are all samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleRun {
    pub bytes: usize,
    pub samples: usize,
    /// The times of the earliest and the latest sample.
    pub times: (u64, u64),
}

impl SampleRun {
    #[inline(always)]
    fn add(&mut self, size: usize, time: u64) {
        self.bytes += size;
        self.samples += 1;
        self.times = (self.times.0.min(time), self.times.1.max(time));
    }
}

/// The scanner's position in a file, and the runs of samples that have been found ahead of it.
#[derive(Default)]
pub struct Survey {
    /// The number of bytes that have been scanned or skipped.
    position: u64,
    surveyed_to: u64,
    /// No survey is made before the first sample is met, because all samples may be compressed.
    has_met_samples: bool,
    /// The surveyed runs in order, each with the position of its first byte.
    runs: VecDeque<(u64, SampleRun)>,
}

impl Survey {
    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes as u64;
    }

    /// The size at which the chunk that starts at the current position is full.
    pub fn chunk_limit(&self) -> usize {
        to_chunk_end(self.position)
    }

    /// Starts a new survey if the last one has been used up. `bytes` start at the current position.
    pub fn look_ahead(&mut self, bytes: &Bytes, time_offset: u64) {
        let workers = rayon::current_num_threads();
        let is_due = self.has_met_samples && !self.is_ahead();
        if !is_due || workers == 1 || !bytes.is_mapped() {
            return;
        }
        let first_end = self.chunk_limit() + TASK_BYTES - CHUNK_BYTES;
        let end_of = |task: usize| (first_end + task * TASK_BYTES).min(bytes.len());
        let tasks = (workers * TASKS_PER_WORKER).min(MAX_TASKS);
        let tasks = tasks.min(1 + bytes.len() / TASK_BYTES);
        let survey = |task: usize| {
            let start = task.checked_sub(1).map_or(0, end_of);
            let position = self.position + start as u64;
            runs(&bytes[start..], end_of(task) - start, position, time_offset)
        };
        let found: Vec<_> = (0..tasks).into_par_iter().with_max_len(1).map(survey).collect();
        self.runs = found.into_iter().flatten().collect();
        self.surveyed_to = self.position + end_of(tasks - 1) as u64;
    }

    /// The run of samples from `start` in `bytes`, up to the next other record or the chunk's end.
    #[inline]
    pub fn run(&mut self, bytes: &[u8], start: usize, time_offset: u64) -> SampleRun {
        let position = self.position + start as u64;
        while self.runs.pop_front_if(|(first, _)| *first < position).is_some() {}
        let run = match self.runs.front() {
            Some(&(first, run)) if first == position && start < self.chunk_limit() => run,
            _ => hop(&bytes[start..], self.chunk_limit().saturating_sub(start), time_offset),
        };
        self.has_met_samples |= run.samples > 0;
        run
    }

    /// Whether a survey has already read the bytes at the current position.
    fn is_ahead(&self) -> bool {
        self.position < self.surveyed_to
    }
}

fn to_chunk_end(position: u64) -> usize {
    CHUNK_BYTES - (position % CHUNK_BYTES as u64) as usize
}

/// The runs that start in the first `length` of `bytes`, which are at `position`.
fn runs(bytes: &[u8], length: usize, position: u64, time_offset: u64) -> Vec<(u64, SampleRun)> {
    let Some(mut used) = guess_start(bytes, 0..length) else { return Vec::new() };
    let sizes = || Record::all(&bytes[used..], Order::Little).map(|(_, record)| record.size());
    let sizes_vary = sizes().zip(sizes().skip(1)).take(SAME_SIZES).any(|(size, next)| size != next);
    if sizes_vary && sizes().take(SAME_SIZES).sum::<usize>() < SAME_SIZES * LARGE_RECORD_BYTES {
        warm_headers(bytes, length, time_offset);
    }
    let mut runs = Vec::new();
    while used < length {
        let chunk_end = used + to_chunk_end(position + used as u64);
        while used < chunk_end {
            let run = hop(&bytes[used..], chunk_end - used, time_offset);
            if run.samples > 0 {
                runs.push((position + used as u64, run));
                used += run.bytes;
            } else if let Ok(Some(other)) = Record::first(&bytes[used..], Order::Little) {
                used += other.size();
            } else {
                return runs;
            }
        }
    }
    runs
}

/// Brings the first words of the records into the cache, by hopping in several places in turn.
/// Without this, a report without Children of 170 MB of stacks takes about 6% longer.
fn warm_headers(bytes: &[u8], length: usize, time_offset: u64) {
    let share = (length / WARMING_CURSORS).next_multiple_of(RECORD_ALIGNMENT);
    let mut cursors: [_; WARMING_CURSORS] = std::array::from_fn(|number| {
        let end = length.min((number + 1) * share);
        guess_start(bytes, number * share..end).unwrap_or(end)..end
    });
    let mut times = 0;
    while cursors.iter().any(|cursor| !cursor.is_empty()) {
        for cursor in cursors.iter_mut().filter(|cursor| cursor.start < cursor.end) {
            let record = Record::first(&bytes[cursor.start..], Order::Little).ok().flatten();
            times ^= record.and_then(|it| it.body.at(time_offset)?.u64()).unwrap_or(0);
            cursor.start = record.map_or(cursor.end, |record| cursor.start + record.size());
        }
    }
    std::hint::black_box(times);
}

fn guess_start(bytes: &[u8], within: Range<usize>) -> Option<usize> {
    let mut starts = within.take(MAX_RECORD_BYTES).step_by(RECORD_ALIGNMENT);
    starts.find(|&start| seems_to_start_records(&bytes[start..]))
}

fn seems_to_start_records(bytes: &[u8]) -> bool {
    let is_plausible = |(_, record): &(usize, Record)| {
        record.kind <= kind::COMPRESSED2 && record.size() % RECORD_ALIGNMENT == 0
    };
    Record::all(bytes, Order::Little).take(PLAUSIBLE_RECORDS).take_while(is_plausible).count()
        == PLAUSIBLE_RECORDS
}

/// Passes over the little-endian samples that start in the first `limit` of `bytes`.
#[inline(never)]
fn hop(bytes: &[u8], limit: usize, time_offset: u64) -> SampleRun {
    let mut run = SampleRun { bytes: 0, samples: 0, times: (u64::MAX, 0) };
    while run.bytes < limit
        && let Ok(Some(record)) = Record::first(&bytes[run.bytes..], Order::Little)
        && record.kind == kind::SAMPLE
        && let Some(time) = record.body.at(time_offset).and_then(|mut field| field.u64())
    {
        run.add(record.size(), time);
        // Assume that the next records have the same size. Their positions then depend on no load,
        // so their cache misses overlap.
        for next in bytes[run.bytes..].chunks_exact(record.size()) {
            // Without this prefetch and the one in `add_streak`, which decodes these samples, a
            // report of 360 MB of samples without stacks takes up to 5% longer.
            prefetch(next, AHEAD_BYTES);
            let is_alike = |it: &Record| it.kind == kind::SAMPLE && it.size() == next.len();
            let alike = Record::first(next, Order::Little).ok().flatten().filter(is_alike);
            match alike.and_then(|it| it.body.at(time_offset)?.u64()) {
                Some(time) if run.bytes < limit => run.add(next.len(), time),
                _ => break,
            }
        }
    }
    run
}
