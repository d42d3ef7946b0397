//! Prints the layouts of types, and the causes of `--type-stat`, as CSV and JSON.

use std::io::{self, Write};

use hists_core::data_types::{CACHE_LINE, Member};
use hists_core::text::spreadsheet_text;
use serde_json::{Value, json};

use super::csv::new_table;
use super::json::event;
use crate::data_types::{Causes, FieldCost, TypeListing};
use crate::hits::{Event, Hits};
use crate::options::PercentType;

const FIELD_COLUMNS: &str = "type,event,depth,kind,field,field_type,offset,size,first_bit,bits,\
                             cache_line,samples,period,percent,loads,stores";
const CAUSE_COLUMNS: &str = "event,cause,samples,period,percent";

/// One line for each member and event.
pub fn types_csv(
    types: &[TypeListing],
    kind: PercentType,
    with_header: bool,
) -> io::Result<Vec<u8>> {
    let mut records = Vec::new();
    for TypeListing { layout, events, costs, .. } in types {
        let paths = layout.paths();
        for (column, event) in events.iter().enumerate() {
            for ((member, path), costs) in layout.members.iter().zip(&paths).zip(costs) {
                let FieldCost { hits, loads, stores } = costs[column];
                let bits = member.bits.as_ref().map(|bits| [bits.start as usize, bits.len()]);
                let depth = member.depth.to_string();
                let texts = [
                    layout.name(),
                    &event.name,
                    &depth,
                    member.kind.name(),
                    path,
                    &member.type_name,
                ];
                let mut record = Vec::from(texts.map(text));
                record.extend([member.offset, member.size].map(|number| number.to_string()));
                record.extend(bits.map(|bits| bits.map(|it| it.to_string())).unwrap_or_default());
                record.push((member.offset / CACHE_LINE).to_string());
                record.extend(cost_cells(event, hits, kind));
                record.extend([loads, stores].map(|number| number.to_string()));
                records.push(record);
            }
        }
    }
    table(with_header.then_some(FIELD_COLUMNS), records)
}

/// One line for each event and cause.
pub fn causes_csv(all: &[Causes], kind: PercentType, with_header: bool) -> io::Result<Vec<u8>> {
    let records = all.iter().flat_map(|Causes { event, causes }| {
        causes.iter().map(move |(cause, hits)| {
            [text(&event.name), text(cause)]
                .into_iter()
                .chain(cost_cells(event, *hits, kind))
                .collect()
        })
    });
    table(with_header.then_some(CAUSE_COLUMNS), records.collect())
}

fn text(text: &str) -> String {
    spreadsheet_text(text).into_owned()
}

fn cost_cells(event: &Event, hits: Hits, kind: PercentType) -> [String; 3] {
    [hits.samples.to_string(), hits.period.to_string(), format!("{:.2}", event.percent(hits, kind))]
}

fn table(header: Option<&str>, records: Vec<Vec<String>>) -> io::Result<Vec<u8>> {
    let mut table = new_table();
    header.into_iter().try_for_each(|header| table.write_record(header.split(',')))?;
    records.iter().try_for_each(|record| table.write_record(record))?;
    table.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// One line for a type.
pub fn write_type(
    out: &mut impl Write,
    listing: &TypeListing,
    kind: PercentType,
) -> io::Result<()> {
    let TypeListing { layout, events, costs, functions, scatter } = listing;
    let paths = layout.paths();
    let member = |(at, member): (usize, &Member)| {
        let cost = |(event, &FieldCost { hits, loads, stores }): (&Event, _)| {
            let percent = event.percent(hits, kind);
            json!({"samples": hits.samples, "period": hits.period, "percent": percent, "loads": loads, "stores": stores})
        };
        let function =
            |(name, samples): &(String, u64)| json!({"symbol": name, "samples": samples});
        json!({
            "depth": member.depth,
            "kind": member.kind.name(),
            "field": paths[at],
            "field_type": member.type_name,
            "offset": member.offset,
            "size": member.size,
            "first_bit": member.bits.as_ref().map(|bits| bits.start),
            "bits": member.bits.as_ref().map(ExactSizeIterator::len),
            "cache_line": member.offset / CACHE_LINE,
            "costs": Value::from_iter(events.iter().zip(&costs[at]).map(cost)),
            "functions": Value::from_iter(functions[at].iter().map(function)),
        })
    };
    let scatter = scatter.as_ref().map(|it| {
        json!({"fields": it.fields, "bytes": it.bytes, "cache_lines": it.lines, "needed_cache_lines": it.needed_lines})
    });
    let whole = json!({
        "type": layout.name(),
        "size": layout.whole().size,
        "cache_lines": layout.cache_lines(),
        "unused_bytes": layout.unused_bytes(),
        "events": Value::from_iter(events.iter().map(event)),
        "scattered": scatter,
        "members": Value::from_iter(layout.members.iter().enumerate().map(member)),
    });
    writeln!(out, "{whole}")
}

/// One line for an event's causes.
pub fn write_causes(out: &mut impl Write, causes: &Causes, kind: PercentType) -> io::Result<()> {
    let cause = |(cause, hits): &(String, Hits)| {
        let percent = causes.event.percent(*hits, kind);
        json!({"cause": cause, "samples": hits.samples, "period": hits.period, "percent": percent})
    };
    let mut whole = event(&causes.event);
    whole["typed_percent"] = causes.typed_share().into();
    whole["causes"] = causes.causes.iter().map(cause).collect();
    writeln!(out, "{whole}")
}
