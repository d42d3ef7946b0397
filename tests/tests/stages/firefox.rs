//! The Firefox Profiler's processed format, read as the page reads it.

use hists_tests::Scratch;
use serde_json::{Value, json};

use crate::front::NAMES;
use crate::ingested::saved;
use crate::script::three_samples;

/// The format's columns that hold positions, each with its table and the table that it points to.
const REFERENCES: [(&str, &str, &str); 9] = [
    ("samples", "stack", "stackTable"),
    ("stackTable", "frame", "frameTable"),
    ("stackTable", "prefix", "stackTable"),
    ("frameTable", "func", "funcTable"),
    ("funcTable", "name", "stringArray"),
    ("funcTable", "resource", "resourceTable"),
    ("resourceTable", "name", "stringArray"),
    ("nativeSymbols", "name", "stringArray"),
    ("markers", "name", "stringArray"),
];

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

fn position(value: &Value) -> Option<usize> {
    value.as_u64().map(|position| position as usize)
}

/// A profile, once it is known to keep the format's rules.
#[track_caller]
fn profile(scratch: &Scratch, command: &str) -> Value {
    let profile: Value = serde_json::from_str(&scratch.stdout(command)).unwrap();
    let meta = &profile["meta"];
    assert!(meta["preprocessedProfileVersion"].is_u64() && meta["symbolicated"] == true, "{meta}");
    assert!(list(&meta["categories"]).iter().any(|category| category["color"] == "grey"));
    for thread in list(&profile["threads"]) {
        let length = |name: &str| {
            position(&thread[name]["length"]).unwrap_or_else(|| list(&thread[name]).len())
        };
        for (table, column, target) in REFERENCES {
            let mut columns =
                thread[table].as_object().unwrap().values().filter_map(Value::as_array);
            assert!(columns.all(|column| column.len() == length(table)), "{table}");
            assert!(
                list(&thread[table][column])
                    .iter()
                    .filter_map(position)
                    .all(|at| at < length(target)),
                "{table}.{column}"
            );
        }
        let prefixes = list(&thread["stackTable"]["prefix"]).iter().map(position);
        assert!(
            prefixes.enumerate().all(|(stack, prefix)| prefix.is_none_or(|prefix| prefix < stack))
        );
    }
    profile
}

/// Each sample as its thread, its time, its weight, and its stack from the root.
fn samples(profile: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for thread in list(&profile["threads"]) {
        let (samples, mut time) = (&thread["samples"], 0.0);
        let follow = |table: &str, column: &str, at: usize| position(&thread[table][column][at]);
        for (sample, delta) in list(&samples["timeDeltas"]).iter().enumerate() {
            time += delta.as_f64().unwrap();
            let stacks = std::iter::successors(follow("samples", "stack", sample), |&at| {
                follow("stackTable", "prefix", at)
            });
            let name = |stack| {
                let function = follow("frameTable", "func", follow("stackTable", "frame", stack)?)?;
                thread["stringArray"][follow("funcTable", "name", function)?].as_str()
            };
            let mut names: Vec<&str> = stacks.map(|stack| name(stack).unwrap()).collect();
            names.reverse();
            let (thread, weight) = (thread["name"].as_str().unwrap(), &samples["weight"][sample]);
            found.push(format!("{thread} {time:.0} {weight} {}", names.join(";")));
        }
    }
    found
}

#[test]
fn each_thread_has_its_samples_at_their_times() {
    let scratch = saved(&three_samples());
    let command = format!("perf-hists report {NAMES} -o a.json.gz && gzip -dc a.json.gz");
    let whole = profile(&scratch, &command);
    assert_eq!(
        samples(&whole),
        ["app 0 1 main;memcpy", "app 1500 1 main", "pool 1 250 1 main;send"]
    );
    assert!(list(&whole["libs"]).iter().any(|library| library["name"] == "libc.so"));
    let filtered =
        format!("perf-hists report {NAMES} --format firefox --focus send --pipeline | bash");
    assert_eq!(samples(&profile(&scratch, &filtered)), ["pool 1 0 1 main;send"]);
}

#[test]
fn a_saved_stream_has_the_times_that_it_kept() {
    let scratch = saved(&three_samples());
    let saving = |keep: &str| {
        format!(
            "perf-ingest {NAMES} perf.data | perf-collapse {keep} | perf-render --format firefox"
        )
    };
    assert_eq!(samples(&profile(&scratch, &saving("--keep time")))[1], "app 1500 1 main");
    scratch.run(&saving("")).succeeds().says("no timeline; save with --keep time");
}

#[test]
fn waits_weigh_their_length_and_are_markers() {
    let scratch = saved(&crate::waiting::two_threads());
    let whole = profile(&scratch, &format!("perf-hists report {NAMES} --format firefox"));
    let found = samples(&whole);
    assert!(found.contains(&"app 10 690 main;read;blocked".to_owned()), "{found:#?}");
    let main = &whole["threads"][0];
    assert_eq!(main["samples"]["weightType"], "tracing-ms");
    assert_eq!(
        [&main["markers"]["startTime"][0], &main["markers"]["endTime"][0]],
        [&json!(10.0), &json!(700.0)]
    );
}

/// What the Firefox Profiler's own command line answers to each of `questions` about `a.json`.
fn ask_the_profiler(scratch: &Scratch, questions: &[&str]) -> String {
    let asked = questions.iter().map(|question| format!("profiler-cli {question} --session a"));
    // `load` gives its server half a second to start, which a busy machine exceeds.
    scratch.stdout(&format!(
        "export PROFILER_CLI_SESSION_DIR=$PWD/sessions; trap 'profiler-cli stop a >&2' EXIT
         profiler-cli load a.json --session a >&2
         for _ in {{1..60}}; do profiler-cli profile info --session a >&2 && break; sleep 1; done
         {}",
        Vec::from_iter(asked).join(" && ")
    ))
}

#[test]
#[ignore = "needs the Firefox Profiler's profiler-cli"]
fn the_firefox_profiler_finds_functions_and_waits() {
    let export = format!("perf-hists report {NAMES} --format firefox -o a.json");
    let scratch = saved(&three_samples());
    scratch.stdout(&export);
    let text = ask_the_profiler(&scratch, &["thread samples --thread t-0"]);
    for line in ["main - total: 2 (100.0%)", "libc.so!memcpy - total: 1 (50.0%)"] {
        assert!(text.contains(line), "{text}");
    }
    let scratch = saved(&crate::waiting::two_threads());
    scratch.stdout(&export);
    let questions = ["thread samples --thread t-0", "thread markers --list --thread t-0"];
    let text = ask_the_profiler(&scratch, &questions);
    assert!(text.contains("read - total: 690"), "{text}");
    assert!(text.lines().any(|line| line.contains("blocked") && line.contains("690")), "{text}");
}
