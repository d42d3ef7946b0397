//! Folded stacks: frames from the root, then the period. A diff has a number for each side.

use std::io::Write;

use hists_core::Result;
use hists_core::model::{Id, Profile, SeriesId, StrId, Table};
use hists_core::report::{Cell, Nesting, Report, Section};
use hists_core::text::{FOLDED_SEMICOLON, printable};
use rustc_hash::FxHashMap;

use super::samples;

struct Stacks<'a> {
    profile: &'a Profile,
    report: &'a Report,
    names: Table<StrId, String>,
    /// By location.
    frame_names: Vec<Option<StrId>>,
    /// For each distinct list of names, the period on each side.
    periods: FxHashMap<Vec<StrId>, Vec<u128>>,
}

pub fn write(out: &mut dyn Write, profile: &Profile, report: &Report) -> Result<()> {
    let frame_names = vec![None; profile.tables.locations.len()];
    let (names, periods) = Default::default();
    let mut stacks = Stacks { profile, report, names, frame_names, periods };
    let sides = profile.meta.sides.len().max(1);
    let series = || report.sections.iter().flat_map(|section| &section.series);
    for section in &report.sections {
        // The periods of different events must never be added up.
        stacks.add(section, series().count() > sides)?;
    }
    let mut runs = vec![1; sides];
    for &id in series() {
        runs[side(profile, id)] = u128::from(samples::repetitions(profile, id));
    }
    let Stacks { names, periods, .. } = stacks;
    let text = |&name: &StrId| names[name].as_str();
    let mut lines: Vec<_> = periods.into_iter().collect();
    lines.sort_unstable_by(|(a, _), (b, _)| {
        let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        a.get(same).map(text).cmp(&b.get(same).map(text))
    });
    for (stack, periods) in lines {
        out.write_all(stack.iter().map(text).collect::<Vec<_>>().join(";").as_bytes())?;
        for (period, runs) in periods.iter().zip(&runs) {
            write!(out, " {}", (period + runs / 2) / runs)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

impl Stacks<'_> {
    /// Each stack starts with its event, if `name_events` is set, and the values of its groups.
    fn add(&mut self, section: &Section, name_events: bool) -> Result<()> {
        let Self { profile, report, names, frame_names, periods } = self;
        let keys = &report.query.keys;
        let group_keys = match report.layout.nesting {
            Nesting::Flat => &[],
            Nesting::GroupBy(leading) => &keys[..leading as usize],
            Nesting::Hierarchy => &keys[..keys.len() - 1],
        };
        let mut name = |text: &str| names.intern(printable(text).replace(';', FOLDED_SEMICOLON));
        let mut stack = Vec::new();
        samples::each(profile, report, section, |sample| {
            let series = sample.row.series;
            stack.clear();
            stack.extend(name_events.then(|| name(&profile.meta.series[series.index()].event)));
            for (&key, &value) in group_keys.iter().zip(sample.values) {
                let text = Cell::new(profile, key, value).name();
                stack.push(name(if text.is_empty() { "[unknown]" } else { &text }));
            }
            stack.extend(sample.frames.iter().rev().map(|&frame| {
                let known = &mut frame_names[frame.index()];
                *known.get_or_insert_with(|| name(&samples::frame_name(profile, frame)))
            }));
            let sides = || vec![0; profile.meta.sides.len().max(1)];
            periods.entry(stack.clone()).or_insert_with(sides)[side(profile, series)] +=
                u128::from(sample.period);
            Ok(())
        })
    }
}

fn side(profile: &Profile, series: SeriesId) -> usize {
    profile.meta.series[series.index()].side as usize
}
