//! The binary stream: its bytes are a promise, and damage never passes for a report.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use hists_core::Result;
use hists_core::engine::{arrange, collapse};
use hists_core::model::*;
use hists_core::report::*;
use hists_core::stream::{
    Batch, Datum, Ending, FieldDeclaration, Form, Notation, Reader, Sink, Source, Writer,
};
use proptest::prelude::*;

use crate::support::{Sample, profile, seeded};

/// A sorted diff that has something in every table and field.
fn everything() -> Profile {
    let sample = |function, period| Sample {
        event: 0,
        comm: 0,
        function,
        stack: vec![(0, 1), (function, 0)],
        period,
    };
    let mut profile =
        profile(&[sample(1, 300), sample(2, 1 << 40), sample(1, 500)], "host", 0x1000);
    let Profile { meta, tables, rows, .. } = &mut profile;
    (meta.stage, meta.sides) = (Stage::Sorted, vec!["old".into(), "new".into()]);
    meta.series.push(Series {
        side: 1,
        group: Some((SeriesId(0), "pair".into())),
        branch_stacks: true,
        ..meta.series[0].clone()
    });
    let notes =
        vec![Note { kind: "lost".into(), text: "3 samples were lost".into(), severe: true }];
    let (written, span) = (Some(1 << 60), Some((10, 20)));
    meta.runs.push(Run {
        side: 1,
        arch: "aarch64".into(),
        written,
        span,
        lost_samples: 3,
        notes,
        ..Run::default()
    });
    let mut column = |name: &str, kind| {
        meta.declare(Column { name: name.into(), title: name.to_uppercase(), kind })
    };
    let (team, line) =
        (column("team", ColumnKind::RowKey), column("srcline", ColumnKind::LocationKey));
    let bytes = column("bytes", ColumnKind::Measure(Merge::Max));
    let text = tables.strings.intern("naïve.c:7".into());
    let [labels, at] =
        [team, line].map(|column| tables.labels.intern(vec![Label { column, value: text }]));
    let object = tables.objects.push(Object {
        name: text,
        path: text,
        build_id: vec![1, 255],
        inode: 9,
        kind: ObjectKind::Module,
    });
    let far = Location {
        object,
        address: 0x77,
        bias: u64::MAX << 20,
        level: Level::Kernel,
        labels: at,
        ..Location::default()
    };
    let (from, to) = (tables.locations.push(far), rows.rows[0].location);
    let block = Some(BlockRun { first: 1, last: 2, of: 5 });
    let branch = Branch {
        from,
        to,
        cycles: 300,
        mispredicted: Some(true),
        in_transaction: true,
        aborted: false,
        block,
    };
    let thread =
        tables.threads.push(Thread { run: Some(RunId(1)), pid: -1, tid: 70_000, comm: text });
    tables.last_names.insert((RunId(1), 70_000), text);
    let branches = tables.branches.push(vec![branch]);
    let row = Row {
        series: SeriesId(1),
        thread,
        labels,
        branches,
        cpu: Row::NO_CPU,
        time: 15,
        ..rows.rows[0]
    };
    rows.push(row, [(bytes, "-2.5".parse().unwrap())]);
    rows.push(Row { location: from, count: 7, ..row }, []);

    let keys = vec![Key::Run, Key::Tid, Key::Cpu, Key::Column(team), Key::Symbol];
    let selections = vec![Selection {
        key: Key::Dso,
        names: vec!["lib0".into(), "lib1".into(), "naïve.c:7".into()],
    }];
    let query = Query {
        keys,
        selections,
        children: Children::Asked,
        parent: Some("^f".into()),
        ..Query::default()
    };
    let mut report = collapse(&profile, &query).unwrap().report;
    let order_by = vec![OrderBy { field: Field::Measure(bytes), descending: true }];
    report.layout = Layout {
        nesting: Nesting::GroupBy(1),
        order_by,
        top: Some(9),
        method: Some(Method::Ratio),
        ..Layout::default()
    };
    arrange(&profile, &mut report).unwrap();
    Profile { report: Some(report), ..profile }
}

fn golden_file(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/golden").join(name)).unwrap()
}

fn golden() -> Vec<u8> {
    golden_file("version-1.hists")
}

fn written(form: Form, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(&mut Writer::new(file.reopen().unwrap(), form));
    fs::read(file.path()).unwrap()
}

fn encode_as(form: Form, profiles: &[(Profile, Ending)]) -> Vec<u8> {
    written(form, |writer| {
        profiles.iter().for_each(|(profile, ending)| writer.finish(profile, *ending).unwrap());
    })
}

fn encode(profiles: &[(Profile, Ending)]) -> Vec<u8> {
    encode_as(Form::Binary, profiles)
}

fn decode(bytes: &[u8]) -> Result<Vec<(Profile, Ending)>> {
    let mut reader = Reader::new(Cursor::new(bytes.to_vec()), "test")?;
    std::iter::from_fn(|| reader.read_profile().transpose()).collect()
}

/// The tag and the payload of each frame, as docs/stream.md lays them out.
fn frames(stream: &[u8]) -> Vec<(u8, Vec<u8>)> {
    let (mut rest, mut frames) = (&stream[12..], Vec::new());
    while let [tag, a, b, c, d, after @ ..] = rest {
        let (payload, after) = after.split_at(u32::from_le_bytes([*a, *b, *c, *d]) as usize);
        frames.push((*tag, payload.to_vec()));
        rest = &after[4..];
    }
    frames
}

fn framed(frames: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let mut stream = b"PERFHIST\x01\0\0\0".to_vec();
    for (tag, payload) in frames {
        let frame = [&[*tag][..], &(payload.len() as u32).to_le_bytes(), payload].concat();
        stream.extend([&frame[..], &crc32fast::hash(&frame).to_le_bytes()].concat());
    }
    stream
}

/// The golden file is never regenerated: a change of format needs a new version and a new file.
#[test]
fn version_1_is_written_and_read_as_it_was_released() {
    let profiles = [(everything(), Ending::End)];
    assert_eq!(encode(&profiles), golden());
    let (read, original) = (&decode(&golden()).unwrap()[0].0, &profiles[0].0);
    assert_eq!(
        (&read.meta, &read.rows, &read.report),
        (&original.meta, &original.rows, &original.report)
    );
    assert_eq!(encode(&decode(&golden()).unwrap()), golden());
    assert_eq!(framed(&frames(&golden())), golden());
}

#[test]
fn runs_concatenate_and_ticks_stand_alone() {
    let endings = [Ending::Tick, Ending::Tick, Ending::End, Ending::End];
    let stream = encode(&endings.map(|ending| (everything(), ending)));
    let read = decode(&stream).unwrap();
    assert_eq!(read.iter().map(|part| part.1).collect::<Vec<_>>(), endings);
    assert!(read.iter().all(|part| part.0.rows == everything().rows));
    assert!(decode(&encode(&[(everything(), Ending::Tick)])).is_err(), "a run needs its end");
}

#[test]
fn long_tables_span_frames() {
    let mut profile = everything();
    profile.tables.strings.extend((0..100).map(|number| number.to_string().repeat(100_000)));
    let (row, measured) = (profile.rows.rows[0], profile.rows.measures[0]);
    (0..20_000)
        .for_each(|time| profile.rows.push(Row { time, ..row }, [(measured.column, time.into())]));
    let read = decode(&encode(&[(profile.clone(), Ending::End)])).unwrap().remove(0).0;
    assert!(read.rows == profile.rows && read.tables.strings == profile.tables.strings);
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let stream = golden();
    for at in 0..stream.len() {
        assert!(decode(&stream[..at]).is_err(), "cut at {at}");
        let mut changed = stream.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(decode(&changed).is_err(), "changed at {at}");
    }
    for lost in 0..frames(&stream).len() {
        let mut frames = frames(&stream);
        frames.remove(lost);
        assert!(decode(&framed(&frames)).is_err(), "without frame {lost}");
    }
}

#[test]
fn relaying_loses_nothing_and_skimming_only_stacks_and_rows() {
    let stream = encode(&[(everything(), Ending::Tick), (everything(), Ending::End)]);
    let reader = || Reader::new(Cursor::new(stream.clone()), "test").unwrap();
    let mut input = reader();
    let relayed = written(Form::Binary, |writer| {
        while let Some((profile, ending)) =
            input.relay((Stage::Collapsed, Stage::Sorted), writer, |_| false).unwrap()
        {
            writer.finish(&profile, ending).unwrap();
        }
    });
    assert_eq!(encode(&decode(&relayed).unwrap()), stream);

    let skimmed = |rows: bool| reader().next(Stage::Sorted, &|_| rows).unwrap().unwrap().0;
    assert_eq!((skimmed(true).rows, skimmed(false).rows), (everything().rows, Rows::default()));
    assert_eq!(skimmed(false).report, everything().report);
}

#[test]
fn only_marked_frames_may_be_unknown() {
    let with = |tag: u8| {
        let mut frames = frames(&golden());
        frames.insert(1, (tag, vec![1, 2, 3]));
        frames.last_mut().unwrap().1[0] += 1;
        decode(&framed(&frames))
    };
    assert_eq!(encode(&with(0xc0).unwrap()), golden());
    assert!(with(0x40).unwrap_err().to_string().contains("unknown kind"));
}

#[test]
fn attachments_of_any_kind_and_length_pass_through_both_forms() {
    let mut profile = everything();
    profile.attach("unheard of", "large", (0..9 << 20).map(|at| at as u8).collect::<Vec<_>>());
    profile.attach("unheard of", "", "");
    profile.set_unit(SeriesId(0), "bytes");
    profile.set_numeric(ColumnId(0));
    profile.set_column_unit(ColumnId(2), "nanoseconds");
    for form in [Form::Binary, Form::Json] {
        let read = decode(&encode_as(form, &[(profile.clone(), Ending::End)])).unwrap();
        assert!(read[0].0.attachments() == profile.attachments(), "{form:?}");
    }
}

#[test]
fn an_attachment_that_may_not_be_copied_is_dropped() {
    let mut profile = everything();
    profile.attach("k", "n", "bytes");
    let mut frames = frames(&encode(&[(profile, Ending::End)]));
    let attachment = &mut frames.iter_mut().find(|(tag, _)| *tag == 0x93).unwrap().1;
    assert_eq!(attachment, b"\x01k\x01n\x01\x01bytes");
    attachment[4] = 0;
    assert_eq!(encode(&decode(&framed(&frames)).unwrap()), golden());
}

/// Two batches of 10,000 rows, each of which has the field `size`, and every other one `path`.
fn with_fields(form: Form) -> Vec<u8> {
    let mut profile =
        profile(&[Sample { event: 0, comm: 0, function: 1, stack: vec![], period: 1 }], "host", 0);
    let (row, mut batch) = (profile.rows.rows.remove(0), Batch::default());
    let [size, path] =
        [("size", Notation::Signed), ("path", Notation::Text)].map(|(name, notation)| {
            let (name, title, unit) = (name.to_owned(), String::new(), String::new());
            batch.fields.declare(FieldDeclaration { name, title, notation, unit })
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

#[test]
fn an_added_field_replaces_its_namesake_and_keeps_the_others() {
    let text_field = |name: &str| FieldDeclaration {
        name: name.into(),
        title: String::new(),
        notation: Notation::Text,
        unit: String::new(),
    };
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
        let mut of_fields: Vec<_> = frames.iter_mut().filter(|(tag, _)| *tag > 0x80).collect();
        let payload = &mut frame.get_mut(&mut of_fields).1;
        let at = at % payload.len();
        payload[at] = byte;
        for (profile, _) in decode(&framed(&frames)).unwrap_or_default() {
            prop_assert_eq!(profile.rows.rows.len(), 20_000);
        }
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// A faulty writer gets its checksums right, so only validation stands in its way.
    #[test]
    fn what_the_reader_accepts_cannot_panic_the_engine(frame: prop::sample::Index, at: prop::sample::Index, byte in 0..8u8) {
        let mut frames = frames(&golden());
        let frame = frame.index(frames.len());
        *at.get_mut(&mut frames[frame].1) = byte;
        for (profile, _) in decode(&framed(&frames)).unwrap_or_default() {
            let mut report = profile.report.clone().unwrap();
            let entries = report.sections.iter().flat_map(|section| &section.entries);
            prop_assert!(entries.flat_map(|entry| report.cells(&profile, entry)).all(|cell| cell.to_string().len() < 100));
            collapse(&profile, &report.query).ok();
            arrange(&profile, &mut report).ok();
        }
    }
}
