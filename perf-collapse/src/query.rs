//! What the options ask of a given stream.

use hists_core::model::{Amount, Id, Meta, Profile};
use hists_core::report::{Children, Grouping, Key, Mode, Query, Selection};
use hists_core::{Error, Result};

use crate::condition::Condition;
use crate::field_names::key;
use crate::intake::Findings;
use crate::options::Options;
use crate::{mode, names, question};

/// It adds its warnings to those of `findings`.
pub fn build(options: &Options, profile: &Profile, findings: &mut Findings) -> Result<Query> {
    let meta = &profile.meta;
    for kept in question::kept_names(options).filter(|name| meta.find_column(name).is_none()) {
        key(kept, profile)?;
    }
    let named = question::sort_names(options).map(|name| key(name, profile));
    let named = named.collect::<Result<Vec<_>>>()?;
    let (mode, warning) = mode::choose(options, profile, &named)?;
    findings.warnings.extend(warning);
    let adds = question::has_default_keys(options);
    let defaults = if adds { default_keys(options, meta, mode) } else { Vec::new() };
    let mut keys = Vec::new();
    for key in defaults.into_iter().chain(named).chain(options.parent.as_ref().map(|_| Key::Parent))
    {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    let grouping = match (options.group, options.no_group) {
        (true, _) => Grouping::Forced,
        (_, true) => Grouping::Apart,
        _ => Grouping::Recorded,
    };
    Ok(Query {
        children: children(options, meta, mode, &keys),
        keys,
        mode,
        grouping,
        selections: selections(options, profile, findings)?,
        parent: options.parent.as_ref().map(|parent| parent.as_str().to_owned()),
        exclude_other: options.exclude_other,
    })
}

fn children(options: &Options, meta: &Meta, mode: Mode, keys: &[Key]) -> Children {
    let has_stacks = mode == Mode::Samples && meta.series.iter().any(|series| series.call_stacks);
    // `main` would stand beside the caller of each function that was sampled beneath it.
    let has_caller =
        meta.built_in_column("caller").is_some_and(|it| keys.contains(&Key::Column(it)));
    match (has_stacks, options.children) {
        (true, true) => Children::Asked,
        (true, false) if !options.no_children && meta.sides.is_empty() && !has_caller => {
            Children::Default
        }
        _ => Children::Off,
    }
}

fn default_keys(options: &Options, meta: &Meta, mode: Mode) -> Vec<Key> {
    match mode {
        Mode::Memory => question::MEMORY_KEYS
            .split(',')
            .filter_map(|name| Key::parse(name, meta).ok())
            .collect(),
        Mode::Branches => {
            vec![Key::Comm, Key::DsoFrom, Key::SymbolFrom, Key::SymbolTo, Key::Cycles]
        }
        Mode::Samples
            if let Some(keys) = crate::durations::default_keys(meta, meta.sides.is_empty()) =>
        {
            keys
        }
        Mode::Samples if options.decay || options.zero || !meta.sides.is_empty() => {
            vec![Key::Dso, Key::Symbol]
        }
        Mode::Samples => vec![Key::Comm, Key::Dso, Key::Symbol],
    }
}

fn selections(options: &Options, profile: &Profile, findings: &Findings) -> Result<Vec<Selection>> {
    let listed = |lists: &[String]| names::split(lists, &profile.tables);
    let numbers = |ids: &[i32]| ids.iter().map(i32::to_string).collect();
    let mut selections = vec![
        Selection { key: Key::Dso, names: listed(&options.dsos)? },
        Selection { key: Key::Symbol, names: listed(&options.symbols)? },
        Selection { key: Key::Comm, names: listed(&options.comms)? },
        Selection { key: Key::Tgid, names: numbers(&options.pid) },
        Selection { key: Key::Tid, names: numbers(&options.tid) },
    ];
    for (condition, &tested) in options.conditions.iter().zip(&findings.tested) {
        if !tested {
            selections.push(selection(condition, profile, findings)?);
        }
    }
    selections.retain(|selection| !selection.names.is_empty());
    Ok(selections)
}

fn selection(condition: &Condition, profile: &Profile, findings: &Findings) -> Result<Selection> {
    let key = key(&condition.name, profile)?;
    if !condition.is_equality() {
        return Err(Error::usage(format!(
            "`{}` is a key, not a measure; compare it with =",
            condition.name
        )));
    }
    // A field's number also selects the text that shows it.
    let spelled = |name: &String| {
        let Key::Column(column) = key else { return None };
        let column = profile.meta.columns[column.index()].name.clone();
        Some(findings.spellings.get(&(column, Amount::of_label(name)?))?.iter().cloned().collect())
    };
    let names = names::split(std::slice::from_ref(&condition.value), &profile.tables)?;
    let names = names.into_iter().flat_map(|name| spelled(&name).unwrap_or_else(|| vec![name]));
    Ok(Selection { key, names: names.collect() })
}
