//! Workers scan and decompress a large recording ahead of the one that reads it in order.

use hists_tests::recording::{Compression, PID};
use hists_tests::{Recording, Scratch};

const SAMPLES: u64 = 60_000;

/// Several MiB of samples between other records, and trace data that looks like samples.
fn large() -> Recording {
    let lookalike = [9, 0, 0, 0, 2, 0, 64, 0].into_iter().chain([1; 56]).collect::<Vec<u8>>();
    let mut recording = Recording::default();
    recording.comm(PID, PID, "app");
    for number in 0..SAMPLES {
        recording
            .named(["main;a", "main;b;c", "d"][number as usize % 3], |sample| sample.period(2));
        if number % 997 == 0 {
            recording.round();
        }
        if number % 25_000 == 1000 {
            recording.auxtrace(&lookalike.repeat(10_000));
        }
    }
    recording
}

#[test]
fn the_stream_is_the_same_with_any_number_of_workers() {
    let (scratch, mut recording) = (Scratch::new(), large());
    scratch.record(&recording);
    scratch.stdout("head -c 3000001 perf.data >cut");
    recording.compression = Some(Compression::Unpadded);
    scratch.write("packed", recording.file()).write_all("folder", recording.directory());
    for file in ["perf.data", "packed", "folder", "cut"] {
        let ingest = |workers| format!("RAYON_NUM_THREADS={workers} perf-ingest --symfs=. {file}");
        scratch.stdout(&format!("{} >one && {} | cmp - one", ingest(1), ingest(5)));
        let total = scratch
            .stdout("perf-collapse -s comm one | perf-sort | perf-render --format=csv -F samples");
        assert_eq!(total.contains(&format!("\n{SAMPLES},app")), file != "cut", "{file}: {total}");
    }
}
