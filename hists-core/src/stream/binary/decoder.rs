//! Decodes binary frames into a profile.

use std::io::{self, BufRead, Read};

use super::codec::Take;
use super::{FRAME_HEAD, MAGIC, MAX_PAYLOAD, VERSION, codec, packed, tag};
use crate::model::{Id, Measured, Meta, Profile, Run, RunId, Stage};
use crate::report::{Entry, Report};
use crate::stream::format::{self, Bulk, Bypass, Input, Step};
use crate::stream::validate::Validate;
use crate::stream::{Batch, Ending};
use crate::{Error, Result};

pub(in crate::stream) struct Decoder {
    input: Input,
    /// Where the current frame starts.
    offset: u64,
    frame: Vec<u8>,
    /// The number of frames in this run so far, or `None` between runs.
    count: Option<u64>,
    /// The bytes so far of an attachment that spans several frames.
    attachment: Vec<u8>,
}

impl Decoder {
    pub fn new(input: Input) -> Self {
        Self { input, offset: 0, frame: Vec::new(), count: None, attachment: Vec::new() }
    }

    fn damaged(&self, what: &str) -> Error {
        let offset = self.offset;
        Error::failed(format!("the stream is damaged at offset {offset}: {what}; make it again"))
    }

    /// Reads the bytes `from..length` of the current frame.
    fn read_to(&mut self, from: usize, length: usize) -> Result<()> {
        self.frame.resize(length.max(self.frame.len()), 0);
        self.input.read_exact(&mut self.frame[from..length]).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::failed(format!(
                "the stream stops short after offset {}; an earlier stage failed, or the file was \
                 cut: make it again",
                self.offset
            )),
            _ => Error::failed(format!("cannot read it: {error}")),
        })
    }

    fn word_at(&self, at: usize) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|byte| self.frame[at + byte]))
    }

    fn read_opening(&mut self) -> Result<()> {
        let length = MAGIC.len() + size_of_val(&VERSION);
        self.read_to(0, length)?;
        if !self.frame.starts_with(MAGIC) {
            return Err(self.damaged("what follows the end of a run is not another binary stream"));
        }
        match self.word_at(MAGIC.len()) {
            0 => return Err(self.damaged("it has no version")),
            VERSION => self.offset += length as u64,
            newer => {
                return Err(Error::failed(format!(
                    "the stream has format version {newer}, and this program reads up to \
                     {VERSION}; upgrade perf-hists"
                )));
            }
        }
        Ok(())
    }

    /// Reads a frame, and returns where its payload ends.
    fn read_frame(&mut self) -> Result<usize> {
        self.read_to(0, FRAME_HEAD)?;
        let length = self.word_at(1) as usize;
        if length > MAX_PAYLOAD {
            return Err(self.damaged("a frame is past the limit of 8 MiB"));
        }
        let end = FRAME_HEAD + length;
        self.read_to(FRAME_HEAD, end + size_of::<u32>())?;
        if crc32fast::hash(&self.frame[..end]) != self.word_at(end) {
            return Err(self.damaged("a checksum does not match"));
        }
        Ok(end)
    }
}

impl format::Decoder for Decoder {
    fn step(&mut self, profile: &mut Profile, batch: &mut Batch, bypass: Bypass) -> Result<Step> {
        loop {
            let count = match self.count {
                Some(count) => count,
                None if self.input.fill_buf()?.is_empty() => return Ok(Step::Finished),
                None => self.read_opening().map(|()| 0)?,
            };
            let end = self.read_frame()?;
            let (tag, mut payload) = (self.frame[0], &self.frame[FRAME_HEAD..end]);
            let step = match tag {
                tag::STACKS | tag::ROWS if bypass(profile, Bulk { tag, payload })? => Some(None),
                tag::ROWS => add_rows(payload, profile, batch).map(|()| Some(Step::Rows)),
                tag::TICK | tag::END => {
                    let ending = if tag == tag::END { Ending::End } else { Ending::Tick };
                    let reports = profile.report.is_some() == (profile.meta.stage != Stage::Raw);
                    let whole = reports && codec::take(&mut payload) == Some(count);
                    whole.then_some(Some(Step::Ended(ending)))
                }
                tag::META..=tag::ENTRIES => add(tag, payload, profile).map(|()| None),
                tag::FIELDS => each(payload, profile, |_, field| batch.fields.declared.push(field))
                    .map(|()| None),
                tag::FIELD_VALUES => packed::take_values(payload, &mut batch.fields).map(|()| None),
                tag::ATTACHMENT => attach(payload, &mut self.attachment, profile).map(|()| None),
                tag::SKIPPABLE.. => Some(None),
                _ => return Err(self.damaged("a frame is of an unknown kind")),
            };
            let step = step.ok_or_else(|| self.damaged("a frame is missing or malformed"))?;
            self.offset += (end + size_of::<u32>()) as u64;
            self.count = (tag != tag::END).then_some(count + 1);
            if let Some(step) = step {
                return Ok(step);
            }
        }
    }
}

/// Decodes and validates each item of `payload`, and lets `keep` add it to the profile.
fn each<T: Take + Validate, Kept>(
    mut payload: &[u8],
    profile: &mut Profile,
    mut keep: impl FnMut(&mut Profile, T) -> Kept,
) -> Option<()> {
    while !payload.is_empty() {
        let item = codec::take(&mut payload).filter(|item: &T| item.is_valid(profile))?;
        keep(profile, item);
    }
    Some(())
}

fn add(tag: u8, mut payload: &[u8], profile: &mut Profile) -> Option<()> {
    match tag {
        tag::META => each(payload, profile, |to, meta: Meta| {
            to.meta = Meta { runs: std::mem::take(&mut to.meta.runs), ..meta };
        }),
        tag::RUNS => each(payload, profile, |to, (id, run): (RunId, Run)| {
            match to.meta.runs.get_mut(id.index()) {
                Some(older) => *older = run,
                None => to.meta.runs.push(run),
            }
        }),
        tag::STRINGS => each(payload, profile, |to, item| to.tables.strings.push(item)),
        tag::OBJECTS => each(payload, profile, |to, item| to.tables.objects.push(item)),
        tag::SYMBOLS => each(payload, profile, |to, item| to.tables.symbols.push(item)),
        tag::LABELS => each(payload, profile, |to, item| to.tables.labels.push(item)),
        tag::LOCATIONS => each(payload, profile, |to, item| to.tables.locations.push(item)),
        tag::THREADS => each(payload, profile, |to, item| to.tables.threads.push(item)),
        tag::STACKS => packed::take_stacks(payload, &mut profile.tables),
        tag::BRANCHES => each(payload, profile, |to, item| to.tables.branches.push(item)),
        tag::LAST_NAMES => each(payload, profile, |to, (run, tid, name)| {
            to.tables.last_names.insert((run, tid), name)
        }),
        tag::REPORT => {
            let (query, layout) = codec::take(&mut payload)?;
            let report = Report { query, layout, sections: Vec::new() };
            report.is_valid(profile).then(|| profile.report = Some(report))
        }
        tag::SECTION if profile.report.is_some() => each(payload, profile, |to, section| {
            to.report.as_mut().map(|report| report.sections.push(section))
        }),
        tag::ENTRIES => each(payload, profile, |to, entry: Entry| {
            to.report.as_mut()?.sections.last_mut().map(|section| section.entries.push(entry))
        }),
        _ => None,
    }
}

/// Appends one part of an attachment to `so_far`. After the last part, adds the attachment to
/// `profile`.
fn attach(mut payload: &[u8], so_far: &mut Vec<u8>, profile: &mut Profile) -> Option<()> {
    let (kind, name, may_be_copied, is_last): (String, String, bool, bool) =
        codec::take(&mut payload)?;
    so_far.extend_from_slice(payload);
    if is_last {
        let bytes = std::mem::take(so_far);
        // All the kinds that we write may be copied. An attachment that may not is therefore of an
        // unknown kind, and must be dropped.
        if may_be_copied {
            profile.attach(&kind, &name, bytes);
        }
    }
    Some(())
}

fn add_rows(mut payload: &[u8], profile: &mut Profile, batch: &mut Batch) -> Option<()> {
    let Batch { rows, fields } = batch;
    packed::take_rows(&mut payload, &mut rows.rows, profile)?;
    each(payload, profile, |_, measured: Measured| rows.measures.push(measured))?;
    let count = rows.rows.len();
    let measured = are_sorted_and_below(rows.measures.iter().map(|measured| measured.index), count);
    (measured && are_sorted_and_below(fields.values.iter().map(|value| value.row), count))
        .then_some(())
}

fn are_sorted_and_below(
    positions: impl DoubleEndedIterator<Item = u32> + Clone,
    end: usize,
) -> bool {
    positions.clone().next_back().is_none_or(|last| (last as usize) < end) && positions.is_sorted()
}
