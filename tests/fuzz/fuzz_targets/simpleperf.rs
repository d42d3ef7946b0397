//! simpleperf's records and symbol tables. The first byte chooses which of them the rest is.
#![no_main]

fn words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

/// A mapping of `/a` at 0x1000, and a sample in it.
fn sampled_mapping() -> Vec<u8> {
    let header = |kind: u64, size: u64| size << 48 | 2 << 32 | kind;
    let path = u64::from_le_bytes(*b"/a\0\0\0\0\0\0");
    words(&[header(1, 48), 7, 0x1000, 0x1000, 0, path, header(9, 24), 0x1010, 7])
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    // The features 128 and 132 have the tables, and 129 describes the device.
    let (records, bit, feature) = match choice % 4 {
        0 => (bytes, 1, &[][..]),
        other => (&[][..], [0, 1, 4][usize::from(other) - 1], bytes),
    };
    let mut attribute = words(&[112 << 32 | 1, 0, 1, 3]);
    attribute.resize(128, 0);
    let data = [records, &sampled_mapping()].concat();
    let (start, size) = (104 + 128, data.len() as u64);
    let header = words(&[104, 128, 104, 128, start, size, 0, 0, 0, 0, 1 << bit, 0]);
    let table = words(&[start + size + 16, feature.len() as u64]);
    hists_fuzz::ingest([b"PERFILE2", &header[..], &attribute, &data, &table, feature].concat());
});
