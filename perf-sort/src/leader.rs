//! Orders a table by a series other than its first, for `--group-sort-idx` and for latency.
//!
//! The engine always orders by a section's first series. To order by the third, that one is moved
//! to the front while the entries are arranged, and moved back afterwards.

use hists_core::Result;
use hists_core::events::latency;
use hists_core::model::Meta;
use hists_core::report::{Field, Report, Section};

use crate::options::{Options, order_step};

/// Calls `arrange` while each section starts with the series that is to order it.
pub fn with_leaders(
    report: &mut Report,
    options: &Options,
    meta: &Meta,
    arrange: impl FnOnce(&mut Report) -> Result<()>,
) -> Result<()> {
    let leaders = Vec::from_iter(report.sections.iter().map(|it| leader(it, options, meta)));
    let swap_all = |report: &mut Report| {
        let sections = report.sections.iter_mut().zip(&leaders);
        sections.filter(|(_, leader)| **leader > 0).for_each(|(it, &leader)| swap(it, leader));
    };
    swap_all(report);
    arrange(report)?;
    swap_all(report);
    Ok(())
}

/// The position of the series that orders `section`. As in perf, an index that a group lacks
/// stands for its first event.
fn leader(section: &Section, options: &Options, meta: &Meta) -> usize {
    // The series of a diff's section are its sides.
    if !meta.sides.is_empty() {
        return 0;
    }
    let is_latency = |position: usize| latency::is_series(meta, section.series[position]);
    let of_step = |step: &String| {
        let name = order_step(step).0;
        let is_number = || !matches!(Field::parse(name, meta), Ok(Field::Key(_)));
        latency::field(name, meta).map(|_| true).or_else(|| is_number().then_some(false))
    };
    let by_latency = options.order_by.iter().find_map(of_step);
    let events = (0..section.series.len())
        .filter(|&position| is_latency(position) == by_latency.unwrap_or_else(|| is_latency(0)));
    let events = Vec::from_iter(events);
    events.get(options.group_sort_idx.unwrap_or(0)).or(events.first()).copied().unwrap_or(0)
}

fn swap(section: &mut Section, other: usize) {
    section.series.swap(0, other);
    section.totals.swap(0, other);
    section.selected.swap(0, other);
    for entry in &mut section.entries {
        entry.costs.swap(0, other);
        for measured in &mut entry.measures {
            if [0, other as u32].contains(&measured.index) {
                measured.index = other as u32 - measured.index;
            }
        }
        entry.measures.sort_by_key(|measured| (measured.index, measured.column));
    }
}
