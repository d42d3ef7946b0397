//! `-o FILE`: its format by its ending, and the whole of it or nothing.

use hists_tests::Scratch;

use crate::profiles::with_rows;

fn sorted() -> Scratch {
    let scratch = with_rows(&["x f 1"]);
    scratch.stdout("perf-collapse in | perf-sort > sorted; mkdir out; echo earlier > out/report");
    scratch
}

/// Starts `perf-render -o out/report` on a pipe, and goes on once it has opened both.
const WAITING: &str = "set -m; mkfifo pipe; perf-render pipe -o out/report & exec 3> pipe";

#[track_caller]
fn assert_untouched(scratch: &Scratch) {
    assert_eq!(scratch.stdout("ls -A out; cat out/report"), "report\nearlier\n");
}

#[test]
fn the_usual_endings_choose_the_format() {
    let scratch = sorted();
    for (name, format, unpack) in [
        ("a.pb.gz", "pprof", "cat"),
        ("a.pprof", "pprof", "cat"),
        ("a.prof", "pprof", "cat"),
        ("A.HTM", "html", "cat"),
        ("a.collapsed", "folded", "cat"),
        ("a.txt", "table", "cat"),
        ("csv", "table", "cat"),
        ("a.csv.gz", "csv", "gzip -dc"),
        ("a.svgz", "svg", "gzip -dc"),
        ("a.gz", "table", "gzip -dc"),
    ] {
        let expected = format!("<(perf-render sorted --format {format})");
        scratch.stdout(&format!(
            "perf-render sorted -o {name} && {unpack} < {name} | cmp - {expected}"
        ));
    }
}

#[test]
fn a_signal_leaves_the_earlier_file_and_no_draft() {
    for signal in ["TERM", "KILL"] {
        let scratch = sorted();
        let outcome = scratch.run(&format!("{WAITING}; kill -{signal} $!; wait $!"));
        assert!(outcome.status > 128, "{outcome:?}");
        assert_untouched(&scratch);
    }
}

#[test]
fn a_failure_leaves_the_earlier_file() {
    let scratch = sorted();
    scratch.run("{ cat sorted; head -c -1 sorted; } | perf-render -o out/report").exits(1);
    let too_large = "trap '' XFSZ; ulimit -f 1; perf-render sorted --format html -o out/report";
    scratch.run(too_large).exits(1).says("out/report: cannot write it");
    assert_untouched(&scratch);
}

#[test]
fn ctrl_c_does_not_put_a_part_of_a_recording_in_the_file() {
    let scratch = sorted();
    let note = r#""notes":[{"kind":"interrupted","text":"","severe":true}]"#;
    let json = scratch.stdout("perf-sort sorted --json");
    assert!(json.contains(r#""notes":[]"#), "{json}");
    scratch.write("part", json.replace(r#""notes":[]"#, note));
    let interrupted = |stream: &str| {
        scratch.run(&format!(
            "rm -f pipe; {WAITING}; kill -INT $!; cat {stream} >&3; exec 3>&-; wait $!"
        ))
    };
    interrupted("part").exits(1).says("out/report: not written");
    assert_untouched(&scratch);
    // Ctrl-C is also how a recorder behind a pipe is ended, and then nothing is missing.
    interrupted("sorted").succeeds();
    scratch.stdout("perf-render sorted | cmp - out/report");
}
