//! The flows in `examples/`.

use hists_tests::recording::PID;
use hists_tests::{Recording, Scratch, example};

const INGEST: &str = "perf-ingest --symfs=. --kallsyms=kallsyms perf.data";
const PERIODS: &str = "perf-render --format=csv -F period";

fn service() -> Scratch {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[
        ("main;http_get;db_find;libc.so`memcpy", 50),
        ("main;http_get;libc.so`write;kernel`send", 30),
        ("main;http_get", 5),
        ("kernel`idle", 15),
    ]));
    scratch
}

fn lines(scratch: &Scratch, script: &str) -> Vec<String> {
    scratch.stdout(script).lines().skip(1).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs jq"]
fn jq_charges_libraries_to_their_callers() {
    for form in ["--json=ids", "--json"] {
        let script = format!(
            "{INGEST} {form} | jq -c --arg dso app -f \"$EXAMPLES/blame.jq\" | \
         perf-collapse --no-children -s sym | perf-sort | {PERIODS}"
        );
        assert_eq!(lines(&service(), &script), ["50,db_find", "35,http_get", "15,idle"]);
    }
}

#[test]
#[ignore = "needs python3"]
fn python_adds_a_column() {
    for form in ["--json=ids", "--json"] {
        let script = format!(
            "{INGEST} {form} | \"$EXAMPLES/add_team.py\" storage=^db_ web=^http_ | \
         perf-collapse -s team | perf-sort | {PERIODS}"
        );
        assert_eq!(lines(&service(), &script), ["50,storage", "35,web", "15,nobody"]);
    }
}

#[test]
fn rust_replaces_perf_sort() {
    let sort = example("sort_by_name");
    let script = format!("{INGEST} | perf-collapse --no-children -s sym | {sort:?} | {PERIODS}");
    assert_eq!(lines(&service(), &script), ["5,http_get", "15,idle", "50,memcpy", "30,send"]);
}

#[test]
fn rust_adds_a_key() {
    let (scratch, add) = (service(), example("add_module"));
    // Two runs in one stream each have symbols of their own.
    let script = format!(
        "({INGEST}; {INGEST}) | {add:?} | perf-collapse --no-children -s module | perf-sort | \
         {PERIODS}"
    );
    assert_eq!(lines(&scratch, &script), ["100,memcpy", "60,send", "30,idle", "10,http"]);
    scratch
        .run(&format!("{INGEST} | perf-collapse | {add:?}"))
        .exits(2)
        .says("before perf-collapse");
}

#[test]
fn rust_replaces_perf_render() {
    let chart = example("bar_chart");
    let script = format!("{INGEST} | perf-collapse --no-children -s sym | perf-sort | {chart:?}");
    let bars = [
        "####################                      50.00%  memcpy",
        "############                              30.00%  send",
        "######                                    15.00%  idle",
        "##                                         5.00%  http_get",
    ];
    assert_eq!(lines(&service(), &script), bars);
}

#[test]
fn the_gate_trips_on_a_slower_function() {
    let scratch = Scratch::new();
    // In place of perf, a script saves the command's output as the recording.
    scratch.write("bin/perf", "#!/bin/sh\noutput=$5; shift 6; \"$@\" >\"$output\"\n");
    scratch.write("fast", "parse 4000\nhash 2000\n").write("slow", "parse 4000\nhash 3000\n");
    let gate = |new: &str| {
        let path = "chmod +x bin/perf; PATH=$PWD/bin:$PATH";
        scratch.run(&format!("{path} \"$EXAMPLES/gate.sh\" 'cat fast' '{new}'"))
    };
    gate("cat fast").succeeds();
    gate("cat slow").exits(3).says("hash");
    gate("exit 3").exits(1);
}

#[test]
#[ignore = "needs GNU parallel"]
fn the_fleet_is_merged_or_fails_as_a_whole() {
    let scratch = Scratch::new();
    for (host, period) in [("web1", 10), ("web2", 30)] {
        let mut recording = Recording::default();
        recording.hostname(host).comm(PID, PID, "app").named("f", |sample| sample.period(period));
        scratch.write(host, recording.file());
    }
    let fleet = "\"$EXAMPLES/fleet.sh\" 2/: web1 web2";
    let script = format!("{fleet} | perf-collapse -s run,comm | perf-sort | {PERIODS}");
    assert_eq!(lines(&scratch, &script), ["30,web2,app", "10,web1,app"]);
    assert!(scratch.run(&format!("{fleet} missing")).exits(1).bytes.is_empty());
}
