//! `-o FILE`: its format by its ending, and the whole of it or nothing.

use hists_tests::{Recording, Scratch};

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

#[test]
fn no_output_replaces_an_input_or_stored_work() {
    let (scratch, recording) = (sorted(), Recording::of_stacks(&[("main;parse", 30)]));
    scratch
        .record(&recording)
        .write("folder/data", recording.file())
        .write("folder/data.0", "records")
        .write("a.folded", "f 1\n");
    scratch.write("program", b"\x7fELF").stdout(
        "gzip -k perf.data; ln -s a.folded link; perf-hists archive -o case.tar.zst; cp perf.data other",
    );
    let all_files = || scratch.stdout("find . -type f | sort | xargs cksum");
    let before = all_files();
    for (command, cause) in [
        ("perf-hists report -o perf.data", "an input of this command"),
        ("perf-hists script -o perf.data", "an input of this command"),
        ("perf-hists diff other a.folded -o a.folded", "an input of this command"),
        ("perf-hists report -i a.folded -o link", "an input of this command"),
        ("perf-hists report -i - -o a.folded < a.folded", "an input of this command"),
        ("perf-hists report --kallsyms a.folded -o a.folded", "an input of this command"),
        ("perf-render sorted -o sorted", "an input of this command"),
        ("perf-hists report -o other", "a recording"),
        ("perf-hists report -o perf.data.gz", "a recording"),
        ("perf-hists report -o folder/data.0", "a recording"),
        ("perf-hists archive -o other", "a recording"),
        ("perf-hists record -o program -- true", "a program"),
        ("perf-hists report -o sorted", "a saved stream"),
        ("perf-render sorted -o in", "a saved stream"),
        ("perf-render sorted -o case.tar.zst", "an archive"),
        ("perf-render sorted -o program", "a program"),
    ] {
        scratch.run(command).exits(2).says(&format!("it is {cause}"));
        assert_eq!(all_files(), before, "{command}");
    }
    // A report may replace a report, also one in JSON.
    scratch.stdout("for time in 1 2; do perf-render sorted -o a.json || exit; done");
}

#[test]
fn a_closed_pipe_does_not_open_the_gate_of_strict() {
    let line =
        |number| format!("app 1 1.{number:06}: 1 cycles:  {number:x} f{number}+0x1 (/app)\n");
    let sound = String::from_iter((1..40_000).map(line));
    let scratch = Scratch::new();
    scratch
        .write("sound", &sound)
        .write("damaged", sound + "Processed 9 events and lost 3 chunks!\n");
    scratch.stdout("perf-ingest damaged > damaged.hists; perf-ingest sound > sound.hists");
    for command in ["perf-hists report -i", "perf-hists script -i", "perf-collapse --no-merge"] {
        let strict = command.replacen(" -", " --strict -", 1);
        scratch.run(&format!("{strict} damaged.hists | head -c 1")).exits(3);
        scratch.run(&format!("{strict} sound.hists | head -c 1")).succeeds();
    }
    for command in
        ["perf-hists report", "perf-hists report --json", "perf-hists script", "perf-ingest"]
    {
        scratch.run(&format!("{command} --strict -i damaged | head -c 1")).exits(3);
        scratch.run(&format!("{command} --strict -i sound | head -c 1")).succeeds();
    }
}
