//! pprof's gzipped protocol buffer. A diff is written as pprof saves its own: the baseline's
//! samples are negative and labelled.

mod locations;
mod mappings;
mod strings;
mod values;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use hists_core::model::{Id, Profile};
use hists_core::report::{Cell, Key, Report};
use hists_core::ui::Ui;
use hists_core::{Error, Result, pprof};
use prost::Message;

use self::locations::Locations;
use self::strings::Strings;
use self::values::Values;
use super::stack_samples::{self, StackSample};

/// How many samples are encoded at a time.
const BATCH_SAMPLES: usize = 1024;

pub fn write(out: &mut dyn Write, profile: &Profile, report: &Report, ui: &Ui) -> Result<()> {
    if profile.meta.sides.len() > 2 {
        return Err(Error::usage("pprof compares two sides; give perf-collapse --diff two inputs"));
    }
    let mut strings = Strings::new();
    let mut values = Values::new(profile, report, &mut strings);
    if values.tags_events {
        ui.warn(
            "there are too many events for a sample type each; choose one with pprof's -tagfocus=event=NAME",
        );
    }
    let mut locations = Locations::new(profile, &mut strings);
    let mut packed = GzEncoder::new(out, Compression::fast());
    let mut batch = pprof::Profile::default();
    stack_samples::each(profile, report, |sample| {
        batch.samples.push(pprof::Sample {
            locations: locations.of_stack(sample.frames, &mut strings),
            values: values.of(&sample)?,
            labels: labels(profile, report, &sample, &values, &mut strings),
        });
        if batch.samples.len() == BATCH_SAMPLES {
            packed.write_all(&std::mem::take(&mut batch).encode_to_vec())?;
        }
        Ok(())
    })?;
    let notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
    let rest = pprof::Profile {
        comments: notes.map(|note| strings.of(&note.text)).chain(values.comments).collect(),
        sample_types: values.types,
        default_sample_type: values.default_type,
        mappings: locations.mappings.list,
        locations: locations.list,
        functions: locations.functions,
        strings: strings.into_bytes(),
        ..batch
    };
    packed.write_all(&rest.encode_to_vec())?;
    Ok(packed.try_finish()?)
}

/// Labels for the thread name, and for the keys that the stack does not show.
fn labels(
    profile: &Profile,
    report: &Report,
    sample: &StackSample,
    values: &Values,
    strings: &mut Strings,
) -> Vec<pprof::Label> {
    let (tables, series) = (&profile.tables, sample.row.series);
    let mut labels = Vec::new();
    let mut add = |key: &str, text: &str| {
        if !text.is_empty() {
            let (key, text) = (strings.of(key), strings.of(text));
            labels.push(pprof::Label { key, text, ..pprof::Label::default() });
        }
    };
    add("comm", &tables.strings[tables.threads[sample.row.thread].comm]);
    for (&key, &value) in report.query.keys.iter().zip(sample.values) {
        if !matches!(key, Key::Comm | Key::Dso | Key::Symbol | Key::SymbolOffset) {
            add(key.name(&profile.meta), &Cell::new(profile, key, value).name());
        }
    }
    if values.tags_events {
        add("event", &profile.meta.series[series.index()].event);
    }
    if values.is_baseline(series) {
        add("pprof::base", "true");
    }
    labels
}
