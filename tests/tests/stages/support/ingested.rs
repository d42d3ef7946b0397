//! What perf-ingest makes of a recording, in a form that a test can spell out.

use hists_tests::{Recording, Scratch};
use serde_json::Value;

pub const INGEST: &str = "perf-ingest --symfs=. --kallsyms=kallsyms";

/// A folder with the recording as `perf.data`, ready for [`INGEST`].
pub fn saved(recording: &Recording) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("kallsyms", "").record(recording);
    scratch
}

/// The `fields` of each row among some JSON Lines. A stack is its names, outermost first. What has no
/// name is `?`, and so is a stripped function, whose offset depends on the compiler.
pub fn fields_of(json: &str, fields: &str) -> Vec<String> {
    let text = |value: &Value| match value {
        Value::Null => "?".to_owned(),
        Value::String(text) if text.is_empty() || text.starts_with("prog+0x") => "?".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let field = |value: &Value| match value.as_array() {
        Some(stack) => {
            Vec::from_iter(stack.iter().rev().map(|frame| text(&frame["symbol"]))).join(";")
        }
        None => text(value),
    };
    let lines = json.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .filter(|line| line["type"] == "row")
        .map(|row| Vec::from_iter(fields.split(',').map(|name| field(&row[name]))).join(" "))
        .collect()
}

/// The `fields` of each sample in a recording.
#[track_caller]
pub fn samples(recording: &Recording, fields: &str) -> Vec<String> {
    fields_of(&saved(recording).stdout(&format!("{INGEST} --json perf.data")), fields)
}
