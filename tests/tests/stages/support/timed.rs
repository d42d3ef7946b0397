//! Helpers for tests of waits and calls. Times are in milliseconds after the first second.

use hists_tests::Scratch;
use hists_tests::recording::PID;

pub const MS: u64 = 1_000_000;
pub const WORKER: i32 = PID + 1;
pub fn at(milliseconds: u64) -> u64 {
    (1000 + milliseconds) * MS
}

/// The entries of a pipeline, each as its `fields`. Nanoseconds are shown as milliseconds.
#[track_caller]
pub fn entries(scratch: &Scratch, pipeline: &str, fields: &str) -> Vec<String> {
    let sort = if pipeline.contains("perf-sort") { "" } else { "| perf-sort" };
    let csv = scratch.stdout(&format!("{pipeline} {sort} | perf-render --format csv"));
    let mut lines = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let heading = lines.next().unwrap();
    let cell = |line: &[&str], name: &str| {
        let position = heading.iter().position(|known| *known == name);
        let text = line[position.unwrap_or_else(|| panic!("no {name} in {heading:?}"))];
        match text.parse::<f64>() {
            Ok(time) if !["samples", "time", "waker_tid"].contains(&name) => {
                (time / MS as f64).to_string()
            }
            _ if text.is_empty() => "-".to_owned(),
            _ => text.to_owned(),
        }
    };
    let entry = |line: Vec<_>| Vec::from_iter(fields.split(',').map(|name| cell(&line, name)));
    lines.map(|line| entry(line).join(" ")).collect()
}
