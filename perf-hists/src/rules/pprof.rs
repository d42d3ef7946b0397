//! pprof's `-list` and `-disasm` need source lines, and to know where code is linked.

use hists_core::Result;
use perf_render::Format;

use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    if plan.rendering()?.is_some_and(|options| options.format() == Format::Pprof) {
        plan.ingest.flag("srcline");
    }
    Ok(())
}
