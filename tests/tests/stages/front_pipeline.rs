//! `perf-hists` gives the bytes of the pipeline that it prints, and what it leaves out changes none.

use hists_tests::Scratch;
use proptest::prelude::*;
use proptest::sample::select;

use crate::front::{NAMES, recorded};
use crate::profiles::seeded;

const REPORTS: &[&str] = &[
    "report",
    "report -i saved",
    "report -i perf.data -i old.data",
    "report -i 'an odd name' -i saved",
    "report -i runs",
    "diff old.data perf.data",
    "diff saved 'an odd name' -c ratio",
    "diff runs saved -c change",
];

/// At most one of each list is given.
const OPTIONS: &[&[&str]] = &[
    &["--no-children", "--no-children -g none", "--children", "-g none --no-children -U"],
    &[
        "-s sym",
        "-s dso,sym",
        "-s run,comm",
        "-s comm",
        "-s +tid",
        "-s srcline",
        "-s period,sym",
        "-s func",
        "--parent par",
    ],
    &[
        "-d app",
        "-S parse,memcpy",
        "--focus 'par|hash'",
        "--hide libc",
        "--where comm=app",
        "--time 0%-60%",
    ],
    &[
        "--top 2",
        "--percent-limit 20",
        "-H",
        "--group-by dso",
        "--percentage relative",
        "--order-by sym",
    ],
    &["-n", "--fields overhead,sym", "--fields +period", "-t \"'\"", "-q", "--header", "-G"],
    &[
        "--format csv",
        "--format json",
        "--format folded",
        "--format pprof",
        "--format svg",
        "--format html",
        "--stdio",
    ],
];

fn inputs() -> Scratch {
    let scratch = recorded();
    let copies = "cp perf.data 'an odd name'; mkdir runs; cp *.data runs";
    scratch.stdout(&format!("perf-ingest {NAMES} old.data | perf-collapse > saved; {copies}"));
    scratch
}

fn command_line() -> impl Strategy<Value = String> {
    let options: Vec<_> = OPTIONS.iter().map(|&list| proptest::option::of(select(list))).collect();
    (select(REPORTS), options).prop_map(|(verb, options)| {
        let options: Vec<_> = options.into_iter().flatten().collect();
        format!("perf-hists {verb} {NAMES} {}", options.join(" "))
    })
}

/// Whether the command line gave a report. One that fails must fail in both ways.
#[track_caller]
fn assert_same(scratch: &Scratch, line: &str) -> bool {
    let (ours, pipeline) = (scratch.run(line), scratch.stdout(&format!("{line} --pipeline")));
    assert!(!pipeline.contains("perf-hists"), "{pipeline}");
    let savings = ["--max-stack=0", "--columns=", "--omit=", "--addresses-of="];
    let saves_work = |word: &&str| savings.iter().any(|saving| word.starts_with(saving));
    let naive = Vec::from_iter(pipeline.split(' ').filter(|word| !saves_work(word))).join(" ");
    for pipeline in std::collections::BTreeSet::from([pipeline, naive]) {
        let theirs = scratch.run(&pipeline);
        assert_eq!(ours.status == 0, theirs.status == 0, "{ours:?}\n{theirs:?}");
        assert!(ours.bytes == theirs.bytes, "{line}\n{}\n{pipeline}{}", ours.stdout, theirs.stdout);
    }
    ours.status == 0 && !ours.bytes.is_empty()
}

#[test]
fn any_options_give_the_bytes_of_their_pipeline() {
    let (scratch, reports) = (inputs(), std::cell::Cell::new(0));
    let mut runner = proptest::test_runner::TestRunner::new(ProptestConfig {
        max_shrink_iters: 20,
        ..seeded(150)
    });
    let case = |line: String| {
        reports.set(reports.get() + u32::from(assert_same(&scratch, &line)));
        Ok(())
    };
    runner.run(&command_line(), case).unwrap();
    assert!(reports.get() > 100, "only {} of the command lines were valid", reports.get());
}

#[test]
fn so_do_annotations_and_json_lines() {
    let scratch = crate::generated::sampled();
    for line in [
        "annotate hot",
        "annotate --top 1 -n",
        "annotate --format json --percent-limit 30",
        "report --json",
    ] {
        assert!(assert_same(&scratch, &format!("perf-hists {line}")), "{line}");
    }
}
