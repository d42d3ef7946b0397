//! Encodes a profile as JSON Lines.

mod declarations;
mod ids;
mod lines;
mod object;
mod report;
mod rows;

use crate::Result;
use crate::model::{Profile, Row, Rows};
use crate::report::Report;
use crate::stream::format::{self, Bulk, Output};
use crate::stream::{Ending, Fields, Form, Sample};
use declarations::Declared;
use ids::WrittenIds;
use lines::Lines;
use rows::{LocationCache, RowIds, RowWriter};

pub(in crate::stream) struct Encoder {
    form: Form,
    lines: Lines,
    declared: Declared,
    frames: LocationCache,
    ids: WrittenIds,
}

impl Encoder {
    pub fn new(output: Output, form: Form) -> Self {
        let (declared, frames, ids) = Default::default();
        Self { form, lines: Lines::new(output), declared, frames, ids }
    }
}

/// Writes the lines that a row refers to, unless an earlier row did.
fn ids_of(
    row: &Row,
    ids: &mut WrittenIds,
    writer: &mut RowWriter,
    lines: &mut Lines,
) -> Result<RowIds> {
    let (profile, stack) = (writer.profile, ids.stack(row.stack, writer, lines)?);
    let mut frame = |location| ids.frame(location, writer, lines);
    let branches = profile.tables.branches[row.branches].iter();
    let branches = branches.map(|branch| Ok([frame(branch.from)?, frame(branch.to)?]));
    Ok(RowIds { stack, branches: branches.collect::<Result<_>>()?, frame: frame(row.location)? })
}

impl format::Encoder for Encoder {
    fn write_rows(&mut self, profile: &Profile, rows: &Rows, fields: &Fields) -> Result<()> {
        let Self { form, lines, declared, frames, ids } = self;
        declared.update(profile, lines)?;
        match form {
            Form::JsonEntries => return Ok(()),
            Form::JsonIds => ids::check_columns(&profile.meta)?,
            _ => {}
        }
        let mut writer = RowWriter { profile, declared, frames };
        for ((row, measures), values) in rows.iter().zip(fields.by_row()) {
            writer.declared.update_fields(fields, values, lines)?;
            let ids = (*form == Form::JsonIds)
                .then(|| ids_of(row, ids, &mut writer, lines))
                .transpose()?;
            let sample = Sample { profile, row, measures, fields, values };
            lines.put("row", |line| writer.put(line, &sample, ids.as_ref()))?;
        }
        Ok(())
    }

    fn write_bulk(&mut self, _: &Profile, _: Bulk) -> Result<bool> {
        Ok(self.form == Form::JsonEntries)
    }

    fn finish(&mut self, profile: &Profile, report: Option<&Report>, ending: Ending) -> Result<()> {
        if self.form == Form::JsonEntries && report.is_none() {
            return Err(crate::Error::usage(
                "--json=entries needs entries, and these are single samples",
            ));
        }
        self.write_rows(profile, &profile.rows, &Fields::default())?;
        let Self { lines, declared, frames, ids, .. } = self;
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
        (*declared, *frames, *ids) = Default::default();
        lines.flush()
    }
}
