//! `-s srcline` and `-s func` turn on the look-ups in DWARF that they need.

use hists_core::Result;

use super::keys;
use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    let in_graphs = plan.render.value("call-graph").into_iter().flat_map(keys::names);
    let by_line = in_graphs.filter(|word| "srcline".starts_with(word)).map(|_| "srcline");
    let needed = keys::used(plan).into_iter().chain(by_line).filter_map(keys::source_key);
    for (_, flag) in needed.collect::<Vec<_>>() {
        plan.ingest.flag(flag);
    }
    if keys::used(plan).iter().any(|name| ["srcline_from", "srcline_to"].contains(name)) {
        plan.ingest.flag("srcline");
    }
    Ok(())
}
