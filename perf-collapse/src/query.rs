//! Builds the engine's query from the options, once the stream's columns and names are known.

use std::collections::{BTreeMap, BTreeSet};

use hists_core::engine::filtered;
use hists_core::events::latency;
use hists_core::keys::tracepoints::expand_all;
use hists_core::keys::{TYPEFIELD, find_column, parse_key_of_rows};
use hists_core::model::{Amount, Profile, Row};
use hists_core::report::{Children, Grouping, Key, Mode, Query, Selection};
use hists_core::{Error, Result};

use crate::arguments::condition::Condition;
use crate::arguments::name_list;
use crate::intake::Findings;
use crate::options::Options;
use crate::views::{FieldColumns, View};
use crate::{mode, needs};

/// Builds the query, and adds any warnings to `findings`.
pub fn build(options: &Options, profile: &Profile, findings: &mut Findings) -> Result<Query> {
    let meta = &profile.meta;
    let is_key = |name: &&str| latency::field(name, meta).is_none();
    let kept = expand_all(needs::kept_names(options).filter(is_key), meta)?;
    for kept in kept.iter().filter(|name| find_column(name, meta).is_none()) {
        parse_key_of_rows(kept, meta)?;
    }
    let named = expand_all(needs::sort_names(options).filter(is_key), meta)?;
    let named =
        named.iter().map(|name| parse_key_of_rows(name, meta)).collect::<Result<Vec<_>>>()?;
    let (mode, warning) = mode::choose(options, profile, &named)?;
    findings.warnings.extend(warning);
    let rows = &profile.rows.rows;
    if named.contains(&Key::Cpu)
        && !rows.is_empty()
        && rows.iter().all(|row| row.cpu == Row::NO_CPU)
    {
        let text = "the samples do not say on which processor they ran; record with --sample-cpu";
        findings.warnings.push(text.into());
    }
    let adds =
        needs::has_default_keys(options) || needs::sort_names(options).all(|it| !is_key(&it));
    let defaults = if adds { default_keys(options, profile, mode)? } else { Vec::new() };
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
        children: children(options, profile, mode, &keys)?,
        keys,
        mode,
        grouping,
        selections: selections(options, profile, findings)?,
        parent: options.parent.as_ref().map(ToString::to_string),
        exclude_other: options.exclude_other,
    })
}

fn children(options: &Options, profile: &Profile, mode: Mode, keys: &[Key]) -> Result<Children> {
    let meta = &profile.meta;
    let has_stacks = mode == Mode::Samples && meta.series.iter().any(|series| series.call_stacks);
    // These keys and views describe only the sampled frame. With Children, `main` would be listed
    // beside the caller or the address of every function sampled beneath it.
    let mut built_in = keys.iter().filter_map(|key| key.definition(meta));
    let is_of_self = built_in.any(|key| key.is_of_self) || View::of(options).is_some();
    Ok(match (has_stacks, options.children) {
        (true, true) if profile.meta.omitted.callees => {
            return Err(Error::usage(
                "--children needs the callees that an earlier perf-collapse has filtered out; \
                 give that stage --children",
            ));
        }
        (true, false) if profile.meta.omitted.callees => Children::Off,
        (true, true) => Children::Asked,
        (true, false) if !options.no_children && meta.sides.is_empty() && !is_of_self => {
            Children::Default
        }
        _ => Children::Off,
    })
}

/// Those of the [special keys](needs::special_keys) that the rows have.
fn available_special_keys(options: &Options, profile: &Profile) -> Result<Vec<Key>> {
    let meta = &profile.meta;
    let Some(names) = needs::special_keys(options, profile) else { return Ok(Vec::new()) };
    let expanded = expand_all(names.split(','), meta)?;
    let mut available =
        Vec::from_iter(expanded.iter().filter_map(|name| parse_key_of_rows(name, meta).ok()));
    if options.mem_mode && FieldColumns::of(profile).is_some() {
        available.extend(TYPEFIELD.find(meta).map(Key::Column));
    }
    Ok(available)
}

fn default_keys(options: &Options, profile: &Profile, mode: Mode) -> Result<Vec<Key>> {
    let meta = &profile.meta;
    let special = available_special_keys(options, profile)?;
    Ok(match mode {
        _ if !special.is_empty() => special,
        Mode::Branches => {
            vec![Key::Comm, Key::DsoFrom, Key::SymbolFrom, Key::SymbolTo, Key::Cycles]
        }
        Mode::Samples
            if let Some(keys) = crate::durations::default_keys(meta, meta.sides.is_empty()) =>
        {
            keys
        }
        _ if options.decay || options.zero || !meta.sides.is_empty() => vec![Key::Dso, Key::Symbol],
        _ => vec![Key::Comm, Key::Dso, Key::Symbol],
    })
}

fn selections(options: &Options, profile: &Profile, findings: &Findings) -> Result<Vec<Selection>> {
    let listed = |lists: &[String]| name_list::split(lists, &profile.tables);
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
            selections.push(selection(condition, profile)?);
        }
    }
    selections.extend(crate::latency::selection(&options.parallelism, profile)?);
    selections.extend(filtered::earlier_selection(&profile.meta));
    selections.retain(|selection| !selection.names.is_empty());
    Ok(selections)
}

fn selection(condition: &Condition, profile: &Profile) -> Result<Selection> {
    let key = parse_key_of_rows(&condition.name, &profile.meta)?;
    if !condition.is_equality() {
        return Err(Error::usage(format!(
            "`{}` is a key, not a measure; compare it with =",
            condition.name
        )));
    }
    let names = name_list::split(std::slice::from_ref(&condition.value), &profile.tables)?;
    Ok(Selection { key, names: spelled_as_shown(names, key, profile) })
}

/// Replaces each number among `names` with the texts that show it, so `prev_state=1` selects `S`.
fn spelled_as_shown(names: Vec<String>, key: Key, profile: &Profile) -> Vec<String> {
    let column = match key {
        Key::Column(column) if profile.is_numeric(column) => column,
        _ => return names,
    };
    let tables = &profile.tables;
    let numbers = names.iter().filter_map(|name| Amount::of_label(name));
    let mut texts = BTreeMap::from_iter(numbers.map(|number| (number, BTreeSet::new())));
    for label in tables.labels.items().iter().flatten().filter(|label| label.column == column) {
        if let Some(texts) = label.number.and_then(|number| texts.get_mut(&number)) {
            texts.insert(tables.strings[label.value].clone());
        }
    }
    let spelled = |name: String| match Amount::of_label(&name).map(|number| &texts[&number]) {
        Some(texts) if !texts.is_empty() => texts.iter().cloned().collect(),
        _ => vec![name],
    };
    names.into_iter().flat_map(spelled).collect()
}
