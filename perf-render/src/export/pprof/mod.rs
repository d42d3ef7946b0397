//! pprof's gzipped protocol buffer. A diff is written as pprof saves its own: the baseline's
//! samples are negative and labelled.

mod locations;
mod mappings;
mod samples;
mod strings;
mod values;

use std::io::Write;

use flate2::Compression;
use hists_core::model::{Id, Profile};
use hists_core::report::{Cell, Key, Report};
use hists_core::ui::Ui;
use hists_core::{Error, Result, pprof};
use prost::Message;

use self::locations::Locations;
use self::samples::PendingSamples;
use self::strings::Strings;
use self::values::Values;
use super::stack_samples::{self, StackSample};
use crate::gzip::GzipWriter;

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
    let mut packed = GzipWriter::new(out, Compression::fast());
    let mut pending = PendingSamples::default();
    let mut rest = pprof::Sample::default();
    stack_samples::each(profile, report, |sample| {
        locations.add(sample.frames, &mut strings);
        rest.labels = labels(profile, report, &sample, &values, &mut strings);
        rest.values = values.of(&sample)?;
        if pending.push(sample.frames, &rest) {
            pending.write(&locations, &mut packed)?;
        }
        Ok(())
    })?;
    pending.write(&locations, &mut packed)?;
    let notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
    let rest = pprof::Profile {
        comments: notes.map(|note| strings.of(&note.text)).chain(values.comments).collect(),
        sample_types: values.types,
        default_sample_type: values.default_type,
        mappings: locations.mappings.list,
        locations: locations.list,
        functions: locations.functions,
        strings: strings.into_bytes(),
        ..pprof::Profile::default()
    };
    packed.write_all(&rest.encode_to_vec())?;
    Ok(packed.finish().map(drop)?)
}

/// Whether a key needs a label of its own, as neither the stack nor the label `comm` shows it.
fn is_label(key: Key) -> bool {
    !matches!(key, Key::Comm | Key::Dso | Key::Symbol | Key::SymbolOffset)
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
        if is_label(key) {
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
