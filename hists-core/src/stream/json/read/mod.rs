//! Decodes JSON Lines into a profile. This module finds where runs begin and end, and passes each
//! line to the method for its type.

mod builder;
mod declarations;
mod ids;
mod numbered;
mod object;
mod report;
mod rows;

use std::io::{BufRead, Read};

use super::{MAX_LINE, line_too_long};
use crate::model::{Profile, Rows, Stage};
use crate::stream::format::{self, Input, Step};
use crate::stream::{Batch, Ending};
use crate::{Error, Result};
use builder::{Builder, State};
pub use declarations::is_reserved;
use object::{ParsedObject, Raw, short, without_position};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const BATCH_ROWS: usize = 4096;

/// Whether a stream that begins with these few bytes can be JSON.
pub(in crate::stream) fn recognizes(start: &[u8]) -> bool {
    let start = start.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(start);
    matches!(start.trim_ascii_start(), [] | [b'{' | b'[', ..])
}

pub(in crate::stream) struct Decoder {
    input: Input,
    line: Vec<u8>,
    number: u64,
    /// Whether `line` is to be read again, as it belongs to the next run.
    held_back: bool,
    position: Position,
    /// Whether the run opened with a header, and so must close with an end line.
    framed: bool,
    /// An ending that has been read, but is reported only after the rows before it.
    ending: Option<Ending>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Start,
    Inside,
    /// Just after a tick of a stream at this stage.
    AfterTick(Stage),
    AfterEnd,
}

impl Decoder {
    pub fn new(input: Input) -> Self {
        Self {
            input,
            line: Vec::new(),
            number: 0,
            held_back: false,
            position: Position::Start,
            framed: false,
            ending: None,
            state: State::default(),
        }
    }

    /// Reads the next line, and returns whether there was one.
    fn advance(&mut self) -> Result<bool> {
        if std::mem::take(&mut self.held_back) {
            return Ok(true);
        }
        self.line.clear();
        let read = self.input.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut self.line);
        let length = read.map_err(|error| Error::failed(format!("cannot read it: {error}")))?;
        self.number += u64::from(length > 0);
        Ok(length > 0)
    }

    fn add_line(&mut self, profile: &mut Profile, rows: &mut Rows) -> Result<Option<Ending>> {
        if (Builder { profile, state: &mut self.state }).add_stack_as_written(&self.line)? {
            return Ok(None);
        }
        let Some(mut fields) = parse(&self.line)? else { return Ok(None) };
        let kind = fields.required("type", Raw::text)?;
        let before = std::mem::replace(&mut self.position, Position::Inside);
        if let Position::AfterTick(stage) = before {
            (profile.meta.stage, profile.meta.live) = (stage, true);
        }
        let mut builder = Builder { profile, state: &mut self.state };
        match &*kind {
            "row" => builder.add_row(fields, rows)?,
            "frame" => builder.add_frame(fields)?,
            "stack" => builder.add_stack(fields)?,
            "entry" => builder.add_entry(fields)?,
            "header" if before != Position::Inside => {
                self.framed = true;
                builder.add_header(fields)?;
            }
            "header" if self.framed => {
                return Err(Error::failed(
                    "a new header comes before the `end` line; an earlier stage failed, or a \
                     script dropped that line",
                ));
            }
            "header" => {
                self.held_back = true;
                return Ok(Some(Ending::End));
            }
            "run" => builder.add_run(fields)?,
            "event" => builder.add_event(fields)?,
            "column" => builder.add_column(fields)?,
            "object" => builder.add_object(fields)?,
            "thread" => builder.add_thread(fields)?,
            "report" => builder.add_report(fields)?,
            "table" => builder.add_table(fields)?,
            "tick" => return builder.add_attachments(fields).map(|()| Some(Ending::Tick)),
            "end" => return builder.add_attachments(fields).map(|()| Some(Ending::End)),
            other => {
                return Err(Error::failed(format!(
                    "field `type`: `{}` is none of row, entry, header, run, event, column, \
                     object, frame, stack, thread, report, table, tick and end",
                    short(other)
                )));
            }
        }
        Ok(None)
    }

    /// What the end of the input means for the current run. `None` if there is no such run.
    fn at_end_of_input(&self, profile: &mut Profile) -> Result<Option<Ending>> {
        match self.position {
            Position::Start => {
                Err(Error::failed("it is empty; if an earlier stage failed, see its message"))
            }
            Position::AfterEnd => Ok(None),
            _ if self.framed => Err(Error::failed(format!(
                "the stream stops short after line {}, with no `end` line; an earlier stage \
                 failed, or a script dropped that line",
                self.number
            ))),
            Position::AfterTick(stage) => {
                (profile.meta.stage, profile.meta.live) = (stage, true);
                Ok(Some(Ending::End))
            }
            Position::Inside => Ok(Some(Ending::End)),
        }
    }

    fn close(&mut self, profile: &mut Profile, ending: Ending) -> Result<Step> {
        let mut builder = Builder { profile, state: &mut std::mem::take(&mut self.state) };
        builder.first_run();
        builder.complete_report()?;
        if ending == Ending::Tick {
            profile.meta.live = true;
            self.position = Position::AfterTick(profile.meta.stage);
        } else {
            (self.position, self.framed) = (Position::AfterEnd, false);
        }
        Ok(Step::Ended(ending))
    }
}

impl format::Decoder for Decoder {
    fn step(
        &mut self,
        profile: &mut Profile,
        batch: &mut Batch,
        _: format::Bypass,
    ) -> Result<Step> {
        let rows = &mut batch.rows;
        while self.ending.is_none() && rows.rows.len() < BATCH_ROWS {
            if self.advance()? {
                let added = self.add_line(profile, rows);
                self.ending =
                    added.map_err(|error| error.at(format_args!("line {}", self.number)))?;
            } else {
                let Some(ending) = self.at_end_of_input(profile)? else {
                    return Ok(Step::Finished);
                };
                self.ending = Some(ending);
            }
        }
        match self.ending.take_if(|_| rows.rows.is_empty()) {
            Some(ending) => self.close(profile, ending),
            None => Ok(Step::Rows),
        }
    }
}

/// The fields of a line, or `None` if it is blank.
fn parse(line: &[u8]) -> Result<Option<ParsedObject<'_>>> {
    if line.len() > MAX_LINE {
        return Err(line_too_long());
    }
    let text = str::from_utf8(line).map_err(|_| Error::failed("it is not UTF-8 text"))?;
    match text.trim_start_matches(BYTE_ORDER_MARK).trim_ascii() {
        "" => Ok(None),
        text if text == "{" || text.starts_with('[') => Err(Error::failed(
            "each line must be one whole JSON object; with jq, add -c and leave out any array",
        )),
        text => ParsedObject::parse(text).map(Some).map_err(|error| match error.is_data() {
            true => without_position(&error),
            false => {
                without_position(&error).at(format_args!("bad JSON at column {}", error.column()))
            }
        }),
    }
}
