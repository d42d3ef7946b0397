//! Row lines, with their frames and branches.

use serde_json::Number;

use super::declarations::Declared;
use super::object::ObjectWriter;
use crate::model::*;
use crate::stream::column_reader::Plain;
use crate::stream::{Sample, SampleValue};

/// A cache of each location's JSON text, by id. Most locations are written many times.
pub(super) type LocationCache = Vec<Option<Box<[u8]>>>;

pub(super) struct RowWriter<'a> {
    pub profile: &'a Profile,
    pub declared: &'a mut Declared,
    pub frames: &'a mut LocationCache,
}

/// The ids of the lines that stand for a row's frames.
pub(super) struct RowIds {
    pub frame: u32,
    pub stack: Option<u32>,
    /// The source and the target of each branch.
    pub branches: Vec<[u32; 2]>,
}

impl RowWriter<'_> {
    /// Writes a row, whose frames are spelled out unless it has `ids`.
    pub fn put(&mut self, line: &mut ObjectWriter, sample: &Sample, ids: Option<&RowIds>) {
        let (tables, row) = (&self.profile.tables, sample.row);
        let thread = &tables.threads[row.thread];
        self.declared.put_series(line, row.series);
        if let Some(run) = thread.run {
            self.declared.put_run(line, run);
        }
        line.put("comm", &tables.strings[thread.comm]);
        if (thread.pid, thread.tid) != (-1, -1) {
            line.put("pid", thread.pid).put("tid", thread.tid);
        }
        line.unless("cpu", row.cpu, Row::NO_CPU).unless("time", row.time, 0);
        match ids {
            Some(ids) => _ = line.put("frame", ids.frame),
            None => line.splice(self.frame(row.location)),
        }
        line.put("count", row.count).put("period", row.period);
        sample
            .for_each_own_value(|position, value| put_value(line, sample.column(position), value));
        if let Some(ids) = ids {
            line.unless("stack", ids.stack, None);
        } else if row.stack != StackId::EMPTY {
            let frames = tables.frames(row.stack);
            line.list("stack", frames, |text, frame| text.extend_from_slice(self.frame(frame)));
        }
        if row.branches != BranchesId::NONE {
            line.list(
                "branches",
                tables.branches[row.branches].iter().enumerate(),
                |text, (at, branch)| self.put_branch(text, branch, ids.map(|ids| ids.branches[at])),
            );
        }
    }

    fn put_branch(&mut self, text: &mut Vec<u8>, branch: &Branch, ids: Option<[u32; 2]>) {
        let mut object = ObjectWriter::new(text);
        if let Some([from, to]) = ids {
            object.put("from", from).put("to", to);
        } else {
            object.name("from").extend_from_slice(self.frame(branch.from));
            object.name("to").extend_from_slice(self.frame(branch.to));
        }
        object.unless("cycles", branch.cycles, 0).unless("mispredict", branch.mispredicted, None);
        object.unless("in_tx", branch.in_transaction, false).unless("abort", branch.aborted, false);
        object.unless("block", branch.block, None);
    }

    /// A frame as a JSON object.
    fn frame(&mut self, id: LocationId) -> &[u8] {
        if self.frames.len() <= id.index() {
            self.frames.resize(self.profile.tables.locations.len(), None);
        }
        if self.frames[id.index()].is_none() {
            let mut text = Vec::new();
            self.put_frame(&mut ObjectWriter::new(&mut text), id);
            self.frames[id.index()] = Some(text.into());
        }
        self.frames[id.index()].as_deref().unwrap_or_default()
    }

    pub fn put_frame(&self, frame: &mut ObjectWriter, id: LocationId) {
        let Profile { meta, tables, .. } = self.profile;
        let location = &tables.locations[id];
        let symbol = &tables.symbols[location.symbol];
        self.declared.put_object(frame, tables, location.object);
        frame.put("symbol", &tables.strings[symbol.name]);
        frame.unless("inlined", symbol.inlined, false);
        frame.unless("privilege", location.level, Level::User);
        frame.hex("address", location.address).hex("address_bias", location.bias);
        frame.hex("symbol_start", symbol.start).unless("symbol_size", symbol.size, 0);
        SampleValue::of_location(self.profile, id, |position, value| {
            put_value(frame, &meta.columns[position], value)
        });
    }
}

fn put_value(line: &mut ObjectWriter, Column { name, .. }: &Column, value: SampleValue) {
    match value.plain() {
        Plain::Text(text) => line.put(name, text),
        Plain::Numeral(text) if text.parse::<Number>().is_ok() => line.exact(name, text),
        Plain::Numeral(text) => line.put(name, text),
        Plain::Whole(number) => line.put(name, number),
        Plain::Amount(amount) => line.exact(name, amount),
        Plain::Hex(number) => line.exact(name, format_args!("\"{number:#x}\"")),
        Plain::List(array) => line.put(name, serde_json::from_str::<Vec<Number>>(array).ok()),
    };
}
