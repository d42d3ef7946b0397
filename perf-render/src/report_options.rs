//! Recovers from a report the options of the stages that made it.
//!
//! The browser and the page print a command for what they show. `perf-hists` tells them its own
//! command. At the end of a pipeline they have only the stream, which holds the query and the
//! layout, but neither the input nor the filters that discard samples.

use hists_core::model::Meta;
use hists_core::report::{Children, Key, Method, Mode, Nesting, Report, Selection};
use hists_core::stage::command_line::CommandLine;

/// Adds the options of perf-collapse that give the report's entries.
pub fn add_query(line: &mut CommandLine, report: &Report, meta: &Meta) {
    let query = &report.query;
    line.add("sort", key_list(&query.keys, meta));
    let has_stacks = meta.series.iter().any(|series| series.call_stacks);
    let has_children_by_default = has_stacks && meta.sides.is_empty();
    line.flag("no-children", has_children_by_default && query.children == Children::Off);
    line.flag("children", query.children == Children::Asked);
    line.flag("mem-mode", query.mode == Mode::Memory);
    line.flag("no-branch-stack", query.mode == Mode::Samples && meta.has_branch_stacks());
    query.parent.iter().for_each(|parent| line.add("parent", parent));
    line.flag("exclude-other", query.exclude_other);
    let selections = query.selections.iter().filter(|it| !it.key.is_internal(meta));
    selections.for_each(|selection| add_selection(line, selection, meta));
}

/// Adds the options of perf-sort that give the report's layout.
pub fn add_layout(line: &mut CommandLine, report: &Report, meta: &Meta) {
    let layout = &report.layout;
    add_nesting(line, report, meta);
    let is_default = |method: &Method| *method == Method::DeltaAbs && !meta.has_repeated_runs();
    if let Some(method) = layout.method.filter(|method| !is_default(method)) {
        line.add("compute", method.argument());
    }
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
