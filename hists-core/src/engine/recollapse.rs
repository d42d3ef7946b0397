//! Making a report with other keys from a profile that has already been filtered and collapsed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrange::{added, arrange, sum};
use super::collapse;
use crate::model::{Id, Profile, Series};
use crate::report::{Children, Cost, Entry, Grouping, Key, Mode, Query, Report, Value};
use crate::{Error, Result};

/// The total of each series from before filters dropped any rows. Percentages remain shares of
/// these totals.
pub struct Totals(Vec<Option<Cost>>);

impl Totals {
    /// The totals of all rows of `profile`, as `mode` counts them.
    pub fn of_rows(profile: &Profile, mode: Mode) -> Result<Self> {
        let (keys, children, grouping) = (vec![Key::Comm], Children::Off, Grouping::Apart);
        let plain = Query { keys, mode, children, grouping, ..Query::default() };
        Ok(Self::of_report(profile, &collapse(profile, &plain)?.report))
    }

    fn of_report(profile: &Profile, report: &Report) -> Self {
        let mut totals = vec![None; profile.meta.series.len()];
        for section in &report.sections {
            for (series, total) in section.series.iter().zip(&section.totals) {
                totals[series.index()] = Some(*total);
            }
        }
        Self(totals)
    }

    /// Adds up the totals of each side, for a profile whose `series` have been joined into one for
    /// each side.
    pub fn join_by_side(&mut self, series: &[Series]) -> Result<()> {
        let sides = series.iter().map(|series| series.side as usize + 1).max().unwrap_or(0);
        let apart = std::mem::replace(&mut self.0, vec![None; sides]);
        for (series, total) in series.iter().zip(apart) {
            let joined = self.0[series.side as usize].get_or_insert_default();
            *joined = added(joined, &total.unwrap_or_default())?;
        }
        Ok(())
    }

    /// Adds the totals of other rows that have the same series.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        for (total, more) in self.0.iter_mut().zip(&other.0) {
            if let Some(more) = more {
                *total = Some(added(&total.unwrap_or_default(), more)?);
            }
        }
        Ok(())
    }

    /// Replaces the totals of `report` with these.
    pub fn restore(&self, report: &mut Report) {
        for section in &mut report.sections {
            for (series, total) in section.series.iter().zip(&mut section.totals) {
                *total = self.0[series.index()].unwrap_or(*total);
            }
        }
    }
}

/// Collapses the rows of `profile` by `query`, and gives the result the totals and the layout of
/// `old`. The entries are not yet arranged.
pub fn recollapse(profile: &Profile, old: &Report, query: &Query) -> Result<Report> {
    let mut report = Report { layout: old.layout.clone(), ..collapse(profile, query)?.report };
    Totals::of_report(profile, old).restore(&mut report);
    Ok(report)
}

/// Makes an arranged report with other `keys` from the flat report `old`. If a script has edited
/// the entries, they no longer match the rows, so the entries themselves are merged.
pub fn rekey(profile: &Profile, old: &Report, keys: Vec<Key>) -> Result<Report> {
    let query = Query { keys, ..old.query.clone() };
    let mut report = match is_edited(profile, old)? {
        true => merge_entries(profile, old, query)?,
        false => recollapse(profile, old, &query)?,
    };
    arrange(profile, &mut report)?;
    Ok(report)
}

/// An entry's section, its values, and its numbers for each series.
type EntryNumbers<'a> = (u32, &'a [Value], Vec<[u64; 3]>);

fn is_edited(profile: &Profile, report: &Report) -> Result<bool> {
    fn entries(report: &Report) -> FxHashSet<EntryNumbers<'_>> {
        let numbers = |cost: &Cost| [cost.samples, cost.period, cost.children];
        let of_sections = report.sections.iter().flat_map(|section| {
            section.entries.iter().map(move |entry| {
                (section.series[0].0, &entry.values[..], entry.costs.iter().map(numbers).collect())
            })
        });
        of_sections.collect()
    }
    let mut unedited = recollapse(profile, report, &report.query)?;
    arrange(profile, &mut unedited)?;
    Ok(entries(&unedited) != entries(report))
}

fn merge_entries(profile: &Profile, old: &Report, query: Query) -> Result<Report> {
    let position = |key: &Key| {
        old.query.keys.iter().position(|known| known == key).ok_or_else(|| {
            Error::usage(format!(
                "the entries have no key `{}`; add it to perf-collapse --sort",
                key.name(&profile.meta)
            ))
        })
    };
    let positions = query.keys.iter().map(position).collect::<Result<Vec<_>>>()?;
    // One sample is in the Children of several functions, so their Children cannot be added. It has
    // only one command, so the Children of different commands can.
    let keeps_frames_apart = query.keys.contains(&Key::Symbol)
        || old.query.keys.iter().all(|key| !key.is_of_location(&profile.meta));
    let mut report = Report { query, ..old.clone() };
    if !keeps_frames_apart {
        report.query.children = Children::Off;
    }
    for section in &mut report.sections {
        let mut alike: FxHashMap<Vec<Value>, Vec<Entry>> = FxHashMap::default();
        for entry in std::mem::take(&mut section.entries) {
            let values = positions.iter().map(|&at| entry.values[at]).collect();
            alike.entry(values).or_default().push(entry);
        }
        for (values, members) in alike {
            let mut merged =
                Entry { values, ..sum(&members, section.series.len(), &profile.meta)? };
            for (position, cost) in merged.costs.iter_mut().enumerate() {
                let total = |part: fn(&Cost) -> u64| {
                    let parts = members.iter().map(|member| part(&member.costs[position]));
                    parts.fold(0, u64::saturating_add)
                };
                (cost.children_samples, cost.children) = match keeps_frames_apart {
                    true => (total(|cost| cost.children_samples), total(|cost| cost.children)),
                    false => (cost.samples, cost.period),
                };
            }
            if merged.costs.iter().any(|cost| cost.children_samples > 0 || cost.children > 0) {
                section.entries.push(merged);
            }
        }
    }
    Ok(report)
}
