//! Recovers from a report the options of the stages that made it.
//!
//! The browser and the page print a command for what they show. `perf-hists` tells them its own
//! command. At the end of a pipeline they have only the stream, which holds the query and the
//! layout, but neither the input nor the filters that discard samples.
//!
//! One command applies its filters in a fixed order: `--focus` sees the frames that `--hide` takes
//! out, and `--dsos` sees the stacks that `--hide` leaves. A reader's filters instead apply to what
//! the report's own have left. Where that can differ, the printed command has two *steps*:
//!
//! ```text
//! perf-hists report --root-at=serve --json=ids | perf-hists report -i - --sort=symbol --focus=parse
//! ```

use std::ffi::OsString;

use hists_core::engine::ratios;
use hists_core::keys::CALLER;
use hists_core::model::Meta;
use hists_core::report::{
    Children, Grouping, Key, Method, Mode, Nesting, OrderBy, Query, Report, Selection,
};
use hists_core::stage::command_line::CommandLine;

/// The options that change stacks.
const RESHAPING: [&str; 6] =
    ["--hide", "--only", "--own-code", "--root-at", "--fold-recursion", "--ignore-callees"];

/// Whether the command of these `words` changes stacks. Any filter on frames that a reader adds
/// then needs a second step.
pub fn reshapes(words: &[OsString]) -> bool {
    words
        .iter()
        .map(|word| word.to_string_lossy())
        .any(|word| RESHAPING.contains(&word.split_once('=').map_or(&*word, |(option, _)| option)))
}

/// Whether `query` chooses rows by their frames. If the reader of the report then changes stacks,
/// the printed command needs a second step.
pub fn selects_by_frames(query: &Query, meta: &Meta) -> bool {
    let is_of_frames = |key: Key| {
        key.is_of_location(meta) || key == Key::Parent || key.definition(meta) == Some(CALLER)
    };
    let mut keys = query.selections.iter().map(|selection| selection.key);
    query.exclude_other || keys.any(|key| is_of_frames(key) && !key.is_internal(meta))
}

/// The start of a second step, which reads what the first one writes with `--json`.
pub fn second_step() -> CommandLine {
    CommandLine::new(["perf-hists", "report", "-i", "-"])
}

/// Adds the options of perf-collapse that give the report's entries.
pub fn add_query(line: &mut CommandLine, report: &Report, meta: &Meta) {
    let query = &report.query;
    add_keys(line, query, meta);
    line.flag("exclude-other", query.exclude_other);
    let selections = query.selections.iter().filter(|it| !it.key.is_internal(meta));
    selections.for_each(|selection| add_selection(line, selection, meta));
}

/// As [`add_query`], without the filters.
pub fn add_keys(line: &mut CommandLine, query: &Query, meta: &Meta) {
    line.add("sort", key_list(&query.keys, meta));
    if let Some(quantum) = meta.detail.time.filter(|_| query.keys.contains(&Key::Time)) {
        line.add("time-quantum", format!("{quantum}ns"));
    }
    line.flag("group", query.grouping == Grouping::Forced);
    line.flag("no-group", query.grouping == Grouping::Apart);
    let has_stacks = meta.series.iter().any(|series| series.call_stacks);
    let has_children_by_default = has_stacks && meta.sides.is_empty();
    line.flag("no-children", has_children_by_default && query.children == Children::Off);
    line.flag("children", query.children == Children::Asked);
    line.flag("mem-mode", query.mode == Mode::Memory);
    line.flag("no-branch-stack", query.mode == Mode::Samples && meta.has_branch_stacks());
    query.parent.iter().for_each(|parent| line.add("parent", parent));
}

/// Adds the options of perf-sort that give the report's layout.
pub fn add_layout(line: &mut CommandLine, report: &Report, meta: &Meta) {
    let layout = &report.layout;
    add_nesting(line, report, meta);
    let is_default = |method: &Method| *method == Method::DeltaAbs && !meta.has_repeated_runs();
    if let Some(method) = layout.method.filter(|method| !is_default(method)) {
        line.add("compute", method.argument());
    }
    for column in &meta.columns {
        if let Some(formula) = ratios::formula(column) {
            line.add("ratio", format!("{}={formula}", column.name));
        }
    }
    for &OrderBy { field, descending } in &layout.order_by {
        let direction = if descending { "desc" } else { "asc" };
        line.add("order-by", format!("{}:{direction}", field.name(meta)));
    }
    line.flag("baseline-only", layout.baseline_only);
    layout.top.iter().for_each(|top| line.add("top", top.to_string()));
    layout.top_each.iter().for_each(|top| line.add("top-each", top.to_string()));
    layout.percent_limit.iter().for_each(|limit| line.add("percent-limit", limit.to_string()));
    layout.symbol_filter.iter().for_each(|text| line.add("symbol-filter", text));
    if layout.relative {
        line.add("percentage", "relative");
    }
}

pub fn add_nesting(line: &mut CommandLine, report: &Report, meta: &Meta) {
    match report.layout.nesting {
        Nesting::Flat => {}
        Nesting::Hierarchy => line.flag("hierarchy", true),
        Nesting::GroupBy(leading) => {
            line.add("group-by", key_list(&report.query.keys[..leading as usize], meta));
        }
    }
}

pub fn add_selection(line: &mut CommandLine, selection: &Selection, meta: &Meta) {
    let names = Vec::from_iter(selection.names.iter().map(|name| name.replace(',', "\\,")));
    line.add("where", format!("{}={}", selection.key.name(meta), names.join(",")));
}

pub fn key_list(keys: &[Key], meta: &Meta) -> String {
    Vec::from_iter(keys.iter().map(|key| key.name(meta))).join(",")
}
