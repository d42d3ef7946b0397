//! `--max-regression`.

use hists_core::model::Profile;
use hists_core::report::{Comparison, Cost, Method, Report, percent};
use hists_core::{Error, Result, stage};

use crate::comparison;

/// The least share of a side's total, in percent, at which a function can trip the gate.
const REAL_WEIGHT: f64 = 1.0;

/// A line for each thing that is slower by more than `limit` percent, even at the low end of its
/// interval.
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
    let mut lines = Vec::new();
    for section in &report.sections {
        let mut judge = |what: &dyn Fn() -> String, comparisons: &[Comparison], costs: &[Cost]| {
            for (side, &comparison) in (1..).zip(comparisons) {
                let weighs =
                    percent(costs[side].children, section.totals[side].children) >= REAL_WEIGHT;
                if weighs && comparison.interval.is_some_and(|(low, _)| low > limit) {
                    let name = profile.meta.sides.get(side).map_or("", String::as_str);
                    let change = comparison::change(comparison, &costs[side]);
                    lines.push(format!(
                        "{} is slower in {name}: {} {change}",
                        what(),
                        section.name
                    ));
                }
            }
        };
        for entry in &section.entries {
            let names = || {
                report
                    .cells(profile, entry)
                    .map(|cell| cell.to_string())
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            judge(&names, &entry.comparisons, &entry.costs);
        }
        judge(&|| "the total".to_owned(), &section.comparisons, &section.selected);
    }
    Ok(lines)
}

/// Names the regressions, and fails if there are any.
pub fn verdict(regressions: &[String]) -> Result<()> {
    let Some((last, others)) = regressions.split_last() else { return Ok(()) };
    others.iter().for_each(stage::warn);
    Err(Error::gate(last))
}
