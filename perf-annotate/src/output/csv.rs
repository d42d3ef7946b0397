//! Prints listings as CSV, with one line for each instruction and event.

use std::io;

use hists_core::text::spreadsheet_text;

use crate::diff::{Diff, NEW, OLD};
use crate::listing::{Instruction, Listing};
use crate::options::PercentType;

const ALWAYS: [&str; 9] = [
    "symbol",
    "offset",
    "samples",
    "period",
    "percent",
    "cycles",
    "ipc",
    "jumps_in",
    "instruction",
];

/// The optional columns that follow the usual ones. Each is there if the user asked for it, or if
/// lines would be ambiguous without it.
#[derive(Clone, Copy)]
pub struct Columns {
    event: bool,
    /// `dso`, `build_id` and `start`.
    function: bool,
    /// `data_type`, for `--code-with-type`.
    data_type: bool,
}

impl Columns {
    /// The columns that these listings need.
    pub fn new(listings: &[Listing], several_events: bool) -> Self {
        let mut functions: Vec<_> = listings.iter().map(|listing| &listing.function).collect();
        functions.sort_by_key(|function| &function.name);
        let namesakes =
            functions.windows(2).any(|two| two[0].name == two[1].name && two[0] != two[1]);
        let data_type = listings.iter().any(|listing| listing.has_data_types);
        Self { event: several_events, function: namesakes, data_type }
    }

    /// The CSV text of the listings.
    pub fn table(
        self,
        listings: &[Listing],
        percent: PercentType,
        with_header: bool,
    ) -> io::Result<Vec<u8>> {
        let mut table = new_table();
        if with_header {
            let extras = self.extras(["event", "dso", "build_id", "start", "data_type"]);
            table.write_record(ALWAYS.into_iter().chain(extras))?;
        }
        for listing in listings {
            let (build_id, start) = (hex::encode(&listing.build_id), listing.function.start);
            for (column, event) in listing.events.iter().enumerate() {
                let names = [&event.name, &listing.object, &build_id, &format!("{start:#x}")];
                let names = names.map(|name| spreadsheet_text(name).into_owned());
                for instruction in &listing.instructions {
                    let cells = cells(listing, column, instruction, percent);
                    let data = spreadsheet_text(instruction.data.as_deref().unwrap_or_default());
                    let [event, dso, build_id, start] = names.each_ref().map(String::as_str);
                    let extras = self.extras([event, dso, build_id, start, &data]);
                    table.write_record(cells.iter().map(String::as_str).chain(extras))?;
                }
            }
        }
        table.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    fn extras<T>(self, all: [T; 5]) -> impl Iterator<Item = T> {
        let wanted = [self.event, self.function, self.function, self.function, self.data_type];
        all.into_iter().zip(wanted).filter_map(|(cell, wanted)| wanted.then_some(cell))
    }
}

fn cells(
    listing: &Listing,
    column: usize,
    instruction: &Instruction,
    percent: PercentType,
) -> [String; ALWAYS.len()] {
    let hits = instruction.hits[column];
    let decimal = |number: Option<f64>| number.map(|it| format!("{it:.2}")).unwrap_or_default();
    [
        spreadsheet_text(&listing.function.name).into_owned(),
        format!("{:#x}", instruction.code.offset),
        hits.samples.to_string(),
        hits.period.to_string(),
        decimal(Some(listing.events[column].percent(hits, percent))),
        decimal(instruction.branches.mean_cycles()),
        decimal(instruction.runs.ipc()),
        listing.address.map(|_| instruction.jumps_in.len().to_string()).unwrap_or_default(),
        spreadsheet_text(&instruction.text()).into_owned(),
    ]
}

/// One line for each pair of instructions.
pub fn diff_table(diffs: &[Diff], percent: PercentType, with_header: bool) -> io::Result<Vec<u8>> {
    let mut table = new_table();
    if with_header {
        let names = ["offset", "line", "samples", "percent", "instruction"];
        let [old, new] = ["old", "new"].map(|side| names.map(|name| format!("{side}_{name}")));
        let first = ["symbol", "event", "match", "verdict"].map(String::from);
        table.write_record([&first[..], &old, &new].concat())?;
    }
    let text = |text: &str| spreadsheet_text(text).into_owned();
    for diff in diffs {
        let scale = diff.scale(percent);
        for (pair, change) in diff.pairs.iter().zip(&diff.changes) {
            let cells = |side: usize| {
                let Some(instruction) = diff.instruction(pair, side) else {
                    return Default::default();
                };
                let line =
                    instruction.source.as_ref().map(|it| text(&it.frames[0].file_and_line()));
                [
                    format!("{:#x}", instruction.code.offset),
                    line.unwrap_or_default(),
                    change.hits[side].samples.to_string(),
                    format!("{:.2}", scale.shares(change.hits)[side]),
                    text(&instruction.text()),
                ]
            };
            let first =
                [&diff.symbol, &diff.event, pair.name(), change.comparison.verdict()].map(text);
            table.write_record([&first[..], &cells(OLD), &cells(NEW)].concat())?;
        }
    }
    table.into_inner().map_err(csv::IntoInnerError::into_error)
}

pub fn new_table() -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new())
}
