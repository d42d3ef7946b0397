//! A signal to perf-hists alone ends its recorder too. Branch sampling makes perf the recorder, and a
//! script stands in for perf.

use hists_tests::{Outcome, Recording, Scratch};

/// Like perf, it finishes its output when it is told to end, and then dies of the signal.
const PERF: &str = r#"#!/usr/bin/env bash
    [[ $1 = record && ${!#} != true ]] || exit 0
    for signal in INT TERM; do
        trap "echo $signal > ended; cat piped; trap - $signal; kill -$signal $$" $signal
    done
    echo > started
    for ((tenth = 0; tenth < 600; tenth++)); do sleep 0.1; done"#;

fn signalled(verb: &str, signal: &str) -> (Scratch, Outcome) {
    let (scratch, recording) = (Scratch::new(), Recording::of_stacks(&[("main;parse", 30)]));
    scratch.record(&recording).write("piped", recording.pipe()).write("tools/perf", PERF);
    let outcome = scratch.run(&format!(
        "chmod +x tools/perf; PATH=$PWD/tools:$PATH; mkfifo started; set -m
         perf-hists {verb} & read < started; kill -{signal} $!; wait $!"
    ));
    (scratch, outcome)
}

#[test]
fn perf_gets_the_signal_and_is_waited_for() {
    for (verb, status_after_interrupt) in [
        ("record -b -p 12", 0),
        ("top -b --symfs=. -p 12", 0),
        ("diff --record 2 a b --record-with -b", 1),
    ] {
        for (signal, status) in [("INT", status_after_interrupt), ("TERM", 143)] {
            let (scratch, outcome) = signalled(verb, signal);
            let report = outcome.exits(status).stdout;
            assert_eq!(scratch.stdout("cat ended").trim(), signal, "{verb}");
            assert!(!verb.starts_with("top") || report.contains("[.] parse"), "{report}");
        }
    }
}

#[test]
fn perf_does_not_outlive_a_killed_perf_hists() {
    // The output has ended only once perf has closed it.
    let (scratch, outcome) = signalled("record -b -p 12", "KILL");
    outcome.exits(137);
    assert_eq!(scratch.stdout("cat ended"), "TERM\n");
}
