//! Recordings, and whatever else the fuzzer makes of them.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hists_fuzz::ingest(bytes.to_vec());
});
