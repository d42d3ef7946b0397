//! `perf-annotate --diff`: two builds of a function, side by side.

use hists_tests::{Event, Sample, Scratch, Tmux};
use serde_json::{Value, json};

use crate::generated::*;

/// 0: xor; 2: inc; 4: cmp $10; 7: jne 2; 9: ret.
const OLD: &[u8] = b"\x31\xc0\xff\xc0\x83\xf8\x0a\x75\xf9\xc3";
/// In another register. 0: xor; 2: inc; 4: div; 6: cmp $20; 9: jne 2; b: ret.
const NEW: &[u8] = b"\x31\xc9\xff\xc1\xf7\xf3\x83\xf9\x14\x75\xf7\xc3";
const DIFF: &str = "perf-collapse --diff old new";

/// A build of `hot` and `leaf`, recorded with so many samples at each address.
fn side(code: &[u8], samples: &[(u64, usize)]) -> Scratch {
    let functions = [("hot", HOT, code), ("leaf", LEAF, b"\xc3")];
    let (scratch, mut recording) = dumped([Event::new("cycles")], X86_64, &functions);
    for &(address, count) in samples {
        (0..count).for_each(|_| _ = recording.sample(Sample::at(address)));
    }
    scratch.record(&recording).run("perf-ingest perf.data > saved").succeeds();
    scratch
}

/// The new build has a division, and two runs. The first folder has `old` and `new`.
fn builds() -> [Scratch; 2] {
    let old = side(OLD, &[(HOT + 2, 300), (HOT + 4, 100), (LEAF, 600)]);
    let new = side(NEW, &[(HOT + 2, 300), (HOT + 4, 400), (HOT + 6, 100), (LEAF, 600)]);
    old.write("old", old.read("saved")).write("new", new.read("saved").repeat(2));
    [old, new]
}

#[test]
fn instructions_pair_by_what_they_do_and_costs_are_for_each_run() {
    let [scratch, _new] = &builds();
    let text = scratch.stdout(&format!("{DIFF} | perf-annotate --diff --format csv hot"));
    assert_eq!(
        columns(&text, "match,old_offset,new_offset,old_percent,new_percent,verdict"),
        [
            "same|0x0|0x0|0.00|0.00|",
            "same|0x2|0x2|75.00|75.00|noise",
            "new||0x4||100.00|slower",
            "changed|0x4|0x6|25.00|25.00|noise",
            "same|0x7|0x9|0.00|0.00|",
            "same|0x9|0xb|0.00|0.00|",
        ]
    );
}

#[test]
fn the_text_has_both_sides_and_starts_with_what_moved_most() {
    let [scratch, _new] = &builds();
    let text = scratch.stdout(&format!("{DIFF} | perf-annotate --diff --top 1"));
    insta::assert_snapshot!(text.split_once('\n').unwrap().1);
}

#[test]
fn the_function_s_change_is_that_of_the_table() {
    let [scratch, _new] = &builds();
    let text = scratch.stdout(&format!("{DIFF} | perf-annotate --diff --format json hot"));
    let diff: Value = serde_json::from_str(&text).unwrap();
    let table = format!("{DIFF} -s sym | perf-sort -c change | perf-render --format csv");
    let change: f64 = columns(&scratch.stdout(&table), "change")[0].parse().unwrap();
    assert_eq!([&diff["cost"]["change"], &diff["new"]["runs"]], [&json!(change), &json!(2)]);
    assert_eq!([&diff["lines"][0]["line"], &diff["pairs"][2]["old"]], [&json!(2), &Value::Null]);
}

#[test]
fn one_build_on_both_sides_has_no_difference_in_code() {
    let [scratch, _new] = &builds();
    let script = "perf-collapse --diff old old | perf-annotate --diff --format csv";
    let marks = columns(&scratch.stdout(script), "match");
    assert_eq!(marks, ["same"; 6]);
}

#[test]
fn a_side_without_the_function_or_its_code_says_so() {
    let [scratch, new] = builds();
    let cold = side(OLD, &[(LEAF, 50)]);
    scratch.write("cold", cold.read("saved"));
    let script = "perf-collapse --diff cold old | perf-annotate --diff --format csv hot";
    let outcome = scratch.run(script).succeeds().says("cold has no samples of it");
    assert_eq!(columns(&outcome.stdout, "match,new_percent")[1], "new|75.00");

    drop(new);
    let script = format!("{DIFF} | perf-annotate --diff --format csv hot");
    let outcome = scratch.run(&script).succeeds().says("in new, only offsets can be shown");
    assert!(columns(&outcome.stdout, "match").iter().all(|it| it == "gone" || it == "new"));
}

#[test]
fn a_warning_that_both_sides_have_appears_once() {
    let scratch = Scratch::new();
    scratch.write("old", builds()[0].read("old"));
    let script = "perf-collapse --diff old old | perf-annotate --diff --format csv hot";
    let outcome = scratch.run(script).succeeds().says("hot: only offsets can be shown");
    assert_eq!(outcome.stderr.matches("only offsets can be shown").count(), 1);
}

#[test]
fn it_needs_a_diff() {
    sampled()
        .run(&format!("{SORTED} | perf-annotate --diff"))
        .exits(2)
        .says("perf-collapse --diff");
}

#[test]
#[ignore = "needs tmux"]
fn the_browser_opens_it_from_a_diff() {
    let [scratch, _new] = &builds();
    let tmux = Tmux::start(scratch);
    tmux.run(&format!("{DIFF} | perf-sort -c change | perf-render"));
    tmux.wait_for_selection("hot");
    tmux.press("a");
    tmux.wait_for("change 1 of 3");
    for (keys, line) in
        [("s", "div"), ("/ j n e Enter Enter", "inc"), ("Left", "jne"), ("d", "div")]
    {
        tmux.press(keys);
        tmux.wait_for_selection(line);
    }
    for (columns, rows) in [(1, 1), (30, 5), (100, 30)] {
        tmux.resize(columns, rows);
        tmux.press("? x i x l x t End Tab ]");
    }
    tmux.wait_for("For each run: +100.0%");
    tmux.press("q");
    tmux.wait_for("a annotate");
}

#[test]
fn perf_hists_takes_two_sides_and_a_function() {
    let [scratch, _new] = &builds();
    let stages = |function| scratch.stdout(&format!("{DIFF} | perf-annotate --diff {function}"));
    assert_eq!(scratch.stdout("perf-hists annotate --diff old new hot"), stages("hot"));
    assert_eq!(scratch.stdout("perf-hists annotate --diff old new"), stages(""));
    assert_eq!(scratch.stdout("perf-hists annotate --diff -i old -i new leaf"), stages("leaf"));
    scratch.run("perf-hists annotate -i old hot leaf").exits(2).says("`leaf` is a second function");
}
