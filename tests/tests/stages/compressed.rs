//! Any input may be compressed.

use hists_tests::{Recording, Scratch};

const TABLE: &str = "perf-collapse -s sym | perf-sort | perf-render --format=csv";

fn inputs() -> Scratch {
    let scratch = Scratch::new();
    let recording = Recording::of_stacks(&[("main;parse", 30), ("main;hash", 10)]);
    scratch.record(&recording).write("pipe", recording.pipe()).write("folded", "main;parse 3\n");
    scratch.stdout("perf-ingest --symfs=. perf.data >stream");
    scratch.stdout("perf-collapse stream | perf-sort | perf-render --format=pprof -o pprof");
    scratch
}

fn reads_like_plain_files(program: &str) {
    let scratch = inputs();
    for file in ["perf.data", "pipe", "folded", "pprof", "stream"] {
        let open = if file == "stream" { "cat" } else { "perf-ingest --symfs=." };
        let expected = scratch.stdout(&format!("{open} {file} | {TABLE}"));
        // In two members, as parallel compressors write them.
        scratch.stdout(&format!(
            "{{ head -c 9 {file} | {program}; tail -c +10 {file} | {program}; }} >packed"
        ));
        assert_eq!(scratch.stdout(&format!("{open} packed | {TABLE}")), expected, "{file}");
        assert_eq!(scratch.stdout(&format!("cat packed | {open} - | {TABLE}")), expected, "{file}");
        let cut = format!("head -c -6 packed | {open} - | {TABLE}");
        scratch.run(&cut).exits(1).says(&format!("`{program} -dc` to save what is left"));
    }
}

#[test]
fn gzip_is_read() {
    reads_like_plain_files("gzip");
}

#[test]
#[ignore = "needs xz and zstd"]
fn xz_and_zstd_are_read() {
    reads_like_plain_files("xz");
    reads_like_plain_files("zstd");
}

#[test]
#[ignore = "needs zstd"]
fn expansion_has_a_limit() {
    let bomb = "{ head -c 200 perf.data; head -c 300M /dev/zero; } | zstd >bomb";
    inputs().run(&format!("{bomb}; perf-ingest bomb")).exits(1).says("expands more than 500 times");
}
