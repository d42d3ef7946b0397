//! pprof's format as the input of perf-ingest.

use std::collections::BTreeMap;

use hists_core::model::{SeriesId, Stage};
use hists_core::pprof::*;
use hists_core::stream::Reader;
use hists_tests::Scratch;
use prost::Message;

/// `main` calls `grow`, which has `small` inlined, and which calls `malloc`.
fn heap() -> Profile {
    let strings = ",objects,count,space,bytes,main,grow,small,malloc,/src/a.go,/bin/app,type,big";
    let line = |function, line| Line { function, line };
    let location = |id, lines| Location { id, mapping: 1, address: 0x1000 + id, lines };
    let labels = vec![
        Label { key: 4, number: 512, ..Label::default() },
        Label { key: 11, text: 12, ..Label::default() },
    ];
    Profile {
        sample_types: vec![ValueType { name: 1, unit: 2 }, ValueType { name: 3, unit: 4 }],
        samples: vec![
            Sample { locations: vec![3, 2, 1], values: vec![2, 1024], labels },
            Sample { locations: vec![2, 1], values: vec![1, 64], labels: Vec::new() },
        ],
        mappings: vec![Mapping { id: 1, start: 0x1000, path: 10, ..Mapping::default() }],
        locations: vec![
            location(1, vec![line(1, 10)]),
            location(2, vec![line(3, 30), line(2, 20)]),
            location(3, vec![line(4, 40)]),
        ],
        functions: (1..=4)
            .map(|id| Function { id, name: 4 + id as u32, file: 9, ..Function::default() })
            .collect(),
        strings: strings.split(',').map(Vec::from).collect(),
        ..Profile::default()
    }
}

fn entries(profile: &Profile, ingest: &str, keys: &str) -> Vec<String> {
    let script = format!(
        "perf-ingest {ingest} in --json | perf-collapse --no-children -s {keys} | perf-sort | \
         perf-render --format=csv -F samples,period"
    );
    let text = Scratch::new().write("in", profile.encode_to_vec()).stdout(&script);
    text.lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn each_sample_type_is_an_event_and_the_default_comes_first() {
    assert_eq!(
        entries(&heap(), "", "dso,sym,srcline"),
        [
            "space,2,1024,app,malloc,a.go:40",
            "space,1,64,app,small,a.go:30",
            "objects,2,2,app,malloc,a.go:40",
            "objects,1,1,app,small,a.go:30"
        ]
    );
    assert!(
        entries(&Profile { default_sample_type: 1, ..heap() }, "", "sym")[0].starts_with("objects")
    );
}

#[test]
fn scaled_objects_are_not_taken_for_samples() {
    let mut profile = Profile { period_type: Some(ValueType { name: 3, unit: 4 }), ..heap() };
    profile.period = 512 << 10;
    profile.samples[0].values = vec![98_304, 3 << 19];
    profile.samples[1].values = vec![1, 8 << 20];
    assert_eq!(
        entries(&profile, "", "sym"),
        [
            "space,1,8388608,small",
            "space,3,1572864,malloc",
            "objects,3,98304,malloc",
            "objects,1,1,small"
        ]
    );
}

#[test]
fn an_amount_without_a_count_gets_its_samples_from_the_period() {
    let mut profile = heap();
    profile.sample_types.remove(0);
    profile.samples[0].values = vec![6000];
    profile.samples[1].values = vec![4000];
    assert_eq!(entries(&profile, "", "sym"), ["3,6000,malloc", "2,4000,small"]);
    (profile.period_type, profile.period) = (Some(ValueType { name: 3, unit: 4 }), 100);
    assert_eq!(entries(&profile, "", "sym"), ["60,6000,malloc", "40,4000,small"]);
}

#[test]
fn options_treat_inlined_functions_as_in_a_recording() {
    assert_eq!(entries(&heap(), "--no-inline", "sym")[1], "space,1,64,grow");
    assert_eq!(entries(&heap(), "--inline", "sym,func")[1], "space,1,64,grow,small");
}

#[test]
fn labels_are_keys() {
    assert_eq!(
        entries(&heap(), "", "bytes,label.type")[..2],
        ["space,2,1024,512,big", "space,1,64,,"]
    );
}

#[test]
fn series_and_numeric_labels_have_their_units() {
    let scratch = Scratch::new();
    scratch.write("in", heap().encode_to_vec()).stdout("perf-ingest in >stream");
    let mut reader = Reader::open(Some(&scratch.path("stream"))).unwrap();
    let (profile, _) = reader.read_from(Stage::Raw).unwrap().unwrap();
    assert_eq!([0, 1].map(|id| profile.unit(SeriesId(id))), [Some("bytes"), None]);
    let bytes = profile.meta.column_named("bytes").unwrap();
    assert_eq!((profile.is_numeric(bytes), profile.column_unit(bytes)), (true, Some("bytes")));
}

#[test]
fn frames_are_dropped_as_the_profile_asks() {
    assert_eq!(entries(&Profile { drop_frames: 8, ..heap() }, "", "sym")[0], "space,3,1088,small");
}

#[test]
fn what_is_below_zero_is_kept_apart() {
    let mut profile = heap();
    profile.samples[1].values = vec![0, -64];
    assert_eq!(entries(&profile, "", "sym")[2], "space:negative,1,64,small");
    Scratch::new()
        .write("in", profile.encode_to_vec())
        .run("perf-ingest --strict in")
        .exits(3)
        .says("below zero");
}

#[test]
fn damage_is_named() {
    let scratch = Scratch::new();
    let whole = heap().encode_to_vec();
    for (bytes, cause) in [
        (whole[..whole.len() - 1].to_vec(), "it ends inside a field"),
        (Profile { locations: Vec::new(), ..heap() }.encode_to_vec(), "a location is missing"),
        (Profile { functions: Vec::new(), ..heap() }.encode_to_vec(), "a function is missing"),
        (Profile { strings: Vec::new(), ..heap() }.encode_to_vec(), "a string is missing"),
        (Profile { sample_types: Vec::new(), ..heap() }.encode_to_vec(), "one value for each"),
    ] {
        scratch.write("in", bytes).run("perf-ingest in").exits(1).says(cause);
    }
}

const GO_PROGRAM: &str = r#"package main

import ("context"; "os"; "runtime"; "runtime/pprof"; "sync"; "time")

var kept [][]byte
var lock sync.Mutex

func mix(x int) int { return x*x%7919 + x/3 }

func work(done *sync.WaitGroup) {
	for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
		lock.Lock()
		sum := 0
		for i := 0; i < 300000; i++ { sum += mix(i) }
		kept = append(kept, make([]byte, 100+sum%900))
		time.Sleep(time.Microsecond)
		lock.Unlock()
	}
	done.Done()
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	out, _ := os.Create("cpu")
	pprof.StartCPUProfile(out)
	var done sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		done.Add(1)
		go pprof.Do(context.Background(), pprof.Labels("worker", name), func(context.Context) { work(&done) })
	}
	done.Wait()
	pprof.StopCPUProfile()
	runtime.GC()
	for _, name := range []string{"heap", "mutex", "block"} {
		out, _ := os.Create(name)
		pprof.Lookup(name).WriteTo(out, 0)
	}
}
"#;

#[test]
#[ignore = "needs go"]
fn go_profiles_give_the_numbers_of_pprof() {
    let scratch = Scratch::new();
    scratch.write("main.go", GO_PROGRAM).stdout("CGO_ENABLED=0 go build main.go && ./main");
    for (file, event, unit) in [
        ("cpu", "cpu", "ns"),
        ("heap", "inuse_space", "B"),
        ("heap", "alloc_objects", ""),
        ("mutex", "delay", "ns"),
        ("block", "contentions", ""),
    ] {
        let top = scratch.stdout(&format!(
            "go tool pprof -top -nodefraction=0 -sample_index={event} -unit='{unit}' {file}"
        ));
        let number = |text: &str| text.trim_end_matches(unit).parse::<u64>().unwrap();
        let lines = top.lines().skip_while(|line| !line.contains("flat%")).skip(1);
        let words = lines.map(|line| line.split_whitespace().collect::<Vec<_>>());
        let theirs: BTreeMap<_, _> =
            words.map(|words| (words[5], (number(words[0]), number(words[3])))).collect();

        let stream = scratch.stdout(&format!("perf-ingest {file} | perf-collapse -s sym --json"));
        let lines: Vec<serde_json::Value> =
            stream.lines().map(|line| line.parse().unwrap()).collect();
        let entries = lines.iter().filter(|line| line["type"] == "entry" && line["event"] == event);
        let cost = |entry: &serde_json::Value, name| entry[name].as_u64().unwrap();
        let ours: BTreeMap<_, _> = entries
            .map(|entry| {
                (
                    entry["symbol"].as_str().unwrap(),
                    (cost(entry, "period"), cost(entry, "children")),
                )
            })
            .collect();
        assert!(!ours.is_empty());
        assert_eq!(ours, theirs, "{file} {event}");
    }
}

#[test]
fn a_small_file_that_stands_for_too_much_is_refused_by_its_limit() {
    let refusal = |profile: Profile, limit: &str| {
        let scratch = Scratch::new();
        scratch.write("in", profile.encode_to_vec());
        scratch.run("perf-ingest in > /dev/null").exits(1).says(limit);
    };
    let mut inlined = heap();
    inlined.locations[0].lines = vec![Line { function: 1, line: 1 }; 5000];
    let (mut deep, mut repeated) = (inlined.clone(), inlined);
    deep.samples[0].locations = vec![1; 100_000];
    refusal(deep, "1,000,000 frames in a stack");
    repeated.samples = vec![Sample { locations: vec![1; 100], ..heap().samples[1].clone() }; 40];
    refusal(repeated, "32 frames for each location");

    let mut labelled = heap();
    labelled.strings[12] = vec![b'x'; 200_000];
    labelled.samples[0].labels = vec![Label { key: 11, text: 12, ..Label::default() }; 50_000];
    refusal(labelled, "8 MiB for a sample's label");
    let mut named = heap();
    named.strings[1] = vec![b'x'; 5000];
    refusal(named, "4,096 bytes for a sample type");
    refusal(Profile { comments: vec![1; 10_000_001], ..heap() }, "10,000,000 items");
}
