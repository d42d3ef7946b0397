//! A file that is cut while it is mapped ends a stage with a message, not with a signal.

use hists_tests::recording::PID;
use hists_tests::{Mapping, Recording, Sample, Scratch};

/// Cuts `file` once ingest has begun to write, and so has it mapped.
fn cut_while_read(file: &str) {
    let scratch = Scratch::new();
    // A small file would be copied, not mapped.
    let source = "char large[1 << 16] = {1}; int hot(int n) { return n * n; }";
    let library = scratch.compile("lib.so", source, "-g -shared");
    let mut recording = Recording::default();
    recording.map(Mapping::new(PID, 0x10_0000, 0x10_0000, library.to_str().unwrap()));
    // The first address has no debug data. The others come long after the pipe has filled.
    for offset in std::iter::repeat_n(0, 250_000).chain((0..0x2000).step_by(4)) {
        recording.sample(Sample::at(0x10_0000 + offset));
    }
    let script = format!(
        "perf-ingest --json --srcline perf.data | \
         {{ head -c 1 > /dev/null; truncate -s 0 {file}; cat > /dev/null; }}"
    );
    let outcome = scratch.write("perf.data", recording.file()).run(&script);
    outcome.exits(1).says(&format!("/{file}: the file was cut"));
}

#[test]
fn a_recording_that_is_cut_is_named() {
    cut_while_read("perf.data");
}

#[test]
fn a_binary_that_is_cut_is_named() {
    cut_while_read("lib.so");
}
