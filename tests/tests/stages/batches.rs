//! How perf-ingest divides a recording, into batches and into ticks, changes no result.

use hists_tests::recording::PID;
use hists_tests::{Event, Recording, Sample, Scratch};

const REPORT: &str = "perf-collapse -s comm,dso,sym | perf-sort | perf-render -n -g graph,0";

/// About 3 MB, in which new functions keep appearing and the thread keeps changing its name.
fn long_recording() -> Scratch {
    let mut recording = Recording::new([Event::new("cycles").with_call_chains()]);
    let functions: Vec<u64> =
        (0..60).map(|at| recording.function(PID, &format!("lib{}`f{at}", at % 3))).collect();
    for number in 0..30_000_usize {
        if number % 1000 == 0 {
            recording.round().comm(PID, PID, format!("phase{}", number / 7000));
        }
        let known = &functions[..=number / 500];
        let frames: Vec<u64> = [number, number / 50, 0].map(|at| known[at % known.len()]).to_vec();
        recording.sample(Sample::in_stack(&frames));
    }
    let scratch = Scratch::new();
    scratch.record(&recording).write("piped", recording.pipe());
    scratch
}

#[test]
fn small_batches_give_the_same_report_on_any_number_of_threads() {
    let scratch = long_recording();
    let whole = scratch.stdout(&format!("perf-ingest --symfs=. perf.data | {REPORT}"));
    assert!(whole.contains("phase4") && whole.contains("f59"));
    for input in ["perf.data", "- < <(cat piped)"] {
        let streams = ["1", "5"].map(|threads| {
            let ingest = format!(
                "RAYON_NUM_THREADS={threads} perf-ingest --symfs=. --batch-bytes 100000 {input}"
            );
            assert_eq!(
                scratch.stdout(&format!("{ingest} | tee raw | {REPORT}")),
                whole,
                "{ingest}"
            );
            scratch.read("raw")
        });
        assert!(streams[0] == streams[1], "{input}");
    }
}

#[test]
fn ticks_add_up_to_the_whole_recording() {
    let scratch = long_recording();
    // The second part, which starts within a record, is sent only once a tick has come out.
    let script = r#"mkfifo go
        { head -c 1000003 piped; read -r < go; tail -c +1000004 piped; } |
            perf-ingest --symfs=. --interval 10ms --json |
            { sed -u '/"type":"tick"/q'; echo > go; cat; } > live"#;
    scratch.stdout(script);
    assert!(String::from_utf8_lossy(&scratch.read("live")).contains(r#"{"type":"tick"}"#));
    let folded = "perf-collapse | perf-sort | perf-render --format folded";
    let whole = scratch.stdout(&format!("perf-ingest --symfs=. perf.data | {folded}"));
    assert_eq!(scratch.stdout(&format!("cat live | {folded}")), whole);
}

#[test]
fn workers_merge_samples_without_changing_a_number_or_a_warning() {
    let mut recording = Recording::new([Event::new("cycles"), Event::new("faults")]);
    let functions: Vec<u64> =
        (0..40).map(|at| recording.function(PID, &format!("lib{}`f{at}", at % 3))).collect();
    for number in 0..40_000_u64 {
        // A tenth have no name, and new addresses keep appearing.
        let named = functions[(number % (1 + number / 1000)) as usize] + number % 3;
        let address = if number % 10 == 0 { 0x7000_0000 + number % 70 } else { named };
        let sample = Sample::at(address).period(1 + number % 7).event((number % 5 / 4) as usize);
        recording.sample(sample);
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    let ingest = "perf-ingest --symfs=. --batch-bytes 100000 perf.data";
    let report = |options: &str| {
        let outcome = scratch.run(&format!("{ingest} {options} | {REPORT}")).succeeds();
        (outcome.stdout, outcome.stderr)
    };
    let whole = report("");
    assert!(whole.0.contains("f39") && whole.1.contains("10.0%"), "{whole:?}");
    assert_eq!(report("--omit addresses,times,threads"), whole);
    let lines =
        scratch.stdout(&format!("{ingest} --omit addresses,times,threads --json")).lines().count();
    assert!(lines < 20_000, "{lines}");
}
