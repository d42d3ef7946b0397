//! Takes chunks in their order, has their samples unwound, and writes the shrunk recording.
//!
//! The pipe form describes itself in records, which the file form has in its header. Such records
//! go to the [`Description`], unless the output is a pipe too.

use std::io::{self, Write};
use std::sync::Mutex;

use hists_core::locks::locked;
use hists_core::{Error, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::description::{Description, FeatureMap};
use super::file::GrowingFile;
use super::output::ShrunkOutput;
use super::samples::{SampleShrinker, ShrinkContext, Tally};
use crate::Options;
use crate::format::{
    Attribute, Builder, Cursor, Form, MAGIC, Order, PIPE_HEADER_SIZE, Record, feature, kind,
    without_arguments,
};
use crate::input::{Bytes, Chunk, Framing, Scanner};
use crate::machine::{DsoId, Machine};

/// Records are written once this many bytes of them wait.
const BUFFER_BYTES: usize = 4 << 20;
/// For fewer bytes of samples, waking the workers would cost more than it saves.
const PARALLEL_BYTES: usize = 8 << 20;

pub struct ShrunkWriter<'a> {
    pub description: Description,
    output: &'a mut ShrunkOutput,
    order: Order,
    like_perf: bool,
    /// Whether the recorder still runs, so that the file must be readable at all times.
    is_live: bool,
    writes_pipe_form: bool,
    leaves_out_arguments: bool,
    /// Whether the records come from several files, so that the rounds of one say nothing of all.
    pub has_false_rounds: bool,
    has_failed: bool,
    idle_shrinkers: Mutex<Vec<SampleShrinker>>,
    file: Option<GrowingFile>,
    /// The records that are yet to be written.
    records: Vec<u8>,
    /// How many of the next bytes are a payload and not records, and the number of the feature that
    /// the payload becomes, if any.
    payload: (u64, Option<u64>),
    /// The times of the first and the last sample.
    span: Option<(u64, u64)>,
    tally: Tally,
    streamed_bytes: u64,
}

impl<'a> ShrunkWriter<'a> {
    /// `original` is the file that has the header of the recording, unless that is a pipe.
    pub fn new(
        scanner: &Scanner,
        original: Option<&Bytes>,
        output: &'a mut ShrunkOutput,
        is_live: bool,
        options: &Options,
    ) -> Result<Self> {
        let (order, original) = (scanner.order, original.map(|bytes| &bytes[..]));
        let is_file_form = matches!(original.and_then(Form::of), Some((Form::File, _)));
        let writes_pipe_form = output.stream().is_some() && !is_file_form;
        let mut start = Builder::new(order);
        if writes_pipe_form {
            start.u64(MAGIC).u64(PIPE_HEADER_SIZE as u64);
        }
        Ok(Self {
            description: Description::new(order, original),
            output,
            order,
            like_perf: options.like_perf,
            is_live,
            writes_pipe_form,
            leaves_out_arguments: false,
            has_false_rounds: false,
            has_failed: false,
            idle_shrinkers: Mutex::default(),
            file: None,
            records: start.take(),
            payload: (0, None),
            span: None,
            tally: Tally::default(),
            streamed_bytes: 0,
        })
    }

    /// Leaves out the command lines of the recorder and of the recorded processes.
    pub fn leave_out_arguments(&mut self) {
        self.leaves_out_arguments = true;
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Whether an error has come from the output, and so names it.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// The DSOs that have had samples since the last call. They are noted only in a live run.
    pub fn take_sampled(&mut self) -> FxHashSet<DsoId> {
        std::mem::take(&mut self.tally.sampled)
    }

    /// Adds the records of `chunks`. `machine` must know every change up to their last sample.
    pub fn add(&mut self, chunks: &[Chunk], scanner: &Scanner, machine: &Machine) -> Result<()> {
        let context = ShrinkContext {
            scanner,
            machine,
            architecture: scanner.features.architecture(),
            like_perf: self.like_perf,
            notes_files: self.is_live,
        };
        let shrink = |chunk: &Chunk| {
            let idle = || locked(&self.idle_shrinkers);
            (chunk.samples > 0).then(|| {
                let (popped, mut tally) = (idle().pop(), Tally::default());
                let mut shrinker = popped.unwrap_or_default();
                let records = shrinker.shrink(chunk, context, &mut tally);
                idle().push(shrinker);
                (records, tally)
            })
        };
        let bytes: usize = chunks.iter().map(|chunk| chunk.bytes.len()).sum();
        let shrunk: Vec<_> = match bytes < PARALLEL_BYTES {
            true => chunks.iter().map(shrink).collect(),
            false => chunks.par_iter().map(shrink).collect(),
        };
        for (chunk, shrunk) in chunks.iter().zip(shrunk) {
            let Some((records, tally)) = shrunk else {
                self.add_bytes(&chunk.bytes);
                continue;
            };
            let (first, last) = self.span.unwrap_or(chunk.moments);
            self.span = Some((first.min(chunk.moments.0), last.max(chunk.moments.1)));
            self.tally.add(tally);
            self.add_bytes(&records);
        }
        if self.records.len() >= BUFFER_BYTES { self.flush(scanner) } else { Ok(()) }
    }

    /// Adds whole records, and the payloads that follow some of them.
    fn add_bytes(&mut self, mut bytes: &[u8]) {
        loop {
            let (payload, rest) = bytes.split_at(self.payload.0.min(bytes.len() as u64) as usize);
            self.payload.0 -= payload.len() as u64;
            match self.payload.1 {
                Some(number) => self.description.extend_feature(number, payload),
                None => self.records.extend_from_slice(payload),
            }
            let Ok(Some(record)) = Record::first(rest, self.order) else { return };
            self.add_record(&record, &rest[..record.size()]);
            bytes = &rest[record.size()..];
        }
    }

    fn add_record(&mut self, record: &Record, bytes: &[u8]) {
        let (has_header, body) = (!self.writes_pipe_form, record.body.rest());
        if let Some(Framing::Payload(length)) = Framing::of(record) {
            let is_feature = has_header && record.kind == kind::TRACING_DATA;
            self.payload = (length, is_feature.then_some(feature::TRACING_DATA));
            if is_feature {
                return self.description.remove_feature(feature::TRACING_DATA);
            }
        }
        match record.kind {
            // The records within them follow.
            kind::COMPRESSED | kind::COMPRESSED2 => {}
            kind::FINISHED_ROUND if self.has_false_rounds => {}
            kind::ATTRIBUTE if has_header && self.file.is_none() => {
                self.description.add_event(body)
            }
            kind::ATTRIBUTE => {
                let mut ids = Cursor::new(body, self.order);
                if let Some(attribute) = Attribute::shrunk(&mut ids) {
                    let header = &bytes[..bytes.len() - body.len()];
                    self.records.extend([header, &attribute, ids.rest()].concat());
                }
            }
            kind::COMM if self.leaves_out_arguments => {
                self.records.extend(without_arguments(record).as_deref().unwrap_or(bytes));
            }
            kind::FEATURE if has_header => self.description.add_feature(record),
            kind::BUILD_ID if has_header => {
                self.description.extend_feature(feature::BUILD_IDS, bytes)
            }
            _ => self.records.extend_from_slice(bytes),
        }
    }

    /// Writes the records so far. The file of a live run is then whole, and has its name.
    pub fn flush(&mut self, scanner: &Scanner) -> Result<()> {
        if self.records.is_empty() || scanner.events.list().is_empty() {
            return Ok(());
        }
        self.write(scanner, self.is_live, true)
    }

    /// Writes the rest. Returns what has become of the samples, and the size of the recording.
    pub fn finish(mut self, scanner: &Scanner) -> Result<(Tally, u64)> {
        // To readers, a file without records is that of a killed perf.
        if self.file.is_none() && self.records.is_empty() && !self.writes_pipe_form {
            self.records = Builder::new(self.order).u32(kind::FINISHED_ROUND).u16(0).u16(8).take();
        }
        self.write(scanner, true, scanner.incidents.lack_records() || self.tally.malformed > 0)?;
        let bytes = self.file.as_ref().map_or(self.streamed_bytes, GrowingFile::size);
        Ok((self.tally, bytes))
    }

    fn write(&mut self, scanner: &Scanner, with_features: bool, ends_early: bool) -> Result<()> {
        let written = match self.output.stream().filter(|_| self.writes_pipe_form) {
            Some(stream) => {
                self.streamed_bytes += self.records.len() as u64;
                stream.write_all(&self.records).and_then(|()| stream.flush()).map_err(Error::from)
            }
            None => match self.append(scanner, with_features, ends_early) {
                Ok(()) if self.is_live => self.output.publish(),
                appended => appended.map_err(|error| self.cannot_write(error)),
            },
        };
        self.records.clear();
        written.inspect_err(|_| self.has_failed = true)
    }

    fn append(
        &mut self,
        scanner: &Scanner,
        with_features: bool,
        ends_early: bool,
    ) -> io::Result<()> {
        let (description, output) = (&mut self.description, self.output.file());
        let file = match &mut self.file {
            Some(file) => file,
            unstarted => {
                description.level_attributes();
                unstarted.insert(GrowingFile::start(output, self.order, &description.events)?)
            }
        };
        if self.leaves_out_arguments {
            description.remove_feature(feature::COMMAND_LINE);
        }
        // Only a live run adds the times of its first and last sample. Adding them to a file that
        // lacks them would make its reports differ from those of the original.
        let span = self.span.filter(|_| self.is_live && scanner.events.are_timed());
        let features =
            if with_features { description.features(scanner, span) } else { FeatureMap::new() };
        file.append(output, &self.records, &features, ends_early)
    }

    fn cannot_write(&self, error: io::Error) -> Error {
        let outcome = match self.is_live && self.output.has_its_name() {
            true => "it has the recording up to a second ago",
            false => "check the folder, its permissions and its free space",
        };
        Error::failed(format!("cannot write it: {error}; {outcome}")).at(self.output.name())
    }
}
