//! The records other than samples, and the options that follow the sequence of samples.

use hists_tests::recording::{Fields, event_id};
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

use crate::profiles::lines;

const READ: u32 = 8;

fn family() -> Scratch {
    let mut recording = Recording::default();
    recording.exec(7, "sh").map(Mapping::new(7, 0x1000, 0x3000, "/bin/sh").inode(5));
    recording.fork((7, 7), (8, 8)).map(Mapping::new(8, 0x2000, 0x1000, "/lib/a.so").inode(6));
    recording.sample(Sample::at(0x1000).thread(8, 8)).exit(8, 8);
    for count in [40, 2] {
        let counter = Fields::new().i32(8).i32(8).u64(count).u64(event_id(0));
        recording.stamped(READ, 0, (8, 8), counter);
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    scratch
}

#[test]
fn records_are_counted_by_their_type() {
    let stats = lines(&family(), "perf-hists report --stats");
    assert_eq!(stats[1..3], ["TOTAL events: 8", "COMM events: 1 (12.5%)"]);
    assert_eq!(stats[stats.len() - 2..], ["cpu-clock stats:", "SAMPLE events: 1"]);
}

#[test]
fn threads_are_listed_with_what_they_had_mapped() {
    let scratch = family();
    let tasks = ["# pid tid ppid comm", "0 0 -1 |swapper", "7 7 -1 | sh", "8 8 7 | sh"];
    assert_eq!(lines(&scratch, "perf-hists report --tasks"), tasks);
    let of_child = [
        "00001000-00002000 r-xp 00000000 5 /bin/sh",
        "00002000-00003000 r-xp 00000000 6 /lib/a.so",
        "00003000-00004000 r-xp 00002000 5 /bin/sh",
    ];
    assert_eq!(lines(&scratch, "perf-hists report --mmaps")[5..], of_child);
}

#[test]
fn the_threads_counters_follow_the_report() {
    let scratch = family();
    let expected = ["100.00% sh", "# PID TID cpu-clock", "8 8 42"];
    assert_eq!(lines(&scratch, "perf-hists report -T -q -s comm"), expected);
    assert_eq!(lines(&scratch, "perf-hists report -T -q -s comm --pipeline | bash"), expected);
}

#[test]
fn records_stand_among_the_samples_in_time_order() {
    let expected = [
        "sh 7 1.000000: PERF_RECORD_COMM exec: sh:7/7",
        "sh 8 1.002000: PERF_RECORD_FORK(8:8):(7:7)",
        "sh 8 1.004000: cpu-clock:",
        "sh 8 1.005000: PERF_RECORD_EXIT(8:8):(8:8)",
    ];
    let script = "perf-hists script -F comm,tid,time,event --show-task-events";
    assert_eq!(lines(&family(), script), expected);
}

fn three_events(samples: &[(usize, &str)]) -> Scratch {
    let events = ["cpu-clock", "on", "off"].map(Event::new);
    let mut recording =
        Recording::new(events.map(|it| if it.name == "on" { it.with_call_chains() } else { it }));
    for &(event, stack) in samples {
        recording.named(stack, |sample| sample.event(event).period(1));
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    scratch
}

#[test]
fn events_switch_samples_on_and_off() {
    let scratch =
        three_events(&[(0, "a"), (1, "on"), (0, "b"), (2, "off"), (0, "c"), (1, "on"), (0, "d")]);
    for (options, expected) in [
        ("--switch-on on --switch-off off", "b d"),
        ("--switch-on on --switch-off off --show-on-off-events", "on b off on d"),
        ("--switch-off off", "a on b"),
    ] {
        let names =
            format!("perf-hists script --symfs=. -G -F ip,sym {options} | awk '{{print $2}}'");
        assert_eq!(lines(&scratch, &names).join(" "), expected);
    }
    scratch
        .run("perf-hists report --switch-on x")
        .exits(2)
        .says("the events are cpu-clock, on, off");
}

#[test]
fn a_sample_borrows_the_stack_of_the_reference_event() {
    let scratch = three_events(&[(1, "main;f"), (0, "f")]);
    let folded = "perf-hists report --symfs=. --show-ref-call-graph --format folded";
    assert_eq!(lines(&scratch, folded), ["cpu-clock;main;f 1", "on;main;f 1"]);
}

#[test]
fn a_group_is_ordered_by_any_of_its_events() {
    let scratch = three_events(&[(0, "a"), (0, "a"), (0, "b"), (2, "b")]);
    let report = "perf-hists report --symfs=. -q -g none --no-children -s sym --group";
    assert_eq!(lines(&scratch, &format!("{report} --group-sort-idx 1"))[0], "33.33% 100.00% [.] b");
    assert_eq!(lines(&scratch, &format!("{report} --group-sort-idx 9"))[0], "66.67% 0.00% [.] a");
}

#[test]
fn a_listing_gives_lost_samples_as_a_share_of_all_samples() {
    let scratch = Scratch::new();
    let mut recording = Recording::of_stacks(&[("main", 1); 98]);
    scratch.record(recording.lost_samples(2));
    for listing in ["--stats", "--tasks"] {
        let line = format!("perf-hists report {listing}");
        scratch.run(&line).succeeds().says("lost 2 samples (2.0%)");
    }
}
