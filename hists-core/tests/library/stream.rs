//! The binary stream: its bytes are a promise, and damage never passes for a report.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use hists_core::engine::filtered::take_dropped;
use hists_core::engine::{arrange, collapse};
use hists_core::model::*;
use hists_core::report::*;
use hists_core::stream::{Ending, Form, Reader, Source};
use proptest::prelude::*;

use crate::support::streams::{decode, framed, framed_as, frames, written};
use crate::support::{Sample, profile, seeded};

// The tag of a frame.
const VERSION_1_ATTACHMENT: u8 = 147;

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
    let mut column = |name: &str, kind| meta.declare(Column::new(name, name.to_uppercase(), kind));
    let (team, line) = (column("team", Scope::Row), column("srcline", Scope::Location));
    let bytes = column("bytes", Scope::Measure(Merge::Max));
    let text = tables.strings.intern("naïve.c:7".into());
    let [labels, at] = [(team, None), (line, Some(7.into()))]
        .map(|(column, number)| tables.labels.intern(vec![Label { column, value: text, number }]));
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

/// The same, with the fields of the model that version 1 lacked.
fn described() -> Profile {
    let mut profile = everything();
    profile.set_unit(SeriesId(0), "bytes");
    profile.set_numeric(ColumnId(0));
    let Profile { meta, tables, .. } = &mut profile;
    let event = meta.series[0].event.clone();
    for series in meta.series.iter_mut().filter(|series| series.event == event) {
        series.has_intervals = true;
    }
    meta.columns[1].value_type = ValueType::QuotedNumber;
    meta.columns[2].unit = Some("nanoseconds".into());
    meta.tracepoints.insert("a:b".into(), vec!["b.x".into(), "b.y".into()]);
    meta.omitted.note_code();
    meta.omitted.fields.insert("b.x".into());
    meta.omitted.callees = true;
    let segment = CodeSegment { address: 0x40_1000, offset: 0x1000, size: 0x20 };
    tables.code_segments.insert("01ff".into(), vec![segment]);
    tables.mapped_sizes.insert("/app".into(), 4096);
    tables.joined_functions.insert("f".into());
    tables.line_hashes.insert("v".into(), [u32::from_le_bytes(*b"abcd")].into());
    let mappings = vec![ProcessMapping { pid: 1, address: 2, inode: 3, path: "/app".into() }];
    let origin =
        Origin { device: 4, mappings, ancestors: vec![5], has_ended: true, ..Origin::default() };
    tables.origins.insert("01ff 3 /app".into(), origin);
    tables.archives.insert("/app.tar".into());
    let row = DroppedRow {
        series: 0,
        run: Some(1),
        cpu: -1,
        time: 2,
        count: 3,
        period: 4,
        level: Level::Kernel,
        has_function: true,
        branches: 5,
        labels: vec![(0, 6.into())],
        measures: vec![(1, 7.into())],
    };
    let (series, columns) = (vec![("e".into(), 1)], vec!["n".into(), "m".into()]);
    tables.dropped = Some(DroppedRows { series, columns, rows: vec![row] });
    profile.attach("acme.hosts", "web", "1");
    profile
}

fn golden_file(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/golden").join(name)).unwrap()
}

fn golden() -> Vec<u8> {
    golden_file("version-2.hists")
}

fn encode_as(form: Form, profiles: &[(Profile, Ending)]) -> Vec<u8> {
    written(form, |writer| {
        profiles.iter().for_each(|(profile, ending)| writer.finish(profile, *ending).unwrap());
    })
}

fn encode(profiles: &[(Profile, Ending)]) -> Vec<u8> {
    encode_as(Form::Binary, profiles)
}

/// The golden file of a released version is never regenerated: a change of format needs a new version and a new file.
#[test]
fn version_2_is_written_and_read_as_its_golden_file() {
    let profiles = [(described(), Ending::End)];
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
fn version_1_is_read_as_it_was_released() {
    let released = golden_file("version-1.hists");
    let expected = encode(&[(everything(), Ending::End)]);
    assert_eq!(encode(&decode(&released).unwrap()), expected);
    let joined = decode(&[&released[..], &golden(), &released].concat()).unwrap();
    assert_eq!(encode(&joined), [&expected[..], &golden(), &expected].concat());
}

/// The golden file of version 1, with more frames before its first.
fn version_1_with(extra: impl IntoIterator<Item = (u8, Vec<u8>)>) -> Vec<u8> {
    let mut all = Vec::from_iter(extra);
    all.extend(frames(&golden_file("version-1.hists")));
    let before_end = all.len() as u8 - 1;
    all.last_mut().unwrap().1 = vec![before_end];
    framed_as(1, &all)
}

fn version_1_attachment(kind: &str, name: &str, may_be_copied: bool, text: &str) -> (u8, Vec<u8>) {
    let string = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
    let flags = vec![u8::from(may_be_copied), 1];
    (VERSION_1_ATTACHMENT, [string(kind), string(name), flags, text.into()].concat())
}

#[test]
fn the_attachments_of_version_1_become_fields() {
    let event = &*everything().meta.series.remove(0).event;
    let dropped = r#"{"series":[["e",1]],"columns":["n","m"],
        "rows":[[0,1,-1,2,3,4,["kernel",true,5],[[0,"6"]],[[1,7000000000]]]]}"#;
    let origin = r#"{"device":4,"sightings":[{"pid":1,"address":2,"inode":3,"path":"/app"}],
        "ancestors":[5],"has_own_build_id":false,"has_ended":true}"#;
    let attachments = [
        ("unit", event, "bytes"),
        ("intervals", event, ""),
        ("numeric", "team", "numbers"),
        ("numeric", "srcline", "text"),
        ("column unit", "bytes", "nanoseconds"),
        ("tracepoint", "a:b", "b.x b.y"),
        ("omitted code", "", ""),
        ("omitted addresses", "", ""),
        ("dropped field", "b.x", ""),
        ("dropped callees", "", ""),
        ("dropped rows", "", dropped),
        ("code segments", "01ff", "401000 1000 20\n"),
        ("mapped size", "/app", "4096"),
        ("joined function", "f", ""),
        ("line hashes", "v", "abcd"),
        ("origin", "01ff 3 /app", origin),
        ("archive", "/app.tar", ""),
        ("acme.hosts", "web", "1"),
    ];
    let extra = attachments.map(|(kind, name, text)| version_1_attachment(kind, name, true, text));
    assert_eq!(encode(&decode(&version_1_with(extra)).unwrap()), golden());
}

#[test]
fn json_lines_keep_the_fields_that_they_send_as_attachments() {
    let original = described();
    let json = encode_as(Form::Json, &[(original.clone(), Ending::End)]);
    let (read, _) = decode(&json).unwrap().remove(0);
    assert_eq!(read.meta, original.meta);
    let hints = |it: &Tables| (it.line_hashes.clone(), it.origins.clone(), it.archives.clone());
    assert_eq!(hints(&read.tables), hints(&original.tables));
    let named =
        |Tables { code_segments, mapped_sizes, joined_functions, dropped, attachments, .. }| {
            (code_segments, mapped_sizes, joined_functions, dropped, attachments)
        };
    assert_eq!(named(read.tables), named(original.tables));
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
fn only_the_marked_frames_of_version_1_may_be_unknown() {
    let with = |tag: u8| decode(&version_1_with([(tag, vec![1, 2, 3])]));
    assert_eq!(encode(&with(0xc0).unwrap()), encode(&[(everything(), Ending::End)]));
    assert!(with(0x40).unwrap_err().to_string().contains("unknown kind"));
    let unknown = framed(&[(0xc0, vec![1, 2, 3])]);
    assert!(decode(&unknown).unwrap_err().to_string().contains("unknown kind"));
}

#[test]
fn attachments_of_any_kind_and_length_pass_through_both_forms() {
    let mut profile = everything();
    profile.attach("unheard of", "large", (0..9 << 20).map(|at| at as u8).collect::<Vec<_>>());
    profile.attach("unheard of", "", "");
    for form in [Form::Binary, Form::Json] {
        let read = decode(&encode_as(form, &[(profile.clone(), Ending::End)])).unwrap();
        assert!(read[0].0.attachments() == profile.attachments(), "{form:?}");
    }
}

#[test]
fn an_attachment_of_version_1_that_may_not_be_copied_is_dropped() {
    let stream = version_1_with([version_1_attachment("k", "n", false, "bytes")]);
    assert_eq!(decode(&stream).unwrap()[0].0.attachments().get("k", "n"), None);
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// A faulty writer gets its checksums right, so only validation stands in its way.
    #[test]
    fn what_the_reader_accepts_cannot_panic_the_engine(version in 1..=2_u32, frame: prop::sample::Index, at: prop::sample::Index, byte in 0..8u8) {
        let mut frames = frames(&golden_file(&format!("version-{version}.hists")));
        let frame = frame.index(frames.len());
        *at.get_mut(&mut frames[frame].1) = byte;
        for (mut profile, _) in decode(&framed_as(version, &frames)).unwrap_or_default() {
            profile.meta.omitted = Omitted::default();
            let mut report = profile.report.clone().unwrap();
            let entries = report.sections.iter().flat_map(|section| &section.entries);
            prop_assert!(entries.flat_map(|entry| report.cells(&profile, entry)).all(|cell| cell.to_string().len() < 100));
            collapse(&profile, &report.query).ok();
            arrange(&profile, &mut report).ok();
            take_dropped(&mut profile).ok();
        }
    }
}
