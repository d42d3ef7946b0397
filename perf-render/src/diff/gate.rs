//! The regression gate, `--max-regression`, which fails a diff that is certainly slower.

use hists_core::engine::call_graph::Direction;
use hists_core::engine::diff::{SHORT_RUN, with_hidden_entries};
use hists_core::model::Profile;
use hists_core::report::{Comparison, Cost, Entry, Method, Report, Section, percent};
use hists_core::ui::Ui;
use hists_core::{Error, Result};

use super::comparison;
use super::explain::{Contribution, Explainer};
use crate::options::Options;

/// The least share of a side's total, in percent, at which a function can trip the gate.
const MIN_SHARE: f64 = 1.0;

/// An entry or a total that is slower by more than the limit, even at the low end of its interval.
pub struct Offender<'a> {
    /// `None` stands for the total.
    pub entry: Option<&'a Entry>,
    pub side: usize,
    pub comparison: Comparison,
    pub cost: &'a Cost,
}

/// The offending entries of a section, followed by the section's total if that offends too.
pub fn offenders(section: &Section, limit: f64) -> Vec<Offender<'_>> {
    let entries = section.entries.iter().map(|it| (Some(it), &it.comparisons, &it.costs));
    let mut found = Vec::new();
    for (entry, comparisons, costs) in
        entries.chain([(None, &section.comparisons, &section.selected)])
    {
        for (side, &comparison) in (1..).zip(comparisons) {
            let cost = &costs[side];
            let is_significant = percent(cost.children, section.totals[side].children) >= MIN_SHARE;
            if is_significant && comparison.interval.is_some_and(|(low, _)| low > limit) {
                found.push(Offender { entry, side, comparison, cost });
            }
        }
    }
    found
}

/// The gate's messages: a line for each offender, followed by lines that explain its change.
pub fn regressions(profile: &Profile, report: &Report, options: &Options) -> Result<Vec<String>> {
    let Some(limit) = options.max_regression else { return Ok(Vec::new()) };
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
        lines.extend(describe_offenders(profile, report, section, &offenders(section, limit))?);
    }
    if lines.is_empty() {
        check_pass_is_reliable(profile, report, limit, &options.ui)?;
    }
    Ok(lines)
}

fn describe_offenders(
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
        } else if let Some(Contribution { what: entry, percent }) = explainer.of_total(side) {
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
    let path = cause.path.map(|Contribution { what: (direction, frames), percent }| {
        let relation = if direction == Direction::Callers { "from" } else { "to" };
        format!("{indent}{percent:.0}% of that is in calls {relation} {frames}")
    });
    let line = cause.line.map(|Contribution { what, percent }| {
        format!("{indent}{percent:.0}% of that is at {what}")
    });
    Ok(path.into_iter().chain(line).collect())
}

/// An entry's key values, joined for use in a sentence.
pub fn entry_name(profile: &Profile, report: &Report, entry: &Entry) -> String {
    report.cells(profile, entry).map(|cell| cell.to_string()).collect::<Vec<_>>().join(" ")
}

pub fn side_name(profile: &Profile, side: usize) -> &str {
    profile.meta.sides.get(side).map_or("", String::as_str)
}

/// Uneven runs widen every interval, so any regression would pass. Fails if a run was cut short,
/// and warns if a total passes only because its interval is wide.
fn check_pass_is_reliable(profile: &Profile, report: &Report, limit: f64, ui: &Ui) -> Result<()> {
    let mut notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
    if let Some(note) = notes.find(|note| note.kind == SHORT_RUN) {
        return Err(Error::failed(format!("the gate cannot judge: {}", note.text)));
    }
    for section in &report.sections {
        for (side, &total) in (1..).zip(&section.comparisons) {
            if total.value.is_some_and(|change| change > limit) {
                ui.warn(format!(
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

/// Reports the regressions as warnings, and fails with the gate's status if there are any.
pub fn verdict(regressions: &[String], ui: &Ui) -> Result<()> {
    let Some((last, others)) = regressions.split_last() else { return Ok(()) };
    others.iter().for_each(|text| ui.warn_again(text));
    Err(Error::gate(last))
}
