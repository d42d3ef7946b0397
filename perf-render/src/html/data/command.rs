//! The command line that produces this report. The page appends its reader's filters to it.

use hists_core::durations::{CRITICAL_PATH, SPANS, WALL};
use hists_core::model::Meta;
use hists_core::report::Report;
use hists_core::stage::command_line::{CommandLine, path_operand};
use hists_core::stage::shell;

use crate::options::Options;
use crate::report_options;

/// Each word in two forms: plain, for the page to parse, and quoted for a shell.
pub fn words(meta: &Meta, report: &Report, options: &Options) -> Vec<[String; 2]> {
    let from_stream = || arguments_from_stream(meta, report).words();
    let arguments = options.page_command.clone().unwrap_or_else(from_stream);
    let words = std::iter::once("perf-hists".into()).chain(arguments);
    words.map(|word| [word.display().to_string(), shell::quoted(word)]).collect()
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
