//! pprof's gzipped protocol buffer. A diff is written as pprof saves its own: the baseline's
//! samples are negative and labelled.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use hists_core::model::*;
use hists_core::pprof as proto;
use hists_core::report::{Cell, Key, Mode, Report};
use hists_core::text::printable;
use hists_core::{Error, Result};
use prost::Message;
use rustc_hash::FxHashMap;

use super::samples::{self, Sample};

/// Concatenated messages merge into one, so samples are written this many at a time.
const BATCH_SAMPLES: usize = 1024;

struct Builder<'a> {
    profile: &'a Profile,
    report: &'a Report,
    message: proto::Profile,
    strings: Table<StrId, String>,
    /// The summed measures, whose values come first in a sample.
    measures: Vec<ColumnId>,
    mappings: FxHashMap<ObjectId, u64>,
    /// By name and file.
    functions: FxHashMap<(u32, u32), u64>,
    locations: FxHashMap<Vec<LocationId>, u64>,
}

/// Where a series' samples and period go, and by what they are divided.
#[derive(Clone, Copy)]
struct Slot {
    position: usize,
    runs: u64,
    is_baseline: bool,
}

pub fn write(out: &mut dyn Write, profile: &Profile, report: &Report) -> Result<()> {
    if profile.meta.sides.len() > 2 {
        return Err(Error::usage("pprof compares two sides; give perf-collapse --diff two inputs"));
    }
    let mut builder = Builder::new(profile, report);
    let slots = builder.sample_types();
    if let Some(program) = main_program(profile) {
        builder.mapping(program);
    }
    let mut packed = GzEncoder::new(out, Compression::fast());
    let mut batch = proto::Profile::default();
    for section in &report.sections {
        samples::each(profile, report, section, |sample| {
            batch.samples.push(builder.sample(&sample, slots[&sample.row.series])?);
            if batch.samples.len() == BATCH_SAMPLES {
                packed.write_all(&std::mem::take(&mut batch).encode_to_vec())?;
            }
            Ok(())
        })?;
    }
    for note in profile.meta.runs.iter().flat_map(|run| &run.notes) {
        let comment = builder.string(&note.text);
        builder.message.comments.push(comment);
    }
    let message = proto::Profile {
        samples: batch.samples,
        strings: Vec::from(builder.strings).into_iter().map(String::into_bytes).collect(),
        ..builder.message
    };
    packed.write_all(&message.encode_to_vec())?;
    Ok(packed.try_finish()?)
}

/// The most sampled executable. pprof takes the first mapping for the profile's subject.
fn main_program(profile: &Profile) -> Option<ObjectId> {
    let tables = &profile.tables;
    let mut samples = vec![0_u64; tables.objects.len()];
    for row in &profile.rows.rows {
        let count = &mut samples[tables.locations[row.location].object.index()];
        *count = count.saturating_add(row.count);
    }
    let is_program = |object: &Object| {
        object.kind == ObjectKind::File && !tables.strings[object.name].contains(".so")
    };
    let programs = tables.objects.iter().filter(|(_, object)| is_program(object));
    programs.map(|(id, _)| id).max_by_key(|id| samples[id.index()])
}

impl<'a> Builder<'a> {
    fn new(profile: &'a Profile, report: &'a Report) -> Self {
        let is_sum = |id: &ColumnId| {
            profile.meta.columns[id.index()].kind == ColumnKind::Measure(Merge::Sum)
        };
        let measures = (0..profile.meta.columns.len()).map(ColumnId::at).filter(is_sum).collect();
        let (message, mappings, functions, locations) = Default::default();
        let strings = vec![String::new()].into();
        Self { profile, report, message, strings, measures, mappings, functions, locations }
    }

    /// pprof prints names on a terminal as they are.
    fn string(&mut self, text: &str) -> u32 {
        self.strings.intern_ref(&*printable(text)).0
    }

    fn sample_type(&mut self, name: &str, unit: &str) -> u32 {
        let (name, unit) = (self.string(name), self.string(unit));
        self.message.sample_types.push(proto::ValueType { name, unit });
        name
    }

    /// Declares the measures, and then the samples and the period of each event.
    fn sample_types(&mut self) -> FxHashMap<SeriesId, Slot> {
        let (profile, report, mut slots) = (self.profile, self.report, FxHashMap::default());
        for column in self.measures.clone() {
            self.sample_type(&profile.meta.columns[column.index()].name, "count");
        }
        let is_diff = !profile.meta.sides.is_empty();
        for (place, &id) in
            report.sections.iter().flat_map(|section| section.series.iter().enumerate())
        {
            let series = &profile.meta.series[id.index()];
            if !is_diff || place == 0 {
                let is_clock =
                    ["cpu-clock", "task-clock"].iter().any(|clock| series.event.starts_with(clock));
                let is_time = is_clock && report.query.mode == Mode::Samples;
                self.sample_type(&format!("{}_samples", series.event), "count");
                let name =
                    self.sample_type(&series.event, if is_time { "nanoseconds" } else { "count" });
                if slots.is_empty() {
                    self.message.default_sample_type = name;
                }
            }
            let (position, runs) =
                (self.message.sample_types.len() - 2, samples::repetitions(profile, id));
            slots.insert(id, Slot { position, runs, is_baseline: is_diff && series.side == 0 });
        }
        if slots.is_empty() {
            self.sample_type("samples", "count");
        }
        slots
    }

    fn sample(&mut self, sample: &Sample, slot: Slot) -> Result<proto::Sample> {
        let sign = if slot.is_baseline { -1 } else { 1 };
        let mut values = vec![0; self.message.sample_types.len()];
        for (value, cost) in
            values[slot.position..].iter_mut().zip([sample.row.count, sample.period])
        {
            let each = cost.saturating_add(slot.runs / 2) / slot.runs;
            *value = sign * i64::try_from(each).map_err(|_| samples::too_large())?;
        }
        for measured in sample.measures {
            if let Some(position) = self.measures.iter().position(|&id| id == measured.column) {
                let each = (measured.amount.to_f64() / slot.runs as f64).round() as i128;
                values[position] =
                    i64::try_from(i128::from(sign) * each).map_err(|_| samples::too_large())?;
            }
        }
        let tables = &self.profile.tables;
        let is_real = |&frame: &LocationId| !tables.symbols[tables.locations[frame].symbol].inlined;
        let locations =
            sample.frames.split_inclusive(is_real).map(|frames| self.location(frames)).collect();
        let labels = self.labels(sample, slot);
        Ok(proto::Sample { locations, values, labels })
    }

    /// The command, and the keys that the stack does not show.
    fn labels(&mut self, sample: &Sample, slot: Slot) -> Vec<proto::Label> {
        let (profile, tables) = (self.profile, &self.profile.tables);
        let mut labels =
            vec![("comm", tables.strings[tables.threads[sample.row.thread].comm].as_str().into())];
        for (&key, &value) in self.report.query.keys.iter().zip(sample.values) {
            if !matches!(key, Key::Comm | Key::Dso | Key::Symbol | Key::SymbolOffset) {
                labels.push((key.name(&profile.meta), Cell::new(profile, key, value).name()));
            }
        }
        labels.extend(slot.is_baseline.then(|| ("pprof::base", "true".into())));
        let known = labels.into_iter().filter(|(_, text)| !text.is_empty());
        known
            .map(|(key, text)| proto::Label {
                key: self.string(key),
                text: self.string(&text),
                ..Default::default()
            })
            .collect()
    }

    /// `frames` are a function and, before it, those that were inlined into it.
    fn location(&mut self, frames: &[LocationId]) -> u64 {
        if let Some(&known) = self.locations.get(frames) {
            return known;
        }
        let Location { object, address, .. } = self.profile.tables.locations[frames[0]];
        let location = proto::Location {
            id: self.locations.len() as u64 + 1,
            mapping: self.mapping(object),
            address,
            lines: frames.iter().map(|&frame| self.line(frame)).collect(),
        };
        self.message.locations.push(location);
        *self.locations.entry(frames.to_vec()).or_insert(self.message.locations.len() as u64)
    }

    fn line(&mut self, frame: LocationId) -> proto::Line {
        let (profile, tables) = (self.profile, &self.profile.tables);
        let location = &tables.locations[frame];
        let source = profile
            .meta
            .column_named("srcline")
            .and_then(|column| tables.label(location.labels, column));
        let source = source.and_then(|text| tables.strings[text].rsplit_once(':'));
        let source = source
            .and_then(|(file, line)| Some((file, line.parse().ok().filter(|&line| line > 0)?)));
        let (file, line) = source.unwrap_or_default();
        let name = match &tables.symbols[location.symbol] {
            symbol if symbol.inlined => self.string(&tables.strings[symbol.name]),
            _ => self.string(&samples::frame_name(profile, frame)),
        };
        let (file, functions) = (self.string(file), &mut self.message.functions);
        let function = *self.functions.entry((name, file)).or_insert_with(|| {
            functions.push(proto::Function {
                id: functions.len() as u64 + 1,
                name,
                file,
                ..Default::default()
            });
            functions.len() as u64
        });
        proto::Line { function, line }
    }

    /// Addresses are within the object, which pprof expresses as a mapping of all of memory.
    fn mapping(&mut self, id: ObjectId) -> u64 {
        if let Some(&known) = self.mappings.get(&id) {
            return known;
        }
        let (tables, object) = (&self.profile.tables, &self.profile.tables.objects[id]);
        let path = if object.path == StrId::EMPTY { object.name } else { object.path };
        let mapping = proto::Mapping {
            id: self.mappings.len() as u64 + 1,
            limit: u64::MAX,
            path: self.string(&tables.strings[path]),
            build_id: self.string(&hex::encode(&object.build_id)),
            has_functions: true,
            ..Default::default()
        };
        self.message.mappings.push(mapping);
        *self.mappings.entry(id).or_insert(self.message.mappings.len() as u64)
    }
}
