//! Where the system refuses threads, the work is done on one.

use hists_tests::{Recording, Scratch};

/// No thread can have a stack of this size, so starting one fails, even for root.
pub const NO_THREADS: &str = "export RUST_MIN_STACK=1000000000000000";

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
