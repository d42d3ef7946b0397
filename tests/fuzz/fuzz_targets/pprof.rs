//! pprof's protocol buffer.
#![no_main]

/// A sample type, and the strings that it needs.
const START: &[u8] = b"\x0a\x04\x08\x01\x10\x01\x32\x00\x32\x05count";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hists_fuzz::ingest([START, bytes].concat());
});
