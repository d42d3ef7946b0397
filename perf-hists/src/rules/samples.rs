//! Some formats hold single samples. They pass the filters unmerged, and are not sorted by cost.

use hists_core::{Error, Result};
use perf_render::Format;

use crate::plan::Plan;

pub fn apply(plan: &mut Plan) -> Result<()> {
    let Some(options) = plan.rendering()? else { return Ok(()) };
    let format = options.format();
    if !matches!(format, Format::Script | Format::Firefox) && !plan.collapse.has("no-merge") {
        return Ok(());
    }
    if !format.takes_samples() {
        return Err(Error::usage("single samples are written as script, parquet or firefox"));
    }
    if let Some(setting) = plan.sort.settings.first() {
        return Err(Error::usage(format!(
            "--{} is for entries, and this format has single samples",
            setting.name
        )));
    }
    plan.collapse.flag("no-merge");
    let fields = options.fields.unwrap_or_default();
    let words: Vec<&str> =
        fields.split([',', ' ', ':']).map(|word| word.trim_start_matches('+')).collect();
    match format {
        Format::Script => for_text(plan, &words),
        Format::Parquet => {
            plan.ingest.flag("time-order");
            if !words.contains(&"-srcline") {
                plan.ingest.flag("srcline");
            }
        }
        _ => {
            let tells_of_waits =
                |path: &std::path::Path| path.is_file() && perf_ingest::tells_of_waits(path);
            if !plan.ingest.has("spans")
                && plan.files().all(|file| !file.is_stream && tells_of_waits(&file.path))
            {
                plan.ingest.flag("wall");
            }
        }
    }
    Ok(())
}

fn for_text(plan: &mut Plan, fields: &[&str]) {
    plan.ingest.flag("time-order");
    plan.ingest.flag("virtual-addresses");
    if fields.contains(&"srcline") {
        plan.ingest.flag("srcline");
    }
    let looks_at_stacks =
        plan.collapse.has("focus") || plan.collapse.has("ignore") || plan.ingest.has("strict");
    if plan.render.value("call-graph") == Some("none") && !looks_at_stacks {
        plan.ingest.set("max-stack", "0");
    }
    if !plan.ingest.has("columns") {
        let named = fields.iter().filter_map(|field| perf_render::script_column(field));
        let names = ["trace"].into_iter().chain(named).chain(super::keys::used(plan));
        plan.ingest.set("columns", super::columns::list(names));
    }
}
