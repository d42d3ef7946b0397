//! The maps that bpftrace prints.
#![no_main]

/// An entry, by which the text is recognised.
const START: &[u8] = b"@[\n    main+1\n]: 1\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hists_fuzz::ingest([START, bytes].concat());
});
