//! Keeps a live run's entries from tick to tick. Self and Children are sums over rows, so each tick
//! only needs to add up its own rows.

use hists_core::engine::collapse;
use hists_core::model::{Profile, Rows};
use hists_core::report::{Cost, Key, Query, Report, Section};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct RunningReport(Option<Report>);

impl RunningReport {
    /// Whether entries can be updated incrementally. Measures cannot, and nor can keys that show a
    /// thread's last name, which may still change.
    pub fn suits(profile: &Profile, query: &Query) -> bool {
        let is_of_task = |key: &Key| matches!(key, Key::Pid | Key::Tid | Key::Tgid);
        profile.rows.measures.is_empty() && !query.keys.iter().any(is_of_task)
    }

    /// The report of `profile`. `arrived` holds the rows added since the last call, or is `None` if
    /// more has changed, in which case all rows are added up again.
    pub fn update(
        &mut self,
        profile: &mut Profile,
        query: &Query,
        arrived: Option<Rows>,
    ) -> Result<Report> {
        let mut updated = None;
        if let Some((mut report, arrived)) =
            self.0.take().filter(|it| it.query == *query).zip(arrived)
        {
            let all = std::mem::replace(&mut profile.rows, arrived);
            let added = collapse(profile, query);
            profile.rows = all;
            updated = add_report(&mut report, added?.report)?.then_some(report);
        }
        let report = match updated {
            Some(report) => report,
            None => collapse(profile, query)?.report,
        };
        Ok(self.0.insert(report).clone())
    }

    /// Discards the report, after a tick that was added up without it.
    pub fn forget(&mut self) {
        self.0 = None;
    }
}

/// Returns false if `added` has a new section, since a new event may reorder the tables and
/// columns.
fn add_report(report: &mut Report, added: Report) -> Result<bool> {
    for new in added.sections {
        match report.sections.iter_mut().find(|section| section.series == new.series) {
            Some(section) => add_section(section, new)?,
            None => return Ok(false),
        }
    }
    Ok(true)
}

fn add_section(section: &mut Section, new: Section) -> Result<()> {
    add_costs(&mut section.totals, &new.totals)?;
    add_costs(&mut section.selected, &new.selected)?;
    let positions = new.entries.iter().enumerate().map(|(at, entry)| (&entry.values[..], at));
    let positions: FxHashMap<_, _> = positions.collect();
    let mut is_known = vec![false; new.entries.len()];
    for entry in &mut section.entries {
        if let Some(&at) = positions.get(&entry.values[..]) {
            add_costs(&mut entry.costs, &new.entries[at].costs)?;
            entry.depth = entry.depth.max(new.entries[at].depth);
            is_known[at] = true;
        }
    }
    let entries = new.entries.into_iter().zip(is_known);
    section.entries.extend(entries.filter_map(|(entry, is_known)| (!is_known).then_some(entry)));
    Ok(())
}

fn add_costs(sums: &mut [Cost], costs: &[Cost]) -> Result<()> {
    let add = |a: u64, b| a.checked_add(b).ok_or_else(Error::overflow);
    for (sum, cost) in sums.iter_mut().zip(costs) {
        *sum = Cost {
            samples: add(sum.samples, cost.samples)?,
            period: add(sum.period, cost.period)?,
            kernel: add(sum.kernel, cost.kernel)?,
            user: add(sum.user, cost.user)?,
            children_samples: add(sum.children_samples, cost.children_samples)?,
            children: add(sum.children, cost.children)?,
        };
    }
    Ok(())
}
