//! `--max-regression`.

use hists_core::engine::call_graph::Direction;
use hists_core::engine::diff::{SHORT_RUN, with_hidden_entries};
use hists_core::model::Profile;
use hists_core::report::{Comparison, Cost, Entry, Method, Report, Section, percent};
use hists_core::{Error, Result, stage};

use crate::comparison;
use crate::explain::{Explainer, Part};

/// The least share of a side's total, in percent, at which a function can trip the gate.
const REAL_WEIGHT: f64 = 1.0;

/// Something that is slower by more than the limit, even at the low end of its interval.
pub struct Offender<'a> {
    /// `None` stands for the total.
    pub entry: Option<&'a Entry>,
    pub side: usize,
    pub comparison: Comparison,
    pub cost: &'a Cost,
}

/// The offenders among a section's entries, and last its total if that is one.
pub fn offenders(section: &Section, limit: f64) -> Vec<Offender<'_>> {
    let entries = section.entries.iter().map(|it| (Some(it), &it.comparisons, &it.costs));
    let mut found = Vec::new();
    for (entry, comparisons, costs) in
        entries.chain([(None, &section.comparisons, &section.selected)])
    {
        for (side, &comparison) in (1..).zip(comparisons) {
            let cost = &costs[side];
            let weighs = percent(cost.children, section.totals[side].children) >= REAL_WEIGHT;
            if weighs && comparison.interval.is_some_and(|(low, _)| low > limit) {
                found.push(Offender { entry, side, comparison, cost });
            }
        }
    }
    found
}

/// A line for each offender, each followed by lines on what accounts for its change.
pub fn regressions(profile: &Profile, report: &Report, limit: Option<f64>) -> Result<Vec<String>> {
    let Some(limit) = limit else { return Ok(Vec::new()) };
    if report.layout.method != Some(Method::Change) {
        return Err(Error::usage(
            "--max-regression needs intervals; use `perf-collapse --diff OLD NEW | perf-sort --compute change`",
        ));
    }
    // A recording that failed must not pass for a fast one.
    let empty = |total: &Cost| total.samples == 0;
    if report.sections.iter().all(|section| section.totals.iter().any(empty)) {
        return Err(Error::failed(
            "a side of the diff has no samples, so the gate cannot judge; record it again",
        ));
    }
    let report = &*with_hidden_entries(profile, report)?;
    let mut lines = Vec::new();
    for section in &report.sections {
        lines.extend(charges(profile, report, section, &offenders(section, limit))?);
    }
    if lines.is_empty() {
        doubt_the_pass(profile, report, limit)?;
    }
    Ok(lines)
}

fn charges(
    profile: &Profile,
    report: &Report,
    section: &Section,
    offenders: &[Offender<'_>],
) -> Result<Vec<String>> {
    if offenders.is_empty() {
        return Ok(Vec::new());
    }
    let explainer = Explainer::new(profile, report, section)?;
    let names = |entry| entry_name(profile, report, entry);
    let mut lines = Vec::new();
    for &Offender { entry, side, comparison, cost } in offenders {
        let what = entry.map_or("the total".into(), names);
        let change = comparison::change(comparison, cost);
        let side_name = side_name(profile, side);
        lines.push(format!("{what} is slower in {side_name}: {} {change}", section.name));
        if let Some(entry) = entry {
            lines.extend(causes(&explainer, entry, side, "  ")?);
        } else if let Some(Part { what: entry, percent }) = explainer.of_total(side) {
            lines.push(format!("  {percent:.0}% of that is in {}", names(entry)));
            if !offenders.iter().any(|other| other.side == side && other.entry == Some(entry)) {
                lines.extend(causes(&explainer, entry, side, "    ")?);
            }
        }
    }
    Ok(lines)
}

fn causes(explainer: &Explainer, entry: &Entry, side: usize, indent: &str) -> Result<Vec<String>> {
    let cause = explainer.of_entry(entry, side)?;
    let path = cause.path.map(|Part { what: (direction, frames), percent }| {
        let relation = if direction == Direction::Callers { "from" } else { "to" };
        format!("{indent}{percent:.0}% of that is in calls {relation} {frames}")
    });
    let line = cause
        .line
        .map(|Part { what, percent }| format!("{indent}{percent:.0}% of that is at {what}"));
    Ok(path.into_iter().chain(line).collect())
}

/// The values of an entry's keys, for a sentence.
pub fn entry_name(profile: &Profile, report: &Report, entry: &Entry) -> String {
    report.cells(profile, entry).map(|cell| cell.to_string()).collect::<Vec<_>>().join(" ")
}

pub fn side_name(profile: &Profile, side: usize) -> &str {
    profile.meta.sides.get(side).map_or("", String::as_str)
}

/// Uneven runs widen every interval, and so would let anything through.
fn doubt_the_pass(profile: &Profile, report: &Report, limit: f64) -> Result<()> {
    let mut notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
    if let Some(note) = notes.find(|note| note.kind == SHORT_RUN) {
        return Err(Error::failed(format!("the gate cannot judge: {}", note.text)));
    }
    for section in &report.sections {
        for (side, &total) in (1..).zip(&section.comparisons) {
            if total.value.is_some_and(|change| change > limit) {
                stage::warn(format!(
                    "the total of {} in {} is {}, which passes only because its interval reaches \
                     under the limit; record more runs, or longer ones",
                    section.name,
                    side_name(profile, side),
                    comparison::change(total, &section.selected[side]),
                ));
            }
        }
    }
    Ok(())
}

/// Names the regressions, and fails if there are any.
pub fn verdict(regressions: &[String]) -> Result<()> {
    let Some((last, others)) = regressions.split_last() else { return Ok(()) };
    others.iter().for_each(stage::warn);
    Err(Error::gate(last))
}
