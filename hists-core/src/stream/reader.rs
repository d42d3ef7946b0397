//! Reading a stream, in the binary form or as JSON Lines.

use std::fs::File;
use std::io::{self, BufReader, Cursor, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;

use super::format::{Bypass, Decoder, Input, Step};
use super::sink::Collector;
use super::source::check_stage;
use super::{Batch, Ending, Sink, Source, Writer, binary, json};
use crate::model::{Id, Meta, Profile, Rows, Stage};
use crate::{Error, Result};

/// Reads runs from a file or a pipe.
pub struct Reader {
    name: String,
    decoder: Box<dyn Decoder>,
    /// What has been read so far of the current run or tick, without its rows.
    profile: Profile,
    /// Samples and periods so far, by series. While these fit, no sum of rows can overflow.
    totals: Vec<(u64, u64)>,
}

impl Reader {
    /// Opens a file or, for `None` and `-`, standard input. It waits for the first bytes.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path.filter(|path| *path != Path::new("-")) {
            let name = path.display().to_string();
            let file = File::open(path).map_err(|error| {
                Error::failed(format!(
                    "{name}: cannot open it: {error}; check the path and its permissions"
                ))
            })?;
            return Self::new(file, name);
        }
        if io::stdin().is_terminal() {
            return Err(Error::usage(
                "standard input is a terminal; name a saved stream, or pipe one in: \
                 perf-ingest perf.data | perf-collapse | perf-sort | perf-render",
            ));
        }
        Self::new(File::from(io::stdin().as_fd().try_clone_to_owned()?), "standard input")
    }

    /// Reads from `input`, which errors call `name`. It waits for the first bytes.
    pub fn new(input: impl Read + Send + 'static, name: impl Into<String>) -> Result<Self> {
        let name = name.into();
        let unreadable = |error| {
            Error::failed(format!(
                "{name}: cannot read it: {error}; give a stream that a stage wrote"
            ))
        };
        #[cfg(feature = "compression")]
        let input = crate::compression::decompressed(input).map_err(unreadable)?;
        let (mut start, mut magic) = (Vec::new(), input.take(binary::MAGIC.len() as u64));
        magic.read_to_end(&mut start).map_err(unreadable)?;
        let input = magic.into_inner();
        let whole: Box<dyn Read + Send> = Box::new(Cursor::new(start.clone()).chain(input));
        let decoder =
            decoder_for(&start, BufReader::new(whole)).map_err(|error| error.at(&name))?;
        Ok(Self { name, decoder, profile: Profile::default(), totals: Vec::new() })
    }

    /// Passes the whole input to `sink`, one batch at a time. Only the tables stay in memory.
    pub fn pump(&mut self, sink: &mut dyn Sink) -> Result<()> {
        let mut batch = Batch::default();
        loop {
            match self.step(&mut batch, &mut |_, _| Ok(false))? {
                Step::Rows => sink.rows(&self.profile, &batch)?,
                Step::Ended(ending) => sink.finish(std::mem::take(&mut self.profile), ending)?,
                Step::Finished => return Ok(()),
            }
        }
    }

    /// Reads the next run or tick whole, or returns `None` at the end of the input. The fields of
    /// samples become labels. A stream that has not been through `stage` yet is refused at once, so
    /// [`Stage::Raw`] accepts every stream.
    pub fn read_from(&mut self, stage: Stage) -> Result<Option<(Profile, Ending)>> {
        self.read_whole(stage, &mut |_, _| Ok(false))
    }

    /// Like [`read_from`](Self::read_from), for a stage that changes only the report. The input
    /// must have been through `from`, and the result is marked as having been through `to`.
    ///
    /// Between two binary streams, stacks and rows are copied to `writer` without being decoded,
    /// and the result lacks them, unless the stage `needs_rows` of this profile. The caller must
    /// then [finish](Writer::finish) the result on `writer`.
    pub fn relay(
        &mut self,
        (from, to): (Stage, Stage),
        writer: &mut Writer,
        needs_rows: impl Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>> {
        let mut read = self.read_whole(from, &mut |profile, bulk| {
            if needs_rows(&profile.meta) {
                return Ok(false);
            }
            profile.meta.stage = to;
            writer.write_bulk(profile, bulk)
        })?;
        read.iter_mut().for_each(|(profile, _)| profile.meta.stage = to);
        Ok(read)
    }

    fn read_whole(&mut self, stage: Stage, bypass: Bypass) -> Result<Option<(Profile, Ending)>> {
        let (mut collector, mut batch) = (Collector::default(), Batch::default());
        loop {
            let step = self.step(&mut batch, &mut |profile, bulk| {
                check_stage(profile, stage).and_then(|()| bypass(profile, bulk))
            })?;
            if step == Step::Finished {
                return Ok(None);
            }
            check_stage(&self.profile, stage).map_err(|error| error.at(&self.name))?;
            if let Step::Ended(ending) = step {
                return Ok(Some((collector.complete(std::mem::take(&mut self.profile)), ending)));
            }
            collector.add(&batch);
        }
    }

    /// Replaces `batch` with the next one. After an ending, the caller must take `self.profile`.
    fn step(&mut self, batch: &mut Batch, bypass: Bypass) -> Result<Step> {
        batch.clear();
        let step = self.decoder.step(&mut self.profile, batch, bypass);
        let step = step.map_err(|error| error.at(&self.name))?;
        self.add_to_totals(&batch.rows).ok_or_else(|| Error::overflow().at(&self.name))?;
        if matches!(step, Step::Ended(_)) {
            // The next run or tick declares its fields afresh.
            batch.fields = Default::default();
            self.totals.clear();
        }
        Ok(step)
    }

    fn add_to_totals(&mut self, rows: &Rows) -> Option<()> {
        self.totals.resize(self.profile.meta.series.len(), (0, 0));
        for alike in rows.rows.chunk_by(|a, b| a.series == b.series) {
            let totals = &mut self.totals[alike[0].series.index()];
            *totals = alike.iter().try_fold(*totals, |(count, period), row| {
                count.checked_add(row.count).zip(period.checked_add(row.period))
            })?;
        }
        Some(())
    }
}

impl Source for Reader {
    fn name(&self) -> &str {
        &self.name
    }

    fn next(
        &mut self,
        stage: Stage,
        needs_rows: &dyn Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>> {
        let mut skips = None;
        let read = self.read_whole(stage, &mut |profile, _| {
            Ok(*skips.get_or_insert_with(|| !needs_rows(&profile.meta)))
        })?;
        if skips == Some(true) && read.as_ref().is_some_and(|read| needs_rows(&read.0.meta)) {
            let cause = "it declares an event after its first rows; pipe it through perf-collapse";
            return Err(Error::failed(cause).at(&self.name));
        }
        Ok(read)
    }
}

/// Chooses a decoder by the input's first bytes. For other known formats, the error says what to
/// do.
fn decoder_for(start: &[u8], input: Input) -> Result<Box<dyn Decoder>> {
    Err(Error::failed(match start {
        [] => "it is empty; if an earlier stage failed, see its message",
        _ if binary::MAGIC.starts_with(start) => return Ok(Box::new(binary::Decoder::new(input))),
        _ if json::recognizes(start) => return Ok(Box::new(json::Decoder::new(input))),
        _ if crate::magic::is_recording(start) => {
            "it is a perf recording; pipe it through perf-ingest first"
        }
        [0x1f, 0x8b, ..] => "it is compressed with gzip; pipe it through `gzip -dc` first",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "it is compressed with zstd; pipe it through `zstd -dc` first"
        }
        _ => "it is not a perf-hists stream; give the output of perf-ingest or a later stage",
    }))
}
