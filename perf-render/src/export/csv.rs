//! CSV (RFC 4180): one header line, then a line for each entry. Groups get no line, so that each
//! column sums to its total.

use std::io::Write;

use hists_core::model::{Amount, Profile};
use hists_core::report::{Nesting, Report, percent};
use hists_core::text::spreadsheet_text;
use hists_core::{Error, Result};

use super::ExportState;
use super::records::{RecordValue, Records, decimal};
use crate::options::Options;

/// Appends a report. All the reports of a stream go into one table.
pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
    state: &mut ExportState,
) -> Result<()> {
    let tick = state.next_tick(profile);
    // A tick without samples may not know the columns yet.
    if report.sections.is_empty() && (tick.is_some() || state.csv_header.is_some()) {
        return Ok(());
    }
    let records = Records::new(profile, report, options)?;
    let sides = profile.meta.sides.len();
    let has_event = (tick.is_some() || records.lists().count() > sides.max(2) - 1)
        && records.columns.iter().all(|column| column.name != "event");
    let has_groups = matches!(report.layout.nesting, Nesting::GroupBy(_));
    let leading = [("tick", tick.is_some()), ("event", has_event), ("side", sides > 2)];
    let names = leading.iter().filter(|(_, shown)| *shown).map(|&(name, _)| name);
    let names = names.chain(records.columns.iter().map(|column| &*column.name));
    let header: Vec<_> = names.chain(has_groups.then_some("group_overhead")).map(text).collect();

    let mut lines = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
    match state.csv_header.replace(header.clone()) {
        None => lines.write_record(header).map_err(write_error)?,
        Some(older) if older == header => {}
        Some(_) => {
            return Err(Error::failed(
                "the stream's reports have different columns, and CSV has one header; use \
                 --format json, or fix the columns with -F",
            ));
        }
    }
    for list in records.lists() {
        let start = [
            tick.map(|tick| tick.to_string()),
            has_event.then(|| text(&list.series.event)),
            records.side(list).filter(|_| sides > 2).map(text),
        ];
        let total = list.section.totals[list.position].period;
        for (entry, wholes) in
            report.shares(list.section).filter(|(entry, _)| !report.is_group(entry))
        {
            let own = records.record(list, entry, wholes).map(|(_, value)| cell(value));
            let group = has_groups.then(|| decimal(percent(wholes[list.position].period, total)));
            let cells = start.iter().flatten().cloned().chain(own).chain(group);
            lines.write_record(cells).map_err(write_error)?;
        }
    }
    Ok(lines.flush()?)
}

fn text(text: &str) -> String {
    spreadsheet_text(text).into_owned()
}

fn cell(value: Option<RecordValue>) -> String {
    match value {
        None | Some(RecordValue::Unknown) => String::new(),
        // A negative number in a key is not a spreadsheet formula, so it needs no quote.
        Some(RecordValue::Text(name))
            if name.starts_with('-') && name.parse::<Amount>().is_ok() =>
        {
            name.into_owned()
        }
        Some(RecordValue::Text(name)) => text(&name),
        Some(RecordValue::Whole(number)) => number.to_string(),
        Some(RecordValue::Real(number)) => decimal(number),
        Some(RecordValue::Amount(amount)) => amount.to_string(),
        Some(RecordValue::Flag(flag)) => flag.to_string(),
    }
}

/// The csv crate's own conversion would hide that the error is a closed pipe.
fn write_error(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => Error::failed(format!("cannot write CSV: {other:?}")),
    }
}
