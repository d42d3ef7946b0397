//! A Parquet file of samples.
#![no_main]

libfuzzer_sys::fuzz_target!(init: allow_panics_of_the_parquet_crate(), |bytes: &[u8]| {
    if bytes.starts_with(b"PAR1") {
        hists_fuzz::ingest(bytes.to_vec());
    }
});

/// The reader turns those panics into errors, but libFuzzer's hook would abort before it can.
fn allow_panics_of_the_parquet_crate() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|place| place.file().contains("perf-ingest")) {
            abort(panic);
        }
    }));
}
