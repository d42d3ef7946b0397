//! A Parquet file of samples.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"PAR1") {
        hists_fuzz::ingest(bytes.to_vec());
    }
});
