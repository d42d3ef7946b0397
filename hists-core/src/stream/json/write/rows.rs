//! Row lines, with their frames and branches.

use serde_json::Number;

use super::declarations::Declared;
use super::object::ObjectWriter;
use crate::model::*;
use crate::stream::{FieldValue, Fields};

/// A cache of each location's JSON text, by id. Most locations are written many times.
pub(super) type LocationCache = Vec<Option<Box<[u8]>>>;

pub(super) struct RowWriter<'a> {
    pub profile: &'a Profile,
    pub declared: &'a mut Declared,
    pub frames: &'a mut LocationCache,
}

impl RowWriter<'_> {
    pub fn put(&mut self, line: &mut ObjectWriter, row: &Row, measures: &[Measured]) {
        let profile = self.profile;
        let (meta, tables) = (&profile.meta, &profile.tables);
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
        line.splice(self.frame(row.location));
        line.put("count", row.count).put("period", row.period);
        put_labels(line, profile, self.declared, row.labels);
        for measured in measures {
            line.exact(&meta.columns[measured.column.index()].name, measured.amount);
        }
        if row.stack != StackId::EMPTY {
            let frames = tables.frames(row.stack);
            line.list("stack", frames, |text, frame| text.extend_from_slice(self.frame(frame)));
        }
        if row.branches != BranchesId::NONE {
            let branches = &tables.branches[row.branches];
            line.list("branches", branches, |text, branch| self.put_branch(text, branch));
        }
    }

    fn put_branch(&mut self, text: &mut Vec<u8>, branch: &Branch) {
        let mut object = ObjectWriter::new(text);
        object.name("from").extend_from_slice(self.frame(branch.from));
        object.name("to").extend_from_slice(self.frame(branch.to));
        object.unless("cycles", branch.cycles, 0).unless("mispredict", branch.mispredicted, None);
        object.unless("in_tx", branch.in_transaction, false).unless("abort", branch.aborted, false);
        object.unless("block", branch.block, None);
    }

    fn frame(&mut self, id: LocationId) -> &[u8] {
        let tables = &self.profile.tables;
        if self.frames.len() <= id.index() {
            self.frames.resize(tables.locations.len(), None);
        }
        self.frames[id.index()].get_or_insert_with(|| {
            let location = &tables.locations[id];
            let symbol = &tables.symbols[location.symbol];
            let mut text = Vec::new();
            let mut frame = ObjectWriter::new(&mut text);
            self.declared.put_object(&mut frame, tables, location.object);
            frame.put("symbol", &tables.strings[symbol.name]);
            frame.unless("inlined", symbol.inlined, false);
            frame.unless("privilege", location.level, Level::User);
            frame.hex("address", location.address).hex("address_bias", location.bias);
            frame.hex("symbol_start", symbol.start).unless("symbol_size", symbol.size, 0);
            put_labels(&mut frame, self.profile, self.declared, location.labels);
            drop(frame);
            text.into()
        })
    }
}

fn put_labels(line: &mut ObjectWriter, profile: &Profile, declared: &Declared, labels: LabelsId) {
    for label in &profile.tables.labels[labels] {
        let name = &profile.meta.columns[label.column.index()].name;
        let text = &profile.tables.strings[label.value];
        let is_number = declared.has_numbers(label.column) && text.parse::<Number>().is_ok();
        if is_number {
            line.exact(name, text)
        } else {
            line.put(name, text)
        };
    }
}

pub(super) fn put_fields(line: &mut ObjectWriter, fields: &Fields, values: &[FieldValue]) {
    let mut text = String::new();
    for value in values {
        let field = &fields.declared()[value.field.index()];
        let (name, datum) = (&field.name, fields.datum(value));
        let array = datum.text.get(datum.number as usize..).unwrap_or_default();
        match field.value_type {
            ValueType::Unsigned | ValueType::Number | ValueType::QuotedNumber => {
                line.put(name, datum.number)
            }
            ValueType::Signed => line.put(name, datum.number.cast_signed()),
            ValueType::Hex => line.exact(name, format_args!("\"{:#x}\"", datum.number)),
            ValueType::List => line.put(name, serde_json::from_str::<Vec<Number>>(array).ok()),
            ValueType::Text | ValueType::Address => {
                text.clear();
                field.value_type.write(datum, &mut text);
                line.put(name, &text)
            }
        };
    }
}
