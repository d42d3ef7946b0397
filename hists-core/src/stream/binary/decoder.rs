//! Decodes binary frames into a profile.

use std::io::{self, BufRead, Read};

use super::version1::{self, Converted, Converter};
use super::{FRAME_HEAD, MAGIC, MAX_PAYLOAD, VERSION, codec, items, tag};
use crate::model::{Profile, Stage};
use crate::stream::format::{self, Bulk, Bypass, Input, Step};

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
    /// Present while the current run is of version 1.
    version1: Option<Converter>,
}

impl Decoder {
    pub fn new(input: Input) -> Self {
        Self {
            input,
            offset: 0,
            frame: Vec::new(),
            count: None,
            attachment: Vec::new(),
            version1: None,
        }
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
            version1::VERSION => self.version1 = Some(Converter::default()),
            VERSION => self.version1 = None,
            newer => {
                return Err(Error::failed(format!(
                    "the stream has format version {newer}, and this program reads up to \
                     {VERSION}; upgrade perf-hists"
                )));
            }
        }
        self.offset += length as u64;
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
            let converted = match &mut self.version1 {
                Some(converter) => converter.convert(tag, payload, profile, &mut batch.fields)?,
                None => Converted::SameAsCurrent,
            };
            let step = match tag {
                _ if converted != Converted::SameAsCurrent => {
                    (converted == Converted::Added).then_some(None)
                }
                tag::STACKS | tag::ROWS if bypass(profile, Bulk { tag, payload })? => Some(None),
                tag::ROWS => items::add_rows(payload, profile, batch).map(|()| Some(Step::Rows)),
                tag::TICK | tag::END => {
                    let ending = if tag == tag::END { Ending::End } else { Ending::Tick };
                    let reports = profile.report.is_some() == (profile.meta.stage != Stage::Raw);
                    let whole = reports && codec::take(&mut payload) == Some(count);
                    whole.then_some(Some(Step::Ended(ending)))
                }
                tag::ATTACHMENT => {
                    items::add_attachment(payload, &mut self.attachment, profile).map(|()| None)
                }
                tag::META..=tag::ARCHIVES => {
                    items::add(tag, payload, profile, &mut batch.fields).map(|()| None)
                }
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
