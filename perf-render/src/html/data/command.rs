//! The command line that produces this report. The page appends its reader's filters to it.

use std::ffi::OsString;

use hists_core::durations::{CRITICAL_PATH, SPANS, WALL};
use hists_core::model::Meta;
use hists_core::report::Report;
use hists_core::stage::command_line::{CommandLine, path_operand};
use hists_core::stage::shell;
use serde_json::{Value, json};

use super::arrangement::group_sort_index;
use crate::options::Options;
use crate::report_options;

/// The page's fields `command`, `secondStep`, `reshapes` and `selectsByFrames`, with their names.
pub fn fields(meta: &Meta, report: &Report, options: &Options) -> [(&'static str, Value); 4] {
    let from_stream = || arguments_from_stream(meta, report).words();
    let arguments = options.page_command.clone().unwrap_or_else(from_stream);
    let words = Vec::from_iter(std::iter::once("perf-hists".into()).chain(arguments));
    [
        ("reshapes", report_options::reshapes(&words).into()),
        ("selectsByFrames", report_options::selects_by_frames(&report.query, meta).into()),
        ("command", in_two_forms(words)),
        ("secondStep", in_two_forms(second_step(meta, report, options).words())),
    ]
}

/// Each word plain, for the page to parse, and quoted for a shell.
fn in_two_forms(words: Vec<OsString>) -> Value {
    words.into_iter().map(|word| json!([word.display().to_string(), shell::quoted(word)])).collect()
}

/// The command that reads the report's stream, to which the page adds its reader's filters. It
/// lacks the report's own filters, because the first command has applied those.
fn second_step(meta: &Meta, report: &Report, options: &Options) -> CommandLine {
    let mut line = report_options::second_step();
    report_options::add_keys(&mut line, &report.query, meta);
    report_options::add_layout(&mut line, report, meta);
    group_sort_index(options).into_iter().for_each(|it| line.add("group-sort-idx", it.to_string()));
    line.options.extend(options.column_options().options);
    line
}

fn arguments_from_stream(meta: &Meta, report: &Report) -> CommandLine {
    let mut line = CommandLine::new([if meta.sides.is_empty() { "report" } else { "diff" }]);
    line.start.extend(meta.sides.iter().map(|side| path_operand(side.as_ref())));
    for (event, option) in [(WALL, "wall"), (CRITICAL_PATH, "critical-path"), (SPANS, "spans")] {
        line.flag(option, meta.series.iter().any(|series| series.event == event));
    }
    report_options::add_query(&mut line, report, meta);
    report_options::add_layout(&mut line, report, meta);
    line
}
