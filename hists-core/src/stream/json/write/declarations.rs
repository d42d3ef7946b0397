//! The lines that say what the names in rows stand for: header, runs, events, columns, objects.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::lines::Lines;
use super::object::ObjectWriter;
use crate::Result;
use crate::model::{
    ColumnId, Id, Meta, Object, ObjectId, Profile, RunId, Scope, SeriesId, StrId, Tables, ValueType,
};
use crate::stream::attached_fields::as_attachments;
use crate::stream::json::VERSION;
use crate::stream::{FieldValue, Fields};

/// The declarations that have been written for the current profile.
#[derive(Default)]
pub(super) struct Declared {
    opened: bool,
    meta: Meta,
    /// For each run, how many before it have the same label.
    run_repeats: Vec<u32>,
    /// For each series, how many before it have the same event and side.
    event_repeats: Vec<u32>,
    /// The first object with each name. A frame in any other object of that name describes its
    /// object in full.
    objects: FxHashMap<StrId, ObjectId>,
    objects_seen: usize,
    /// For each field, whether it has had its column line.
    fields: Vec<bool>,
}

impl Declared {
    /// Writes whatever is new or has changed.
    pub fn update(&mut self, profile: &Profile, lines: &mut Lines) -> Result<()> {
        let Profile { meta, tables, .. } = profile;
        if !std::mem::replace(&mut self.opened, true) {
            lines.put("header", |line| {
                line.put("version", VERSION).put("stage", meta.stage).put("live", meta.live);
                line.put("detail", meta.detail).unless("sides", &meta.sides[..], &[]);
                line.unless("presets", &meta.presets[..], &[]);
            })?;
        }
        if self.meta != *meta {
            self.update_meta(profile, lines)?;
        }
        let seen = std::mem::replace(&mut self.objects_seen, tables.objects.len());
        for (id, object) in tables.objects.iter().skip(seen) {
            if *self.objects.entry(object.name).or_insert(id) == id && id != ObjectId::UNKNOWN {
                let name = &tables.strings[object.name];
                lines.put("object", |line| put_file(line.put("dso", name), tables, object))?;
            }
        }
        Ok(())
    }

    /// Declares a column for each of `values` whose field is new. A recording may have thousands
    /// of fields that no sample has.
    pub fn update_fields(
        &mut self,
        fields: &Fields,
        values: &[FieldValue],
        lines: &mut Lines,
    ) -> Result<()> {
        for value in values {
            self.fields.resize(fields.declared().len(), false);
            if !std::mem::replace(&mut self.fields[value.field.index()], true) {
                let field = &fields.declared()[value.field.index()];
                lines.put("column", |line| {
                    line.put("name", &field.name).put("title", &field.title).put("kind", "key");
                    line.unless("numeric", field.value_type.is_numeric(), false);
                    line.unless("list", field.value_type == ValueType::List, false);
                    line.unless("unit", field.unit.as_deref(), None);
                })?;
            }
        }
        Ok(())
    }

    /// Writes the attachments, and the fields of the model that have no line of their own.
    pub fn put_attachments(line: &mut ObjectWriter, profile: &Profile) {
        let attachments = as_attachments(profile);
        let mut all = attachments.iter().peekable();
        if all.peek().is_some() {
            line.list("attachments", all, |text, (kind, name, bytes)| {
                let mut attachment = ObjectWriter::new(text);
                attachment.put("kind", kind).put("name", name);
                match str::from_utf8(bytes) {
                    Ok(text) => attachment.put("text", text),
                    Err(_) => attachment.put("hex", hex::encode(bytes)),
                };
            });
        }
    }

    /// Whether a key's labels are written as JSON numbers.
    fn has_numbers(&self, column: ColumnId) -> bool {
        let column = &self.meta.columns[column.index()];
        column.value_type.is_numeric()
            && column.value_type != ValueType::QuotedNumber
            && !matches!(column.scope, Scope::Measure(_))
    }

    fn update_meta(&mut self, profile: &Profile, lines: &mut Lines) -> Result<()> {
        let meta = &profile.meta;
        let older = std::mem::replace(&mut self.meta, meta.clone());
        self.run_repeats = repeats(meta.runs.iter().map(|run| &run.label));
        self.event_repeats = repeats(meta.series.iter().map(|series| (&series.event, series.side)));
        for (index, run) in changed(&older.runs, &meta.runs) {
            lines.put("run", |line| line.put("index", index).merge(&json!(run)))?;
        }
        for (index, series) in changed(&older.series, &meta.series) {
            let unit = series.unit.as_deref();
            lines.put("event", |line| {
                self.put_series(line, SeriesId::at(index));
                line.put("call_stacks", series.call_stacks);
                line.put("branch_stacks", series.branch_stacks).unless("unit", unit, None);
                if let Some((leader, name)) = &series.group {
                    let leader_field = line.put("group", name).name("leader");
                    self.put_series(&mut ObjectWriter::new(leader_field), *leader);
                }
            })?;
        }
        for (index, column) in changed(&older.columns, &meta.columns) {
            let (has_numbers, unit) =
                (self.has_numbers(ColumnId::at(index)), column.unit.as_deref());
            let kind = match column.scope {
                Scope::Row => json!("key"),
                Scope::Location => json!("frame_key"),
                Scope::Measure(merge) => json!(merge),
            };
            lines.put("column", |line| {
                line.put("name", &column.name).put("title", &column.title).put("kind", kind);
                line.unless("numeric", has_numbers, false).unless("unit", unit, None);
            })?;
        }
        Ok(())
    }

    pub fn put_series(&self, line: &mut ObjectWriter, id: SeriesId) {
        let series = &self.meta.series[id.index()];
        line.put("event", &series.event).unless("event_repeat", self.event_repeats[id.index()], 0);
        if !self.meta.sides.is_empty() {
            line.put("side", series.side);
        }
    }

    /// Writes a run's label, if the profile has several runs.
    pub fn put_run(&self, line: &mut ObjectWriter, id: RunId) {
        if self.meta.runs.len() > 1 {
            line.put("run", &self.meta.runs[id.index()].label);
            line.unless("run_repeat", self.run_repeats[id.index()], 0);
        }
    }

    /// Names an object, and describes it if another has the same name.
    pub fn put_object(&self, line: &mut ObjectWriter, tables: &Tables, id: ObjectId) {
        let object = &tables.objects[id];
        line.put("dso", &tables.strings[object.name]);
        if tables.objects[self.objects[&object.name]] != *object {
            put_file(line, tables, object);
        }
    }
}

fn put_file(line: &mut ObjectWriter, tables: &Tables, object: &Object) {
    line.put("dso_kind", object.kind).unless("dso_path", &*tables.strings[object.path], "");
    line.unless("dso_build_id", &*hex::encode(&object.build_id), "").hex("dso_inode", object.inode);
}

fn changed<'a, T: PartialEq>(older: &[T], newer: &'a [T]) -> impl Iterator<Item = (usize, &'a T)> {
    newer.iter().enumerate().filter(|&(index, item)| older.get(index) != Some(item))
}

fn repeats<T: Hash + Eq>(names: impl Iterator<Item = T>) -> Vec<u32> {
    let mut seen = FxHashMap::default();
    names.map(|name| *seen.entry(name).and_modify(|count| *count += 1).or_insert(0)).collect()
}
