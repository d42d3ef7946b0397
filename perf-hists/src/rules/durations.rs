//! Waits are timed, and percentiles worked out, if something asks for them.

use hists_core::Result;
use hists_core::durations::{DURATION, Statistic};

use super::keys;
use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    let lists = plan.sort.values("order-by").chain(plan.render.values("fields"));
    let mut names: Vec<_> =
        lists.flat_map(keys::names).filter_map(|it| it.split(':').next()).collect();
    names.extend(keys::used(plan));
    let is_percentile = |name: &&str| name.starts_with('p') && Statistic::percentile(name).is_ok();
    let percentiles: Vec<_> = names.iter().copied().filter(is_percentile).collect();
    let (percentiles, is_named) =
        (percentiles.join(","), names.iter().any(|name| [DURATION, "mean", "max"].contains(name)));
    if !percentiles.is_empty() {
        plan.collapse.add("percentiles", percentiles);
    }
    if plan.ingest.has("wall") && (is_named || plan.collapse.has("percentiles")) {
        plan.ingest.flag("durations");
    }
    Ok(())
}
