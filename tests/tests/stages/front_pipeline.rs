//! `perf-hists` gives the bytes of the pipeline that it prints, and what it leaves out changes none.

use hists_tests::Scratch;
use proptest::prelude::*;
use proptest::sample::select;

use crate::front::{NAMES, recorded};
use crate::ingested::saved;
use crate::profiles::seeded;
use crate::{cache_lines, generated, spans, tracepoints, waiting};

const REPORTS: &[&str] = &[
    "report",
    "report -i saved",
    "report -i perf.data -i old.data",
    "report -i 'an odd name' -i saved",
    "report -i runs",
    "diff old.data perf.data",
    "diff saved 'an odd name' -c ratio",
    "diff runs saved -c change",
    "diff runs perf.data",
    "report --keep time,cpu",
    "report --weight samples",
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

/// One of the `verbs`, and at most one option of each list.
fn command_line(
    verbs: &'static [&str],
    lists: &'static [&[&str]],
) -> impl Strategy<Value = String> {
    let options: Vec<_> = lists.iter().map(|&list| proptest::option::of(select(list))).collect();
    (select(verbs), options).prop_map(|(verb, options)| {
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
    // The column `daddr`, which `--c2c` needs, is made only if `--columns` names it.
    let saves_work = |word: &&str| {
        savings.iter().any(|saving| word.starts_with(saving)) && !word.contains("daddr")
    };
    let naive = Vec::from_iter(pipeline.split(' ').filter(|word| !saves_work(word))).join(" ");
    for pipeline in std::collections::BTreeSet::from([pipeline, naive]) {
        let theirs = scratch.run(&pipeline);
        assert_eq!(ours.status == 0, theirs.status == 0, "{ours:?}\n{theirs:?}");
        assert!(ours.bytes == theirs.bytes, "{line}\n{}\n{pipeline}{}", ours.stdout, theirs.stdout);
    }
    ours.status == 0 && !ours.bytes.is_empty()
}

/// Checks `cases` random command lines, of which two thirds must give a report.
#[track_caller]
fn assert_all_same(scratch: &Scratch, cases: u32, lines: impl Strategy<Value = String>) {
    let reports = std::cell::Cell::new(0);
    let config = ProptestConfig { max_shrink_iters: 20, ..seeded(cases) };
    let case = |line: String| {
        reports.set(reports.get() + u32::from(assert_same(scratch, &line)));
        Ok(())
    };
    proptest::test_runner::TestRunner::new(config).run(&lines, case).unwrap();
    assert!(reports.get() > cases * 2 / 3, "only {} command lines were valid", reports.get());
}

#[test]
fn any_options_give_the_bytes_of_their_pipeline() {
    assert_all_same(&inputs(), 100, command_line(REPORTS, OPTIONS));
}

const FORMATS: &[&str] = &["--format csv", "--format json", "--format folded", "--format html"];
const GRAPHS: &[&str] = &["--no-children", "--no-children -g none"];

#[test]
fn so_do_waits() {
    const OPTIONS: &[&[&str]] = &[
        &["-s state", "-s comm,waker", "-s tid,sym", "--where state=sleeping", "--keep time"],
        &["--fields +mean", "--order-by p90", "--percentiles 99.9", "--where 'duration>1ms'"],
        GRAPHS,
        FORMATS,
    ];
    let verbs = &["report --wall", "diff --wall perf.data perf.data"];
    assert_all_same(&saved(&waiting::two_threads()), 16, command_line(verbs, OPTIONS));
}

#[test]
fn so_do_calls() {
    const OPTIONS: &[&[&str]] = &[
        &["-s span", "-s sym", "-s +time --time-quantum 2.5ms", "--time +0,+0.02"],
        &["-F +max", "--order-by p90", "--where 'duration>=2ms'"],
        GRAPHS,
        FORMATS,
    ];
    assert_all_same(&spans::with_calls(), 12, command_line(&["report --spans"], OPTIONS));
}

#[test]
fn so_do_tracepoints() {
    const OPTIONS: &[&[&str]] = &[
        &["--weight count", "-s comm,fd", "-s +sym", "--raw-trace", "--keep fd", "-F overhead,sym"],
        &["--where 'count>8'", "--focus put", "--rewrite 'comm/p+/q/'", "--symbol-filter ma"],
        GRAPHS,
        FORMATS,
    ];
    assert_all_same(&tracepoints::recorded(), 20, command_line(&["report"], OPTIONS));
}

#[test]
fn so_do_memory_accesses() {
    const OPTIONS: &[&[&str]] = &[&["--cpu 1-2", "--top 1", "-n", "--keep tlb"], FORMATS];
    let verbs = &["c2c", "c2c --show-all", "report --mem-mode", "report --mem-mode -s snoop,sym"];
    assert_all_same(&cache_lines::contended(), 12, command_line(verbs, OPTIONS));
}

#[test]
fn so_do_single_samples() {
    const OPTIONS: &[&[&str]] = &[
        &[
            "-F comm,sym",
            "-F +pid -F -comm",
            "-F +fd",
            "-G",
            "--format firefox",
            "--format parquet",
        ],
        &["--focus put", "--where 'count>8'", "--time 0%-60%", "--ns --reltime", "--header"],
    ];
    assert_all_same(&tracepoints::recorded(), 16, command_line(&["script"], OPTIONS));
}

#[test]
fn so_do_annotations_and_json_lines() {
    const OPTIONS: &[&[&str]] = &[
        &["--format json", "-n -M intel", "--percent-type global-hits"],
        &["--percent-limit 30", "--time 0%-60%", "--children"],
    ];
    let scratch = generated::sampled();
    let verbs = &["annotate hot", "annotate --top 1", "annotate --diff perf.data perf.data hot"];
    // This recording is of a real program, which is found at its own path.
    let lines = command_line(verbs, OPTIONS).prop_map(|line| line.replace(NAMES, ""));
    assert_all_same(&scratch, 10, lines);
    assert!(assert_same(&scratch, "perf-hists report --json"));
}

#[test]
fn the_plain_pipeline_has_the_same_defaults() {
    let later = "perf-sort | perf-render --stdio";
    let scratch = tracepoints::recorded();
    let by_trace =
        scratch.stdout(&format!("perf-ingest {NAMES} perf.data | perf-collapse | {later}"));
    assert!(by_trace.contains("Trace output"), "{by_trace}");
    assert_eq!(by_trace, scratch.stdout(&format!("perf-hists report {NAMES}")));
    let raw = format!("{NAMES} --raw-trace");
    let by_field =
        scratch.stdout(&format!("perf-ingest {raw} perf.data | perf-collapse | {later}"));
    assert!(by_field.contains(" fd ") && !by_field.contains("Trace output"), "{by_field}");
    assert_eq!(by_field, scratch.stdout(&format!("perf-hists report {raw}")));

    let annotate = "perf-ingest perf.data | perf-collapse | perf-sort | perf-annotate";
    let scratch = generated::sampled();
    assert_eq!(scratch.stdout(annotate), scratch.stdout("perf-hists annotate"));

    let scratch = inputs();
    scratch.stdout("cat saved saved > twice");
    let judged = scratch.stdout(&format!("perf-collapse --diff twice saved | {later}"));
    assert_eq!(judged, scratch.stdout("perf-hists diff twice saved -c change"));
    assert_eq!(judged, scratch.stdout("perf-hists diff twice saved"));

    let fields = "-F comm,sym,period -F -comm";
    let script = format!("perf-ingest {NAMES} perf.data | perf-render --format script {fields}");
    assert_eq!(
        scratch.stdout(&script),
        scratch.stdout(&format!("perf-hists script {NAMES} {fields}"))
    );
}
