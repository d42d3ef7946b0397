//! The stacks that bcc's tools print.
#![no_main]

/// A line that settles the format, whatever follows it.
const START: &[u8] = b"\t1 bytes in 1 allocations from stack\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hists_fuzz::ingest([START, bytes].concat());
});
