//! The fields of the model that JSON Lines and binary version 1 carry as attachments.
//!
//! Those forms have no place for, say, an object's segments, so they send an attachment of the kind
//! `code segments` whose text has the numbers. This module converts at the boundary, and no stage
//! sees such an attachment.

use serde::{Deserialize, Serialize};

use crate::model::*;
use crate::{Error, Result};

// These kinds describe the series or the column of their name.
const SERIES_UNIT: &str = "unit";
const INTERVALS: &str = "intervals";
const COLUMN_UNIT: &str = "column unit";
const NUMERIC: &str = "numeric";

const TRACEPOINT: &str = "tracepoint";
const OMITTED_CODE: &str = "omitted code";
const OMITTED_ADDRESSES: &str = "omitted addresses";
const DROPPED_FIELD: &str = "dropped field";
const DROPPED_CALLEES: &str = "dropped callees";
const DROPPED_ROWS: &str = "dropped rows";
const CODE_SEGMENTS: &str = "code segments";
const MAPPED_SIZE: &str = "mapped size";
const JOINED_FUNCTION: &str = "joined function";
const LINE_HASHES: &str = "line hashes";
const ORIGIN: &str = "origin";
const ARCHIVE: &str = "archive";

/// The text of a [`NUMERIC`] attachment for a column that JSON Lines write as strings.
const QUOTED: &str = "text";

/// Converts the attachments of one run or tick.
#[derive(Default)]
pub(super) struct AttachedFields {
    /// The attachments about series and columns, which may be declared before or after them.
    descriptions: Attachments,
}

impl AttachedFields {
    /// Sets the field that an attachment stands for. Any other attachment is attached as it is.
    pub fn add(
        &mut self,
        profile: &mut Profile,
        kind: &str,
        name: &str,
        bytes: &[u8],
    ) -> Result<()> {
        let Profile { meta, tables, .. } = profile;
        let (key, text) = (name.to_owned(), || String::from_utf8_lossy(bytes));
        match kind {
            SERIES_UNIT | INTERVALS | COLUMN_UNIT | NUMERIC => {
                self.descriptions.insert(kind, name, bytes);
            }
            TRACEPOINT => {
                meta.tracepoints.insert(key, text().split_whitespace().map(String::from).collect());
            }
            OMITTED_CODE => meta.omitted.code = true,
            OMITTED_ADDRESSES => meta.omitted.note_addresses(Some(name)),
            DROPPED_FIELD => _ = meta.omitted.fields.insert(key),
            DROPPED_CALLEES => meta.omitted.callees = true,
            DROPPED_ROWS => tables.dropped = Some(parse_dropped(bytes)?),
            CODE_SEGMENTS => {
                tables
                    .code_segments
                    .insert(key, text().lines().filter_map(parse_segment).collect());
            }
            MAPPED_SIZE => tables.mapped_sizes.extend(text().parse().ok().map(|size| (key, size))),
            JOINED_FUNCTION => _ = tables.joined_functions.insert(key),
            LINE_HASHES => {
                let hashes = bytes.as_chunks().0.iter().map(|&hash| u32::from_le_bytes(hash));
                tables.line_hashes.insert(key, hashes.collect());
            }
            ORIGIN => tables.origins.extend(serde_json::from_slice(bytes).ok().map(|it| (key, it))),
            ARCHIVE => _ = tables.archives.insert(key),
            _ => tables.attachments.insert(kind, name, bytes),
        }
        Ok(())
    }

    /// Gives the series and columns of `meta` the units and types that have been added so far.
    pub fn describe(&self, meta: &mut Meta) {
        let text = |kind, name: &str| self.descriptions.text(kind, name);
        for series in &mut meta.series {
            series.unit = text(SERIES_UNIT, &series.event).map(String::from).or(series.unit.take());
            series.has_intervals |= text(INTERVALS, &series.event).is_some();
        }
        for column in &mut meta.columns {
            column.unit = text(COLUMN_UNIT, &column.name).map(String::from).or(column.unit.take());
            match text(NUMERIC, &column.name) {
                Some(QUOTED) => column.value_type = ValueType::QuotedNumber,
                Some(_) => column.value_type = ValueType::Number,
                None => {}
            }
        }
    }
}

/// The profile's attachments, and one for each field that no other line of JSON holds.
pub(super) fn as_attachments(Profile { meta, tables, .. }: &Profile) -> Attachments {
    let mut all = tables.attachments.clone();
    let mut add = |kind, name: &str, text: &str| all.insert(kind, name, text.as_bytes());
    for series in meta.series.iter().filter(|series| series.has_intervals) {
        add(INTERVALS, &series.event, "");
    }
    for column in meta.columns.iter().filter(|it| it.value_type == ValueType::QuotedNumber) {
        // A reader knows perf's latencies by their names.
        if Column::new(&column.name, "", column.scope).value_type != column.value_type {
            add(NUMERIC, &column.name, QUOTED);
        }
    }
    meta.tracepoints.iter().for_each(|(event, fields)| add(TRACEPOINT, event, &fields.join(" ")));
    let Omitted { code, addresses_except, fields, callees } = &meta.omitted;
    for (kind, is_set) in [(OMITTED_CODE, code), (DROPPED_CALLEES, callees)] {
        if *is_set {
            add(kind, "", "");
        }
    }
    addresses_except.iter().for_each(|function| add(OMITTED_ADDRESSES, function, ""));
    fields.iter().for_each(|field| add(DROPPED_FIELD, field, ""));
    tables.dropped.iter().for_each(|dropped| add(DROPPED_ROWS, "", &format_dropped(dropped)));
    for (object, segments) in &tables.code_segments {
        add(CODE_SEGMENTS, object, &String::from_iter(segments.iter().map(format_segment)));
    }
    tables.mapped_sizes.iter().for_each(|(path, size)| add(MAPPED_SIZE, path, &size.to_string()));
    tables.joined_functions.iter().for_each(|name| add(JOINED_FUNCTION, name, ""));
    tables.archives.iter().for_each(|path| add(ARCHIVE, path, ""));
    for (object, origin) in &tables.origins {
        add(ORIGIN, object, &serde_json::to_string(origin).expect("an origin is plain data"));
    }
    for (version, hashes) in &tables.line_hashes {
        let bytes = Vec::from_iter(hashes.iter().flat_map(|hash| hash.to_le_bytes()));
        all.insert(LINE_HASHES, version, &bytes);
    }
    all
}

fn format_segment(CodeSegment { address, offset, size }: &CodeSegment) -> String {
    format!("{address:x} {offset:x} {size:x}\n")
}

fn parse_segment(line: &str) -> Option<CodeSegment> {
    let mut numbers = line.split(' ').map(|number| u64::from_str_radix(number, 16).ok());
    Some(CodeSegment {
        address: numbers.next()??,
        offset: numbers.next()??,
        size: numbers.next()??,
    })
}

/// [`DroppedRows`] as JSON.
#[derive(Serialize, Deserialize)]
struct DroppedJson {
    series: Vec<(String, u32)>,
    columns: Vec<String>,
    rows: Vec<RowJson>,
}

/// The fields of a [`DroppedRow`] in order. An array takes less room than an object does.
type RowJson =
    (usize, Option<u32>, i32, u64, u64, u64, CodeJson, ByColumn<String>, ByColumn<Amount>);
type CodeJson = (Level, bool, usize);
type ByColumn<T> = Vec<(usize, T)>;

fn format_dropped(dropped: &DroppedRows) -> String {
    let DroppedRows { series, columns, rows } = dropped.clone();
    let as_array = |row: DroppedRow| {
        let DroppedRow { series, run, cpu, time, count, period, labels, measures, .. } = row;
        let code = (row.level, row.has_function, row.branches);
        let labels = labels.into_iter().map(|(at, number)| (at, number.to_string())).collect();
        (series, run, cpu, time, count, period, code, labels, measures)
    };
    let json = DroppedJson { series, columns, rows: rows.into_iter().map(as_array).collect() };
    serde_json::to_string(&json).expect("lists, numbers and strings are always valid JSON")
}

fn parse_dropped(json: &[u8]) -> Result<DroppedRows> {
    let DroppedJson { series, columns, rows } = serde_json::from_slice(json).map_err(|error| {
        Error::failed(format!("its attachment `{DROPPED_ROWS}` is damaged: {error}; save it again"))
    })?;
    let as_row = |(series, run, cpu, time, count, period, code, labels, measures): RowJson| {
        let (level, has_function, branches) = code;
        let number = |(at, text): (usize, String)| Some((at, Amount::of_label(&text)?));
        let labels = labels.into_iter().filter_map(number).collect();
        DroppedRow {
            series,
            run,
            cpu,
            time,
            count,
            period,
            level,
            has_function,
            branches,
            labels,
            measures,
        }
    };
    Ok(DroppedRows { series, columns, rows: rows.into_iter().map(as_row).collect() })
}
