//! Every form of perf.data gives the same rows.

use hists_tests::recording::abi::{branch, context, flag, sample};
use hists_tests::recording::{ByteOrder, Compression, Fields, PID};
use hists_tests::{Branch, Event, Recording, Sample};

use crate::ingested::{INGEST, fields_of, samples, saved};

fn two_threads() -> Recording {
    let mut recording = Recording::new([Event::new("cycles").with_call_chains()]);
    recording.comm(PID, PID, "app");
    recording.named("main;libc.so`read;kernel`schedule", |sample| sample.period(30).cpu(1));
    recording.fork((PID, PID), (PID, 8)).round().part(0).comm(PID, 8, "worker");
    recording.part(1).named("main;jit`run", |sample| sample.thread(PID, 8).period(5));
    recording
}

const FIELDS: &str = "event,comm,tid,cpu,period,stack";
const TWO_THREADS: [&str; 2] =
    ["cycles app 4200000 1 30 main;read;schedule", "cycles worker 8 0 5 main;run"];

#[test]
fn every_form_order_and_compression_reads_alike() {
    for byte_order in [ByteOrder::Little, ByteOrder::Big] {
        for compression in [None, Some(Compression::Unpadded), Some(Compression::Padded)] {
            let mut recording = two_threads();
            (recording.byte_order, recording.compression) = (byte_order, compression);
            let scratch = saved(&recording);
            scratch.write("piped", recording.pipe()).write_all("folder", recording.directory());
            for input in [
                "perf.data",
                "-i piped",
                "folder",
                "- < piped",
                "< <(cat piped)",
                "<(cat perf.data)",
            ] {
                let outcome = scratch.run(&format!("{INGEST} --json {input}")).succeeds();
                let form = format!("{input} {byte_order:?} {compression:?}");
                assert_eq!(fields_of(&outcome.stdout, FIELDS), TWO_THREADS, "{form}");
                assert_eq!(outcome.stderr, "", "{form}");
            }
        }
    }
}

#[test]
fn attributes_may_be_older_or_newer_than_ours() {
    for size in [64, 96, 256] {
        let mut recording = two_threads();
        recording.attribute_size = size;
        assert_eq!(samples(&recording, FIELDS), TWO_THREADS, "{size}");
    }
}

#[test]
fn events_are_told_apart_by_either_id_and_named_without_a_description() {
    for (with, without) in [(sample::IDENTIFIER, sample::ID), (sample::ID, sample::IDENTIFIER)] {
        let events = ["cycles", "page-faults"].map(|it| Event::new(it).with(with).without(without));
        let mut recording = Recording::new(events);
        recording.names_events = false;
        recording.named("f", |sample| sample.event(1)).named("g", |sample| sample);
        assert_eq!(samples(&recording, "event,symbol"), ["page-faults f", "cycles g"]);
    }
}

#[test]
fn a_sample_without_a_period_has_its_events() {
    let mut recording = Recording::new([Event::new("cycles").without(sample::PERIOD)]);
    assert_eq!(samples(recording.named("f", |sample| sample), "period"), ["1000"]);
}

#[test]
fn a_leader_samples_for_its_whole_group() {
    let events = ["cycles", "instructions"].map(|name| Event::new(name).with_group_counts());
    let mut recording = Recording::new(events);
    recording.group("{anon_group}", 0..2);
    for (function, counts) in [("f", [10, 7]), ("g", [30, 7]), ("h", [31, 9])] {
        recording.named(function, |sample| Sample { counts: counts.into(), ..sample });
    }
    assert_eq!(
        samples(&recording, "symbol,event,period"),
        ["f cycles 10", "f instructions 7", "g cycles 20", "h cycles 1", "h instructions 2"]
    );
}

#[test]
fn unknown_records_and_trace_payloads_are_passed_over() {
    let mut recording = Recording::of_stacks(&[("before", 1)]);
    recording.raw(200, 0, Fields::new().u64(7)).auxtrace(&[0xff; 24]).named("after", |it| it);
    assert_eq!(samples(&recording, "symbol"), ["before", "after"]);
}

#[test]
fn a_deferred_chain_completes_every_sample_with_its_cookie() {
    let event = Event::new("cycles").with_call_chains();
    let flags = event.flags | flag::DEFER_CALLCHAIN | flag::DEFER_OUTPUT;
    let mut recording = Recording::new([Event { flags, ..event }]);
    let user = ["read", "main"].map(|name| recording.function(PID, name));
    recording.named("kernel`a", |it| it.deferred(9)).named("kernel`b", |it| it.deferred(9));
    recording.named("kernel`other", |it| it.thread(PID, 8).deferred(9));
    recording.deferred(PID, PID, 9, &user);
    assert_eq!(samples(&recording, "stack"), ["main;read;a", "main;read;b", "other"]);
}

#[test]
fn lbr_entries_replace_the_user_part_of_a_chain() {
    let event = Event::new("cycles").with_call_chains();
    let mut recording = Recording::new([event.with_branches(branch::USER | branch::CALL_STACK)]);
    let [main, parse, read, syscall] =
        ["main", "parse", "read", "kernel`syscall"].map(|name| recording.function(PID, name));
    recording.sample(Sample {
        chain: vec![context::KERNEL, syscall, context::USER, read],
        branches: vec![Branch::new(parse + 4, read, 0), Branch::new(main + 4, parse, 0)],
        ..Sample::at(syscall)
    });
    assert_eq!(samples(&recording, "stack"), ["main;parse;read;syscall"]);
}

#[test]
fn max_stack_keeps_the_innermost_frames() {
    let scratch = saved(&Recording::of_stacks(&[("a;b;c", 1), ("a;b;c;d", 1), ("e", 1)]));
    let stacks = |depth| {
        let json = scratch.stdout(&format!("{INGEST} --json --max-stack {depth} perf.data"));
        fields_of(&json, "symbol,stack")
    };
    assert_eq!(stacks(2), ["c b;c", "d c;d", "e e"]);
    assert_eq!(stacks(0), ["c ?", "d ?", "e ?"]);
}

/// Consecutive stacks share frames, chunks end anywhere, and threads work on them at once.
#[test]
fn many_stacks_arrive_whole_and_alike_on_any_number_of_threads() {
    let mut recording = Recording::new([Event::new("cycles").with_call_chains()]);
    let spell = |number: usize| {
        let user = (0..1 + number % 7).map(|depth| format!("f{}", number / (50 - 7 * depth) % 3));
        let kernel = (0..number % 3).map(|depth| format!("kernel`k{depth}"));
        Vec::from_iter(user.chain(kernel)).join(";")
    };
    let stacks: Vec<String> = (0..4000).map(spell).collect();
    for (number, stack) in (0..).zip(&stacks) {
        recording.named(stack, |sample| sample.thread(PID, number / 5 % 3));
    }
    let expected: Vec<_> = stacks.iter().map(|stack| stack.replace("kernel`", "")).collect();
    assert_eq!(samples(&recording, "stack"), expected);
    let scratch = saved(&recording);
    let on = |threads| scratch.run(&format!("RAYON_NUM_THREADS={threads} {INGEST} perf.data"));
    assert!(on(1).succeeds().bytes == on(5).succeeds().bytes);
}

#[test]
fn a_stack_of_8000_frames_passes_every_stage() {
    let deep = ["main", &["walk", "visit"].repeat(3999).join(";"), "leaf"].join(";");
    let scratch = saved(&Recording::of_stacks(&[(&deep, 1)]));
    scratch.stdout(&format!("{INGEST} perf.data | perf-collapse | perf-sort > sorted"));
    let folded = scratch.stdout("perf-render sorted --format folded");
    assert_eq!(folded.matches(";visit").count(), 3999);
    // A flame graph has room for the outer frames only.
    for (format, name) in [("table", "leaf"), ("json", "leaf"), ("html", "leaf"), ("svg", "walk")] {
        assert!(scratch.stdout(&format!("perf-render sorted --format {format}")).contains(name));
    }
}
