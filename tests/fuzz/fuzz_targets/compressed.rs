//! gzip, zstd and xz. The first byte chooses which.
#![no_main]

const MAGICS: [&[u8]; 3] = [b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&choice, packed)) = bytes.split_first() {
        hists_fuzz::ingest([MAGICS[usize::from(choice) % MAGICS.len()], packed].concat());
    }
});
