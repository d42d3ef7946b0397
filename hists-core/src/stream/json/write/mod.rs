//! Encodes a profile as JSON Lines.

mod declarations;
mod lines;
mod object;
mod report;
mod rows;

use crate::Result;
use crate::model::{Profile, Rows};
use crate::report::Report;
use crate::stream::format::{self, Output};
use crate::stream::{Ending, Fields};
use declarations::Declared;
use lines::Lines;

pub(in crate::stream) struct Encoder {
    lines: Lines,
    declared: Declared,
    frames: rows::LocationCache,
}

impl Encoder {
    pub fn new(output: Output) -> Self {
        let lines = Lines::new(output);
        Self { lines, declared: Declared::default(), frames: rows::LocationCache::default() }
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
        lines.put(kind, |line| Declared::put_attachments(line, profile))?;
        (*declared, *frames) = Default::default();
        lines.flush()
    }
}
