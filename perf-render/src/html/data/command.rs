//! The command line that produces this report. The page appends its reader's filters to it.

use hists_core::durations::{SPANS, WALL};
use hists_core::model::Meta;
use hists_core::report::{Key, Method, Mode, Nesting, Report};
use hists_core::stage::shell;

use crate::options::Options;

/// Each word in two forms: plain, for the page to parse, and quoted for a shell.
pub fn words(meta: &Meta, report: &Report, options: &Options) -> Vec<[String; 2]> {
    let from_stream = || arguments_from_stream(meta, report).into_iter().map(Into::into).collect();
    let arguments = options.page_command.clone().unwrap_or_else(from_stream);
    let words = std::iter::once("perf-hists".into()).chain(arguments);
    words.map(|word| [word.display().to_string(), shell::quoted(word)]).collect()
}

fn arguments_from_stream(meta: &Meta, report: &Report) -> Vec<String> {
    let (query, is_diff) = (&report.query, !meta.sides.is_empty());
    let names = |keys: &[Key]| keys.iter().map(|key| key.name(meta)).collect::<Vec<_>>().join(",");
    let mut words = vec![if is_diff { "diff" } else { "report" }.to_owned()];
    let mut add = |more: &[&str]| words.extend(more.iter().map(|&word| word.to_owned()));
    meta.sides.iter().for_each(|side| add(&[side]));
    for (event, option) in [(WALL, "--wall"), (SPANS, "--spans")] {
        if meta.series.iter().any(|series| series.event == event) {
            add(&[option]);
        }
    }
    if query.keys != [Key::Comm, Key::Dso, Key::Symbol][usize::from(is_diff)..] {
        add(&["-s", &names(&query.keys)]);
    }
    match (query.has_children(), is_diff) {
        (true, true) => add(&["--children"]),
        (false, false) if meta.series.iter().any(|it| it.call_stacks) => add(&["--no-children"]),
        _ => {}
    }
    if query.mode == Mode::Memory {
        add(&["--mem-mode"]);
    }
    if report.layout.method == Some(Method::Change) {
        add(&["-c", "change"]);
    }
    match report.layout.nesting {
        Nesting::Flat => {}
        Nesting::GroupBy(keys) => add(&["--group-by", &names(&query.keys[..keys as usize])]),
        Nesting::Hierarchy => add(&["--hierarchy"]),
    }
    words
}
