//! A diff that explains: its call paths, what its gate says, and its summary in Markdown.

use hists_tests::{Recording, Scratch};

use crate::profiles::rows;

fn counted(stacks: &[(&str, u64)]) -> String {
    let row =
        |(stack, count): &(&str, u64)| rows(&[&format!("x {stack} {count} \"count\":{count}")]);
    stacks.iter().map(row).collect()
}

/// `save` calls `helper` four times as much, and `log` no longer calls it.
fn sides() -> Scratch {
    let scratch = Scratch::new();
    let same = [("main;load;helper", 4000), ("main;steps", 4000)];
    let old = [("main;save;helper", 1000), ("main;log;helper", 1000)];
    scratch.write("old", counted(&same) + &counted(&old));
    scratch.write("new", counted(&same) + &counted(&[("main;save;helper", 4000)]));
    scratch
}

fn diff(scratch: &Scratch, collapse: &str, render: &str) -> Vec<String> {
    let text = scratch.stdout(&format!(
        "perf-collapse --diff -s sym {collapse} | perf-sort -c change | perf-render -q {render}"
    ));
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = |line: &str| words(line.split_once("[.]").map_or(line, |(_, name)| name));
    text.lines().filter(|line| !line.is_empty()).map(line).collect()
}

#[test]
fn callers_are_ordered_by_what_moved() {
    assert_eq!(diff(&sides(), "old new", ""), ["helper", "steps"]);
    assert_eq!(
        diff(&sides(), "old new", "-g"),
        [
            "helper",
            "10.00% to 40.00% +300.0% slower <- save",
            "main",
            "10.00% to 0.00% -100.0% faster <- log",
            "main",
            "40.00% to 40.00% +0.0% noise <- load",
            "main",
            "steps",
            "40.00% to 40.00% +0.0% noise <- main",
        ]
    );
}

#[test]
fn styles_limits_and_callees_work_as_in_a_report() {
    let scratch = sides();
    assert_eq!(
        diff(&scratch, "old new", "-g folded,20,1,count")[..3],
        ["helper", "1000 to 4000 +300.0% slower <- save;main", "steps"]
    );
    let lines = diff(&scratch, "old new --children -S main", "-g 20");
    assert_eq!(lines[1..3], ["10.00% to 40.00% +300.0% slower -> save", "helper"]);
    assert!(!lines.concat().contains("log"), "{lines:?}");
}

#[test]
fn frames_long_past_the_last_fork_are_counted() {
    let scratch = Scratch::new();
    scratch.write("in", counted(&[("a;b;c;d;e;f;g", 9)]));
    assert_eq!(diff(&scratch, "in in", "-g")[2..], ["e", "d", "c", "[2 more]"]);
    assert_eq!(diff(&scratch, "in in", "-g 0")[2..], ["e", "d", "c", "b", "a"]);
}

#[test]
fn paths_are_of_one_run_on_any_number_of_sides() {
    let scratch = sides();
    scratch.stdout("perf-collapse new > one; cat one one one > three");
    assert_eq!(
        diff(&scratch, "old three old", "-g")[1],
        "10.00% to 40.00% +300.0% slower to 10.00% +0.0% noise <- save"
    );
}

#[test]
fn paths_pair_between_builds_with_two_names() {
    let scratch = sides();
    scratch.stdout("sed s/app/app-new/g new > renamed");
    assert_eq!(diff(&scratch, "old renamed", "-g"), diff(&scratch, "old new", "-g"));
}

#[test]
fn a_side_may_be_several_recordings() {
    let scratch = sides();
    scratch.stdout("perf-collapse old > a; perf-collapse new > b");
    let line = "perf-hists diff --old a a a --new b b -g";
    let text = scratch.stdout(line);
    assert!(text.contains("Runs: 2 against 3") && text.contains("slower  <- save"), "{text}");
    assert_eq!(scratch.stdout(&scratch.stdout(&format!("{line} --pipeline"))), text);
    scratch.run("perf-hists diff --old old").exits(2).says("--new");
}

#[test]
fn commands_are_recorded_in_turn_and_compared() {
    let scratch = Scratch::new();
    // Branch sampling asks for perf. In its place, this runs the command, which writes the recording.
    let perf = "#!/bin/bash
        echo \"$*\" >> calls; [[ ${!#} = true ]] || exec \"${@: -3}\"";
    scratch.write("bin/perf", perf).stdout("chmod +x bin/perf");
    for (name, samples) in [("a", 1000), ("b", 2000)] {
        let recording = Recording::of_stacks(&vec![("main;f", 1); samples]);
        scratch.record(&recording).write(name, recording.pipe());
    }
    let diff = "perf-hists diff --symfs=. --record-with '-b -F 99' --record";
    let run = |script: &str| scratch.run(&format!("PATH=$PWD/bin:$PATH; {script}"));
    let line = format!("{diff} 3 'cat a' 'cat b'");
    let gate = run(&format!("{line} --max-regression 9")).exits(3).says("in calls from main");
    assert!(gate.stdout.contains("Runs: 3 against 3"), "{}", gate.stdout);
    assert_eq!(
        scratch.stdout("grep -e '-F 99 ' calls | grep -o 'cat .' | xargs"),
        ["cat a cat b"; 3].join(" ") + "\n"
    );
    assert_eq!(scratch.stdout("ls -A perf.diff"), "new.hists\nold.hists\n");
    let script = run(&format!("{line} --pipeline")).succeeds().stdout;
    assert_eq!(run(&script).succeeds().stdout, gate.stdout);

    let saved = scratch.read("perf.diff/old.hists");
    run(&format!("{diff} 3 'cat b' 'echo no input >&2; false'")).exits(1).says("no input");
    assert_eq!(scratch.read("perf.diff/old.hists"), saved);

    // Later runs keep the earlier ones, and leave no side of those among their own.
    run(&format!("rm -r perf.diff/earlier-*; {diff} 1 'cat b' 'cat b' 'cat a'")).succeeds();
    let summary = run(&format!("{diff} 1 'cat a' 'cat a' --format md")).succeeds();
    assert_eq!(scratch.read("perf.diff/earlier-1/old.hists"), saved);
    assert_eq!(
        scratch.stdout("cd perf.diff; echo *.hists earlier-2/*"),
        "new.hists old.hists earlier-2/new.hists earlier-2/new2.hists earlier-2/old.hists\n"
    );
    assert!(
        summary.stdout.contains("new.hists") && !summary.stdout.contains("cat a"),
        "{summary:?}"
    );
}

#[test]
fn the_gate_names_the_path_and_the_line() {
    let scratch = Scratch::new();
    let frame = |name: &str, line: u32| format!(r#"{{"symbol":"{name}","srcline":"a.c:{line}"}}"#);
    let row = |caller: &str, line: u32, count: u32| {
        let (own, caller) = (frame("helper", line), frame(caller, 1));
        let fields = own.trim_matches(['{', '}']);
        format!("{{\"type\":\"row\",{fields},\"count\":{count},\"stack\":[{own},{caller}]}}\n")
    };
    scratch.write("old", row("load", 7, 5000) + &row("save", 7, 500) + &row("save", 9, 500));
    scratch.write("new", row("load", 7, 5000) + &row("save", 7, 1500) + &row("save", 9, 3500));
    scratch
        .run("perf-collapse --diff old new | perf-sort -c change | perf-render --max-regression 9")
        .exits(3)
        .says("100% of that is in calls from save\n")
        .says("75% of that is at a.c:9\n")
        .says("100% of that is in [unknown] [.] helper\n");
}

#[test]
fn markdown_tells_what_changed_and_keeps_names_as_text() {
    let scratch = sides();
    let outcome = scratch.run(
        "perf-collapse --diff -s sym --rewrite 'symbol/save/a|<b>/' old new | perf-sort -c change |
         perf-render --max-regression 10 -o out.md",
    );
    outcome.exits(3);
    insta::assert_snapshot!(String::from_utf8(scratch.read("out.md")).unwrap());
    let report = scratch.stdout("perf-collapse -s sym old | perf-sort | perf-render --format md");
    assert!(report.contains("| 60.00% | 60.00% | `helper` |"), "{report}");
}
