//! Making a report from rows: checking that the stream has what the query needs, and deciding which
//! series share a section.

use rustc_hash::{FxHashMap, FxHashSet};

use super::by_section::BySection;
use super::classify::Classifier;
use super::statistics;
use super::tally::tally;
use crate::events::latency;
use crate::model::{Id, Meta, Profile, SeriesId};
use crate::report::{Grouping, Key, Mode, Query, Report, Section};
use crate::{Error, Result};

/// What [`collapse`] found.
#[derive(Clone, Debug)]
pub struct Collapsed {
    /// The entries, in no particular order.
    pub report: Report,
    /// For each row, whether it adds to some entry.
    pub used: Vec<bool>,
    /// The names in the query's selections that matched nothing.
    pub unmatched: Vec<(Key, String)>,
}

/// Fails, and gives the remedy, if an earlier stage has left out what the keys of `query` need.
pub fn check_keys(query: &Query, meta: &Meta) -> Result<()> {
    let selected = query.selections.iter().map(|selection| selection.key);
    for key in query.keys.iter().copied().chain(selected) {
        check_key(key, meta, query.mode)?;
        if key.is_of_location(meta) && !key.is_internal(meta) {
            meta.omitted.check_code()?;
        }
        if key == Key::SymbolOffset {
            meta.omitted.check_addresses(None)?;
        }
    }
    Ok(())
}

/// Adds up the rows of `profile` into entries.
pub fn collapse(profile: &Profile, query: &Query) -> Result<Collapsed> {
    check_keys(query, &profile.meta)?;
    let rows = &profile.rows.rows;
    let mut sampled = vec![false; profile.meta.series.len()];
    let firsts =
        rows.iter().filter(|row| !std::mem::replace(&mut sampled[row.series.index()], true));
    firsts.take(profile.meta.series.len()).for_each(drop);
    let plans = plan_sections(&profile.meta, query.grouping, &sampled);
    let mut parts = BySection::new(profile, plans.len());
    let (mut sections, mut used) = (Vec::new(), vec![false; rows.len()]);
    let mut classifier = Classifier::new(profile, query)?;
    let mut unmatched = classifier.unmatched();
    if parts.narrows() {
        for plan in plans {
            let part = parts.of(&plan.1);
            let mut classifier = Classifier::new(part, query)?;
            let mut used_of_part = vec![false; part.rows.rows.len()];
            sections.extend(add_up(&mut classifier, plan, &mut used_of_part)?);
            let unmatched_here = classifier.unmatched();
            let unmatched_here = FxHashSet::from_iter(&unmatched_here);
            unmatched.retain(|name| unmatched_here.contains(name));
            parts
                .positions()
                .iter()
                .zip(used_of_part)
                .for_each(|(&at, is_used)| used[at] = is_used);
        }
    } else {
        for plan in plans {
            sections.extend(add_up(&mut classifier, plan, &mut used)?);
        }
        unmatched = classifier.unmatched();
    }
    let report = Report { query: query.clone(), sections, ..Report::default() };
    unmatched.retain(|(key, _)| !key.is_internal(&profile.meta));
    Ok(Collapsed { report, used, unmatched })
}

/// Adds up one section, or returns `None` if it has no cost. Rows that add to an entry are marked
/// in `used`.
fn add_up(
    classifier: &mut Classifier<'_>,
    (name, series): SectionPlan,
    used: &mut [bool],
) -> Result<Option<Section>> {
    let mut section = tally(classifier, &series, 0..used.len(), used)?;
    statistics::fill(classifier.profile, classifier.query, &series, &mut section.entries)?;
    let has_cost = section.totals.iter().any(|total| total.samples > 0 || total.period > 0);
    Ok(has_cost.then_some(Section { name, ..section }))
}

fn check_key(key: Key, meta: &Meta, mode: Mode) -> Result<()> {
    let (name, detail) = (key.name(meta), meta.detail);
    let kept = match key {
        Key::Cpu => detail.cpu,
        Key::Time => detail.time.is_some(),
        Key::Pid | Key::Tid | Key::Tgid => detail.thread_ids,
        Key::Run => detail.runs,
        _ => true,
    };
    if !kept {
        return Err(Error::usage(format!(
            "an earlier perf-collapse merged away the key `{name}`; add it to that stage's --sort or \
             --keep, and do not --omit it in perf-ingest"
        )));
    }
    if key.needs_branches() && mode != Mode::Branches {
        return Err(Error::usage(format!(
            "the key `{name}` needs branch stacks; record with `perf record -b`, and give \
             perf-collapse --branch-stack"
        )));
    }
    Ok(())
}

/// The name and the series of a section.
type SectionPlan = (String, Vec<SeriesId>);

fn plan_sections(meta: &Meta, grouping: Grouping, sampled: &[bool]) -> Vec<SectionPlan> {
    let event = |id: &SeriesId| meta.series[id.index()].event.as_str();
    let all = || (0..meta.series.len()).map(SeriesId::at);
    let source = |id| latency::source(meta, id).unwrap_or(id);
    let latency_leads = latency::leads(meta);
    let follows = |id| latency::is_series(meta, id) != latency_leads;
    if !meta.sides.is_empty() {
        let mut events: Vec<Vec<SeriesId>> = Vec::new();
        // If an event was recorded twice, the sides' first series share a section, and so do their
        // second.
        let (mut repeats, mut positions) = (FxHashMap::<_, usize>::default(), FxHashMap::default());
        let mut by_side = Vec::from_iter(all().map(|id| (meta.series[id.index()].side, id)));
        by_side.sort_unstable();
        for (side, id) in by_side {
            let repeat = repeats.entry((event(&id), side)).and_modify(|it| *it += 1).or_default();
            let position = *positions.entry((event(&id), *repeat)).or_insert(events.len());
            events.resize(events.len().max(position + 1), Vec::new());
            events[position].push(id);
        }
        // An event that some side did not record has nothing to be compared with.
        events.retain(|sides| sides.len() == meta.sides.len());
        events.sort_by_key(|sides| follows(sides[0]));
        return events.into_iter().map(|sides| (event(&sides[0]).to_owned(), sides)).collect();
    }
    let recorded = |id: SeriesId| {
        meta.series[source(id).index()].group.as_ref().filter(|_| grouping != Grouping::Apart)
    };
    let forced = grouping == Grouping::Forced && all().all(|id| recorded(id).is_none());
    let leader = |id: SeriesId| {
        if forced { SeriesId(0) } else { recorded(id).map_or(source(id), |group| group.0) }
    };
    let mut members: Vec<SeriesId> = all().filter(|id| sampled[id.index()]).collect();
    members.sort_by_key(|&id| (leader(id), follows(id)));
    let named = |members: &[SeriesId]| {
        let events = members.iter().filter(|&&id| source(id) == id);
        let events = events.map(event).collect::<Vec<_>>().join(", ");
        let name = match recorded(members[0]) {
            Some((_, group)) => format!("{group} {{ {events} }}"),
            None => events,
        };
        (name, members.to_vec())
    };
    members.chunk_by(|&a, &b| leader(a) == leader(b)).map(named).collect()
}
