//! The settings of `~/.perfconfig`. A test's home is its scratch folder.

use hists_tests::{Recording, Scratch};

use crate::profiles::lines;

const SETTINGS: &str = "[report]\nchildren = false\nsort_order = sym\npercent-limit = 20\n\
                        [call-graph]\nprint-type = folded\norder = caller\n[diff]\ncompute = ratio\n";

fn configured(settings: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[("main;a", 9), ("main;b", 1)]));
    scratch.write(".perfconfig", settings);
    scratch
}

#[test]
fn settings_change_the_command_and_a_plain_pipeline_alike() {
    let scratch = configured(SETTINGS);
    for command in [
        "perf-hists report --symfs=. -q",
        "perf-hists report --symfs=. -q --pipeline | bash",
        "perf-ingest --symfs=. perf.data | perf-collapse | perf-sort | perf-render -q",
    ] {
        assert_eq!(lines(&scratch, command), ["90.00% [.] a", "90.00% main;a"], "{command}");
    }
    assert!(scratch.stdout("perf-hists report --pipeline").contains("--no-children --sort=sym"));
}

#[test]
fn options_win_and_other_verbs_keep_their_own_settings() {
    let scratch = configured(SETTINGS);
    let report = "perf-hists report --symfs=. -q --children -g none --percent-limit 0";
    assert_eq!(lines(&scratch, report).len(), 3);
    let diff = "perf-hists diff --symfs=. -q perf.data perf.data";
    assert_eq!(lines(&scratch, diff), ["90.00% 1.000000 app [.] a", "10.00% 1.000000 app [.] b"]);
    scratch
        .run("perf-ingest perf.data | perf-collapse --no-merge | perf-render --format script")
        .succeeds();
}

#[test]
fn a_bad_value_is_named_with_its_line() {
    let scratch = configured("[call-graph]\norder = sideways\n");
    scratch.run("perf-hists report").exits(2).says(".perfconfig:2: call-graph.order = sideways");
    scratch.run("PERF_CONFIG=/dev/null perf-hists report").succeeds();
}

#[test]
fn call_graph_settings_that_clash_are_an_error() {
    let scratch = configured("[call-graph]\nprint-type = graph,0.5\nthreshold = 0.5\n");
    let line = "perf-ingest --symfs=. perf.data | perf-collapse | perf-sort > sorted";
    scratch.stdout(line);
    scratch.run("perf-render sorted").exits(2).says("call-graph settings");
}
