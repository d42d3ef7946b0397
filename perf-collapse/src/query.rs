//! What the options ask of a given stream.

use std::cmp::Ordering;

use hists_core::model::{Detail, Meta, Profile};
use hists_core::report::{Children, Grouping, Key, Mode, Query, Selection};
use hists_core::{Error, Result};

use crate::names;
use crate::options::Options;

const MEMORY_KEYS: &str = "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,\
                           blocked,local_ins_lat,local_p_stage_cyc";

/// The names in `--sort`. perf takes `overhead` there too, which is our order anyway.
fn sort_names(options: &Options) -> impl Iterator<Item = &str> {
    let names = options.sort.as_deref().unwrap_or_default().trim_start_matches('+');
    names.split(',').map(str::trim).filter(|name| !["", "overhead"].contains(name))
}

/// What rows must keep for the keys and filters. It is needed before any stream has been read.
pub fn needed_detail(options: &Options) -> Detail {
    let names = sort_names(options)
        .chain(options.conditions.iter().map(|condition| condition.name.as_str()));
    let keys: Vec<Key> = names.filter_map(|name| Key::parse(name, &Meta::default()).ok()).collect();
    let thread_ids = keys.iter().any(|key| matches!(key, Key::Pid | Key::Tid | Key::Tgid))
        || !(options.pid.is_empty() && options.tid.is_empty());
    Detail {
        cpu: keys.contains(&Key::Cpu),
        time: keys.contains(&Key::Time).then_some(options.time_quantum),
        thread_ids,
        // A thread id means something only within its run.
        runs: thread_ids || keys.contains(&Key::Run),
    }
}

pub fn build(options: &Options, profile: &Profile) -> Result<Query> {
    let meta = &profile.meta;
    let named =
        sort_names(options).map(|name| Key::parse(name, meta)).collect::<Result<Vec<_>>>()?;
    let mode = mode(options, meta, &named)?;
    let adds = named.is_empty() || options.sort.as_ref().is_some_and(|sort| sort.starts_with('+'));
    let defaults = if adds { default_keys(options, meta, mode) } else { Vec::new() };
    let mut keys = Vec::new();
    for key in defaults.into_iter().chain(named).chain(options.parent.as_ref().map(|_| Key::Parent))
    {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    let has_stacks = mode == Mode::Samples && meta.series.iter().any(|series| series.call_stacks);
    let children = match (has_stacks, options.children) {
        (true, true) => Children::Asked,
        (true, false) if !options.no_children && meta.sides.is_empty() => Children::Default,
        _ => Children::Off,
    };
    let grouping = match (options.group, options.no_group) {
        (true, _) => Grouping::Forced,
        (_, true) => Grouping::Apart,
        _ => Grouping::Recorded,
    };
    Ok(Query {
        keys,
        mode,
        children,
        grouping,
        selections: selections(options, profile)?,
        parent: options.parent.as_ref().map(|parent| parent.as_str().to_owned()),
        exclude_other: options.exclude_other,
    })
}

fn mode(options: &Options, meta: &Meta, keys: &[Key]) -> Result<Mode> {
    let has_branches = meta.has_branch_stacks();
    if options.mem_mode && meta.column_named("mem").is_none() {
        return Err(Error::usage("--mem-mode needs memory samples; record with `perf mem record`"));
    }
    if options.branch_stack && !has_branches {
        return Err(Error::usage(
            "--branch-stack needs branch stacks; record with `perf record -b`",
        ));
    }
    // A diff is of samples, as perf's is, unless its keys say otherwise.
    let by_default =
        has_branches && (meta.sides.is_empty() || keys.iter().any(|key| key.needs_branches()));
    Ok(match (options.mem_mode, options.branch_stack || (by_default && !options.no_branch_stack)) {
        (true, _) => Mode::Memory,
        (_, true) => Mode::Branches,
        _ => Mode::Samples,
    })
}

fn default_keys(options: &Options, meta: &Meta, mode: Mode) -> Vec<Key> {
    match mode {
        Mode::Memory => {
            MEMORY_KEYS.split(',').filter_map(|name| Key::parse(name, meta).ok()).collect()
        }
        Mode::Branches => {
            vec![Key::Comm, Key::DsoFrom, Key::SymbolFrom, Key::SymbolTo, Key::Cycles]
        }
        Mode::Samples if options.decay || !meta.sides.is_empty() => vec![Key::Dso, Key::Symbol],
        Mode::Samples => vec![Key::Comm, Key::Dso, Key::Symbol],
    }
}

fn selections(options: &Options, profile: &Profile) -> Result<Vec<Selection>> {
    let (meta, listed) = (&profile.meta, |lists: &[String]| names::split(lists, &profile.tables));
    let numbers = |ids: &[i32]| ids.iter().map(i32::to_string).collect();
    let mut selections = vec![
        Selection { key: Key::Dso, names: listed(&options.dsos)? },
        Selection { key: Key::Symbol, names: listed(&options.symbols)? },
        Selection { key: Key::Comm, names: listed(&options.comms)? },
        Selection { key: Key::Tgid, names: numbers(&options.pid) },
        Selection { key: Key::Tid, names: numbers(&options.tid) },
    ];
    for condition in options.conditions.iter().filter(|condition| condition.measure(meta).is_none())
    {
        let key = Key::parse(&condition.name, meta)?;
        if condition.allowed != [Ordering::Equal] {
            return Err(Error::usage(format!(
                "`{}` is a key, not a measure; compare it with =",
                condition.name
            )));
        }
        selections.push(Selection { key, names: listed(std::slice::from_ref(&condition.value))? });
    }
    selections.retain(|selection| !selection.names.is_empty());
    Ok(selections)
}
