//! Folded stacks. The first byte chooses how many counts a line has.
#![no_main]

const STARTS: [&str; 2] = ["main;parse 1\n", "main;parse 1 2\n"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&choice, text)) = bytes.split_first() {
        let start = STARTS[usize::from(choice) % STARTS.len()];
        hists_fuzz::ingest([start.repeat(8).as_bytes(), text].concat());
    }
});
