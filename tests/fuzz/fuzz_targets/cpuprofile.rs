//! V8's `.cpuprofile`.
#![no_main]

/// The start of the first node.
const START: &[u8] = br#"{"nodes":[{"id":1,"callFrame":{"#;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hists_fuzz::ingest([START, bytes].concat());
});
