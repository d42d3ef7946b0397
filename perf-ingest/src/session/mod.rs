//! Drives one recording through the stage.
//!
//! [`read`] feeds the input to the scanner, [`release`] hands the scanner's chunks to the converter
//! once they are ready, and [`describe`] keeps the stream's series and notes up to date.
//! [`traces`] adds the samples of Arm SPE.

mod describe;
mod read;
mod release;
mod side_records;
mod traces;

use hists_core::Result;
use hists_core::model::{Meta, Note};
use hists_core::stream::{self, Ending, Sink};

use crate::Options;
use crate::archive::PendingArchive;
use crate::convert::{Converter, SampleFields};
use crate::durations::TimeMode;
use crate::input::{DataFile, Recording, Scanner};
use crate::listing::RecordRows;
use crate::machine::Machine;
use crate::progress::Progress;
use crate::sources::{self, Dates};
use crate::time_order::Horizon;

/// The size of a batch. It does not follow the number of threads, so neither does the output.
const BATCH_BYTES: usize = 4 << 20;
/// This many batches are held back even when they are ready, because later records can still name a
/// thread or show that a file was replaced.
const LOOK_AHEAD_BATCHES: usize = 4;

struct Session<'a> {
    name: &'a str,
    options: &'a Options,
    dates: Dates,
    scanner: Scanner,
    machine: Machine,
    converter: Converter<'a>,
    fields: SampleFields,
    record_rows: Option<RecordRows>,
    progress: Progress,
    horizon: Horizon,
    is_pipe: bool,
    /// Whether the scanner has given its last chunk.
    is_scanned: bool,
    batch_bytes: usize,
    /// The number of held bytes at which chunks are next released.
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
        .map(|path| PendingArchive::new(path, name, &recording, options))
        .transpose()?;
    let finder = sources::finder(&recording, options)?;
    sources::read_kallsyms_early(&finder, &recording.scanner, options);
    let dates = Dates::of(&recording);
    let kcore_folder = sources::kcore_folder(&recording);
    let Recording { mut scanner, mut files, .. } = recording;
    scanner.keeps_thread_events = TimeMode::of(options).is_some() || options.elapsed;
    // Waits and calls are found in one pass through time, which decoded samples would come after.
    if !options.no_itrace && TimeMode::of(options).is_none() {
        scanner.spe.itrace = Some(options.itrace.as_deref().cloned().unwrap_or_default());
    }
    scanner.spe.like_perf = options.like_perf;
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
        record_rows: None,
        progress: Progress::new(bytes, options.ui.clone()),
        // A wait's row is made when the wait ends, however early it began, so no time is ever
        // complete.
        horizon: if TimeMode::of(options).is_some() { Horizon::default() } else { horizon },
        is_pipe: files.iter().any(DataFile::is_pipe),
        is_scanned: false,
        batch_bytes,
        next_release: 2 * LOOK_AHEAD_BATCHES * batch_bytes,
        converted_bytes: 0,
        reported_lost: 0,
    };
    session.ask_for_side_records();
    let archives = session.machine.dsos.finder().archive_paths();
    session.converter.output.profile.tables.archives.extend(archives.chain(kcore_folder));
    // A live run stays off the workers. It mostly waits, for the recorder or for the stage that
    // shows its ticks, and that stage needs the workers too, of which there may be only one.
    if let ([file], Some(interval)) = (files.as_mut_slice(), options.interval)
        && file.is_pipe()
    {
        session.follow(file, interval)?;
        return session.end(archive);
    }
    // This runs on a worker, so that no thread has to wake another between two parallel steps.
    rayon::scope(|_| {
        match files.as_mut_slice() {
            [file] => session.read(file)?,
            files => session.read_directory(files)?,
        }
        session.end(archive)
    })
}

impl Session<'_> {
    fn end(mut self, archive: Option<PendingArchive>) -> Result<()> {
        self.scanner.spe.end_block();
        self.convert_traces()?;
        let trace_notes = self.scanner.spe.notes(self.scanner.events.are_timed());
        self.is_scanned = true;
        self.release(u64::MAX, 0)?;
        self.progress.finish();
        let is_empty =
            self.converter.output.trust.is_empty() && TimeMode::of(self.options).is_none();
        let notes = self.conclude(u64::MAX, Ending::End)?;
        notes.extend(trace_notes);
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
            archive.pack(self.dates.written, &mut self.scanner, &self.machine, &functions)?;
        }
        // The notes are shown before the stream ends, as a later stage may then take over the
        // screen.
        self.options.ui.show_notes(self.name, &notes);
        self.converter.finish(&self.machine, Ending::End)?;
        stream::discard(self.machine);
        Ok(())
    }
}
