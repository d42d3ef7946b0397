//! The text of `perf script`. The first byte chooses the fields that it starts with.
#![no_main]

const STARTS: [&str; 4] =
    ["", "dd 5 [000] 1.000000: 7 cycles:\n", "dd 5 cycles:\n\t4f0 f (/a)\n", "\n\t4f0 f\n"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&choice, text)) = bytes.split_first() {
        let start = STARTS[usize::from(choice) % STARTS.len()];
        hists_fuzz::ingest([start.repeat(8).as_bytes(), text].concat());
    }
});
