//! A table of functions needs neither the address nor the time of each sample. Without them there
//! are far fewer locations, stacks and rows.

use hists_core::Result;
use hists_core::report::{Field, Key};

use super::keys;
use crate::call::Call;
use crate::plan::Plan;
use crate::stages::Stage;

/// The options that are known to look at neither. Any other keeps both.
const BLIND: &str = "symfs kallsyms vmlinux buildid-dir files-from debuginfod max-stack columns \
    no-demangle no-inline inline label strict raw-trace tracepoint-keys \
    sort children no-children group no-group comms dsos symbols pid tid mem-mode \
    parent exclude-other focus ignore hide ignore-callees hide-unresolved \
    stdio stdio-color format output show-nr-samples show-total-period show-cpu-utilization \
    field-separator column-widths call-graph inverted quiet header";
/// Those that choose among entries, and so among the samples that a listing counts.
const CHOOSE_ENTRIES: &str =
    "group-by hierarchy order-by percent-limit top top-each percentage symbol-filter";

pub fn apply(plan: &mut Plan) -> Result<()> {
    let is_among = |call: &Call, lists: &[&str]| {
        let known = || lists.iter().flat_map(|list| list.split_whitespace());
        call.settings.iter().all(|setting| known().any(|name| name == setting.name))
    };
    let needs_detail = |name: &&str| {
        matches!(keys::built_in(name), Some(Field::Key(Key::SymbolOffset | Key::Cpu | Key::Time)))
    };
    if ![&plan.ingest, &plan.collapse, &plan.render].iter().all(|call| is_among(call, &[BLIND]))
        || !is_among(&plan.sort, &[CHOOSE_ENTRIES])
        || keys::used(plan).iter().any(needs_detail)
    {
        return Ok(());
    }
    if plan.rendering()?.is_some_and(|options| options.shows_only_functions()) {
        plan.ingest.flag("by-function");
        plan.ingest.flag("timeless");
    } else if plan.last == Stage::Annotate {
        plan.ingest.flag("timeless");
        let options: perf_annotate::Options = plan.annotate.parse()?;
        // In the view, a call leads to another function's listing.
        let is_only_one = !options.wants_view() && plan.sort.settings.is_empty();
        if let Some(function) = options.symbol.filter(|_| is_only_one) {
            plan.ingest.set("addresses-of", function);
        }
    }
    Ok(())
}
