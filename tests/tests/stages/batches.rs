//! How perf-ingest divides a recording, into batches and into ticks, changes no result.

use std::collections::HashSet;

use hists_core::model::{Profile, Stage};
use hists_core::stream::Reader;
use hists_tests::recording::PID;
use hists_tests::{Event, Mapping, Recording, Sample, Scratch};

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
fn a_mapping_finds_its_samples_however_many_records_lie_between() {
    let mut recording = Recording::default();
    let function = recording.function(PID, "late");
    let (start, other) = (function & !0xffff, PID + 1);
    for _ in 0..20_000 {
        recording.sample(Sample::at(function).thread(other, other));
    }
    recording.at(1).map(Mapping::new(other, start, 0x10000, "/bin/app"));
    let scratch = Scratch::new();
    scratch.record(&recording).write("piped", recording.pipe());
    let ingest = "cat piped | perf-ingest --symfs=. --batch-bytes 1000";
    let report = "perf-collapse -s sym | perf-sort | perf-render -q";
    assert_eq!(scratch.stdout(&format!("{ingest} | {report}")).trim(), "100.00%  [.] late");
    scratch.run(&format!("export TMPDIR=none; {ingest}")).exits(1).says("set TMPDIR");
}

/// A recording, also as the file `piped`, whose earliest sample follows this many later samples.
fn with_early_sample_after(later_samples: usize) -> Scratch {
    const SECOND: u64 = 1_000_000_000;
    let mut recording = Recording::default();
    let [early, busy] = ["early", "busy"].map(|name| recording.function(PID, name));
    for _ in 0..later_samples {
        recording.at(5 * SECOND).sample(Sample::at(busy));
    }
    recording.at(2 * SECOND).sample(Sample::at(early));
    let scratch = Scratch::new();
    scratch.record(&recording).write("piped", recording.pipe());
    scratch
}

#[test]
fn a_pipe_starts_at_its_earliest_sample_however_late_that_comes() {
    let scratch = with_early_sample_after(270_000);
    let report = "cat piped | perf-hists report -i - --symfs=. -q -s sym --time +0,+1";
    assert_eq!(scratch.stdout(report).trim(), "100.00%  [.] early");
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
    assert!(
        whole.0.contains("f39") && whole.1.contains("12.5% of the cycles samples"),
        "{whole:?}"
    );
    assert_eq!(report("--omit addresses,times,threads"), whole);
    let lines =
        scratch.stdout(&format!("{ingest} --omit addresses,times,threads --json")).lines().count();
    assert!(lines < 20_000, "{lines}");
}

/// The cells of each line of a report by `keys`, after the share.
fn counts(scratch: &Scratch, ingest: &str, keys: &str) -> Vec<String> {
    let render = "perf-sort | perf-render -q -n -g none";
    let report = scratch.stdout(&format!("{ingest} | perf-collapse -s {keys} | {render}"));
    let cells = |line: &str| Vec::from_iter(line.split_whitespace().skip(1)).join(" ");
    report.lines().filter(|line| !line.is_empty()).map(cells).collect()
}

#[test]
fn workers_sums_are_the_same_however_they_share_the_work() {
    let mut recording = Recording::new([Event::new("cycles")]);
    let functions = ["libc`copy", "libc`fill"].map(|name| recording.function(PID, name));
    for number in 0..60_000_usize {
        // Three commands take turns at both functions.
        if number % 500 == 0 {
            recording.comm(PID, PID, ["a", "b", "a", "c", "a", "b"][number / 500 % 6]);
        }
        recording.sample(Sample::at(functions[number % 5 / 4] + number as u64 / 1000));
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    let streams = [1, 2, 7].map(|threads| {
        let options = "--symfs=. --batch-bytes 300000 --omit addresses,times,threads";
        let ingest =
            format!("RAYON_NUM_THREADS={threads} perf-ingest {options} perf.data | tee raw");
        let expected = [
            "24000 a [.] copy",
            "16000 b [.] copy",
            "8000 c [.] copy",
            "6000 a [.] fill",
            "4000 b [.] fill",
            "2000 c [.] fill",
        ];
        assert_eq!(counts(&scratch, &ingest, "comm,sym"), expected);
        scratch.read("raw")
    });
    assert!(streams[0] == streams[1] && streams[0] == streams[2]);
}

#[test]
fn a_change_that_is_written_late_divides_samples_that_look_alike() {
    for event in [Event::new("cycles"), Event::new("cycles").with_call_chains()] {
        let mut recording = Recording::new([event]);
        recording
            .at(1)
            .comm(PID, PID, "before")
            .at(2)
            .map(Mapping::new(PID, 0x1000, 0x1000, "/old"));
        for number in 0..30_000 {
            // No two stacks in a row share a frame.
            let frames = [0x1100 + number % 2, 0x1200 + number % 2];
            recording.at(1_000_000 + number).sample(Sample::in_stack(&frames));
        }
        // As another processor's buffer would have them.
        recording.at(1_017_000).comm(PID, PID, "after");
        recording.at(1_026_000).map(Mapping::new(PID, 0x1000, 0x1000, "/new"));
        let scratch = Scratch::new();
        scratch.record(&recording);
        let ingest = "perf-ingest --symfs=. --batch-bytes 100000 perf.data";
        let found = counts(&scratch, ingest, "comm,dso --no-children");
        assert_eq!(found, ["17000 before old", "9000 after old", "4000 after new"]);
        let report = scratch.stdout(&format!(
            "{ingest} | perf-collapse -s dso --children | perf-sort | perf-render -g none"
        ));
        assert!(report.contains("86.67%") && !report.contains("100.00%"), "{report}");
    }
}

#[test]
fn every_sample_keeps_its_stack_and_no_node_is_made_twice() {
    let mut recording = Recording::new([Event::new("cycles").with_call_chains()]);
    let functions = Vec::from_iter((0..9).map(|at| recording.function(PID, &format!("a`f{at}"))));
    // A thread's next stack shares some outer frames with its last, and the threads take turns.
    let stack = |number: usize| {
        let digits = (0..=number % 7).map(|place| number / 3 / 5_usize.pow(place as u32) % 9);
        Vec::from_iter(digits.chain([number / 4000]))
    };
    for number in 0..30_000 {
        let frames = Vec::from_iter(stack(number).into_iter().map(|at| functions[at]));
        recording.sample(Sample::in_stack(&frames).thread(PID, PID + number as i32 % 3));
    }
    let scratch = Scratch::new();
    scratch.record(&recording);
    for options in ["", "--batch-bytes 300000"] {
        scratch.stdout(&format!("perf-ingest --symfs=. {options} perf.data > raw"));
        let mut reader = Reader::open(Some(&scratch.path("raw"))).unwrap();
        let (Profile { tables, rows, .. }, _) = reader.read_from(Stage::Raw).unwrap().unwrap();
        assert_eq!(rows.rows.len(), 30_000);
        for (number, row) in rows.rows.iter().enumerate() {
            let found = tables.frames(row.stack).map(|frame| tables.frame_name(frame).into_owned());
            assert!(found.eq(stack(number).iter().map(|at| format!("f{at}"))), "{number}");
        }
        let nodes = &tables.stacks.items()[1..];
        assert_eq!(HashSet::<_>::from_iter(nodes).len(), nodes.len(), "{options}");
    }
}

#[test]
fn single_samples_of_a_pipe_have_the_same_start_as_merged_ones() {
    let scratch = with_early_sample_after(20_000);
    for filter in ["", "perf-collapse --no-merge --time +0,+1 |"] {
        let time = if filter.is_empty() { "--time +0,+1" } else { "" };
        let report = format!(
            "cat piped | perf-ingest --symfs=. | {filter} perf-collapse -s sym {time} | perf-sort \
             | perf-render -q"
        );
        assert_eq!(scratch.stdout(&report).trim(), "100.00%  [.] early", "{filter}");
    }
}
