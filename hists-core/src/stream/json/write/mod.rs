//! Profiles to lines.

mod declarations;
mod object;
mod report;
mod rows;

use std::io::Write;

use super::{MAX_LINE, line_too_long};
use crate::model::{Profile, Rows};
use crate::report::Report;
use crate::stream::format::{self, Output};
use crate::stream::{Ending, Fields};
use crate::{Error, Result};
use declarations::Declared;
use object::Object;

const CHUNK_BYTES: usize = 128 << 10;

pub(in crate::stream) struct Encoder {
    lines: Lines,
    declared: Declared,
    frames: rows::Frames,
}

struct Lines {
    output: Output,
    buffer: Vec<u8>,
}

impl Lines {
    /// Writes a line of the type `kind`, whose other fields come from `fill`.
    fn put(&mut self, kind: &str, fill: impl FnOnce(&mut Object)) -> Result<()> {
        let start = self.buffer.len();
        fill(Object::new(&mut self.buffer).put("type", kind));
        if self.buffer.len() - start >= MAX_LINE {
            return Err(line_too_long().at("cannot write JSON Lines"));
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let written = self.output.write_all(&self.buffer).and_then(|()| self.output.flush());
        self.buffer.clear();
        written.map_err(|error| Error::from(error).at("cannot write the stream"))
    }
}

impl Encoder {
    pub fn new(output: Output) -> Self {
        let lines = Lines { output, buffer: Vec::new() };
        Self { lines, declared: Declared::default(), frames: rows::Frames::default() }
    }
}

impl format::Encoder for Encoder {
    fn write_rows(&mut self, profile: &Profile, rows: &Rows, fields: &Fields) -> Result<()> {
        let Self { lines, declared, frames } = self;
        declared.update(profile, lines)?;
        let mut writer = rows::RowWriter { profile, declared, frames };
        for ((row, measures), values) in rows.iter().zip(fields.by_row()) {
            writer.declared.update_fields(fields, values, lines)?;
            lines.put("row", |line| {
                writer.put(line, row, measures);
                rows::put_fields(line, fields, values);
            })?;
        }
        Ok(())
    }

    fn finish(&mut self, profile: &Profile, report: Option<&Report>, ending: Ending) -> Result<()> {
        self.write_rows(profile, &profile.rows, &Fields::default())?;
        let Self { lines, declared, frames } = self;
        for (&(run, tid), &name) in &profile.tables.last_names {
            lines.put("thread", |line| {
                declared.put_run(line, run);
                line.put("tid", tid).put("name", &profile.tables.strings[name]);
            })?;
        }
        if let Some(report) = report {
            report::ReportWriter { profile, report, declared }.write(lines)?;
        }
        let kind = if ending == Ending::End { "end" } else { "tick" };
        lines.put(kind, |line| declared.put_attachments(line, profile))?;
        (*declared, *frames) = Default::default();
        lines.flush()
    }
}
