//! A killed, cut or damaged recording gives what is whole, and says so. Nothing panics.

use hists_tests::recording::{Compression, Fields, PID};
use hists_tests::{Branch, Event, Recording, Sample, recording::abi};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::ingested::{INGEST, fields_of, saved};
use crate::profiles::seeded;

fn three_samples() -> Recording {
    Recording::of_stacks(&[("main;a", 1), ("main;b", 1), ("main;c", 1)])
}

/// The functions that ingest finds in `bytes`. It must say `said`, and fail `--strict`.
#[track_caller]
fn salvaged(recording: &Recording, bytes: &[u8], said: &str) -> Vec<String> {
    let scratch = saved(recording);
    scratch.write("broken", bytes).run(&format!("{INGEST} --strict broken")).exits(3);
    let outcome = scratch.run(&format!("{INGEST} --json broken")).succeeds().says(said);
    fields_of(&outcome.stdout, "symbol")
}

#[test]
fn a_killed_recorder_leaves_every_whole_sample() {
    let recording = three_samples();
    let killed = recording.killed();
    assert_eq!(salvaged(&recording, &killed, "unfinished"), ["a", "b", "c"]);
    assert_eq!(salvaged(&recording, &killed[..killed.len() - 1], "unfinished"), ["a", "b"]);
}

#[test]
fn a_cut_is_reported_with_its_offset() {
    let recording = three_samples();
    let two = Recording::of_stacks(&[("main;a", 1), ("main;b", 1)]);
    let end = two.pipe().len();
    let said = format!("damaged at offset {end}");
    assert_eq!(salvaged(&recording, &recording.pipe()[..end + 20], &said), ["a", "b"]);
    let end = two.killed().len();
    let said = format!("damaged at offset {end}");
    assert_eq!(salvaged(&recording, &recording.file()[..end], &said), ["a", "b"]);
}

#[test]
fn a_cut_description_costs_no_sample() {
    let (recording, said) = (three_samples(), "build ids or event names may be missing");
    let file = recording.file();
    assert_eq!(salvaged(&recording, &file[..file.len() - 9], said), ["a", "b", "c"]);
}

#[test]
fn reading_stops_where_records_do() {
    let mut recording = Recording::of_stacks(&[("a", 1)]);
    let said = format!("damaged at offset {}", recording.killed().len());
    recording.unframed(Fields::new().padded(&[], 16)).named("b", |sample| sample);
    assert_eq!(salvaged(&recording, &recording.file(), &said), ["a"]);
}

#[test]
fn a_chain_longer_than_its_record_costs_only_that_sample() {
    let mut recording = Recording::of_stacks(&[("a", 1)]);
    let head = Fields::new().u64(hists_tests::recording::event_id(0)).u64s(&[0; 5]);
    recording.raw(abi::record::SAMPLE, abi::misc::USER, head.u64(1 << 61)).named("b", |it| it);
    assert_eq!(salvaged(&recording, &recording.file(), "skipped 1 malformed sample"), ["a", "b"]);
}

#[test]
fn periods_that_overflow_their_sum_are_refused() {
    let scratch = saved(&Recording::of_stacks(&[("a", u64::MAX), ("b", 1)]));
    scratch.run(&format!("{INGEST} perf.data | perf-collapse")).exits(1).says("perf-collapse: ");
}

#[test]
fn what_is_no_recording_is_named() {
    let scratch = saved(&three_samples());
    scratch.stdout("head -c 50 perf.data > head; : > empty; echo 'Dear reader,' > text");
    scratch.stdout(&format!("mkdir folder; {INGEST} perf.data > stream"));
    scratch.write("packed", [0x1f, 0x8b, 8, 0]);
    for (file, said) in [
        ("missing", "no such file"),
        ("folder", "has no file `data`"),
        ("empty", "it is empty"),
        ("text", "not a recording"),
        ("head", "no sample can be read"),
        ("packed", "gzip"),
        ("bin/app", "it is a program"),
        ("stream", "give it to perf-collapse"),
    ] {
        let outcome = scratch.run(&format!("perf-ingest {file}")).exits(1).says(said);
        assert!(outcome.stderr.starts_with(&format!("perf-ingest: {file}: ")), "{outcome:?}");
        assert_eq!((outcome.stderr.lines().count(), outcome.bytes.len()), (1, 0));
    }
}

/// A recording with most kinds of record and field.
fn varied() -> Recording {
    use abi::sample::*;
    let memory = Event::new("loads").with(ADDR | WEIGHT | DATA_SRC | CGROUP | RAW);
    let counted = Event::new("cycles").with_group_counts().with_branches(abi::branch::ANY);
    let mut recording =
        Recording::new([counted.with_call_chains(), memory.with_user_stacks(0xff_0fff)]);
    recording.group("{anon_group}", 0..2).build_id("/bin/other", &[1; 20]).comm(PID, PID, "app");
    recording.fork((PID, PID), (9, 9)).cgroup(1, "/a").ksymbol(u64::MAX - 99, 64, "bpf").round();
    let main = recording.function(PID, "main");
    let branches = vec![Branch::new(main + 9, main, 3); 2];
    recording.named("main;jit`f;kernel`g", |it| Sample { counts: vec![3, 4], branches, ..it });
    let (registers, stack) = (vec![main; 20], vec![1; 32]);
    recording.named("main", |it| Sample { registers, stack, address: main, ..it.event(1) });
    recording.deferred(PID, PID, 1, &[main]).lost_samples(1).auxtrace(&[0; 8]).exit(9, 9);
    recording
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn changed_bytes_give_a_readable_stream_or_an_error(
        form in 0..3,
        changes in prop::collection::vec((any::<Index>(), prop_oneof![Just(0), Just(255), any::<u8>()]), 1..4),
    ) {
        let mut recording = varied();
        recording.compression = (form == 2).then_some(Compression::Padded);
        let mut bytes = if form == 1 { recording.pipe() } else { recording.file() };
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        let scratch = saved(&recording);
        let outcome = scratch.write("perf.data", bytes).run(&format!("{INGEST} perf.data > raw"));
        prop_assert!(outcome.status <= 1, "{outcome:?}");
        if outcome.status == 0 {
            scratch.stdout("perf-collapse raw | perf-sort | perf-render");
        }
    }
}

#[test]
fn input_past_a_limit_is_refused_by_that_limit() {
    let scratch = hists_tests::Scratch::new();
    // The pipe form has 16 bytes of header, and then a record for each event.
    let pipe = three_samples().pipe();
    let event = &pipe[16..][..u16::from_le_bytes([pipe[22], pipe[23]]).into()];
    let events = [&pipe[..16], &event.repeat(65_537)].concat();
    let json_events =
        (0..65_537).map(|event| format!("{{\"type\":\"event\",\"event\":\"e{event}\"}}\n"));
    let frames = vec!["\"f\""; 1_000_001].join(",");
    let inputs = [
        ("perf-ingest", events, "limit of 65,536 events"),
        ("perf-ingest", format!("{}f 1\n", "f;".repeat(1_000_000)).into(), "1,000,000 frames"),
        ("perf-collapse", String::from_iter(json_events).into(), "limit of 65,536 events"),
        (
            "perf-collapse",
            format!(r#"{{"type":"row","stack":[{frames}]}}"#).into(),
            "1,000,000 items",
        ),
    ];
    for (stage, input, limit) in inputs {
        scratch.write("in", input).run(&format!("{stage} in > /dev/null")).exits(1).says(limit);
    }
}
