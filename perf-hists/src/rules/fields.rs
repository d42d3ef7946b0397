//! As in perf, `-F` chooses the keys and the order as well as the columns, and `--sort` may name
//! numbers. A key to group or order by is a key of the entries, too.

use hists_core::Result;
use hists_core::report::Field;

use super::keys;
use crate::plan::Plan;

const DEFAULT_KEYS: [&str; 3] = ["comm", "dso", "symbol"];

pub fn apply(plan: &mut Plan) -> Result<()> {
    if !plan.merges() {
        return Ok(());
    }
    let list = |list: Option<&str>| -> Vec<String> {
        list.into_iter().flat_map(keys::names).map(String::from).collect()
    };
    let adds = |list: Option<&str>| list.is_none_or(|list| list.starts_with('+'));
    let (sort_text, fields_text) = (plan.collapse.value("sort"), plan.render.value("fields"));
    let (mut adds_keys, adds_fields) = (adds(sort_text), adds(fields_text));
    let (sort, fields) = (list(sort_text), list(fields_text));
    let (numbers, mut sort_keys): (Vec<_>, Vec<_>) =
        sort.iter().cloned().partition(|it| is_number(it));

    // A name that is not known yet may be a key, which perf-render then has to find among the default ones.
    let is_known = |name: &String| is_number(name) || keys::known_key(name).is_some();
    let shown_keys: Vec<String> = fields.iter().filter_map(|name| keys::known_key(name)).collect();
    if sort.is_empty() && !adds_fields && !shown_keys.is_empty() && fields.iter().all(is_known) {
        adds_keys = false;
    }
    let arranging =
        plan.sort.values("group-by").chain(plan.sort.values("order-by")).flat_map(keys::names);
    let arranging = arranging.filter_map(|name| keys::known_key(name.split(':').next()?));
    let mut is_changed = !numbers.is_empty();
    for key in shown_keys.into_iter().chain(arranging) {
        let is_default = adds_keys && DEFAULT_KEYS.contains(&&*key) && !has_other_defaults(plan);
        if !is_default && !sort_keys.iter().any(|name| keys::known_key(name).as_ref() == Some(&key))
        {
            sort_keys.push(key);
            is_changed = true;
        }
    }
    if is_changed {
        plan.collapse
            .set("sort", format!("{}{}", if adds_keys { "+" } else { "" }, sort_keys.join(",")));
    }
    show(&numbers, &fields, adds_fields, plan);
    // Otherwise perf puts the overhead before all of them, which is the usual order.
    if !adds_fields && !plan.sort.has("order-by") && !plan.collapse.has("diff") {
        let steps: Vec<_> =
            sort.iter().chain(&fields).filter(|name| is_known(name)).cloned().collect();
        if !steps.is_empty() {
            plan.sort.set("order-by", steps.join(","));
        }
    }
    Ok(())
}

fn is_number(name: &str) -> bool {
    keys::built_in(name).is_some_and(|field| !matches!(field, Field::Key(_)))
}

fn has_other_defaults(plan: &Plan) -> bool {
    ["diff", "decay", "zero", "mem-mode", "branch-stack"].iter().any(|mode| plan.collapse.has(mode))
        || plan.ingest.has("spans")
}

/// Adds the columns of the numbers that `--sort` named.
fn show(numbers: &[String], fields: &[String], adds_fields: bool, plan: &mut Plan) {
    let is_shown = |name: &&String| match keys::built_in(name) {
        Some(Field::Overhead | Field::Children) if adds_fields => true,
        field => fields.iter().any(|shown| keys::built_in(shown) == field),
    };
    let missing: Vec<_> = numbers.iter().filter(|name| !is_shown(name)).cloned().collect();
    if !missing.is_empty() {
        let start = if adds_fields { "+" } else { "" };
        plan.render.set("fields", format!("{start}{}", [fields, &missing].concat().join(",")));
    }
}
