//! `--keep`, and times that count from a recording's start.

use hists_tests::recording::PID;
use hists_tests::{Event, Recording, Sample, Scratch};
use serde_json::Value;

use crate::profiles::table;

const MILLISECOND: u64 = 1_000_000;
const START: u64 = 5_000 * MILLISECOND;

/// 300 samples, so many milliseconds apart: a third each in `early`, `middle` and `late`.
fn phases(step: u64) -> Scratch {
    let mut recording = Recording::new([Event::new("cycles")]);
    let functions = ["early", "middle", "late"].map(|name| recording.function(PID, name));
    for number in 0..300 {
        let sample = Sample { cpu: number as u32 % 2, ..Sample::at(functions[number / 100]) };
        recording.at(START + number as u64 * step * MILLISECOND).sample(sample);
    }
    let scratch = Scratch::new();
    scratch.record(&recording).write("piped", recording.pipe());
    scratch
        .stdout("perf-ingest --symfs=. perf.data > raw; perf-ingest --symfs=. piped > raw-piped");
    scratch
}

#[test]
fn times_count_from_the_start_of_any_form() {
    let scratch = phases(10);
    scratch.stdout(
        "perf-collapse raw --keep time > saved; perf-collapse raw-piped --keep time > saved-piped",
    );
    for input in ["raw", "raw-piped", "saved", "saved-piped"] {
        let during =
            |time| table(&scratch, &format!("{input} -s sym --time {time}"), "", "-F sample");
        assert_eq!(during("+1.505,"), ["100 [.] late", "49 [.] middle"], "{input}");
        assert_eq!(during("+995ms,+1.995"), ["100 [.] middle"], "{input}");
    }
}

#[test]
fn what_is_kept_is_no_key_until_it_is_asked_for() {
    let scratch = phases(10);
    scratch.stdout("perf-collapse raw -s dso --keep time,cpu > saved; perf-collapse raw > bare");
    assert_eq!(scratch.stdout("perf-sort saved | perf-render -q").split_whitespace().count(), 2);
    for question in ["-s time --time-quantum 1s", "-s cpu", "-s sym --cpu 1"] {
        let answer = |input| table(&scratch, &format!("{input} {question}"), "", "-n");
        assert_eq!(answer("saved"), answer("raw"));
    }
    scratch.run("perf-collapse bare --time +1,").exits(2).says("add --keep time");
    scratch.run("perf-collapse raw --keep tiem").exits(2).says("did you mean `time`");
}

#[test]
fn slices_grow_with_the_run_and_runs_of_any_length_merge() {
    let (short, long) = (phases(10), phases(1000));
    let slice = |scratch: &Scratch, inputs: &str| {
        let json = scratch.stdout(&format!("perf-collapse {inputs} --keep time --json"));
        let header: Value = serde_json::from_str(json.lines().next().unwrap()).unwrap();
        header["detail"]["time"].as_u64().unwrap() / MILLISECOND
    };
    long.write("short", short.read("raw"));
    assert_eq!([slice(&short, "raw"), slice(&long, "raw"), slice(&long, "short raw")], [1, 50, 50]);
    let narrow = "perf-collapse raw --keep time | perf-collapse --time +1.01,+2.01";
    long.run(narrow).succeeds().says("moves --time by 2% of its length");
    let too_narrow = "perf-collapse raw --keep time | perf-collapse --time +1.01,+1.06";
    long.run(too_narrow).exits(2).says("slices of 50.0 ms").says("give a longer range");
}
