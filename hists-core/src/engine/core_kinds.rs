//! Adding up the kinds of core of a hybrid processor.
//!
//! perf records `cycles` there as `cpu_core/cycles/` and `cpu_atom/cycles/`, and prints a table for
//! each. The scheduler decides which kind runs a thread, so either event alone is an arbitrary part
//! of the profile. Pictures, exports, listings and verdicts therefore use their sum.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrange::{added, arrange};
use super::collapse::collapse;
use super::filtered::{keep_dropped, take_dropped};
use crate::Result;
use crate::events::{identities, rename};
use crate::model::{Id, Profile, Series, SeriesId, Stage};
use crate::report::{Cost, Grouping, Report};

/// The series of a profile, with those that differ only in their kind of core made one.
pub struct JoinedSeries {
    /// The joined series, in the order of their first parts.
    pub series: Vec<Series>,
    /// For each series of the profile, the joined series that it is a part of.
    pub ids: Vec<SeriesId>,
}

impl JoinedSeries {
    /// `None` if no event of the profile was counted on several kinds of core.
    pub fn of(profile: &Profile) -> Option<Self> {
        let (old, identities) = (&profile.meta.series, identities(profile));
        if identities.iter().all(|identity| identity.core_kind.is_none()) {
            return None;
        }
        // An event that was recorded twice, say with two periods, stays two events.
        let mut occurrences: FxHashMap<_, usize> = FxHashMap::default();
        let mut kinds: FxHashMap<_, (&str, FxHashSet<_>)> = FxHashMap::default();
        let mut events = Vec::new();
        for (series, identity) in old.iter().zip(&identities) {
            let counts = (&identity.counters[0], identity.levels, &identity.unit);
            let occurrence = occurrences.entry((counts, series.side, &identity.core_kind));
            let event = (counts, *occurrence.and_modify(|count| *count += 1).or_default());
            let first_seen = (identity.name_on_all_cores.as_str(), FxHashSet::default());
            kinds.entry(event).or_insert(first_seen).1.insert(&identity.core_kind);
            events.push(event);
        }
        if kinds.values().all(|(_, kinds)| kinds.len() == 1) {
            return None;
        }
        let (mut joined, mut known) = (Self { series: vec![], ids: vec![] }, FxHashMap::default());
        for (part, event) in old.iter().zip(events) {
            let id = *known.entry((event, part.side)).or_insert_with(|| {
                let (common_name, kinds) = &kinds[&event];
                let event = if kinds.len() > 1 { common_name } else { part.event.as_str() };
                joined.series.push(Series { event: event.to_owned(), ..part.clone() });
                SeriesId::at(joined.series.len() - 1)
            });
            joined.series[id.index()].call_stacks |= part.call_stacks;
            joined.series[id.index()].branch_stacks |= part.branch_stacks;
            joined.ids.push(id);
        }
        for (leader, _) in joined.series.iter_mut().filter_map(|series| series.group.as_mut()) {
            *leader = joined.ids[leader.index()];
        }
        Some(joined)
    }

    /// Replaces the profile's series with the joined ones. Its report, if it has one, becomes
    /// invalid.
    pub fn apply(&self, profile: &mut Profile) -> Result<()> {
        let mut dropped = take_dropped(profile)?;
        for (part, id) in self.ids.iter().enumerate() {
            rename(profile, SeriesId::at(part), &self.series[id.index()].event);
        }
        profile.meta.series.clone_from(&self.series);
        for row in profile.rows.rows.iter_mut().chain(&mut dropped.rows) {
            row.series = self.ids[row.series.index()];
        }
        keep_dropped(profile, &dropped)
    }
}

/// Joins the kinds of core in a profile, and makes its report anew from the rows. `--no-group`,
/// which asks for every event by itself, prevents that.
pub fn join_core_kinds(profile: &mut Profile, report: &mut Report) -> Result<()> {
    if report.query.grouping == Grouping::Apart || profile.rows.rows.is_empty() {
        return Ok(());
    }
    let Some(joined) = JoinedSeries::of(profile) else { return Ok(()) };
    // The totals include what filters have taken out of the rows.
    let mut totals: Vec<Option<Cost>> = vec![None; joined.series.len()];
    for section in &report.sections {
        for (part, total) in section.series.iter().zip(&section.totals) {
            let sum = &mut totals[joined.ids[part.index()].index()];
            *sum = Some(added(&sum.unwrap_or_default(), total)?);
        }
    }
    joined.apply(profile)?;
    report.sections = collapse(profile, &report.query)?.report.sections;
    report.sections.retain(|it| it.series.iter().any(|series| totals[series.index()].is_some()));
    for section in &mut report.sections {
        for (series, total) in section.series.iter().zip(&mut section.totals) {
            // The report may have had a table for only one of the kinds.
            *total = totals[series.index()].filter(|it| it.period > total.period).unwrap_or(*total);
        }
    }
    if profile.meta.stage == Stage::Sorted { arrange(profile, report) } else { Ok(()) }
}
