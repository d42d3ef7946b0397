//! Putting runs on the sides of a diff, and pairing their events.

use std::path::Path;

use hists_core::model::{Meta, Profile};
use hists_core::{Error, Result, stage};

/// The sides of a diff.
pub struct Sides {
    names: Vec<String>,
    baseline_events: Vec<String>,
}

impl Sides {
    pub fn new(paths: &[&Path]) -> Self {
        Self {
            names: paths.iter().map(|path| path.display().to_string()).collect(),
            baseline_events: Vec::new(),
        }
    }

    /// Puts a run on `side`.
    pub fn assign(&mut self, run: &mut Profile, side: usize) -> Result<()> {
        let meta = &mut run.meta;
        if !meta.sides.is_empty() {
            return Err(Error::usage(
                "it is a diff already; leave out --diff to give it other keys",
            ));
        }
        meta.sides.clone_from(&self.names);
        meta.runs.iter_mut().for_each(|run| run.side = side as u32);
        let own: Vec<String> = meta.series.iter().map(|series| series.event.clone()).collect();
        for series in &mut meta.series {
            (series.side, series.group) = (side as u32, None);
            let alike =
                |known: &&String| !own.contains(known) && bare(known) == bare(&series.event);
            if self.baseline_events.contains(&series.event) {
                continue;
            } else if side == 0 {
                self.baseline_events.push(series.event.clone());
            } else if let Some(known) = self.baseline_events.iter().find(alike) {
                stage::warn(format!(
                    "{}: its {} is compared with {known}",
                    self.names[side], series.event
                ));
                series.event.clone_from(known);
            }
        }
        let shared = side == 0
            || meta.series.iter().any(|series| self.baseline_events.contains(&series.event));
        shared.then_some(()).ok_or_else(|| {
            Error::failed(format!(
                "it has none of the baseline's events; record {}",
                self.baseline_events.join(", ")
            ))
        })
    }
}

/// An event without its modifiers, as perf diff pairs them.
fn bare(event: &str) -> &str {
    let are_modifiers =
        |letters: &str| letters.chars().all(|letter| "ukhIGHpPSDWe".contains(letter));
    event
        .rsplit_once(':')
        .filter(|(_, letters)| are_modifiers(letters))
        .map_or(event, |(name, _)| name)
}

/// What a diff cannot compare.
pub fn warnings(meta: &Meta) -> Vec<String> {
    let mut warnings = Vec::new();
    for (side, name) in (0..).zip(&meta.sides) {
        let has = |event: &str| {
            meta.series.iter().any(|series| series.side == side && series.event == event)
        };
        let lacking = meta.series.iter().filter(|series| !has(&series.event));
        warnings.extend(
            lacking.map(|series| {
                format!("{name} lacks the event {}, which is left out", series.event)
            }),
        );
    }
    warnings.dedup();
    if !meta.detail.runs {
        warnings.push("a side's runs were merged into one, so their spread is unknown; concatenate them instead".into());
    }
    warnings
}

#[test]
fn a_tracepoint_has_no_modifiers() {
    assert_eq!([bare("cycles:uP"), bare("sched:sched_switch")], ["cycles", "sched:sched_switch"]);
}
