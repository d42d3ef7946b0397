//! perf's options that change the shape of a table, and so concern more than one stage.

use super::Plan;

/// `--c2c`, `--branch-history` and `--total-cycles` have groups, columns or call graphs of their own.
pub fn set_default_layout(plan: &mut Plan) {
    let Plan { collapse, sort, render, .. } = plan;
    let call_graph = if collapse.c2c {
        let has_default_keys = collapse.sort.as_ref().is_none_or(|keys| keys.starts_with('+'));
        if has_default_keys && sort.group_by.is_empty() && !sort.hierarchy {
            sort.group_by = ["dcacheline", "process", "sharing"].map(String::from).into();
        }
        "none"
    } else if collapse.branch_history {
        "graph,0.5,callee,srcline"
    } else if collapse.total_cycles {
        (render.show_total_period, render.show_nr_samples) = (true, true);
        "none"
    } else {
        return;
    };
    if !render.call_graph.asked {
        render.call_graph = call_graph.parse().expect("perf-render knows these words");
    }
}

/// With `--raw-trace`, perf gives each field of a tracepoint a column, in place of `trace`.
pub fn sort_raw_traces_by_field(plan: &mut Plan) {
    let reads_recordings = plan.files().all(|file| !file.is_stream);
    if plan.ingest.raw_trace && reads_recordings && plan.collapse.sorts_by_trace() {
        let added = plan.collapse.sort.iter().flat_map(|keys| hists_core::needs::names_in(keys));
        plan.collapse.sort =
            Some(Vec::from_iter(["trace_fields"].into_iter().chain(added)).join(","));
    }
}
