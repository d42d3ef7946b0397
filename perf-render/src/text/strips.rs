//! `--activity`: comment lines that show when the cost arose, in all and in the busiest threads.

use std::cmp::Reverse;
use std::io::Write;

use hists_core::model::{Id, Profile, Row, Thread};
use hists_core::report::{Report, Section};
use hists_core::terminal::shorten;
use hists_core::{Error, Result};
use unicode_width::UnicodeWidthStr;

use crate::overview::activity::{Clock, CostOverTime, Extent, NO_TIMES, Slots, mark, seconds};

const MARKS: usize = 72;
const THREADS: usize = 8;
const WIDEST_LABEL: usize = 24;

/// Fails if the profile has no times from which to draw strips.
pub fn check(profile: &Profile) -> Result<()> {
    match Clock::of(profile) {
        None if profile.meta.detail.time.is_none() => {
            Err(Error::usage(format!("--activity needs times, but {NO_TIMES}")))
        }
        None if !profile.rows.rows.is_empty() => {
            Err(Error::failed("--activity needs times, and the recording has none"))
        }
        _ => Ok(()),
    }
}

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    section: &Section,
) -> Result<()> {
    let Some(clock) = Clock::of(profile) else { return Ok(()) };
    let (meta, slots) = (&profile.meta, Extent::of(clock).slots(MARKS));
    let mut wholes = Vec::new();
    for &series in &section.series {
        let about = &meta.series[series.index()];
        let label = match meta.sides.get(about.side as usize) {
            Some(side) => side,
            None if section.series.len() > 1 => &about.event,
            None => "all",
        };
        wholes.push((label.to_owned(), CostOverTime::new(clock, &report.query, series)?));
    }
    // The sides of a diff share a scale, and so do threads. Different events cannot.
    let mut blocks: Vec<&[_]> = wholes.chunks(meta.sides.len().max(1)).collect();
    let threads =
        if wholes.len() == 1 { threads(clock, profile, report, section)? } else { vec![] };
    blocks.extend((threads.len() > 1).then_some(&threads[..]));

    let labels = blocks.iter().copied().flatten().map(|(label, _)| label.width());
    let width = labels.max().unwrap_or(0).min(WIDEST_LABEL);
    let whole = clock.describe(&slots.moments(0..slots.count));
    writeln!(out, "# Activity from {whole}, a mark for each {}s", seconds(slots.length))?;
    for block in blocks {
        write_block(out, block, slots, width)?;
    }
    Ok(writeln!(out, "#")?)
}

/// Writes strips that share one scale, each followed by its peak rate.
fn write_block(
    out: &mut dyn Write,
    strips: &[(String, CostOverTime)],
    slots: Slots,
    width: usize,
) -> Result<()> {
    let sums: Vec<Vec<u64>> = strips.iter().map(|(_, it)| it.in_slots(slots)).collect();
    let highest = sums.iter().flatten().copied().max().unwrap_or(0);
    for ((label, activity), sums) in strips.iter().zip(sums) {
        let marks: String = sums.iter().map(|&sum| mark(sum, highest)).collect();
        let peak = activity.rate(sums.into_iter().max().unwrap_or(0), slots.length);
        let label = shorten(label, width);
        let padding = " ".repeat(width - label.width());
        writeln!(out, "# {label}{padding} |{marks}| at most {peak}")?;
    }
    Ok(())
}

/// The busiest threads, the busiest first.
fn threads(
    clock: Clock<'_>,
    profile: &Profile,
    report: &Report,
    section: &Section,
) -> Result<Vec<(String, CostOverTime)>> {
    let tables = &profile.tables;
    // A thread that was renamed is still one thread.
    let identity = |row: &Row| {
        let Thread { run, tid, comm, .. } = tables.threads[row.thread];
        let last_name = run.and_then(|run| tables.last_names.get(&(run, tid)));
        (run, tid, last_name.copied().unwrap_or(comm))
    };
    let all = CostOverTime::by_group(clock, &report.query, section.series[0], identity)?;
    let mut all = Vec::from_iter(all);
    all.sort_by_cached_key(|(identity, activity)| (Reverse(activity.total()), *identity));
    let label = |(_, tid, name)| match tid {
        ..0 => tables.strings[name].clone(),
        _ => format!("{tid}:{}", tables.strings[name]),
    };
    Ok(all.into_iter().take(THREADS).map(|(who, activity)| (label(who), activity)).collect())
}
