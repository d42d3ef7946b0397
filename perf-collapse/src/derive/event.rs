//! The key `event`, which ranks all events in one table.

use hists_core::durations::NANOSECONDS;
use hists_core::engine::label_rows;
use hists_core::model::{ColumnId, Id, Profile, Series, SeriesId};
use hists_core::report::{Key, Mode, Query};
use hists_core::ui::Ui;
use hists_core::{Error, Result, keys};

const ALL_EVENTS: &str = "all events";
/// Name prefixes of the events whose periods are nanoseconds, although recordings do not say so.
const TIMED_EVENTS: [&str; 4] = ["cpu-clock", "task-clock", "offcpu-time", "sched:sched_stat_"];

pub fn fill(profile: &mut Profile, column: ColumnId, _: &Query, _: &Ui) {
    let Profile { meta, tables, rows, .. } = profile;
    label_rows(
        &mut rows.rows,
        tables,
        column,
        |row, _| row.series,
        |series, labels, tables| {
            // If an earlier stage has joined the series, only the existing label names the event.
            let event = meta.series[series.index()].event.as_str();
            tables.label(labels, column).unwrap_or_else(|| tables.strings.intern_ref(event))
        },
    );
}

/// If `event` is a key, joins all series into one or, in a diff, into one for each side.
pub fn join_if_key(profile: &mut Profile, query: &Query) -> Result<()> {
    let meta = &profile.meta;
    let is_key = keys::EVENT.find(meta).is_some_and(|it| query.keys.contains(&Key::Column(it)));
    if !is_key || meta.series.len() <= meta.sides.len().max(1) {
        return Ok(());
    }
    let mut is_sampled = vec![false; meta.series.len()];
    profile.rows.rows.iter().for_each(|row| is_sampled[row.series.index()] = true);
    let sampled = (0..meta.series.len()).filter(|&at| is_sampled[at]).map(SeriesId::at);
    let sampled = Vec::from_iter(sampled);
    if query.mode == Mode::Samples {
        check_units(profile, &sampled)?;
    }
    let declared_unit = sampled.iter().find_map(|&id| profile.unit(id)).map(String::from);
    join_series(profile);
    if let Some(unit) = declared_unit {
        profile.set_unit(SeriesId(0), &unit);
    }
    Ok(())
}

/// Fails unless the periods of all these series have the same unit.
fn check_units(profile: &Profile, series: &[SeriesId]) -> Result<()> {
    let mut units = series.iter().map(|&id| {
        let event = &profile.meta.series[id.index()].event;
        let is_timed = TIMED_EVENTS.iter().any(|start| event.starts_with(start));
        (event, profile.unit(id).unwrap_or(if is_timed { NANOSECONDS } else { "events" }))
    });
    let Some((first, unit)) = units.next() else { return Ok(()) };
    match units.find(|&(_, other_unit)| other_unit != unit) {
        None => Ok(()),
        Some((other, other_unit)) => Err(Error::usage(format!(
            "the key `event` adds up all events, but {first} counts {unit} and {other} counts \
             {other_unit}; add --weight samples to rank them by their samples, or leave the key \
             out for a table of each"
        ))),
    }
}

fn join_series(profile: &mut Profile) {
    let meta = &mut profile.meta;
    let joined = (0..meta.sides.len().max(1) as u32).map(|side| Series {
        event: ALL_EVENTS.into(),
        side,
        call_stacks: meta.series.iter().any(|series| series.call_stacks),
        branch_stacks: meta.has_branch_stacks(),
        ..Series::default()
    });
    let joined = joined.collect();
    let apart = std::mem::replace(&mut meta.series, joined);
    for row in &mut profile.rows.rows {
        row.series = SeriesId(apart[row.series.index()].side);
    }
}
