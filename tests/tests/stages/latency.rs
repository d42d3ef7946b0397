//! Latency overhead, and the key `parallelism`.

use hists_tests::recording::Fields;
use hists_tests::{Event, Recording, Scratch};

use crate::profiles::lines;

const CONTEXT_SWITCH_FLAG: u64 = 1 << 26;
const SWITCH: u32 = 14;
const OUT: u16 = 1 << 13;

fn with_switches() -> Recording {
    let event = Event::new("cpu-clock").with_call_chains();
    Recording::new([Event { flags: event.flags | CONTEXT_SWITCH_FLAG, ..event }])
}

fn switch(recording: &mut Recording, tid: i32, misc: u16) {
    recording.stamped(SWITCH, misc, (1, tid), Fields::new());
}

fn sample(recording: &mut Recording, tid: i32, stack: &str, period: u64) {
    recording.named(stack, |sample| sample.thread(1, tid).period(period));
}

/// `serial` takes 3 of 5 seconds alone, and then three threads take 2 seconds each in `parallel`.
fn phases() -> Scratch {
    let mut recording = with_switches();
    recording.exec(1, "app");
    sample(&mut recording, 1, "main;serial", 3_000_000);
    for tid in [2, 3] {
        recording.fork((1, 1), (1, tid));
        switch(&mut recording, tid, 0);
    }
    (1..=3).for_each(|tid| sample(&mut recording, tid, "main;parallel", 2_000_000));
    let scratch = Scratch::new();
    scratch.record(&recording);
    scratch
}

fn report(scratch: &Scratch, options: &str) -> Vec<String> {
    lines(scratch, &format!("perf-hists report --symfs=. -q -g none {options}"))
}

#[test]
fn latency_divides_cost_by_the_threads_that_ran() {
    let scratch = phases();
    let (serial, parallel) = ("60.00% 33.33% [.] serial", "40.00% 66.67% [.] parallel");
    assert_eq!(report(&scratch, "--latency --no-children -s sym"), [serial, parallel]);
    assert_eq!(report(&scratch, "--latency --no-children -s sym --parallelism 2-8"), [parallel]);
    assert_eq!(
        report(&scratch, "--no-children -s parallelism"),
        ["66.67% 40.00% 3", "33.33% 60.00% 1"]
    );
    assert_eq!(report(&scratch, "--latency -s sym")[0], "100.00% 100.00% 0.00% 0.00% [.] main");
    let folded = "perf-hists report --symfs=. --latency --format folded";
    // Each thread's third is rounded down.
    assert_eq!(scratch.stdout(folded), "main;parallel 1999998\nmain;serial 3000000\n");
}

#[test]
fn the_first_number_that_is_named_orders_the_entries() {
    let scratch = phases();
    for (options, first) in [
        ("-s latency,sym", "60.00% [.] serial"),
        ("-s overhead,latency,sym", "66.67% 40.00% [.] parallel"),
        ("-F latency,overhead,sym", "60.00% 33.33% [.] serial"),
        ("--latency -F overhead,sym", "66.67% [.] parallel"),
        ("-s sym -F +latency", "66.67% 40.00% [.] parallel"),
    ] {
        assert_eq!(report(&scratch, &format!("--no-children {options}"))[0], first, "{options}");
    }
}

#[test]
fn a_saved_stream_gives_latency_again_or_leaves_it_out() {
    let scratch = phases();
    scratch.stdout("perf-ingest --symfs=. perf.data | perf-collapse --latency > saved");
    for options in ["--latency -n", "-n"] {
        let again = format!("perf-hists report -i saved -q -g none {options}");
        assert_eq!(lines(&scratch, &again), report(&scratch, options));
    }
}

#[test]
fn threads_that_ran_before_the_recorder_attached_are_counted() {
    let mut recording = with_switches();
    (1..=2).for_each(|tid| sample(&mut recording, tid, "both", 1));
    switch(&mut recording, 2, OUT);
    sample(&mut recording, 1, "alone", 1);
    let scratch = Scratch::new();
    scratch.record(&recording);
    let expected = ["50.00% 66.67% 2 [.] both", "50.00% 33.33% 1 [.] alone"];
    assert_eq!(report(&scratch, "--latency --no-children -s parallelism,sym"), expected);
}

#[test]
fn a_recording_without_switches_says_how_to_record_them() {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[("main", 1)]));
    for option in ["--latency", "--parallelism 1", "-s parallelism", "-F latency,sym"] {
        scratch.run(&format!("perf-hists report {option}")).exits(2).says("record with --latency");
    }
}
