//! Data addresses and the fields of tracepoints are made only if the output will have them.

use std::collections::HashSet;

use hists_core::Result;

use super::keys;
use crate::plan::Plan;
use crate::stages::Stage;

/// The options that make columns, or use those of their own choice.
const CHOOSE_COLUMNS: [&str; 3] = ["columns", "wall", "spans"];

pub fn apply(plan: &mut Plan) -> Result<()> {
    let shows_all = match plan.rendering()? {
        Some(options) => options.shows_all_columns(),
        None => plan.last != Stage::Annotate,
    };
    let has_default_keys = plan.collapse.value("sort").is_none_or(|keys| keys.starts_with('+'));
    let is_memory = plan.collapse.has("mem-mode");
    if CHOOSE_COLUMNS.iter().any(|name| plan.ingest.has(name)) {
        return Ok(());
    }
    let lists = [
        plan.collapse.values("weight"),
        plan.collapse.values("tracepoint-keys"),
        plan.sort.values("order-by"),
        plan.render.values("fields"),
    ];
    let listed = lists.into_iter().flatten().flat_map(keys::names);
    let mut names: Vec<&str> = keys::used(plan);
    names.extend(listed.map(|name| name.trim_end_matches(":asc").trim_end_matches(":desc")));
    names.retain(|name| keys::built_in(name).is_none() && keys::source_key(name).is_none());
    if plan.collapse.has("c2c") {
        names.extend(["daddr", "access", "phys_daddr", "symbol_daddr"]);
    } else if shows_all || is_memory && has_default_keys {
        // `all` is the default, but leaves some columns out.
        if names.is_empty() {
            return Ok(());
        }
        names.insert(0, "all");
    }
    if is_memory && names.first() != Some(&"all") {
        names.extend(["mem", "local_weight"]);
    }
    plan.ingest.set("columns", list(names));
    Ok(())
}

/// The value of `--columns`, with each name once.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    Vec::from_iter(names.into_iter().filter(|&name| seen.insert(name))).join(",")
}
