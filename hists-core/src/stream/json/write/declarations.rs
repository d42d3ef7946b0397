//! The lines that say what the names in rows stand for: header, runs, events, columns, objects.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Lines, Object};
use crate::Result;
use crate::model::{self, ColumnKind, Id, Meta, ObjectId, Profile, RunId, SeriesId, StrId, Tables};
use crate::stream::json::VERSION;

/// What the reader has been told of the current profile.
#[derive(Default)]
pub(super) struct Declared {
    opened: bool,
    meta: Meta,
    /// For each run, how many before it have the same label.
    run_repeats: Vec<u32>,
    /// For each series, how many before it have the same event and side.
    event_repeats: Vec<u32>,
    /// The object that a `dso` name means by itself.
    objects: FxHashMap<StrId, ObjectId>,
    objects_seen: usize,
}

impl Declared {
    /// Writes whatever is new or has changed.
    pub fn update(&mut self, profile: &Profile, lines: &mut Lines) -> Result<()> {
        let Profile { meta, tables, .. } = profile;
        if !std::mem::replace(&mut self.opened, true) {
            lines.put("header", |line| {
                line.put("version", VERSION).put("stage", meta.stage).put("live", meta.live);
                line.put("detail", meta.detail).unless("sides", &meta.sides[..], &[]);
            })?;
        }
        if self.meta != *meta {
            self.update_meta(meta, lines)?;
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

    fn update_meta(&mut self, meta: &Meta, lines: &mut Lines) -> Result<()> {
        let older = std::mem::replace(&mut self.meta, meta.clone());
        self.run_repeats = repeats(meta.runs.iter().map(|run| &run.label));
        self.event_repeats = repeats(meta.series.iter().map(|series| (&series.event, series.side)));
        for (index, run) in changed(&older.runs, &meta.runs) {
            lines.put("run", |line| line.put("index", index).merge(&json!(run)))?;
        }
        for (index, series) in changed(&older.series, &meta.series) {
            lines.put("event", |line| {
                self.put_series(line, SeriesId::at(index));
                line.put("call_stacks", series.call_stacks);
                line.put("branch_stacks", series.branch_stacks);
                if let Some((leader, name)) = &series.group {
                    let leader_field = line.put("group", name).name("leader");
                    self.put_series(&mut Object::new(leader_field), *leader);
                }
            })?;
        }
        for (_, column) in changed(&older.columns, &meta.columns) {
            let kind = match column.kind {
                ColumnKind::RowKey => json!("key"),
                ColumnKind::LocationKey => json!("frame_key"),
                ColumnKind::Measure(merge) => json!(merge),
            };
            lines.put("column", |line| {
                line.put("name", &column.name).put("title", &column.title).put("kind", kind);
            })?;
        }
        Ok(())
    }

    pub fn put_series(&self, line: &mut Object, id: SeriesId) {
        let series = &self.meta.series[id.index()];
        line.put("event", &series.event).unless("event_repeat", self.event_repeats[id.index()], 0);
        if !self.meta.sides.is_empty() {
            line.put("side", series.side);
        }
    }

    /// Names a run, if there is a choice.
    pub fn put_run(&self, line: &mut Object, id: RunId) {
        if self.meta.runs.len() > 1 {
            line.put("run", &self.meta.runs[id.index()].label);
            line.unless("run_repeat", self.run_repeats[id.index()], 0);
        }
    }

    /// Names an object, and describes it if another has the same name.
    pub fn put_object(&self, line: &mut Object, tables: &Tables, id: ObjectId) {
        let object = &tables.objects[id];
        line.put("dso", &tables.strings[object.name]);
        if tables.objects[self.objects[&object.name]] != *object {
            put_file(line, tables, object);
        }
    }
}

fn put_file(line: &mut Object, tables: &Tables, object: &model::Object) {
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
