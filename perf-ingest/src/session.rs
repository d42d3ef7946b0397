//! Drives one recording through the stage, and decides when a chunk is ready to be converted.
//!
//! A chunk is ready once every change up to its latest sample is known. A plain file is scanned to
//! its end first, which costs no memory. Pipes and compressed records must be held in memory, so
//! those go out as the recorder's rounds settle them. Chunks that have to wait for long are moved to
//! a temporary file.

use std::time::{Duration, Instant};

use hists_core::model::{Meta, Note};
use hists_core::stream::{self, Ending, Sink};
use hists_core::{Error, Result, stage};
use hists_symbols::location_hints;

use crate::archive::Plan;
use crate::column_choice::ColumnChoice;
use crate::convert::{Converter, DecodeContext, SampleFields, Settings};
use crate::durations::{Durations, Elapsed, Question, note_without_switches};
use crate::format::{Attribute, Change, Field};
use crate::input::{Chunk, DataFile, Recording, Scanner, Step};
use crate::machine::Machine;
use crate::progress::Progress;
use crate::sources::{self, Dates};
use crate::time_order::Horizon;
use crate::trust::Measure;
use crate::{Options, meta, trust};

/// Batches are cut by content alone, so that no output depends on the number of threads.
const BATCH_BYTES: usize = 4 << 20;
/// So many batches are held back, though they are settled, because later records can name a
/// thread or tell that a file was replaced.
const LOOK_AHEAD_BATCHES: usize = 4;
/// With so many held that are not ready, they are moved out of memory.
const MAX_HELD_BATCHES: usize = 32;

/// The search for the start of a pipe reads well past this many samples.
const FEW_SAMPLES: usize = 100_000;

struct Session<'a> {
    name: &'a str,
    options: &'a Options,
    dates: Dates,
    scanner: Scanner,
    machine: Machine,
    converter: Converter<'a>,
    fields: SampleFields,
    progress: Progress,
    horizon: Horizon,
    is_pipe: bool,
    /// Whether the scanner has given its last chunk.
    is_scanned: bool,
    batch_bytes: usize,
    /// How much must be held before the next attempt to pass some on.
    next_release: usize,
    converted_bytes: u64,
    /// The lost samples that earlier ticks have reported.
    reported_lost: u64,
}

pub fn run(
    name: &str,
    recording: Recording,
    options: &Options,
    horizon: Horizon,
    sink: &mut dyn Sink,
) -> Result<()> {
    let archive = options
        .archive
        .as_deref()
        .map(|path| Plan::new(path, name, &recording, options))
        .transpose()?;
    let finder = sources::finder(&recording, options)?;
    let dates = Dates::of(&recording);
    let Recording { mut scanner, mut files, .. } = recording;
    scanner.keeps_thread_events = Question::of(options).is_some() || options.elapsed;
    let meta = Meta { live: options.interval.is_some(), ..Meta::default() };
    let bytes = files.iter().map(DataFile::size).sum();
    let batch_bytes = options.batch_bytes.map_or(BATCH_BYTES, |bytes| bytes.get() as usize);
    let mut session = Session {
        name,
        options,
        dates,
        scanner,
        machine: Machine::new(finder),
        converter: Converter::new(meta, sink, bytes),
        fields: SampleFields::default(),
        progress: Progress::new(bytes),
        // A wait's row is made when it ends, however early it began.
        horizon: if Question::of(options).is_some() { Horizon::default() } else { horizon },
        is_pipe: files.iter().any(DataFile::is_pipe),
        is_scanned: false,
        batch_bytes,
        next_release: 2 * LOOK_AHEAD_BATCHES * batch_bytes,
        converted_bytes: 0,
        reported_lost: 0,
    };
    location_hints::attach_archives(
        &mut session.converter.output.profile,
        session.machine.dsos.finder(),
    );
    // A live run mostly waits, for the recorder or for the stage that shows its ticks. That stage
    // needs the workers too, of which there may be only one.
    if let ([file], Some(interval)) = (files.as_mut_slice(), options.interval)
        && file.is_pipe()
    {
        session.follow(file, interval)?;
        return session.end(archive);
    }
    // As one of the workers, so that no thread has to wake another between two steps.
    rayon::scope(|_| {
        match files.as_mut_slice() {
            [file] => session.read(file)?,
            files => session.read_directory(files)?,
        }
        session.end(archive)
    })
}

impl Session<'_> {
    fn advance(&mut self, file: &mut DataFile, deadline: Option<Instant>) -> Result<bool> {
        let step = file.advance(&mut self.scanner, deadline);
        Ok(step.map_err(|error| Error::from(error).at(self.name))? == Step::More
            && !self.must_stop())
    }

    /// Ctrl-C also reaches the recorder behind a pipe, which then ends the input by itself.
    fn must_stop(&mut self) -> bool {
        self.scanner.incidents.interrupted |= !self.is_pipe && stage::interrupted();
        self.scanner.incidents.interrupted
    }

    fn read(&mut self, file: &mut DataFile) -> Result<()> {
        while self.advance(file, None)? {
            self.progress.set("reading", file.offset());
            self.release_if_full()?;
        }
        Ok(())
    }

    /// The files of a directory have no rounds, and any may hold the changes that another needs.
    /// What is compressed is therefore read twice, and not held.
    fn read_directory(&mut self, files: &mut [DataFile]) -> Result<()> {
        let (mut mapped, mut read) = (Vec::new(), 0);
        for file in &mut *files {
            while self.advance(file, None)? {
                self.progress.set("reading", read + file.offset());
                self.set_aside(&mut mapped);
            }
            self.set_aside(&mut mapped);
            read += file.size();
        }
        if files.iter().any(DataFile::is_compressed) {
            // Each file starts again at the earliest time.
            self.horizon = Horizon::default();
        } else if self.options.time_order {
            mapped.sort_by_key(|chunk| chunk.moments.0);
        }
        self.scanner.chunks.extend(mapped);
        self.is_scanned = !files.iter().any(DataFile::is_compressed);
        self.release(u64::MAX, 0)?;
        self.scanner.replaying = true;
        for mut file in files.iter().filter(|file| file.is_compressed()).map(DataFile::rewound) {
            while self.advance(&mut file, None)? {
                self.scanner.chunks.retain(|chunk| !chunk.bytes.is_mapped());
                if self.scanner.held_bytes >= self.batch_bytes {
                    self.release(u64::MAX, 0)?;
                }
            }
            self.scanner.chunks.retain(|chunk| !chunk.bytes.is_mapped());
        }
        Ok(())
    }

    /// Takes all chunks from the scanner, and keeps those that cost no memory.
    fn set_aside(&mut self, mapped: &mut Vec<Chunk>) {
        let chunks = std::iter::from_fn(|| self.scanner.take_chunk(|_| true));
        mapped.extend(chunks.filter(|chunk| chunk.bytes.is_mapped()));
    }

    /// A tick takes all that has arrived, as an idle recorder may not end its round for long.
    fn follow(&mut self, file: &mut DataFile, interval: Duration) -> Result<()> {
        let (mut tick, mut previous_latest) = (Instant::now() + interval, 0);
        while self.advance(file, Some(tick))? {
            self.release_if_full()?;
            if Instant::now() >= tick {
                self.release(u64::MAX, 0)?;
                if !self.awaits_events() {
                    self.conclude(self.scanner.settled().max(previous_latest), Ending::Tick)?;
                    self.converter.finish(&self.machine, Ending::Tick)?;
                }
                // One tick's grace, for samples that other processors' buffers still hold.
                let past = std::mem::replace(&mut previous_latest, self.scanner.latest());
                self.machine.forget_before(past);
                self.scanner.forget_chains_before(past);
                // After a stall there is no catching up, and there is time to read.
                tick = (tick + interval).max(Instant::now() + interval / 2);
            }
        }
        Ok(())
    }

    fn release_if_full(&mut self) -> Result<()> {
        if self.scanner.held_bytes >= self.next_release {
            let is_live = self.options.interval.is_some();
            // A sample's deferred user chain is recorded when its thread leaves the kernel. After a
            // wait, that can be any number of rounds later.
            if is_live || !self.scanner.events.any(Attribute::defers_user_chains) {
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

    /// Converts the chunks up to `moment`, but for the last `spared` bytes.
    fn release(&mut self, moment: u64, spared: usize) -> Result<()> {
        let changes: Vec<_> = self.scanner.take_changes(moment).collect();
        let has_dso_size = ColumnChoice(self.options.columns.clone()).has("dso_size");
        for (moment, change) in changes {
            if has_dso_size && let Change::Map(mmap) = &change {
                meta::attach_mapped_size(mmap, &mut self.converter.output.profile);
            }
            self.machine.apply(moment, change, &self.scanner.features);
        }
        let settings = self.describe();
        self.prepare_durations()?;
        if self.converted_bytes == 0 && self.scanner.features.span.is_none() {
            self.put_earliest_chunk_first();
        }
        let provenance = sources::provenance(&self.scanner, self.dates, &settings, self.options);
        self.machine.dsos.refresh(&self.scanner.features, provenance);
        let batches = std::iter::repeat_with(|| self.next_batch(moment, spared));
        let batches: Vec<_> = batches.take_while(|batch| !batch.is_empty()).collect();
        let later = self.scanner.chunks.iter().map(|chunk| chunk.moments.0);
        self.horizon.expect(&batches, later.fold(moment, u64::min));
        let mut batches = batches.into_iter().enumerate().peekable();
        let goes_on = |&(number, _): &_| number == 0 || self.is_pipe || !stage::interrupted();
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
        if samples_before > FEW_SAMPLES && !has_counters {
            chunks[..=earliest].rotate_right(1);
        }
    }

    fn next_batch(&mut self, moment: u64, spared: usize) -> Vec<Chunk> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < self.batch_bytes
            && self.scanner.held_bytes >= spared
            && let Some(chunk) = self.scanner.take_chunk(|chunk| chunk.moments.1 <= moment)
        {
            bytes += chunk.bytes.len();
            batch.push(chunk);
        }
        batch
    }

    /// Brings the stream's meta up to date, as a pipe tells of its events on the way.
    fn describe(&mut self) -> Settings {
        let (settings, meta) =
            (meta::settings(&self.scanner, self.options), &mut self.converter.output.profile.meta);
        meta.series = meta::series(&self.scanner, &settings);
        meta.runs = vec![meta::run(&self.scanner, self.dates.written, self.options)];
        settings.declare_columns(meta);
        let (events, output) = (&self.scanner.events, &mut self.converter.output);
        meta::note_omissions(&settings, &mut output.profile);
        // Waits and calls are rows of their own, which have none of a sample's fields.
        if self.fields.revision != events.revision() && Question::of(self.options).is_none() {
            let (fields, profile) = (&mut output.batch.fields, &mut output.profile);
            self.fields = SampleFields::new(events, self.options, fields, profile);
        }
        settings
    }

    /// Whether the series is one that depends on events which a pipe has yet to tell of.
    fn awaits_events(&self) -> bool {
        Question::of(self.options).is_some() && self.converter.output.durations.is_none()
    }

    fn prepare_durations(&mut self) -> Result<()> {
        let output = &mut self.converter.output;
        if let Some(question) = Question::of(self.options)
            && output.durations.is_none()
            && (self.is_scanned || !self.scanner.chunks.is_empty())
        {
            let durations = Durations::new(question, &self.scanner, self.is_scanned);
            output.durations = Some(durations.map_err(|error| error.at(self.name))?);
        }
        if let Some(durations) = &mut output.durations {
            durations.describe(&mut output.profile, &mut output.batch.fields);
            durations.expect(&mut self.scanner, self.is_scanned);
        }
        if self.options.elapsed && output.elapsed.is_none() && self.converted_bytes == 0 {
            output.elapsed = Elapsed::new(&self.scanner);
        }
        if let Some(elapsed) = &mut output.elapsed {
            elapsed.expect(&mut output.profile, &mut self.scanner, self.is_scanned);
        }
        Ok(())
    }

    /// Adds to the run what is known only when it, or a tick of it, ends at `moment`.
    fn conclude(&mut self, moment: u64, ending: Ending) -> Result<&mut Vec<Note>> {
        let mut measure = Measure::Periods(&self.scanner.events);
        let output = &mut self.converter.output;
        if let Some(durations) = &mut output.durations {
            durations.conclude(moment, ending, &mut output.profile.tables);
            self.converter.write_durations(&self.machine)?;
            measure = Measure::Time;
        }
        self.converter.output.write_elapsed(true, &self.machine)?;
        let (incidents, output) = (&self.scanner.incidents, &mut self.converter.output);
        let run = &mut output.profile.meta.runs[0];
        run.lost_samples = incidents.lost_samples - self.reported_lost;
        self.reported_lost = incidents.lost_samples;
        run.notes = trust::notes(incidents, &output.trust, measure);
        run.notes.extend(output.durations.iter().flat_map(Durations::notes));
        if self.options.elapsed {
            let elapsed = output.elapsed.as_ref();
            run.notes.extend(elapsed.map_or_else(|| Some(note_without_switches()), Elapsed::note));
        }
        run.notes.extend(sources::notes(&self.machine.dsos));
        Ok(&mut run.notes)
    }

    fn end(mut self, archive: Option<Plan>) -> Result<()> {
        self.is_scanned = true;
        self.release(u64::MAX, 0)?;
        self.progress.finish();
        let is_empty =
            self.converter.output.trust.is_empty() && Question::of(self.options).is_none();
        let notes = self.conclude(u64::MAX, Ending::End)?;
        if is_empty {
            let text = "the recording has no samples; record for longer, or at a higher rate (-F)";
            notes.push(Note { kind: "empty".into(), text: text.into(), severe: true });
        }
        let notes = notes.clone();
        if let Some(durations) = &self.converter.output.durations {
            durations.check_outcome().map_err(|error| error.at(self.name))?;
        }
        if let Some(archive) = archive {
            let functions = self.converter.functions();
            archive.pack(self.dates.written, &self.scanner, &self.machine.dsos, &functions)?;
        }
        // Before the stream ends, after which a later stage may take the screen.
        trust::warn(self.name, &notes);
        self.converter.finish(&self.machine, Ending::End)?;
        stream::discard(self.machine);
        Ok(())
    }
}
