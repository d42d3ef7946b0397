//! Lets each stage fill in its options from `~/.perfconfig`, so that `--pipeline` shows the
//! settings.

use hists_core::Result;
use hists_core::perfconfig::{PerfConfig, Purpose};

use super::Plan;
use crate::stages::Stage;

pub fn apply(plan: &mut Plan) -> Result<()> {
    let config = PerfConfig::load()?;
    plan.has_settings = !config.is_empty();
    plan.annotate.configure(&config)?;
    if plan.last == Stage::Annotate || plan.is_unmerged() {
        return Ok(());
    }
    let (given_keys, purpose) = (plan.collapse.sort.clone(), plan.collapse.purpose());
    plan.collapse.configure(&config)?;
    // As in perf, the keys of `-F` replace the default keys, whatever those are.
    if plan.render.table_fields().is_some_and(|fields| !fields.starts_with('+')) {
        plan.collapse.sort = given_keys;
    }
    // A regression gate, and a diff in HTML, SVG or Markdown, need `--compute change` to tell
    // changes from noise. A setting must therefore not choose another method.
    let given_method = plan.sort.compute;
    plan.sort.configure(&config, purpose)?;
    if purpose == Purpose::Diff && plan.render.needs(plan.situation())?.verdicts {
        plan.sort.compute = given_method;
    }
    plan.render.configure(&config, purpose)
}
