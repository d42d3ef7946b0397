//! A table of functions needs no sample's address, time or thread id. Without them there
//! are far fewer locations, stacks and rows.

use hists_core::Result;
use hists_core::model::{BUILT_IN_PREFIX, Meta};
use hists_core::report::{Field, Key};
use perf_render::Format;

use super::keys;
use crate::call::Call;
use crate::plan::Plan;
use crate::stages::Stage;

/// The options that are known to look at them only by keys, but for --pid and --tid. Any other keeps them.
const BLIND: &str = "symfs kallsyms vmlinux buildid-dir files-from debuginfod max-stack columns \
    like-perf no-demangle no-inline inline label strict raw-trace tracepoint-keys \
    sort children no-children group no-group comms dsos symbols pid tid mem-mode \
    parent exclude-other focus ignore hide ignore-callees hide-unresolved \
    stdio stdio-color format output show-nr-samples show-total-period show-cpu-utilization \
    field-separator column-widths call-graph inverted quiet diff side-name";
/// Those that choose among entries, and so among the samples that a listing counts.
const CHOOSE_ENTRIES: &str = "group-by hierarchy order-by percent-limit top top-each percentage symbol-filter compute baseline-only";

/// Those of [`BLIND`] that need functions or objects.
const LOOK_AT_CODE: &str = "strict inline dsos symbols parent exclude-other focus ignore hide \
    ignore-callees hide-unresolved symbol-filter diff";
const COLUMNS_OF_CODE: &str = "caller symbol_size dso_size";

pub fn apply(plan: &mut Plan) -> Result<()> {
    let is_among = |call: &Call, lists: &[&str]| {
        let known = || lists.iter().flat_map(|list| list.split_whitespace());
        call.settings.iter().all(|setting| known().any(|name| name == setting.name))
    };
    if ![&plan.ingest, &plan.collapse, &plan.render].iter().all(|call| is_among(call, &[BLIND]))
        || !is_among(&plan.sort, &[CHOOSE_ENTRIES])
    {
        return Ok(());
    }
    let function = match plan.rendering()? {
        Some(options) if options.shows_only_functions() => None,
        None if plan.last == Stage::Annotate && !plan.collapse.has("diff") => sole_function(plan)?,
        _ => return Ok(()),
    };
    let used = Vec::from_iter(keys::used(plan).into_iter().filter_map(keys::built_in));
    let uses = |keys: &[Key]| keys.iter().any(|&key| used.contains(&Field::Key(key)));
    let omits_addresses =
        !uses(&[Key::SymbolOffset]) && (plan.last != Stage::Annotate || function.is_some());
    let selects_threads = plan.collapse.has("pid") || plan.collapse.has("tid");
    // A diff looks at how long each run took, to find those that failed.
    let is_diff = plan.collapse.has("diff");
    let omitted = [
        if needs_code(plan) { omits_addresses.then_some("addresses") } else { Some("code") },
        (!uses(&[Key::Cpu, Key::Time]) && !is_diff).then_some("times"),
        (!uses(&[Key::Pid, Key::Tid, Key::Tgid]) && !selects_threads).then_some("threads"),
    ];
    let omitted = Vec::from_iter(omitted.into_iter().flatten());
    if !omitted.is_empty() {
        plan.ingest.set("omit", omitted.join(","));
    }
    if let Some(function) = function.filter(|_| omits_addresses) {
        plan.ingest.set("addresses-of", function);
    }
    Ok(())
}

/// Whether anything shows or tests where a sample without a stack was taken.
fn needs_code(plan: &Plan) -> bool {
    let is_of_code = |name: &str| match keys::built_in(name) {
        Some(Field::Key(key)) => key == Key::Parent || key.is_of_location(&Meta::default()),
        Some(_) => false,
        None => {
            let name = name.to_lowercase();
            name.starts_with(BUILT_IN_PREFIX)
                || COLUMNS_OF_CODE.split_whitespace().any(|column| column.starts_with(&name))
        }
    };
    let calls = [&plan.ingest, &plan.collapse, &plan.sort];
    let is_table = matches!(plan.rendering(), Ok(Some(it)) if it.format() != Format::Folded);
    !is_table
        || plan.collapse.value("sort").is_none_or(|keys| keys.starts_with('+'))
        || keys::names(plan.collapse.value("sort").unwrap_or_default()).all(|it| it == "overhead")
        || keys::used(plan).into_iter().any(is_of_code)
        || LOOK_AT_CODE.split_whitespace().any(|name| calls.iter().any(|call| call.has(name)))
}

/// The function to annotate, if no other matters. In the view, a call leads to another's listing.
fn sole_function(plan: &Plan) -> Result<Option<String>> {
    let options: perf_annotate::Options = plan.annotate.parse()?;
    let is_sole = !options.wants_view() && plan.sort.settings.is_empty();
    Ok(options.symbol.filter(|_| is_sole))
}
