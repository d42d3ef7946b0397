//! In perf, `-F` and `--sort` each choose keys, columns and order at once. Here those are the jobs
//! of three stages, so the names in both lists are shared out among them.
//!
//! `-F period,sym` thus becomes `perf-collapse --sort=symbol | perf-sort --order-by=period,sym |
//! perf-render --fields=period,sym`. A key to group or order by also becomes a key of the entries.

use hists_core::events::latency;
use hists_core::keys;
use hists_core::needs::names_in;
use hists_core::report::Field;

use super::Plan;
use super::vocabulary::Vocabulary;

const DEFAULT_KEYS: [&str; 3] = [keys::COMM.name, keys::DSO.name, keys::SYMBOL.name];

/// The argument of `-F` or `--sort`.
struct NameList {
    names: Vec<String>,
    /// Whether the names are added to the defaults, as in `+tid`. An absent list adds nothing.
    adds: bool,
}

impl NameList {
    fn parse(text: Option<&str>) -> Self {
        let names = text.into_iter().flat_map(names_in).map(String::from).collect();
        Self { names, adds: text.is_none_or(|text| text.starts_with('+')) }
    }

    fn text(&self) -> String {
        format!("{}{}", if self.adds { "+" } else { "" }, self.names.join(","))
    }
}

pub fn share_between_stages(plan: &mut Plan) {
    let sort = NameList::parse(plan.collapse.sort.as_deref());
    let fields = NameList::parse(plan.render.table_fields());
    let vocabulary = Vocabulary::of(plan);
    choose_keys(plan, &vocabulary, &sort, &fields);
    // Beside its default columns perf orders by overhead first, which is perf-sort's default too.
    if !fields.adds && plan.sort.order_by.is_empty() && !plan.collapse.diff {
        let names = sort.names.iter().chain(&fields.names);
        plan.sort.order_by = names.filter(|name| vocabulary.knows(name)).cloned().collect();
    }
    show_sorted_numbers(plan, &vocabulary, &sort, fields);
}

/// Gives perf-collapse every key that is sorted, shown, grouped or ordered by. Numeric fields such
/// as `period` are not keys, and are left out.
fn choose_keys(plan: &mut Plan, vocabulary: &Vocabulary, sort: &NameList, fields: &NameList) {
    let shown = Vec::from_iter(fields.names.iter().filter_map(|name| vocabulary.key(name)));
    let is_breakdown = |name: &str| keys::BREAKDOWNS.contains(&name);
    // An unknown name may be a key, which perf-render then has to find among the default keys.
    let replaces_keys = !fields.adds
        && !shown.is_empty()
        && fields.names.iter().all(|it| vocabulary.knows(it) || is_breakdown(it));
    // The place of `overhead` tells perf-collapse whether latency comes before it.
    let has_latency = sort.names.iter().any(|name| latency::is_field(name));
    let is_for_collapse =
        |name: &&String| vocabulary.number(name).is_none() || has_latency && *name == "overhead";
    let mut keys = NameList {
        names: sort.names.iter().filter(is_for_collapse).cloned().collect(),
        adds: sort.adds && !(sort.names.is_empty() && replaces_keys),
    };
    let steps = plan.sort.group_by.iter().chain(&plan.sort.order_by);
    let arranging = steps.filter_map(|step| vocabulary.key(step.split(':').next()?.trim()));
    for key in shown.into_iter().chain(arranging) {
        let is_default = keys.adds && DEFAULT_KEYS.contains(&key) && !has_other_defaults(plan);
        if !is_default && !keys.names.iter().any(|name| vocabulary.key(name) == Some(key)) {
            keys.names.push(key.into());
        }
    }
    if keys.names != sort.names {
        plan.collapse.sort = Some(keys.text());
    }
}

fn has_other_defaults(plan: &Plan) -> bool {
    let perf_collapse::Options { diff, decay, zero, mem_mode, branch_stack, .. } = plan.collapse;
    diff || decay || zero || mem_mode || branch_stack || plan.ingest.spans
}

/// Gives perf-render a column for each number that `--sort` names, such as `period`.
fn show_sorted_numbers(
    plan: &mut Plan,
    vocabulary: &Vocabulary,
    sort: &NameList,
    mut fields: NameList,
) {
    let is_missing = |name: &&String| match vocabulary.number(name) {
        None => false,
        Some(Field::Overhead | Field::Children) if fields.adds => false,
        field => fields.names.iter().all(|shown| vocabulary.number(shown) != field),
    };
    let missing = Vec::from_iter(sort.names.iter().filter(is_missing).cloned());
    if !missing.is_empty() {
        fields.names.extend(missing);
        plan.render.fields = vec![fields.text()];
    }
}
