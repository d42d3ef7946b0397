//! As in perf, a table of nothing but tracepoints is by their lines of text, unless the question
//! is about something else.

use hists_core::Result;
use perf_render::Format;

use crate::inputs::InputFile;
use crate::plan::Plan;

/// The options that have default keys of their own, or that count on the usual ones.
const OTHER_QUESTIONS: &str = "weight diff decay zero interval wall spans mem-mode branch-stack \
    branch-history total-cycles c2c tracepoint-keys group-by symbol-filter attach";

pub fn apply(plan: &mut Plan) -> Result<()> {
    let is_table = plan.rendering()?.is_some_and(|options| {
        matches!(options.format(), Format::Table | Format::Csv | Format::Json | Format::Markdown)
    });
    let calls = [&plan.ingest, &plan.collapse, &plan.sort, &plan.annotate];
    let is_given = |name| calls.iter().any(|call| call.has(name));
    let adds = |list: Option<&str>| list.is_none_or(|list| list.starts_with('+'));
    let may_be_of_tracepoints = |file: &InputFile| {
        !file.is_stream && (file.pipe.is_some() || perf_ingest::may_be_of_tracepoints(&file.path))
    };
    if is_table
        && adds(plan.collapse.value("sort"))
        && adds(plan.render.value("fields"))
        && !OTHER_QUESTIONS.split_whitespace().any(is_given)
        && plan.files().all(may_be_of_tracepoints)
    {
        let keys = if plan.ingest.has("raw-trace") { "trace_fields" } else { "trace" };
        plan.collapse.set("tracepoint-keys", keys);
    }
    Ok(())
}
