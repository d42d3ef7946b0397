//! Small profiles for the tests of the later stages, as JSON Lines.

use std::fmt::Write;

use hists_tests::Scratch;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Rows from lines like `comm dso`main;dso`leaf period`. The object is `app` unless one is named,
/// and `kernel` is the kernel. More fields may follow as JSON: `"cpu":1`.
pub fn rows(lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        let words: Vec<&str> = line.splitn(4, ' ').collect();
        let frame = |frame: &str| {
            let (dso, symbol) = frame.split_once('`').unwrap_or(("app", frame));
            json!({"dso": dso, "symbol": symbol, "privilege": if dso == "kernel" { "kernel" } else { "user" }})
        };
        let stack: Vec<Value> = words[1].rsplit(';').map(frame).collect();
        let mut row = json!({"type": "row", "event": "cycles", "comm": words[0]});
        row["period"] = words[2].parse::<u64>().unwrap().into();
        let more: Value =
            serde_json::from_str(&format!("{{{}}}", words.get(3).unwrap_or(&""))).unwrap();
        for (name, value) in stack[0].as_object().unwrap().iter().chain(more.as_object().unwrap()) {
            row[name] = value.clone();
        }
        if stack.len() > 1 {
            row["stack"] = stack.into();
        }
        writeln!(text, "{row}").unwrap();
    }
    text
}

/// A folder whose file `in` holds these rows.
pub fn with_rows(lines: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in", rows(lines));
    scratch
}

/// The lines of a table, without comments, call graphs or padding.
#[track_caller]
pub fn table(scratch: &Scratch, collapse: &str, sort: &str, render: &str) -> Vec<String> {
    let script =
        format!("perf-collapse {collapse} | perf-sort {sort} | perf-render -q -g none {render}");
    lines(scratch, &script)
}

/// The lines that a script prints, without padding and without empty lines.
#[track_caller]
pub fn lines(scratch: &Scratch, script: &str) -> Vec<String> {
    let text = scratch.stdout(script);
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().filter(|line| !line.is_empty()).map(words).collect()
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
