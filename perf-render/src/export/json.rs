//! One JSON document on one line for each report. Groups hold their members in `entries`.
//!
//! The document is written as it is generated, so it is never held in memory.

use std::io::{self, Write};
use std::iter::Peekable;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::{Cost, Entry, Report};
use serde::{Serialize, Serializer};
use serde_json::{Number, json};

use super::ExportState;
use super::records::{List, RecordValue, Records, decimal};
use crate::options::Options;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
    state: &mut ExportState,
) -> Result<()> {
    let (meta, records) = (&profile.meta, &Records::new(profile, report, options)?);
    let mut document = Members::object(out)?;
    if let Some(tick) = state.next_tick(profile) {
        document.put("tick", tick)?;
    }
    document.put("keys", Vec::from_iter(report.query.keys.iter().map(|key| key.name(meta))))?;
    let runs = meta.runs.iter().map(|run| {
        json!({
            "label": run.label,
            "side": meta.sides.get(run.side as usize),
            "lost_samples": run.lost_samples,
            "notes": run.notes,
        })
    });
    document.put("runs", Vec::from_iter(runs))?;
    let mut tables = Members::list(document.field("tables")?)?;
    for list in records.lists() {
        write_table(tables.next()?, records, list)?;
    }
    tables.close()?;
    document.close()?;
    Ok(writeln!(out)?)
}

fn write_table<'a>(out: &mut dyn Write, records: &Records<'a>, list: List<'a>) -> io::Result<()> {
    let totals = &list.section.totals;
    let mut table = Members::object(out)?;
    table.put("event", &list.series.event)?;
    table.put("samples", totals[list.position].samples)?;
    table.put("period", totals[list.position].period)?;
    if let Some(side) = records.side(list) {
        table.put("side", side)?;
        table.put("baseline_samples", totals[0].samples)?;
        table.put("baseline_period", totals[0].period)?;
        let comparisons = &list.section.comparisons;
        if let Some(total) = list.position.checked_sub(1).and_then(|side| comparisons.get(side)) {
            table.put("change", total.value.map(RecordValue::Real))?;
            table.put("change_low", total.interval.map(|(low, _)| RecordValue::Real(low)))?;
            table.put(
                "change_high",
                total.interval.and_then(|(_, high)| high).map(RecordValue::Real),
            )?;
            table.put("noise", total.interval.map(|_| total.is_noise()))?;
        }
    } else if totals.len() > 1 {
        table.put("event_group", &list.section.name)?;
    }
    let mut entries = records.report.shares(list.section).peekable();
    write_entries(table.field("entries")?, records, list, &mut entries, 0)?;
    table.close()
}

/// Writes the following entries that have more than `above` key values. The recursion is at most as
/// deep as there are keys.
fn write_entries<'a>(
    out: &mut dyn Write,
    records: &Records<'a>,
    list: List<'a>,
    entries: &mut Peekable<impl Iterator<Item = (&'a Entry, &'a [Cost])>>,
    above: usize,
) -> io::Result<()> {
    let mut written = Members::list(out)?;
    while let Some((entry, wholes)) = entries.next_if(|(entry, _)| entry.values.len() > above) {
        let mut object = Members::object(written.next()?)?;
        for (column, value) in records.record(list, entry, wholes) {
            if let Some(value) = value {
                object.put(&column.name, value)?;
            }
        }
        if records.report.is_group(entry) {
            write_entries(object.field("entries")?, records, list, entries, entry.values.len())?;
        }
        object.close()?;
    }
    written.close()
}

/// A JSON list or object whose closing bracket has not been written yet.
struct Members<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
    closing: &'static [u8],
}

impl<'a> Members<'a> {
    fn list(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(b"[")?;
        Ok(Self { out, is_empty: true, closing: b"]" })
    }

    fn object(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(b"{")?;
        Ok(Self { out, is_empty: true, closing: b"}" })
    }

    /// Writes any comma, and returns the writer for the next member.
    fn next(&mut self) -> io::Result<&mut dyn Write> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        Ok(self.out)
    }

    /// Writes a field's name, and returns the writer for its value.
    fn field(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        serde_json::to_writer(self.next()?, name)?;
        self.out.write_all(b":")?;
        Ok(self.out)
    }

    fn put(&mut self, name: &str, value: impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(self.field(name)?, &value)?)
    }

    fn close(self) -> io::Result<()> {
        self.out.write_all(self.closing)
    }
}

impl Serialize for RecordValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Numbers go through their text, so that JSON and CSV agree in every digit.
        let number = |text: String| text.parse::<Number>().ok();
        match self {
            Self::Unknown => serializer.serialize_none(),
            Self::Text(text) => text.serialize(serializer),
            Self::Whole(whole) => whole.serialize(serializer),
            Self::Real(float) => number(decimal(*float)).serialize(serializer),
            Self::Amount(amount) => number(amount.to_string()).serialize(serializer),
            Self::Flag(flag) => flag.serialize(serializer),
        }
    }
}
