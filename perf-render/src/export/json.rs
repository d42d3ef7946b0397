//! One JSON document on one line for each report. Groups hold their members in `entries`.

use std::io::{self, Write};
use std::iter::Peekable;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::{Cost, Entry, Report};
use serde_json::{Map, Value, json};

use super::Progress;
use super::records::{Datum, List, Records, decimal};
use crate::options::Options;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
    progress: &mut Progress,
) -> Result<()> {
    let (meta, records) = (&profile.meta, &Records::new(profile, report, options)?);
    let mut document = json!({});
    if let Some(tick) = progress.next_tick(profile) {
        document["tick"] = tick.into();
    }
    document["keys"] = report.query.keys.iter().map(|key| key.name(meta)).collect();
    let runs = meta.runs.iter().map(|run| {
        json!({
            "label": run.label,
            "side": meta.sides.get(run.side as usize),
            "lost_samples": run.lost_samples,
            "notes": run.notes,
        })
    });
    document["runs"] = runs.collect();
    document["tables"] = records.lists().map(|list| table(records, list)).collect();
    serde_json::to_writer(&mut *out, &document).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

fn table<'a>(records: &Records<'a>, list: List<'a>) -> Value {
    let totals = &list.section.totals;
    let mut table = json!({
        "event": list.series.event,
        "samples": totals[list.position].samples,
        "period": totals[list.position].period,
    });
    if let Some(side) = records.side(list) {
        table["side"] = side.into();
        table["baseline_samples"] = totals[0].samples.into();
        table["baseline_period"] = totals[0].period.into();
        let comparisons = &list.section.comparisons;
        if let Some(total) = list.position.checked_sub(1).and_then(|side| comparisons.get(side)) {
            table["change"] = total.value.map(real).into();
            table["change_low"] = total.interval.map(|(low, _)| real(low)).into();
            table["change_high"] = total.interval.and_then(|(_, high)| high).map(real).into();
            table["noise"] = total.interval.map(|_| total.is_noise()).into();
        }
    } else if totals.len() > 1 {
        table["event_group"] = list.section.name.as_str().into();
    }
    table["entries"] =
        members(records, list, &mut records.report.shares(list.section).peekable(), 0);
    table
}

/// Takes the entries that have more than `above` values. It recurses once for each key, at most.
fn members<'a>(
    records: &Records<'a>,
    list: List<'a>,
    entries: &mut Peekable<impl Iterator<Item = (&'a Entry, &'a [Cost])>>,
    above: usize,
) -> Value {
    let mut found = Vec::new();
    while let Some((entry, wholes)) = entries.next_if(|(entry, _)| entry.values.len() > above) {
        let record = records.record(list, entry, wholes);
        let mut object: Map<_, _> = record
            .filter_map(|(column, datum)| Some((column.name.clone(), value(datum?))))
            .collect();
        if records.report.is_group(entry) {
            object.insert("entries".into(), members(records, list, entries, entry.values.len()));
        }
        found.push(Value::Object(object));
    }
    found.into()
}

fn value(datum: Datum) -> Value {
    match datum {
        Datum::Unknown => Value::Null,
        Datum::Text(text) => text.into(),
        Datum::Whole(whole) => number(&whole.to_string()),
        Datum::Real(float) => real(float),
        Datum::Amount(amount) => number(&amount.to_string()),
        Datum::Flag(flag) => flag.into(),
    }
}

fn real(float: f64) -> Value {
    number(&decimal(float))
}

/// By way of its text, so that JSON and CSV agree in every digit.
fn number(text: &str) -> Value {
    text.parse().map_or(Value::Null, Value::Number)
}
