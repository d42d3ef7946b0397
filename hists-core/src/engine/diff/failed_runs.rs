//! Detecting the runs of a diff that failed or ended early. Such a run looks fast. It would lower
//! its side's mean and raise its variance, and both can hide a regression.

use crate::engine::JoinedSeries;
use crate::model::*;

/// The kind of note which says that a run without samples was left out.
pub const EMPTY_RUN: &str = "empty-run";
/// The kind of note which says that a run has far less cost than the others of its side.
pub const SHORT_RUN: &str = "short-run";

/// A run is short if its cost is less than this fraction of its side's median.
const SHORT: f64 = 0.5;
/// A series can show that a run is short only if the median run has this many samples, so that
/// chance is ruled out.
const ENOUGH_SAMPLES: u64 = 100;

/// The period and the samples of one series in one run.
type RunCost = (u64, u64);

/// Removes the empty runs from a diff, and adds a note about each empty or short run. Returns the
/// texts of those notes.
pub fn vet_runs(profile: &mut Profile) -> Vec<String> {
    let meta = &profile.meta;
    // A run that never left one kind of core has not failed on the other.
    let joined = JoinedSeries::of(profile);
    let series = joined.as_ref().map_or(&meta.series, |joined| &joined.series);
    let mut costs = vec![vec![RunCost::default(); series.len()]; meta.runs.len()];
    for row in &profile.rows.rows {
        let Some(run) = profile.tables.threads[row.thread].run else { return Vec::new() };
        let id = joined.as_ref().map_or(row.series, |joined| joined.ids[row.series.index()]);
        let (period, samples) = &mut costs[run.index()][id.index()];
        *period = period.saturating_add(row.period);
        *samples = samples.saturating_add(row.count);
    }
    let mut kept = vec![true; meta.runs.len()];
    let mut notes = Vec::new();
    for (side, name) in (0..).zip(&meta.sides) {
        let runs: Vec<usize> = (0..kept.len()).filter(|&run| meta.runs[run].side == side).collect();
        let has_rows = |run: usize| costs[run].iter().any(|&cost| cost != RunCost::default());
        let Some(&first) = runs.iter().find(|&&run| has_rows(run)) else { continue };
        let usual = median_costs(runs.iter().filter(|&&run| has_rows(run)).map(|&run| &costs[run]));
        for (number, &run) in (1..).zip(&runs) {
            // If the recording had samples, a filter has removed them, and zero is this run's true
            // cost.
            let had_samples = meta.runs[run].span.is_some_and(|(_, last)| last > 0);
            if !has_rows(run) && !had_samples {
                kept[run] = false;
                let text = format!("run {number} of {name} has no samples, so it is left out");
                notes.push((first, Note { kind: EMPTY_RUN.into(), text, severe: false }));
            } else if let Some((short, part)) = shortfall(&costs[run], &usual) {
                let text = format!(
                    "run {number} of {name} has {:.0}% of the usual run's {}; if it ended early, \
                     record it again or leave it out",
                    100.0 * part,
                    series[short].event
                );
                notes.push((run, Note { kind: SHORT_RUN.into(), text, severe: true }));
            }
        }
    }
    let texts = notes.iter().map(|(_, note)| note.text.clone()).collect();
    notes.into_iter().for_each(|(run, note)| profile.meta.runs[run].notes.push(note));
    if kept.contains(&false) {
        retain_runs(profile, &kept);
    }
    texts
}

/// For each series, the cost of the median run, or of the greater of the middle two.
fn median_costs<'a>(runs: impl Iterator<Item = &'a Vec<RunCost>>) -> Vec<RunCost> {
    let runs: Vec<_> = runs.collect();
    let median = |series: usize| {
        let mut costs: Vec<RunCost> = runs.iter().map(|costs| costs[series]).collect();
        *costs.select_nth_unstable(runs.len() / 2).1
    };
    (0..runs[0].len()).map(median).collect()
}

/// If a run is short in every series that has enough samples, returns one such series and the run's
/// fraction of the median cost. One event alone, such as cache misses, may well vary that much.
fn shortfall(costs: &[RunCost], usual: &[RunCost]) -> Option<(usize, f64)> {
    let reliable = (0..costs.len()).filter(|&series| usual[series].1 >= ENOUGH_SAMPLES);
    let parts: Vec<_> =
        reliable.map(|series| (series, costs[series].0 as f64 / usual[series].0 as f64)).collect();
    // An event without any cost was not recorded in this run, which spoils the comparison just as
    // much.
    let missing = parts.iter().find(|&&(_, part)| part == 0.0);
    missing.or(parts.first().filter(|_| parts.iter().all(|&(_, part)| part < SHORT))).copied()
}

/// Removes the runs that are not `kept`, and renumbers the others. No row may belong to a removed
/// run.
fn retain_runs(profile: &mut Profile, kept: &[bool]) {
    let Profile { meta, tables, .. } = profile;
    let mut moved = Vec::new();
    for (run, &kept) in std::mem::take(&mut meta.runs).into_iter().zip(kept) {
        moved.push(kept.then(|| RunId::at(meta.runs.len())));
        meta.runs.extend(kept.then_some(run));
    }
    for thread in tables.threads.items_mut() {
        thread.run = thread.run.and_then(|run| moved[run.index()]);
    }
    let names = std::mem::take(&mut tables.last_names).into_iter();
    tables.last_names =
        names.filter_map(|((run, id), name)| Some(((moved[run.index()]?, id), name))).collect();
}
