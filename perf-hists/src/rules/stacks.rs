//! Stacks are most of the work, so they are not read where nothing will show them.

use hists_core::Result;
use hists_core::report::{Field, Key};

use super::keys;
use crate::call::Call;
use crate::plan::Plan;
use crate::stages::Stage;

/// The options that are known not to look at stacks. Any other keeps them. `--strict` and
/// `--header` are not here, as they tell of stacks that are cut.
const BLIND: &str = "symfs kallsyms vmlinux buildid-dir files-from debuginfod \
    like-perf no-demangle no-inline srcline label interval \
    sort no-children group no-group time-quantum diff decay zero comms dsos symbols pid tid cpu time \
    mem-mode branch-stack no-branch-stack full-source-path wall spans durations percentiles \
    side-name compute top-each \
    group-by hierarchy order-by percent-limit top percentage symbol-filter baseline-only \
    stdio stdio-color format output show-nr-samples show-total-period show-cpu-utilization fields \
    field-separator column-widths call-graph inverted quiet activity keep";

pub fn apply(plan: &mut Plan) -> Result<()> {
    let is_blind = |call: &Call| {
        call.settings
            .iter()
            .all(|setting| BLIND.split_whitespace().any(|name| name == setting.name))
    };
    let is_of_sample = |name: &&str| match keys::built_in(name) {
        Some(field) => field != Field::Key(Key::Parent),
        None => {
            ["srcline", "srcfile", "state", "waker", "waker_tid", "span", "duration"].contains(name)
        }
    };
    let has_children = !plan.collapse.has("no-children") && !plan.collapse.has("diff");
    let shows_stacks = match plan.rendering()? {
        Some(options) => options.shows_stacks(plan.collapse.has("diff")),
        None => plan.last != Stage::Annotate,
    };
    if !has_children
        && !shows_stacks
        && [&plan.ingest, &plan.collapse, &plan.sort, &plan.render].into_iter().all(is_blind)
        && keys::used(plan).iter().all(is_of_sample)
    {
        plan.ingest.set("max-stack", "0");
    }
    Ok(())
}
