//! Adds the [latency series](hists_core::events::latency) of each event, and selects rows by their
//! parallelism.

use std::ops::RangeInclusive;

use hists_core::events::latency;
use hists_core::model::{Amount, ColumnId, Id, Meta, Profile, Row, Series, SeriesId};
use hists_core::needs::names_in;
use hists_core::preset::Preset;
use hists_core::report::{Key, Selection};
use hists_core::{Error, Result, keys};

use crate::needs;
use crate::options::Options;
use crate::views::View;

/// Periods below this would lose too much to rounding, so their latency is in thousandths.
const FINE_ENOUGH: u64 = 1000;

/// Whether an option asks for latency, even if only as a column beside the overhead.
pub fn is_asked(options: &Options, meta: &Meta) -> bool {
    let mut names = needs::sort_names(options).chain(needs::kept_names(options));
    options.latency || names.any(|name| latency::field(name, meta).is_some())
}

/// As in perf, a question about parallelism shows latency too, unless 99% of the samples were taken
/// while one thread ran. The two columns would then hardly differ.
fn is_implied(options: &Options, profile: &Profile) -> bool {
    let meta = &profile.meta;
    let is_named = needs::sort_names(options).any(|name| keys::PARALLELISM.is_named(name));
    let is_plain = !meta.live && meta.sides.is_empty() && !meta.has_branch_stacks();
    let applies =
        is_plain && is_of_samples(options) && (is_named || !options.parallelism.is_empty());
    let Some(column) = keys::PARALLELISM.find(meta).filter(|_| applies) else { return false };
    let (mut all, mut alone) = (0, 0);
    for row in &profile.rows.rows {
        let Some(level) = profile.tables.label_number(row.labels, column) else { return false };
        all += u128::from(row.count);
        alone += if level.to_u64() == Some(1) { u128::from(row.count) } else { 0 };
    }
    100 * alone < 99 * all
}

/// Whether the report counts plain samples and keeps events apart. Only such a report can show
/// latency.
fn is_of_samples(options: &Options) -> bool {
    let is_by_event = needs::sort_names(options).any(|name| keys::EVENT.is_named(name));
    !options.mem_mode && !options.branch_stack && View::of(options).is_none() && !is_by_event
}

/// Drops the latency rows that an earlier perf-collapse has added, and adds new ones if asked to.
pub fn apply(profile: &mut Profile, options: &Options) -> Result<()> {
    let meta = &profile.meta;
    if series_ids(meta).any(|id| latency::is_series(meta, id)) {
        let is_old = |row: &Row| latency::is_series(meta, row.series);
        let is_old = Vec::from_iter(profile.rows.rows.iter().map(is_old));
        profile.rows.retain(|row| !is_old[row]);
    }
    if !is_asked(options, meta) && !is_implied(options, profile) {
        return Ok(());
    }
    if !is_of_samples(options) {
        return Err(Error::usage(
            "latency cannot be shown for memory accesses, for branches or with the key `event`",
        ));
    }
    // A live view starts before the recorder has described its events.
    if profile.rows.rows.is_empty() {
        return Ok(());
    }
    let column = parallelism(meta)?;
    if let Some(preset) = preset(options, meta) {
        preset.set(&mut profile.meta);
    }
    let (series, scales) = (declare_series(&mut profile.meta), scales(profile));
    for position in 0..profile.rows.rows.len() {
        let row = profile.rows.rows[position];
        let level = profile.tables.label_number(row.labels, column).and_then(Amount::to_u64);
        let level = level.ok_or_else(|| {
            Error::usage("some samples have no parallelism; record every input with --latency")
        })?;
        let scaled = row.period.checked_mul(scales[row.series.index()]);
        let period = scaled.ok_or_else(Error::overflow)? / level.max(1);
        profile.rows.rows.push(Row { series: series[row.series.index()], period, ..row });
    }
    Ok(())
}

/// The filter of `--parallelism`.
pub fn selection(levels: &[RangeInclusive<i32>], profile: &Profile) -> Result<Option<Selection>> {
    let Some(first) = levels.first() else { return Ok(None) };
    let (column, tables) = (parallelism(&profile.meta)?, &profile.tables);
    let labels = tables.labels.items().iter().flatten().filter(|label| label.column == column);
    let met = labels.filter_map(|label| i32::try_from(label.number?.to_u64()?).ok());
    let mut met = Vec::from_iter(met.filter(|it| levels.iter().any(|range| range.contains(it))));
    met.sort_unstable();
    met.dedup();
    // A selection without names would let every row pass.
    met.extend(met.is_empty().then_some(*first.start()));
    let names = met.iter().map(i32::to_string).collect();
    Ok(Some(Selection { key: Key::Column(column), names }))
}

fn parallelism(meta: &Meta) -> Result<ColumnId> {
    keys::PARALLELISM.find(meta).ok_or_else(|| {
        let remedy = keys::PARALLELISM.remedy;
        Error::usage(format!("the profile does not say how many threads ran at once; {remedy}"))
    })
}

/// As in perf, `--sort` shows latency and overhead in the order in which it names them.
fn preset(options: &Options, meta: &Meta) -> Option<Preset> {
    let names = Vec::from_iter(names_in(options.sort.as_deref().unwrap_or_default()));
    let of_latency = names.iter().position(|name| latency::field(name, meta).is_some());
    match (of_latency, names.iter().position(|&name| name == "overhead")) {
        _ if options.latency => Some(Preset::LatencyFirst),
        (Some(latency), Some(overhead)) => (latency < overhead).then_some(Preset::LatencyFirst),
        (Some(_), None) => Some(Preset::LatencyAlone),
        (None, _) => None,
    }
}

fn series_ids(meta: &Meta) -> impl Iterator<Item = SeriesId> + use<> {
    (0..meta.series.len()).map(SeriesId::at)
}

/// The latency series of each series, which is added unless an earlier stage has done so.
fn declare_series(meta: &mut Meta) -> Vec<SeriesId> {
    let ids = series_ids(meta);
    let declare = |id: SeriesId| {
        let known = series_ids(meta).find(|&other| latency::source(meta, other) == Some(id));
        known.or(latency::is_series(meta, id).then_some(id)).unwrap_or_else(|| {
            let source = meta.series[id.index()].clone();
            let event = format!("{}{}", latency::PREFIX, source.event);
            meta.series.push(Series { event, group: None, unit: None, ..source });
            SeriesId::at(meta.series.len() - 1)
        })
    };
    ids.map(declare).collect()
}

/// The factor for the periods of each series. It is the same on all sides of a diff.
fn scales(profile: &Profile) -> Vec<u64> {
    let series = &profile.meta.series;
    let mut sums = vec![(0_u128, 0_u128); series.len()];
    for row in &profile.rows.rows {
        let (period, count) = &mut sums[row.series.index()];
        (*period, *count) = (*period + u128::from(row.period), *count + u128::from(row.count));
    }
    let scale = |own: &Series| {
        let mut sides = series.iter().zip(&sums).filter(|(other, _)| other.event == own.event);
        let is_coarse = sides.any(|(_, &(period, count))| period < count * u128::from(FINE_ENOUGH));
        if is_coarse { FINE_ENOUGH } else { 1 }
    };
    series.iter().map(scale).collect()
}
