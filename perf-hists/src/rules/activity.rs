//! The activity strip, in text or in the browser, needs the rows' times.

use hists_core::Result;

use super::keys;
use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    let Some(options) = plan.rendering()? else { return Ok(()) };
    // A live run would keep more rows at every tick.
    let is_wanted = options.activity || (options.browses() && !plan.ingest.has("interval"));
    if is_wanted && !plan.collapse.values("keep").flat_map(keys::names).any(|name| name == "time") {
        plan.collapse.add("keep", "time");
    }
    Ok(())
}
