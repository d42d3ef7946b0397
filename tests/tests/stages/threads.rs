//! Where the system refuses threads, the work is done on one.

use hists_tests::{Recording, Scratch};

/// No thread can have a stack of this size, so starting one fails, even for root.
pub const NO_THREADS: &str = "export RUST_MIN_STACK=1000000000000000";
/// There is room for a few threads, but not for all the workers.
const FEW_THREADS: &str =
    "ulimit -v 16000000; export RUST_MIN_STACK=1000000000 RAYON_NUM_THREADS=64";

#[test]
fn threads_that_start_after_the_workers_were_refused_do_not_wait_for_them() {
    let scratch = Scratch::new();
    scratch.record(&Recording::of_stacks(&[("main;parse", 30), ("main;libc.so`memcpy", 10)]));
    for line in [
        "perf-hists report --symfs=.",
        "perf-ingest --symfs=. perf.data | perf-collapse | perf-sort | perf-render",
    ] {
        let limited = format!("{FEW_THREADS}; timeout 100 bash -c '{line}'");
        assert_eq!(scratch.stdout(&limited), scratch.stdout(line));
    }
}

#[test]
fn the_stages_work_without_threads() {
    let recording = Recording::of_stacks(&[("main;parse", 30), ("main;libc.so`memcpy", 10)]);
    let scratch = Scratch::new();
    scratch.record(&recording).write("piped", recording.pipe());
    for input in ["< perf.data", "<(cat piped)"] {
        let line =
            format!("perf-ingest --symfs=. {input} | perf-collapse | perf-sort | perf-render");
        let expected = scratch.stdout(&line);
        assert!(expected.contains("memcpy"));
        assert_eq!(scratch.stdout(&format!("{NO_THREADS}; {line}")), expected);
    }
}
