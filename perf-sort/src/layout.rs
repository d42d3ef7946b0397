//! Builds a report's layout from the options.

use hists_core::events::latency;
use hists_core::model::Meta;
use hists_core::preset::Preset;
use hists_core::report::{Field, Key, Layout, Nesting, OrderBy, Report, Section};
use hists_core::{Error, Result};

use crate::options::{Options, Percentage, order_step};

/// The keys that all offsets of one cache line have in common.
const CACHE_LINE_KEYS: [&str; 3] = ["dcacheline", "perf.process", "perf.sharing"];

/// Sets the report's layout, and moves the keys to group by to the front.
pub fn apply(options: &Options, meta: &Meta, report: &mut Report) -> Result<()> {
    if meta.sides.is_empty() && (options.compute.is_some() || options.baseline_only) {
        return Err(Error::usage("there is nothing to compare; give perf-collapse --diff OLD NEW"));
    }
    // Relative percentages have replaced the totals, so they cannot be undone.
    let was_relative = report.layout.relative;
    if was_relative && options.percentage == Some(Percentage::Absolute) {
        return Err(Error::usage(
            "an earlier perf-sort has made the percentages relative; put perf-collapse before this \
             stage, to add the entries up again",
        ));
    }
    let keys = report.query.keys.len();
    for section in &mut report.sections {
        section.entries.retain(|entry| entry.values.len() == keys);
    }
    let nesting = match lead_with(&keys_to_group_by(options, meta, report), meta, report)? {
        0 if options.hierarchy => Nesting::Hierarchy,
        0 => Nesting::Flat,
        leading if leading < keys => Nesting::GroupBy(leading as u32),
        _ => {
            return Err(Error::usage(
                "--group-by leaves no key for the entries; add one to perf-collapse --sort",
            ));
        }
    };
    report.layout = Layout {
        nesting,
        order_by: options
            .order_by
            .iter()
            .map(|step| order_by(step, meta, report))
            .collect::<Result<_>>()?,
        percent_limit: options.percent_limit,
        top: options.top,
        top_each: options.top_each,
        relative: was_relative || options.percentage == Some(Percentage::Relative),
        symbol_filter: options.symbol_filter.clone(),
        method: options.method(meta.has_repeated_runs()),
        baseline_only: options.baseline_only,
    };
    Ok(())
}

/// The keys of `--group-by`. Without a choice of nesting, the offsets of `perf-collapse --c2c` are
/// grouped by their cache line.
fn keys_to_group_by<'a>(options: &'a Options, meta: &Meta, report: &Report) -> Vec<&'a str> {
    let keys = &report.query.keys;
    let is_key = |name: &&str| Key::parse(name, meta).is_ok_and(|key| keys.contains(&key));
    let has_offsets_of_lines = Preset::CacheLines.is_set(meta)
        && keys.len() > CACHE_LINE_KEYS.len()
        && CACHE_LINE_KEYS.iter().all(is_key);
    if has_offsets_of_lines && options.group_by.is_empty() && !options.hierarchy {
        // `perf.between`, which names the contending fields, exists only if the stream has data
        // types.
        return CACHE_LINE_KEYS.into_iter().chain(Some("perf.between").filter(is_key)).collect();
    }
    options.group_by.iter().map(String::as_str).collect()
}

fn position(key: Key, meta: &Meta, report: &Report) -> Result<usize> {
    report.query.keys.iter().position(|&known| known == key).ok_or_else(|| {
        Error::usage(format!(
            "the entries have no key `{}`; add it to perf-collapse --sort",
            key.name(meta)
        ))
    })
}

/// Moves the keys called `names` to the front, and returns the number of distinct keys moved.
fn lead_with(names: &[&str], meta: &Meta, report: &mut Report) -> Result<usize> {
    let mut leading = 0;
    for name in names {
        let from = position(Key::parse(name.trim(), meta)?, meta, report)?;
        if from >= leading {
            report.query.keys[leading..=from].rotate_right(1);
            for entry in report.sections.iter_mut().flat_map(|section| &mut section.entries) {
                entry.values[leading..=from].rotate_right(1);
            }
            leading += 1;
        }
    }
    Ok(leading)
}

fn order_by(step: &str, meta: &Meta, report: &Report) -> Result<OrderBy> {
    let (name, descending) = order_step(step);
    let is_baseline = !meta.sides.is_empty() && ["baseline", "0"].contains(&name);
    let has_latency =
        |section: &Section| section.series.iter().any(|&it| latency::is_series(meta, it));
    let field = match latency::field(name, meta) {
        _ if is_baseline => Field::Children,
        Some(field) if report.sections.is_empty() || report.sections.iter().any(has_latency) => {
            field
        }
        Some(_) => return Err(Error::usage(latency::REMEDY)),
        None => Field::parse(name, meta)?,
    };
    if let Field::Key(key) = field {
        position(key, meta, report)?;
    }
    Ok(OrderBy { field, descending: descending.unwrap_or(!matches!(field, Field::Key(_))) })
}
