//! A diff that judges must not take inlining for a regression, and one that explains needs lines.

use hists_core::Result;

use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    if !plan.collapse.has("diff") {
        return Ok(());
    }
    let explains = plan.rendering()?.is_some_and(|options| options.explains_changes());
    // Shares, which are perf's default, cannot tell noise, and perf has neither runs nor a gate.
    let has_runs = plan.inputs.iter().any(|input| input.files.len() > 1);
    if !plan.sort.has("compute") && (explains || has_runs) {
        plan.sort.set("compute", "change");
    }
    if plan.sort.value("compute") == Some("change") && !plan.ingest.has("no-inline") {
        plan.ingest.flag("inline");
    }
    if explains {
        plan.ingest.flag("srcline");
    }
    Ok(())
}
