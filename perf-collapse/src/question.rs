//! What the options ask, as far as that can be told before a stream has been read.

use hists_core::model::{Detail, Meta};
use hists_core::report::Key;

use crate::options::Options;

pub const MEMORY_KEYS: &str = "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,\
                               blocked,local_ins_lat,local_p_stage_cyc";

/// The names in `--sort`. perf takes `overhead` there too, which is our order anyway.
pub fn sort_names(options: &Options) -> impl Iterator<Item = &str> {
    let names = options.sort.as_deref().unwrap_or_default().trim_start_matches('+');
    names.split(',').map(str::trim).filter(|name| !["", "overhead"].contains(name))
}

pub fn has_default_keys(options: &Options) -> bool {
    sort_names(options).next().is_none()
        || options.sort.as_ref().is_some_and(|sort| sort.starts_with('+'))
}

/// The names in `--sort`, and in those `--where` that take a list of names.
pub fn key_names(options: &Options) -> impl Iterator<Item = &str> {
    let equalities = options.conditions.iter().filter(|condition| condition.is_equality());
    sort_names(options).chain(equalities.map(|condition| condition.name.as_str()))
}

pub fn kept_names(options: &Options) -> impl Iterator<Item = &str> {
    options.keep.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
}

/// Every name for which the rows of a run with `meta` may need a label.
pub fn label_names<'a>(options: &'a Options, _meta: &Meta) -> impl Iterator<Item = &'a str> {
    let defaults = MEMORY_KEYS.split(',').filter(|_| options.mem_mode && has_default_keys(options));
    key_names(options).chain(kept_names(options)).chain(defaults)
}

fn built_in_keys<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Key> {
    names.filter_map(|name| Key::parse(name, &Meta::default()).ok()).collect()
}

/// What rows must keep for the keys and filters. Time that is only kept is not part of it.
pub fn needed_detail(options: &Options) -> Detail {
    let asked = built_in_keys(key_names(options));
    let needs = |key| asked.contains(&key) || built_in_keys(kept_names(options)).contains(&key);
    let thread_ids = [Key::Pid, Key::Tid, Key::Tgid].into_iter().any(needs)
        || !(options.pid.is_empty() && options.tid.is_empty());
    Detail {
        cpu: needs(Key::Cpu),
        time: asked.contains(&Key::Time).then_some(options.time_quantum),
        thread_ids,
        // Thread ids and times mean something only within their run.
        runs: thread_ids || needs(Key::Run) || keeps_fine_time(options),
    }
}

/// Whether rows keep their time in slices of our choice.
pub fn keeps_fine_time(options: &Options) -> bool {
    built_in_keys(kept_names(options)).contains(&Key::Time)
        && !built_in_keys(key_names(options)).contains(&Key::Time)
}
