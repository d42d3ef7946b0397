//! Bad input and bad options get one line, and the right exit status.

mod messages;

use hists_tests::{Recording, Scratch};

use crate::profiles::with_rows;

const STAGES: [&str; 5] =
    ["perf-ingest", "perf-collapse", "perf-sort", "perf-render", "perf-annotate"];

#[track_caller]
fn refused(scratch: &Scratch, command: &str, status: i32, said: &str) {
    let outcome = scratch.run(command).exits(status).says(said);
    let stage = command.split(' ').next().unwrap();
    assert!(outcome.stderr.starts_with(&format!("{stage}: ")), "{}", outcome.stderr);
    assert_eq!(
        (outcome.stderr.lines().count(), outcome.stdout.as_str()),
        (1, ""),
        "{}",
        outcome.stderr
    );
}

#[test]
fn later_stages_name_what_they_were_given() {
    let scratch = Scratch::new();
    scratch
        .record(&Recording::of_stacks(&[("main", 1)]))
        .write("empty", "")
        .write("text", "Dear reader,\n");
    scratch
        .write("packed", [0x1f, 0x8b, 8, 0])
        .write("newer", b"PERFHIST\x03\0\0\0")
        .write("folder/file", "");
    for stage in ["perf-collapse", "perf-sort", "perf-render", "perf-annotate -i"] {
        for (file, said) in [
            ("missing", "missing: cannot open it"),
            ("folder", "folder: cannot read it"),
            ("empty", "empty: it is empty"),
            ("text", "text: it is not a perf-hists stream"),
            ("packed", "gzip -dc"),
            ("perf.data", "pipe it through perf-ingest"),
            ("newer", "format version 3"),
        ] {
            refused(&scratch, &format!("{stage} {file}"), 1, said);
        }
    }
    scratch.stdout("perf-ingest --symfs=. perf.data > raw; perf-collapse raw > collapsed; head -c -1 raw > cut");
    refused(&scratch, "perf-sort raw", 1, "pipe it through perf-collapse");
    refused(&scratch, "perf-render raw", 1, "perf-collapse | perf-sort");
    refused(&scratch, "perf-render collapsed", 1, "pipe it through perf-sort");
    refused(&scratch, "perf-collapse cut", 1, "stops short");
}

#[test]
fn bad_options_and_keys_are_usage_errors() {
    let scratch = with_rows(&[r#"x f 1 "bytes":3"#]);
    scratch.stdout("perf-collapse in -s comm,sym > collapsed; perf-sort collapsed > sorted");
    for (command, said) in [
        ("perf-collapse in -s smybol", "did you mean `symbol`?"),
        ("perf-collapse in -s srcline", "add --srcline to perf-ingest"),
        ("perf-collapse in -s func", "add --inline to perf-ingest"),
        ("perf-collapse in -s mispredict", "perf record -b"),
        ("perf-collapse in -s bytes", "is a measure"),
        ("perf-collapse in --mem-mode", "perf mem record"),
        ("perf-collapse in --focus '('", "unclosed group"),
        ("perf-collapse in --rewrite comm", "write it like"),
        ("perf-collapse in --time 2,1", "stops before it starts"),
        ("perf-collapse in --diff", "two streams"),
        ("perf-collapse in --nonsense", "see perf-collapse --help"),
        ("perf-sort collapsed --group-by dso", "add it to perf-collapse --sort"),
        ("perf-sort collapsed --group-by sym,comm", "leaves no key"),
        ("perf-sort collapsed -c ratio", "--diff"),
        ("perf-sort collapsed --percent-limit nan", "not a percentage"),
        ("perf-render sorted -g round", "`round`"),
        ("perf-render sorted -F cpu", "add it to perf-collapse --sort"),
        ("perf-sort --sort=comm", "--sort is an option of perf-collapse"),
    ] {
        refused(&scratch, command, 2, said);
    }
}

#[test]
fn an_option_on_the_wrong_stage_names_a_stage_that_takes_it() {
    let scratch = Scratch::new();
    let options = STAGES.map(|stage| {
        let help = scratch.stdout(&format!("{stage} -h"));
        assert!(
            help.trim_end().lines().last().unwrap().contains("perf-"),
            "{stage}'s help must end in an example"
        );
        let lines = help.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
        let names = lines.flat_map(|line| {
            line.split([' ', ',', '[']).take(3).filter(|word| word.starts_with("--"))
        });
        names.map(String::from).collect::<Vec<_>>()
    });
    for option in options.iter().flatten() {
        let takes = |stage: &usize| options[*stage].contains(option);
        let Some(other) = (0..STAGES.len()).find(|stage| !takes(stage)) else { continue };
        let said = scratch.run(&format!("{} {option}", STAGES[other])).exits(2).stderr;
        let names = |stage: usize| said.contains(&format!("is an option of {}", STAGES[stage]));
        assert!((0..STAGES.len()).filter(takes).any(names), "{option}: {said}");
    }
}

#[test]
fn a_closed_pipe_ends_each_stage_quietly() {
    let lines: Vec<String> = (0..30_000).map(|number| format!("x f{number} 1")).collect();
    let scratch = with_rows(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    for stages in [
        "perf-collapse in --json",
        "perf-collapse in | perf-sort --json",
        "perf-collapse in | perf-sort | perf-render",
    ] {
        assert_eq!(scratch.run(&format!("{stages} | head -c 1")).succeeds().stderr, "");
    }
}

#[test]
fn man_pages_do_not_replace_perfs_own() {
    let scratch = Scratch::new();
    assert!(scratch.stdout("perf-annotate --generate man").contains(".TH perf-hists-annotate 1"));
    assert!(scratch.stdout("perf-sort --generate bash").contains("--group-by"));
}
