//! Hops over samples, and in a mapped file does so ahead of the scanner, on every worker.
//!
//! A record is found only from the one before it. A worker that starts in the middle of a file
//! therefore guesses where a record starts. The scanner takes a run of samples from it only when it
//! has itself arrived at the run's first byte, so a wrong guess costs time and changes nothing.

use std::collections::VecDeque;
use std::ops::Range;

use hists_core::prefetch::{AHEAD_BYTES, prefetch};
use rayon::prelude::*;

use super::Bytes;
use crate::format::{Order, Record, kind};

/// A chunk ends with the record that reaches a multiple of this. That depends on the content
/// alone, and is known without the chunks before it.
const CHUNK_BYTES: usize = 128 << 10;
const TASK_BYTES: usize = 4 * CHUNK_BYTES;
const TASKS_PER_WORKER: usize = 8;
/// The pages of one survey are resident together.
const MAX_TASKS: usize = 64;
const RECORD_ALIGNMENT: usize = 8;
const MAX_RECORD_BYTES: usize = 1 << 16;
/// A guess needs so many records in a row.
const PLAUSIBLE_RECORDS: usize = 4;
/// If a task starts with so many records of one size, [`hop`] needs no warm cache.
const SAME_SIZES: usize = 16;
/// The cache misses of so many overlap.
const WARMING_CURSORS: usize = 8;

/// Records that are all samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleRun {
    pub bytes: usize,
    pub samples: usize,
    /// The times of the earliest and the latest.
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

/// Where a scan stands in its bytes, and what is known of those ahead.
#[derive(Default)]
pub struct Survey {
    /// The number of bytes that have been scanned or skipped.
    position: u64,
    surveyed_to: u64,
    /// Until it has, the file may well have only compressed ones.
    has_met_samples: bool,
    /// By the position of their first byte, in order.
    runs: VecDeque<(u64, SampleRun)>,
}

impl Survey {
    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes as u64;
    }

    /// The chunk that starts here is full with so many bytes.
    pub fn chunk_limit(&self) -> usize {
        to_chunk_end(self.position)
    }

    /// Surveys some of `bytes`, which start here, if the last survey has been used up.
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

    /// The samples from `start` of the chunk in `bytes`, up to another record or the chunk's end.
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

    /// Whether the bytes here have been read already.
    pub fn is_ahead(&self) -> bool {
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
    if sizes().zip(sizes().skip(1)).take(SAME_SIZES).any(|(size, next)| size != next) {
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
        // Where the next one starts then depends on no load, so their cache misses overlap.
        for next in bytes[run.bytes..].chunks_exact(record.size()) {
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
