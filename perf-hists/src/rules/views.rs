//! `--c2c`, `--branch-history` and `--total-cycles` each have a table of their own shape.

use hists_core::Result;

use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    let has_default_keys = plan.collapse.value("sort").is_none_or(|keys| keys.starts_with('+'));
    let call_graph = if plan.collapse.has("c2c") {
        if has_default_keys && !plan.sort.has("group-by") && !plan.sort.has("hierarchy") {
            plan.sort.set("group-by", "dcacheline,process,sharing");
        }
        "none"
    } else if plan.collapse.has("branch-history") {
        "graph,0.5,callee,srcline"
    } else if plan.collapse.has("total-cycles") {
        plan.render.flag("show-total-period");
        plan.render.flag("show-nr-samples");
        "none"
    } else {
        return Ok(());
    };
    plan.ingest.flag("srcline");
    if !plan.render.has("call-graph") {
        plan.render.set("call-graph", call_graph);
    }
    Ok(())
}
