//! Reading a stream of either form, and naming what else the input might be.

use std::fs::File;
use std::io::{self, BufReader, Cursor, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;

use super::{Ending, Writer, binary, json};
use crate::flow::{Batch, Fields, Labeller};
use crate::model::{Id, Meta, Profile, Rows, Stage};
use crate::{Error, Result};

pub(super) type Input = BufReader<Box<dyn Read + Send>>;

/// What a [`Reader`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A batch of rows, whose ids are valid in [`Reader::profile`].
    Rows,
    /// The end of a run or a tick. [`Reader::take_profile`] now gives all of it but its rows.
    Ended(Ending),
    /// The end of the input, after a whole run.
    Finished,
}

/// One form of the stream. It adds what it reads to `profile`, with every id validated.
pub(super) trait Decoder: Send {
    fn step(&mut self, profile: &mut Profile, batch: &mut Batch, bypass: Bypass) -> Result<Step>;
}

/// Is offered each frame of stacks or rows, with its checksum verified, and says if it has taken
/// it. Nothing else refers to those, and they are nearly all of a stream.
pub(super) type Bypass<'a> = &'a mut dyn FnMut(&mut Profile, binary::Bulk) -> Result<bool>;

/// Reads runs from a file or a pipe.
pub struct Reader {
    name: String,
    decoder: Box<dyn Decoder>,
    profile: Profile,
    /// Samples and periods so far, by series. While these fit, no sum of rows can overflow.
    totals: Vec<(u64, u64)>,
    ended: bool,
    /// For a caller who takes rows alone: the fields of the run, and once it has any, the profile
    /// in which they are labels.
    fields: Fields,
    labeller: Option<Labeller>,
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
        Ok(Self {
            name,
            decoder,
            profile: Profile::default(),
            totals: Vec::new(),
            ended: false,
            fields: Fields::default(),
            labeller: None,
        })
    }

    /// What errors call the input.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is known so far of the current run or tick, without its rows.
    pub fn profile(&self) -> &Profile {
        self.labeller.as_ref().map_or(&self.profile, Labeller::profile)
    }

    /// After [`Step::Ended`], takes the run or tick, without its rows.
    pub fn take_profile(&mut self) -> Option<Profile> {
        let profile = self.ended.then(|| std::mem::take(&mut self.profile))?;
        Some(self.labeller.take().map_or(profile, Labeller::into_profile))
    }

    /// Reads on to the next batch of rows, which replaces `rows`, or to an ending. A raw stream
    /// may be far larger than memory, and this holds only its tables.
    pub fn step(&mut self, rows: &mut Rows) -> Result<Step> {
        self.step_past(rows, &mut |_, _| Ok(false))
    }

    /// Like [`step`](Self::step), but leaves the fields of samples packed.
    pub(crate) fn step_batch(&mut self, batch: &mut Batch) -> Result<Step> {
        self.decode(batch, &mut |_, _| Ok(false))
    }

    fn step_past(&mut self, rows: &mut Rows, bypass: Bypass) -> Result<Step> {
        let mut batch =
            Batch { rows: std::mem::take(rows), fields: std::mem::take(&mut self.fields) };
        let step = self.decode(&mut batch, bypass)?;
        if !batch.fields.is_empty() {
            self.labeller.get_or_insert_with(|| Labeller::new(&self.profile));
        }
        if let Some(labeller) = &mut self.labeller {
            labeller.convert(&self.profile, &mut batch);
        }
        (*rows, self.fields) = (batch.rows, batch.fields);
        Ok(step)
    }

    fn decode(&mut self, batch: &mut Batch, bypass: Bypass) -> Result<Step> {
        if std::mem::take(&mut self.ended) {
            (self.profile, self.labeller, batch.fields) = Default::default();
            self.totals.clear();
        }
        batch.clear();
        let step = self.decoder.step(&mut self.profile, batch, bypass);
        let step = step.map_err(|error| error.at(&self.name))?;
        self.add_to_totals(&batch.rows).ok_or_else(|| Error::overflow().at(&self.name))?;
        self.ended = matches!(step, Step::Ended(_));
        if self.ended {
            // Values that no rows followed belong to nothing.
            batch.fields.clear();
        }
        Ok(step)
    }

    /// Reads the next run or tick whole. `None` is the end of the input.
    pub fn read_profile(&mut self) -> Result<Option<(Profile, Ending)>> {
        self.read_from(Stage::Raw)
    }

    /// Like [`read_profile`](Self::read_profile), but refuses at once a stream that has not been
    /// through `stage` yet.
    pub fn read_from(&mut self, stage: Stage) -> Result<Option<(Profile, Ending)>> {
        self.read_past(stage, &mut |_, _| Ok(false))
    }

    /// Like [`read_from`](Self::read_from), for a stage that shows entries. It may leave out the
    /// stacks and the rows, unless `needs_rows` says otherwise for the profile's meta.
    pub fn skim(
        &mut self,
        stage: Stage,
        needs_rows: impl Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>> {
        let mut skips = None;
        let read = self.read_past(stage, &mut |profile, _| {
            Ok(*skips.get_or_insert_with(|| !needs_rows(&profile.meta)))
        })?;
        if skips == Some(true) && read.as_ref().is_some_and(|read| needs_rows(&read.0.meta)) {
            let cause = "it declares an event after its first rows; pipe it through perf-collapse";
            return Err(Error::failed(cause).at(&self.name));
        }
        Ok(read)
    }

    /// Like [`read_from`](Self::read_from), for a stage that changes only the report, and moves
    /// the profile from one stage to another. Where it can, it passes stacks and rows straight on
    /// to `writer` and leaves them out. The result must next be [finished](Writer::finish) there.
    pub fn relay(
        &mut self,
        (from, to): (Stage, Stage),
        writer: &mut Writer,
    ) -> Result<Option<(Profile, Ending)>> {
        let mut read = self.read_past(from, &mut |profile, bulk| {
            profile.meta.stage = to;
            writer.write_bulk(profile, bulk)
        })?;
        read.iter_mut().for_each(|(profile, _)| profile.meta.stage = to);
        Ok(read)
    }

    fn read_past(&mut self, stage: Stage, bypass: Bypass) -> Result<Option<(Profile, Ending)>> {
        let (mut all, mut batch) = (Rows::default(), Rows::default());
        loop {
            let step = self.step_past(&mut batch, &mut |profile, bulk| {
                check_stage(profile, stage).and_then(|()| bypass(profile, bulk))
            })?;
            if step == Step::Finished {
                return Ok(None);
            }
            check_stage(&self.profile, stage).map_err(|error| error.at(&self.name))?;
            if let Step::Ended(ending) = step {
                return Ok(self.take_profile().map(|rest| (Profile { rows: all, ..rest }, ending)));
            }
            all.extend_from(&batch);
        }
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

pub(crate) fn check_stage(profile: &Profile, stage: Stage) -> Result<()> {
    Err(Error::failed(match profile.meta.stage {
        found if found >= stage => return Ok(()),
        Stage::Raw if stage == Stage::Sorted => {
            "it holds raw rows; pipe it through `perf-collapse | perf-sort` first"
        }
        Stage::Raw => "it holds raw rows; pipe it through perf-collapse first",
        _ => "its entries are not sorted; pipe it through perf-sort first",
    }))
}

fn decoder_for(start: &[u8], input: Input) -> Result<Box<dyn Decoder>> {
    Err(Error::failed(match start {
        [] => "it is empty; if an earlier stage failed, see its message",
        _ if binary::MAGIC.starts_with(start) => return Ok(Box::new(binary::Decoder::new(input))),
        _ if json::recognizes(start) => return Ok(Box::new(json::Decoder::new(input))),
        b"PERFILE2" | b"2ELIFREP" => "it is a perf recording; pipe it through perf-ingest first",
        [0x1f, 0x8b, ..] => "it is compressed with gzip; pipe it through `gzip -dc` first",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "it is compressed with zstd; pipe it through `zstd -dc` first"
        }
        _ => "it is not a perf-hists stream; give the output of perf-ingest or a later stage",
    }))
}
