//! The browser annotates with the options that the user gave for that, such as `--symfs`.

use hists_core::Result;

use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    if plan.rendering()?.is_some_and(|options| options.browses()) {
        for setting in &plan.annotate.settings {
            plan.render.add("annotate-with", setting.word());
        }
    }
    Ok(())
}
