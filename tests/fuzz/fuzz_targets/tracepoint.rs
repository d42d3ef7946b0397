//! A tracepoint's format and a payload for it, which a zero byte separates. The first byte chooses
//! the byte order, the style, and whether the text starts at the print format.
#![no_main]

use hists_tests::recording::ByteOrder;
use hists_tests::{Event, Recording, Sample};
use perf_ingest::Options;

const FIELDS: [(&str, usize, bool); 6] = [
    ("int a", 4, true),
    ("void * b", 8, false),
    ("char c[8]", 8, false),
    ("u8 d[28]", 28, false),
    ("__data_loc u16[] e", 4, false),
    ("__rel_loc char[] f", 4, false),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let (text, payload) = bytes.split_at(bytes.iter().position(|&it| it == 0).unwrap_or(0));
    let text = String::from_utf8_lossy(text);
    let mut event = Event::tracepoint("fuzz:event", &FIELDS, &text);
    if choice & 1 != 0 {
        event.format = Some(format!("name: event\nID: {}\n{text}", event.config));
    }
    let mut recording = Recording::new([event]);
    recording.byte_order = if choice & 2 == 0 { ByteOrder::Little } else { ByteOrder::Big };
    let raw = payload.iter().skip(1).take(4096).copied().collect();
    recording.sample(Sample { raw, ..Sample::at(0x1000) });
    let columns = Some(["all", "a/raw", "d[3]", "e[1]"].map(String::from).to_vec());
    let options = Options { columns, raw_trace: choice & 4 != 0, ..Options::default() };
    hists_fuzz::ingest_with(recording.file(), options);
});
