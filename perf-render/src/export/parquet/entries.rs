//! A Parquet row for each entry. Groups get no row. The columns are those of CSV, except that
//! `event` is always there, and `side` is there in every diff.

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::{Nesting, Report, percent};

use super::chunk::Kind;
use super::table::{ParquetTable, ParquetValue, failure};
use crate::export::records::{RecordValue, Records};
use crate::options::Options;

pub fn add(
    table: &mut ParquetTable,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    let records = Records::new(profile, report, options)?;
    let has_event = records.columns.iter().all(|column| column.name != "event");
    let has_groups = matches!(report.layout.nesting, Nesting::GroupBy(_));
    let leading =
        [has_event.then_some("event"), (!profile.meta.sides.is_empty()).then_some("side")];
    let own = records.columns.iter().map(|column| column.name.as_str());
    let names: Vec<&str> = leading
        .into_iter()
        .flatten()
        .chain(own)
        .chain(has_groups.then_some("group_overhead"))
        .collect();
    let records = &records;
    let rows = || {
        records.lists().flat_map(move |list| {
            let total = list.section.totals[list.position].period;
            let entries = report.shares(list.section).filter(|(entry, _)| !report.is_group(entry));
            entries.map(move |(entry, wholes)| {
                let leading = [has_event.then_some(list.series.event.as_str()), records.side(list)];
                let own = records
                    .record(list, entry, wholes)
                    .map(|(_, value)| value.unwrap_or(RecordValue::Unknown));
                let group = has_groups
                    .then(|| RecordValue::Real(percent(wholes[list.position].period, total)));
                leading
                    .into_iter()
                    .flatten()
                    .map(|text| RecordValue::Text(text.into()))
                    .chain(own)
                    .chain(group)
            })
        })
    };
    let mut kinds = vec![None; names.len()];
    for row in rows() {
        kinds.iter_mut().zip(row).for_each(|(kind, value)| *kind = widened(*kind, &value));
    }
    let mut columns = Vec::new();
    for (name, kind) in names.into_iter().zip(kinds) {
        let is_key = report.query.keys.iter().any(|key| key.name(&profile.meta) == name);
        let kind = kind.unwrap_or(match name {
            _ if is_key => Kind::Text,
            "event" | "side" => Kind::Text,
            "noise" => Kind::Flag,
            "samples" | "period" | "baseline_samples" | "baseline_period" => Kind::Signed,
            _ => Kind::Real,
        });
        columns.push((table.column(name, kind).map_err(failure)?, kind));
    }
    for row in rows() {
        for (&(leaf, kind), value) in columns.iter().zip(row) {
            let cell = cell(value, kind, table);
            table.set(leaf, cell);
        }
        table.end_row().map_err(failure)?;
    }
    Ok(())
}

/// A column type that can hold both `value` and the values seen so far.
fn widened(so_far: Option<Kind>, value: &RecordValue) -> Option<Kind> {
    let own = match *value {
        RecordValue::Unknown => return so_far,
        RecordValue::Text(_) => Kind::Text,
        RecordValue::Whole(number) if i64::try_from(number).is_ok() => Kind::Signed,
        RecordValue::Whole(number) if u64::try_from(number).is_ok() => Kind::Unsigned,
        RecordValue::Whole(_) | RecordValue::Real(_) | RecordValue::Amount(_) => Kind::Real,
        RecordValue::Flag(_) => Kind::Flag,
    };
    Some(match (so_far.unwrap_or(own), own) {
        (earlier, own) if earlier == own => own,
        (Kind::Text | Kind::Flag, _) | (_, Kind::Text | Kind::Flag) => Kind::Text,
        (Kind::Real, _) | (_, Kind::Real) => Kind::Real,
        _ => Kind::Unsigned,
    })
}

fn cell(value: RecordValue, kind: Kind, table: &mut ParquetTable) -> ParquetValue {
    let mut text = |text: &str| table.text(text);
    match (value, kind) {
        (RecordValue::Unknown, _) => ParquetValue::Null,
        (RecordValue::Text(name), _) => text(&name),
        (RecordValue::Whole(number), Kind::Text) => text(&number.to_string()),
        (RecordValue::Real(number), Kind::Text) => text(&number.to_string()),
        (RecordValue::Amount(amount), Kind::Text) => text(&amount.to_string()),
        (RecordValue::Flag(flag), Kind::Text) => text(&flag.to_string()),
        (RecordValue::Whole(number), Kind::Real) => ParquetValue::Real(number as f64),
        (RecordValue::Whole(number), _) => ParquetValue::Whole(number as i64),
        (RecordValue::Real(number), _) => ParquetValue::Real(number),
        (RecordValue::Amount(amount), _) => ParquetValue::Real(amount.to_f64()),
        (RecordValue::Flag(flag), _) => ParquetValue::Flag(flag),
    }
}
