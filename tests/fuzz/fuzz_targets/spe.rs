//! The packets of Arm SPE. The first byte says where they are cut in two, and whether the halves
//! are of one processor. The next 48 are the `TIME_CONV` record.
#![no_main]

fn record(kind: u64, words: &[u64]) -> Vec<u8> {
    let header = (8 + 8 * words.len() as u64) << 48 | kind;
    [&[header], words].concat().iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn block(cpu: u64, trace: &[u8]) -> Vec<u8> {
    [&record(71, &[trace.len() as u64, 0, 0, 7 << 32 | cpu, cpu]), trace].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let Some((clock, trace)) = bytes.split_at_checked(48) else { return };
    let clock = Vec::from_iter(clock.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    let (first, second) = trace.split_at(trace.len().min(usize::from(choice / 2)));
    let parts = [
        [&b"PERFILE2"[..], &16_u64.to_le_bytes()].concat(),
        record(64, &[64 << 32 | 8, 0, 1, 0b1000_0111, 0, 1 << 18, 0, 0]),
        record(79, &clock),
        // The first processor is a Neoverse, and the second a HiSilicon HIP12.
        record(70, &[4, 2, 4, 8, 2, 0, 0, 1, 0x410f_d0c0, 0, 1, 1, 0x480f_d060]),
        block(0, first),
        block(u64::from(choice % 2), second),
    ];
    hists_fuzz::ingest(parts.concat());
});
