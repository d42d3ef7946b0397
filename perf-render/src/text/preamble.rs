//! The comment lines before a report, and before each of its tables.

use std::io::{self, Write};

use hists_core::engine::diff::ASSUMED_SPREAD;
use hists_core::events::latency;
use hists_core::model::Profile;
use hists_core::report::{Cost, Key, Mode, Nesting, Report, Section};
use hists_core::text::printable;
use hists_core::units;

use crate::diff::comparison;
use crate::options::Options;
use crate::overview::header;

/// The keys that a filter has reduced to one value. As in perf, each gets a comment line in place
/// of its column, unless no key column would remain.
pub fn elided(report: &Report) -> Vec<(Key, &str)> {
    let (query, mut elided) = (&report.query, Vec::new());
    for selection in &query.selections {
        if let (Key::Dso | Key::Symbol | Key::Comm, [name]) =
            (selection.key, selection.names.as_slice())
            && query.keys.contains(&selection.key)
        {
            elided.push((selection.key, name.as_str()));
        }
    }
    elided.sort_by_key(|(gone, _)| query.keys.iter().position(|key| key == gone));
    let all = query.keys.iter().all(|key| elided.iter().any(|(gone, _)| gone == key));
    if all || report.layout.nesting != Nesting::Flat { Vec::new() } else { elided }
}

pub fn of_report(
    out: &mut dyn Write,
    profile: &Profile,
    elided: &[(Key, &str)],
    options: &Options,
) -> io::Result<()> {
    let (meta, is_diff) = (&profile.meta, !profile.meta.sides.is_empty());
    if options.header || options.header_only {
        writeln!(out, "# ========")?;
        header::lines(profile).iter().try_for_each(|line| writeln!(out, "# {line}"))?;
        writeln!(out, "# ========\n#")?;
    } else if !options.quiet && !is_diff {
        writeln!(
            out,
            "# To display the perf.data header info, please use --header/--header-only options.\n#"
        )?;
    }
    if options.quiet || options.header_only {
        return Ok(());
    }
    for (key, name) in elided {
        writeln!(out, "# {}: {}", key.name(meta), printable(name))?;
    }
    if !is_diff {
        let lost: u128 = meta.runs.iter().map(|run| u128::from(run.lost_samples)).sum();
        writeln!(out, "#\n# Total Lost Samples: {lost}\n#")?;
    }
    Ok(())
}

pub fn of_section(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    section: &Section,
    legend: Option<String>,
) -> io::Result<()> {
    if profile.meta.sides.is_empty() {
        of_samples(out, profile, report, section)?;
    } else {
        of_diff(out, profile, report, section)?;
    }
    if let Nesting::GroupBy(_) = report.layout.nesting {
        writeln!(
            out,
            "# A group shows its share of the event, and an entry its share of the group."
        )?;
    }
    legend.iter().try_for_each(|legend| writeln!(out, "# {legend}"))?;
    writeln!(out, "#")
}

fn of_samples(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    section: &Section,
) -> io::Result<()> {
    // A latency series weighs the samples of an event a second time.
    let totals = section.series.iter().zip(&section.totals);
    let totals = Vec::from_iter(totals.filter(|(id, _)| !latency::is_series(&profile.meta, **id)));
    let sum = |part: fn(&Cost) -> u64| {
        totals.iter().map(|(_, total)| u128::from(part(total))).sum::<u128>()
    };
    let (mut samples, mut unit) = (sum(|total| total.samples), ' ');
    for larger in ['K', 'M', 'G'] {
        if samples > 1000 {
            (samples, unit) = (samples / 1000, larger);
        }
    }
    let events = if totals.len() > 1 { "events" } else { "event" };
    writeln!(out, "# Samples: {samples}{unit} of {events} '{}'", printable(&section.name))?;
    let period = sum(|total| total.period);
    let in_unit = |unit| units::readable(period as f64, unit);
    if let [series] = section.series[..]
        && let Some(total) = profile.unit(series).and_then(in_unit)
        && report.query.mode == Mode::Samples
    {
        return writeln!(out, "# Event count (approx.): {period}\n# Total: {total}");
    }
    if report.query.mode != Mode::Memory {
        return writeln!(out, "# Event count (approx.): {period}");
    }
    let keys: Vec<&str> = report.query.keys.iter().map(|key| key.name(&profile.meta)).collect();
    writeln!(out, "# Total weight : {period}\n# Sort order   : {}", printable(&keys.join(",")))
}

fn of_diff(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    section: &Section,
) -> io::Result<()> {
    let meta = &profile.meta;
    writeln!(out, "# Event '{}'", printable(&section.name))?;
    if meta.sides.len() > 2 {
        writeln!(out, "#\n# Data files:")?;
        for (side, name) in meta.sides.iter().enumerate() {
            writeln!(
                out,
                "#  [{side}] {} {}",
                printable(name),
                if side == 0 { "(Baseline)" } else { "" }
            )?;
        }
    }
    if report.query.has_children() {
        writeln!(out, "# Costs are Children: each function with all that it calls.")?;
    }
    let runs = |side: u32| meta.runs.iter().filter(|run| run.side == side).count();
    for ((side, &total), cost) in (1..).zip(&section.comparisons).zip(&section.selected[1..]) {
        if section.selected[0].period == 0 && cost.period == 0 {
            writeln!(out, "# The filters leave nothing of this event.")?;
            continue;
        }
        let (change, verdict) = (comparison::change(total, cost), total.verdict());
        writeln!(
            out,
            "# Total for each run: {change}, {verdict}. Runs: {} against {}.",
            runs(side),
            runs(0)
        )?;
    }
    if !section.comparisons.is_empty() && meta.runs.len() <= meta.sides.len() {
        writeln!(
            out,
            "# Intervals assume that runs vary by {:.0}%. Record several of each side to measure that.",
            100.0 * ASSUMED_SPREAD
        )?;
    }
    Ok(())
}
