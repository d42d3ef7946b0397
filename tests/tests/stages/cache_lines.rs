//! Shared cache lines.

use hists_tests::recording::PID;
use hists_tests::recording::abi::sample;
use hists_tests::{Event, Recording, Sample, Scratch};

use crate::generated::columns;

const LOAD: u64 = 0x2 | 0x0a << 5 | 0x02 << 19;
const HITM: u64 = 0x2 | 0x42 << 5 | 0x10 << 19;
const REMOTE_HITM: u64 = HITM | 1 << 37;
const STORE: u64 = 0x4 | 0x0a << 5;
const C2C: &str = "perf-ingest --symfs=. --columns daddr,access,phys_daddr,symbol_daddr perf.data \
                   | perf-collapse --c2c";
const CSV: &str = "perf-sort | perf-render --format csv";

/// A thread's process and number, its function, and what it does where and how often.
type Access<'a> = ((i32, i32), &'a str, u64, u64, usize);

fn recording() -> Recording {
    let fields = sample::ADDR | sample::DATA_SRC | sample::PHYS_ADDR;
    Recording::new(["mem-loads", "mem-stores"].map(|name| Event::new(name).with(fields)))
}

fn recorded(mut recording: Recording, accesses: &[Access], physical: fn(i32) -> u64) -> Scratch {
    for &((process, thread), function, data_source, address, times) in accesses {
        let (pid, tid) = (PID + process, PID + thread);
        let sample =
            Sample::at(recording.function(pid, function)).thread(pid, tid).cpu(thread as u32);
        let sample = Sample { address, data_source, physical_address: physical(process), ..sample };
        recording.comm(pid, tid, "app");
        for _ in 0..times {
            recording.sample(sample.clone().event(usize::from(data_source == STORE)));
        }
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    scratch
}

/// A recording in which two threads contend for one line, and a third line is private.
pub fn contended() -> Scratch {
    let accesses = [
        ((0, 1), "count", HITM, 0x7000, 5),
        ((0, 2), "count", STORE, 0x7008, 2),
        ((0, 2), "peek", REMOTE_HITM, 0x7008, 3),
        ((0, 1), "private", LOAD, 0x9000, 9),
    ];
    let scratch = recorded(recording(), &accesses, |_| 0);
    scratch.write("kallsyms", "");
    scratch
}

#[test]
fn lines_rank_by_hitm_and_say_how_they_are_shared() {
    let mut recording = recording();
    let counters = recording.function(PID, "lib.so`counters").next_multiple_of(64);
    let accesses = [
        ((0, 1), "count", HITM, counters, 5),
        ((0, 1), "count", STORE, counters, 2),
        ((0, 2), "count", REMOTE_HITM, counters + 8, 4),
        ((0, 2), "count", STORE, counters + 8, 1),
        ((0, 1), "lock", HITM, 0x7010, 2),
        ((0, 2), "lock", HITM, 0x7010, 1),
        ((0, 3), "peek", LOAD, 0x7010, 1),
        ((0, 2), "unlock", STORE, 0x7010, 1),
        ((0, 1), "unlock", STORE, 0x7010, 1),
        ((0, 1), "private", LOAD, 0x9000, 90),
    ];
    let scratch = recorded(recording, &accesses, |_| 0);
    let text = scratch.stdout(&format!("{C2C} | {CSV}"));
    assert_eq!(
        columns(&text, "sharing,offset,hitm,remote_hitm,loads,stores,cpus,loaded_in,stored_in"),
        [
            "false sharing|0x0|5|0|5|2|1|count|count",
            "false sharing|0x8|4|4|4|1|2|count|count",
            "true sharing|0x10|3|0|4|2|1-3|lock, peek|unlock",
        ]
    );
    assert_eq!(columns(&text, "dcacheline,group_overhead")[2], "0x7000|25");
    assert_eq!(columns(&text, "threads")[0], format!("{}:app", PID + 1));
    assert!(columns(&text, "variable")[1].starts_with("counters+0x"), "{text}");
    let all = scratch.stdout(&format!("{C2C} --show-all | {CSV}"));
    assert_eq!(columns(&all, "dcacheline,sharing,loads")[3], "0x9000||90");
}

#[test]
fn accesses_count_that_came_before_their_line_was_contended() {
    let accesses = [
        ((0, 1), "private", LOAD, 0x9000, 1),
        ((0, 1), "private", STORE, 0xa000, 1),
        ((0, 2), "count", STORE, 0x7008, 2),
        ((0, 1), "private", LOAD, 0xb000, 1),
        ((0, 1), "peek", HITM, 0x7000, 3),
    ];
    let text = recorded(recording(), &accesses, |_| 0).stdout(&format!("{C2C} | {CSV}"));
    assert_eq!(
        columns(&text, "dcacheline,sharing,offset,hitm,stores"),
        ["0x7000|false sharing|0x0|3|0", "0x7000|false sharing|0x8|0|2"]
    );
}

#[test]
fn processes_share_a_line_only_if_it_is_the_same_memory() {
    let accesses = [((0, 0), "a", HITM, 0x7000, 2), ((1, 1), "b", HITM, 0x7008, 1)];
    let verdicts = |physical| {
        let scratch = recorded(recording(), &accesses, physical);
        columns(&scratch.stdout(&format!("{C2C} | {CSV}")), "sharing")
    };
    assert_eq!(verdicts(|_| 0x5000), ["false sharing"; 2]);
    assert_eq!(verdicts(|process| 0x5000 << process), ["unclear"; 2]);
    assert_eq!(verdicts(|_| 0), ["unclear"; 2]);
}

#[test]
fn loads_from_a_peer_stand_in_where_there_is_no_hitm() {
    let peer = 0x2 | 0x42 << 5 | 1 << 39;
    let of_arm = [((0, 1), "a", peer, 0x7000, 3), ((0, 2), "b", peer | 1 << 37, 0x7008, 2)];
    let run = |accesses| recorded(recording(), accesses, |_| 0).run(&format!("{C2C} | {CSV}"));
    let text = run(&of_arm).succeeds().says("every load from another core's cache").stdout;
    assert_eq!(columns(&text, "hitm,remote_hitm,loads"), ["3|0|3", "2|2|2"]);
    let mixed = [of_arm[0], ((0, 2), "b", HITM, 0x7008, 2)];
    assert_eq!(columns(&run(&mixed).stdout, "hitm,loads"), ["2|2", "0|3"]);
}

#[test]
fn an_empty_table_is_explained() {
    let scratch = recorded(recording(), &[((0, 0), "a", LOAD, 0x7000, 1)], |_| 0);
    scratch.run(&format!("{C2C} | {CSV}")).succeeds().says("no load found its line modified");
    scratch.record(&Recording::of_stacks(&[("main", 1)]));
    scratch.run(&format!("{C2C} > stream")).exits(2).says("perf c2c record");
}

#[test]
fn the_one_command_equals_its_pipeline() {
    let accesses = [((0, 1), "a", HITM, 0x7000, 2), ((0, 2), "b", HITM, 0x7008, 1)];
    let scratch = recorded(recording(), &accesses, |_| 0);
    let command = "perf-hists c2c report --symfs=. --format csv";
    let text = scratch.stdout(command);
    assert_eq!(columns(&text, "dcacheline,offset,hitm"), ["0x7000|0x0|2", "0x7000|0x8|1"]);
    assert_eq!(scratch.stdout(&format!("eval \"$({command} --pipeline)\"")), text);
    assert_eq!(scratch.stdout(&format!("{C2C} | {CSV}")), text);
    let table = scratch.stdout(&format!("{C2C} | perf-sort | perf-render"));
    assert_eq!(table, scratch.stdout("perf-hists c2c --symfs=."));
}

#[test]
fn live_ticks_without_a_contended_line_have_no_entries() {
    let accesses = [((0, 1), "private", STORE, 0x9000, 2), ((0, 1), "private", LOAD, 0x9000, 9)];
    let scratch = recorded(recording(), &accesses, |_| 0);
    let ingest = "perf-ingest --symfs=. --columns daddr,access,phys_daddr,symbol_daddr --json";
    let run = scratch.stdout(&format!("{ingest} perf.data"));
    let tick = run.replace(r#"{"type":"end""#, r#"{"type":"tick""#);
    assert_ne!(tick, run);
    scratch.write("ticks", tick.repeat(3) + &run);
    let entries = scratch.stdout("perf-collapse --c2c ticks --json=entries");
    assert_eq!(entries.matches(r#""type":"tick""#).count(), 3);
    assert!(!entries.contains(r#""type":"entry""#), "{entries}");
}
