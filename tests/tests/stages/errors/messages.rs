//! A misspelt word gets a suggestion, and a warning appears once.

use hists_tests::{Recording, Sample, Scratch};

use crate::profiles::with_rows;

#[track_caller]
fn assert_refusals(cases: &[(&str, &str)]) {
    let scratch = with_rows(&["x f 1"]);
    scratch.stdout("perf-collapse in > collapsed");
    for (command, said) in cases {
        let stderr = scratch.run(command).exits(2).says(said).stderr;
        assert_eq!(stderr.lines().count(), 1, "{command}: {stderr}");
    }
}

#[test]
fn an_unknown_option_suggests_one_that_exists() {
    assert_refusals(&[
        ("perf-capture --wal -- true", "unknown option --wal (did you mean --wall?)"),
        ("perf-ingest --scrline", "(did you mean --srcline?); see perf-ingest --help"),
        ("perf-collapse --no_children", "(did you mean --no-children?)"),
        ("perf-sort --hierachy", "(did you mean --hierarchy?)"),
        ("perf-render --stdoi", "(did you mean --stdio?)"),
        ("perf-annotate --asm", "(did you mean --asm-raw?)"),
        ("perf-hists report --limit 3", "(did you mean --percent-limit?)"),
        ("perf-hists mem --tpo 3", "(did you mean --top?); see perf-hists mem --help"),
        ("perf-hists shrink --ouput x", "(did you mean --output?)"),
        ("perf-hists report --switch-o", "(did you mean --switch-on or --switch-off?)"),
        ("perf-hists record --wal -- true", "unknown option --wal (did you mean --wall?)"),
        ("perf-hists record -b --overwirte -- true", "(did you mean --overwrite?)"),
        ("perf-hists diff --record 1 --record-with=--frequency=9 a b", "(did you mean --freq?)"),
    ]);
}

#[test]
fn no_option_is_suggested_that_is_hidden_or_far_off() {
    assert_refusals(&[
        ("perf-hists report --gtkk", "unknown option --gtkk; see perf-hists report --help"),
        ("perf-render --verbose", "unknown option --verbose; see perf-render --help"),
        ("perf-hists report -Z", "unknown option -Z; see perf-hists report --help"),
        ("perf-hists record --zzzz -- true", "unknown option --zzzz; see perf-hists record --help"),
    ]);
}

#[test]
fn the_options_of_other_stages_and_verbs_are_suggested_with_their_owner() {
    assert_refusals(&[
        ("perf-ingest --chidren", "(did you mean --children of perf-collapse?)"),
        ("perf-ingest --freq 99", "--freq is an option of perf-capture"),
        ("perf-capture --srcline -- true", "--srcline is an option of perf-ingest"),
        ("perf-hists script --top 3", "--top is an option of `perf-hists report`"),
        ("perf-hists --stdio", "--stdio is an option of `perf-hists report`"),
    ]);
}

#[test]
fn a_long_option_needs_both_its_hyphens() {
    assert_refusals(&[
        ("perf-hists report -i in -n -top 3", "write --top with two hyphens"),
        ("perf-hists report -i in —stdio", "write --stdio with two hyphens"),
        ("perf-collapse in -sort=sym", "write --sort with two hyphens"),
    ]);
    // A value, and the options of a recorded command, may look like one.
    let scratch = with_rows(&["x f 1"]);
    scratch.run("perf-hists script -i in -F -time").succeeds();
    scratch.run("perf-hists record --pipeline ./app -wall").succeeds();
}

#[test]
fn verbs_keys_and_values_get_suggestions_too() {
    assert_refusals(&[
        ("perf-hists reprot", "unknown verb `reprot` (did you mean `report`?); the verbs are"),
        ("perf-hists flamegraph", "perf-hists report -o flame.svg"),
        ("perf-hists report --format htm", "--format cannot be `htm` (did you mean `html`?)"),
        ("perf-hists report -g calee", "(did you mean `callee`?)"),
        ("perf-collapse in -s smy", "(did you mean `symbol`?)"),
        ("perf-collapse in -s scrline", "(did you mean `srcline`?)"),
        ("perf-sort collapsed --order-by perod", "(did you mean `period`?)"),
        ("perf-sort --top x", "--top cannot be `x`: it takes a whole number"),
        ("perf-sort --top", "--top needs a value"),
        ("perf-collapse --children=no", "--children does not take the value `no`"),
        ("perf-collapse --c2c --mem-mode", "--c2c cannot be used with --mem-mode"),
        ("perf-collapse --show-all", "these options also need --c2c"),
        ("perf-render a b", "`b` is one argument too many"),
    ]);
    let scratch = with_rows(&["x f 1"]);
    scratch.run("perf-hists script -i in -F coom").exits(2).says("(did you mean `comm`?)");
}

#[test]
fn perfs_own_options_and_their_abbreviations_still_reach_perf() {
    let scratch = Scratch::new();
    for option in ["--branch-any", "--branch-a", "--no-overwrite", "--inherit", "--filter --x"] {
        let line = scratch.stdout(&format!("perf-hists record --pipeline {option} -- true"));
        assert!(line.contains("perf record ") && line.contains(option), "{line}");
    }
}

#[test]
fn a_warning_that_two_keys_or_several_ticks_give_appears_once() {
    let scratch = with_rows(&["x f 1"]);
    let ticks = r#"{ cat in; echo '{"type":"tick"}'; cat in; echo '{"type":"tick"}'; cat in; }"#;
    for command in ["perf-collapse in".to_owned(), format!("{ticks} | perf-collapse")] {
        let said = scratch.run(&format!("{command} -s addr_from,addr_to --json")).succeeds().stderr;
        assert_eq!(said.matches("only branches have a source").count(), 1, "{said}");
    }
}

/// A recording of a thousand samples, of which `lost` were lost.
fn with_loss(lost: u64) -> Vec<u8> {
    let mut recording = Recording::of_stacks(&[]);
    for _ in lost..1000 {
        recording.named("main", |sample: Sample| sample);
    }
    recording.lost_samples(lost).file()
}

#[test]
fn a_note_that_several_recordings_have_appears_once_and_names_them() {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[("main", 1)]));
    for (name, lost) in [("a", 2), ("b", 3), ("c", 4), ("d", 5), ("e", 6), ("severe", 500)] {
        scratch.write(&format!("runs/{name}"), with_loss(lost));
    }
    let losses = |command: &str| {
        let said = scratch.run(&format!("perf-hists {command} --symfs=.")).succeeds().stderr;
        Vec::from_iter(said.lines().filter(|line| line.contains(": lost ")).map(String::from))
    };
    let [line] = &losses("diff runs/a runs/b")[..] else { panic!("it must appear once") };
    assert!(line.contains("runs/a: lost 2 ") && line.ends_with("(likewise in runs/b)"), "{line}");

    let [mild, severe] = &losses("report -i runs")[..] else { panic!("there must be two") };
    assert!(mild.contains("(likewise in runs/b, runs/c, runs/d and 1 more"), "{mild}");
    assert!(severe.contains("runs/severe: lost 500 ") && !severe.contains("likewise"), "{severe}");
    let header = scratch.stdout("perf-hists report -i runs --symfs=. --header-only");
    assert!(header.contains("lost 6 samples"), "{header}");
}

#[test]
fn keys_that_cannot_tell_what_they_seem_to_say_so() {
    let scratch = with_rows(&["x f 1"]);
    scratch.run("perf-collapse in -s cpu --json").succeeds().says("record with --sample-cpu");
    scratch.run("perf-hists report -i in -i in -s run,host").exits(2).says("are one key");
}

#[test]
fn errors_of_the_system_come_without_their_numbers() {
    let said = Scratch::new().run("perf-sort missing").exits(1).stderr;
    assert!(said.contains("No such file or directory; check the path"), "{said}");
}
