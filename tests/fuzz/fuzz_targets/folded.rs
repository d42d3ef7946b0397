//! Folded stacks.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hists_fuzz::ingest([b"main;parse 1\n", bytes].concat());
});
