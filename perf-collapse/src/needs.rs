//! What the options need rows to keep. This is worked out before a stream is read, because rows are
//! merged, and lose all other detail, as they arrive.

use hists_core::Result;
use hists_core::keys::{self, tracepoints};
use hists_core::model::{Detail, Meta, Profile};
use hists_core::needs::names_in;
use hists_core::preset::Preset;
use hists_core::report::Key;

use crate::options::Options;
use crate::views::View;

const MEMORY_KEYS: &str = "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,\
                               blocked,local_ins_lat,local_p_stage_cyc";

/// The names in `--sort`. perf also accepts `overhead` there, which is the default order anyway.
pub fn sort_names(options: &Options) -> impl Iterator<Item = &str> {
    names_in(options.sort.as_deref().unwrap_or_default()).filter(|&name| name != "overhead")
}

pub fn has_default_keys(options: &Options) -> bool {
    sort_names(options).next().is_none()
        || options.sort.as_ref().is_some_and(|sort| sort.starts_with('+'))
}

/// The keys whose values go to the commands of `--map`.
pub fn mapped_names(options: &Options) -> impl Iterator<Item = &str> {
    options.map.iter().flat_map(|map| &map.keys).map(String::as_str)
}

/// Whether a `--map` makes a new key called `name`, which the input then need not have.
pub fn is_made_by_map(name: &str, options: &Options) -> bool {
    options.map.iter().any(|map| map.name == name && !map.keys.contains(&map.name))
}

/// The keys that the input must give: those of `--sort` and `--map`, and those that `--where`
/// compares with `=`.
pub fn required_keys(options: &Options) -> impl Iterator<Item = &str> {
    let equalities = options.conditions.iter().filter(|condition| condition.is_equality());
    let named = sort_names(options).chain(equalities.map(|condition| condition.name.as_str()));
    named.filter(|name| !is_made_by_map(name, options)).chain(mapped_names(options))
}

pub fn kept_names(options: &Options) -> impl Iterator<Item = &str> {
    options.keep.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
}

/// Whether the options leave a profile of tracepoints to be sorted by `trace`, as perf sorts it.
/// The other questions have default keys of their own, or are about functions.
pub fn sorts_by_trace(options: &Options) -> bool {
    let Options { no_trace, no_merge, diff, decay, zero, mem_mode, branch_stack, .. } = *options;
    let is_other_mode = no_merge || diff || decay || zero || mem_mode || branch_stack;
    let is_other_question =
        is_other_mode || options.weight.is_some() || View::of(options).is_some();
    !no_trace && !is_other_question && has_default_keys(options)
}

/// The default key of tracepoints. With `--raw-trace`, perf gives each field a column.
pub fn trace_key(is_raw: bool) -> &'static str {
    if is_raw { keys::TRACE_FIELDS.name } else { keys::TRACE.name }
}

/// Whether tracepoints have their text but no fields, as after `perf-collapse --sort trace`.
fn has_only_trace_text(meta: &Meta) -> bool {
    let mut fields = meta.tracepoints.values().flatten();
    keys::TRACE.find(meta).is_some() && fields.all(|name| keys::find_column(name, meta).is_none())
}

/// The default keys of a view, of `--mem-mode` or of tracepoints, if default keys are wanted.
pub fn special_keys(options: &Options, profile: &Profile) -> Option<&'static str> {
    let of_memory = options.mem_mode.then_some(MEMORY_KEYS);
    let is_diff = !profile.meta.sides.is_empty();
    let keys = View::of(options).map(|view| view.keys(is_diff)).or(of_memory);
    let is_by_trace = || sorts_by_trace(options) && tracepoints::are_all_events(&profile.meta);
    let is_raw = Preset::RawTraces.is_set(&profile.meta);
    let of_traces = || trace_key(is_raw && !has_only_trace_text(&profile.meta));
    keys.or_else(|| is_by_trace().then(of_traces)).filter(|_| has_default_keys(options))
}

/// Every name for which the rows of a run may need a label.
pub fn label_names(options: &Options, profile: &Profile) -> Result<Vec<String>> {
    let of_view = View::of(options).map(|view| view.fields().to_vec());
    let defaults = || special_keys(options, profile).map(|keys| keys.split(',').collect());
    let implied = of_view.or_else(defaults).unwrap_or_default();
    // A timeline leads from a wait to the thread that ended it, which its name does not identify.
    let keeps_time = built_in_keys(kept_names(options)).contains(&Key::Time);
    let of_timeline = keeps_time.then_some(keys::WAKER_TID.name);
    tracepoints::expand_all(
        required_keys(options).chain(kept_names(options)).chain(implied).chain(of_timeline),
        &profile.meta,
    )
}

fn built_in_keys<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Key> {
    names.filter_map(|name| Key::parse(name, &Meta::default()).ok()).collect()
}

/// The detail that rows must keep for the keys and filters. For the time slices of `--keep time`,
/// see [`keeps_fine_time`].
pub fn needed_detail(options: &Options) -> Detail {
    let asked = built_in_keys(required_keys(options));
    let needs = |key| asked.contains(&key) || built_in_keys(kept_names(options)).contains(&key);
    let thread_ids = [Key::Pid, Key::Tid, Key::Tgid].into_iter().any(needs)
        || options.c2c
        || !(options.pid.is_empty() && options.tid.is_empty());
    Detail {
        cpu: needs(Key::Cpu) || options.c2c,
        time: asked.contains(&Key::Time).then_some(options.time_quantum),
        thread_ids,
        // Thread ids and times mean something only within their run.
        runs: thread_ids || needs(Key::Run) || keeps_fine_time(options),
    }
}

/// Whether `--keep time` applies without the key `time`, so the slice length is chosen
/// automatically.
pub fn keeps_fine_time(options: &Options) -> bool {
    built_in_keys(kept_names(options)).contains(&Key::Time)
        && !built_in_keys(required_keys(options)).contains(&Key::Time)
}
