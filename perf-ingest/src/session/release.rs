//! Decides when the scanner's chunks are ready, and passes them to the converter in batches.
//!
//! A chunk is ready once every change to the machine up to its latest sample is known. A plain file
//! is scanned to its end first, which costs no memory because the file is mapped. The chunks of
//! pipes and of compressed records must be held in memory, so they are converted as soon as the
//! recorder's rounds show that no earlier record can follow. Chunks that have to wait for long are
//! moved to a temporary file.

use hists_core::{Error, Result};
use hists_symbols::Runtime;

use super::{LOOK_AHEAD_BATCHES, Session};
use crate::column_choice::ColumnChoice;
use crate::convert::DecodeContext;
use crate::format::{Attribute, Change, Field};
use crate::input::Chunk;
use crate::{meta, sources};

/// When this many batches are held and not ready, they are moved to a temporary file.
const MAX_HELD_BATCHES: usize = 32;

/// The earliest chunk is moved to the front only if more samples than this come before it. The
/// search for a pipe's start reads well past this many.
const MAX_SAMPLES_BEFORE_EARLIEST: usize = 100_000;

impl Session<'_> {
    pub(super) fn release_if_full(&mut self) -> Result<()> {
        if self.scanner.held_bytes >= self.next_release {
            let is_live = self.options.interval.is_some();
            // A sample's deferred user chain is recorded when its thread leaves the kernel. After a
            // wait, that can be any number of rounds later.
            let defers = self.scanner.events.any(Attribute::defers_user_chains);
            if is_live || !(defers || self.awaits_names()) {
                self.release(self.scanner.settled(), LOOK_AHEAD_BATCHES * self.batch_bytes)?;
                let waiting = self.scanner.chunks.iter().map(|chunk| chunk.moments.0);
                self.scanner.forget_chains_before(waiting.fold(self.scanner.settled(), u64::min));
            }
            if self.scanner.held_bytes >= MAX_HELD_BATCHES * self.batch_bytes {
                self.scanner.spill_chunks().map_err(|error| {
                    let text =
                        format!("cannot keep its records in a temporary file: {error}; set TMPDIR");
                    Error::failed(text).at(self.name)
                })?;
            }
            self.next_release = self.scanner.held_bytes + LOOK_AHEAD_BATCHES * self.batch_bytes;
        }
        Ok(())
    }

    /// Whether a pipe has told of a Java process, which writes its perf map only as it exits.
    fn awaits_names(&self) -> bool {
        let loads_java = |(_, change): &(u64, Change)| matches!(change, Change::Map(mmap) if Runtime::of_file(&mmap.path) == Some(Runtime::Java));
        self.is_pipe && self.scanner.waiting_changes().iter().any(loads_java)
    }

    /// Applies the changes and converts the chunks up to `moment`, but leaves about `held_back`
    /// bytes in memory.
    pub(super) fn release(&mut self, moment: u64, held_back: usize) -> Result<()> {
        let changes: Vec<_> = self.scanner.take_changes(moment).collect();
        let has_dso_size =
            ColumnChoice(self.options.columns.clone()).has(hists_core::keys::DSO_SIZE);
        for (moment, change) in changes {
            if has_dso_size && let Change::Map(mmap) = &change {
                meta::note_mapped_size(mmap, &mut self.converter.output.profile);
            }
            self.machine.apply(moment, change, &self.scanner.features);
        }
        let settings = self.describe();
        self.prepare_durations()?;
        self.use_side_records(moment)?;
        if self.converted_bytes == 0 && self.scanner.features.span.is_none() {
            self.put_earliest_chunk_first();
        }
        let provenance = sources::provenance(&self.scanner, self.dates, &settings, self.options);
        self.machine.dsos.refresh(&self.scanner.features, provenance);
        let batches = std::iter::repeat_with(|| self.next_batch(moment, held_back));
        let batches: Vec<_> = batches.take_while(|batch| !batch.is_empty()).collect();
        let later = self.scanner.chunks.iter().map(|chunk| chunk.moments.0);
        self.horizon.expect(&batches, later.fold(moment, u64::min));
        let mut batches = batches.into_iter().enumerate().peekable();
        let goes_on =
            |&(number, _): &_| number == 0 || self.is_pipe || !self.options.ui.is_interrupted();
        let due = std::iter::from_fn(|| batches.next_if(goes_on)).map(|(_, batch)| batch);
        let context = DecodeContext {
            scanner: &self.scanner,
            machine: &self.machine,
            settings: &settings,
            fields: &self.fields,
        };
        self.converter.convert(due, context, |batch| {
            self.horizon.advance(batch);
            self.converted_bytes += batch.iter().map(|chunk| chunk.bytes.len() as u64).sum::<u64>();
            if batch.first().is_some_and(|chunk| chunk.bytes.is_mapped()) {
                self.progress.set("resolving", self.converted_bytes);
            }
        })?;
        self.scanner.incidents.interrupted |= batches.peek().is_some();
        Ok(())
    }

    /// A pipe does not say when it starts, so `--time +SECONDS` looks for the start among its first rows.
    /// With large buffers, one processor's samples can fill those before an earlier sample comes.
    fn put_earliest_chunk_first(&mut self) {
        // Counters that are read with samples must stay in the order of their records.
        let has_counters = self.scanner.events.any(|attribute| attribute.has(Field::Read));
        let chunks = self.scanner.chunks.make_contiguous();
        let earliest = (0..chunks.len()).min_by_key(|&at| chunks[at].moments.0).unwrap_or(0);
        let samples_before: usize = chunks[..earliest].iter().map(|chunk| chunk.samples).sum();
        if samples_before > MAX_SAMPLES_BEFORE_EARLIEST && !has_counters {
            chunks[..=earliest].rotate_right(1);
        }
    }

    fn next_batch(&mut self, moment: u64, held_back: usize) -> Vec<Chunk> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < self.batch_bytes
            && self.scanner.held_bytes >= held_back
            && let Some(chunk) = self.scanner.take_chunk(|chunk| chunk.moments.1 <= moment)
        {
            bytes += chunk.bytes.len();
            batch.push(chunk);
        }
        batch
    }
}
