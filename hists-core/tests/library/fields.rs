//! The fields of a batch: how a stage adds one, and how they pass through a stream.

use hists_core::model::*;
use hists_core::stream::{Batch, Ending, Form, Sink};
use proptest::prelude::*;

use crate::support::streams::{decode, framed, frames, written};
use crate::support::{Sample, profile, seeded};

// The tags of frames.
const FIELDS: u8 = 18;
const FIELD_VALUES: u8 = 19;

/// Two batches of 10,000 rows, each of which has the field `size`, and every other one `path`.
fn with_fields(form: Form) -> Vec<u8> {
    let mut profile =
        profile(&[Sample { event: 0, comm: 0, function: 1, stack: vec![], period: 1 }], "host", 0);
    let (row, mut batch) = (profile.rows.rows.remove(0), Batch::default());
    let [size, path] =
        [("size", ValueType::Signed), ("path", ValueType::Text)].map(|(name, value_type)| {
            batch.fields.declare(Column::new(name, "", Scope::Row).with_type(value_type))
        });
    written(form, |writer| {
        for half in 0..2 {
            batch.clear();
            // The tables go on growing after the first fields have been sent.
            let comm = profile.tables.strings.intern(format!("half {half}"));
            let thread =
                profile.tables.threads.push(Thread { comm, ..profile.tables.threads[row.thread] });
            for at in 0..10_000 {
                batch.rows.push(Row { thread, ..row }, []);
                batch.fields.push(
                    at,
                    size,
                    Datum { number: (at as u64).wrapping_sub(2), text: "" },
                );
                if at % 2 == 1 {
                    batch.fields.push(at, path, Datum { number: 0, text: &format!("/é/{at}") });
                }
            }
            writer.rows(&profile, &batch).unwrap();
        }
        writer.finish(&profile, Ending::End).unwrap();
    })
}

#[test]
fn a_reader_of_rows_gets_fields_as_labels() {
    for form in [Form::Binary, Form::Json] {
        let Profile { meta, tables, rows, .. } = &decode(&with_fields(form)).unwrap()[0].0;
        let described = |position: usize| {
            let row = rows.rows[position];
            let label = |name| tables.label(row.labels, meta.column_named(name).unwrap());
            [Some(tables.threads[row.thread].comm), label("size"), label("path")]
                .map(|text| tables.strings[text.unwrap_or_default()].as_str())
        };
        assert_eq!(described(0), ["half 0", "-2", ""]);
        assert_eq!(described(19_999), ["half 1", "9997", "/é/9999"]);
    }
}

/// A stream of `count` rows that all share the field `trace` with this text.
fn with_shared_text(text: &str, count: usize) -> Vec<u8> {
    let mut profile =
        profile(&[Sample { event: 0, comm: 0, function: 1, stack: vec![], period: 1 }], "host", 0);
    let (row, mut batch) = (profile.rows.rows.remove(0), Batch::default());
    let trace = batch.fields.declare(Column::new("trace", "", Scope::Row));
    batch.rows.push(row, []);
    batch.fields.push(0, trace, Datum { number: 0, text });
    for at in 1..count {
        batch.rows.push(row, []);
        batch.fields.repeat(0..1, at);
    }
    written(Form::Binary, |writer| {
        writer.rows(&profile, &batch).unwrap();
        writer.finish(&profile, Ending::End).unwrap();
    })
}

#[test]
fn a_shared_text_is_written_once_for_each_frame_and_reaches_every_row() {
    // The texts of the second case add up to more than one frame may stand for.
    for (length, count) in [(1000, 500), (20_000, 1000)] {
        let text = "é".repeat(length / 2);
        let stream = with_shared_text(&text, count);
        assert!(stream.len() < length * count / 100, "{} bytes", stream.len());
        let Profile { meta, tables, rows, .. } = &decode(&stream).unwrap()[0].0;
        let trace = meta.column_named("trace").unwrap();
        let labels = rows.rows.iter().filter_map(|row| tables.label(row.labels, trace));
        assert_eq!(labels.filter(|&label| tables.strings[label] == *text).count(), count);
    }
}

#[test]
fn an_added_field_replaces_its_namesake_and_keeps_the_others() {
    let text_field = |name: &str| Column::new(name, "", Scope::Row);
    let mut batch = Batch::default();
    batch.rows.push(Row::default(), []);
    for name in ["path", "team"] {
        let field = batch.fields.declare(text_field(name));
        batch.fields.push(0, field, Datum { number: 0, text: "old" });
    }
    let fields = batch.with_field(text_field("team"), |_| Datum { number: 0, text: "new" }).fields;
    let values = fields.by_row().next().unwrap().iter();
    let named =
        values.map(|it| (&*fields.declared()[it.field.index()].name, fields.datum(it).text));
    assert_eq!(Vec::from_iter(named), [("team", "new"), ("path", "old")]);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn damaged_fields_cannot_panic_a_reader(frame: prop::sample::Index, at in 0..40_usize, byte: u8) {
        static STREAM: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| with_fields(Form::Binary));
        let mut frames = frames(&STREAM);
        let mut of_fields: Vec<_> = frames.iter_mut().filter(|(tag, _)| [FIELDS, FIELD_VALUES].contains(tag)).collect();
        let payload = &mut frame.get_mut(&mut of_fields).1;
        let at = at % payload.len();
        payload[at] = byte;
        for (profile, _) in decode(&framed(&frames)).unwrap_or_default() {
            prop_assert_eq!(profile.rows.rows.len(), 20_000);
        }
    }
}
