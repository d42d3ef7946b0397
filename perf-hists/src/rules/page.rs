//! An HTML report is read by someone who cannot ask again, so it gets its timeline and its code.

use hists_core::Result;

use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    if !plan.rendering()?.is_some_and(|options| options.is_page()) {
        return Ok(());
    }
    // The sides of a diff have no clock in common.
    let keeps_time =
        plan.collapse.values("keep").any(|names| names.split(',').any(|it| it == "time"));
    if !plan.collapse.has("diff") && !keeps_time {
        plan.collapse.add("keep", "time");
    }
    plan.annotate.flag("attach");
    Ok(())
}
