//! One section of one report, ready to draw, and what is selected in it.

use std::borrow::Cow;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::{Report, Section};

use super::flame::Flame;
use super::function_name::FunctionName;
use super::grid::Grid;
use super::outline::{Item, Line, Outline};
use super::overrides::OverriddenRun;
use super::state::Browser;
use super::strip::Strip;
use crate::calls::{CallPath, Calls};
use crate::columns::Columns;
use crate::overview::activity::Clock;

pub struct View<'a> {
    pub profile: &'a Profile,
    pub report: &'a Report,
    pub section: &'a Section,
    pub outline: Outline<'a>,
    pub grid: Grid<'a>,
    /// `None` without call stacks.
    pub flame: Option<Flame<'a>>,
    /// `None`, like the strip, unless the rows have times.
    pub clock: Option<Clock<'a>>,
    pub strip: Option<Strip<'a>>,
}

/// A line of the table, or a bar of the flame graph.
pub enum Selected<'v> {
    Entry(&'v Item<'v>),
    Call(&'v CallPath, &'v Calls<'v>),
}

impl<'a> View<'a> {
    /// `whole` is the run's unfiltered profile. `keyless` has the report's query without its keys,
    /// for the flame graph.
    pub(super) fn new(
        whole: &'a Profile,
        overridden: &'a OverriddenRun<'a>,
        keyless: &'a Report,
        section: &'a Section,
        browser: &mut Browser<'_>,
    ) -> Result<Self> {
        let (profile, report) = (overridden.profile(), &*overridden.report);
        let sampled = !section.entries.is_empty();
        let calls =
            |report| sampled.then(|| Calls::new(profile, report, section, browser.options))?;
        let mut outline = Outline::new(profile, report, section, calls(report));
        let mut flame = calls(keyless).map(|calls| Flame::new(calls, section));
        outline.list(&mut browser.settings)?;
        if let Some(flame) = flame.as_mut().filter(|_| browser.shows_flame) {
            flame.follow(&browser.flame)?;
        }
        let mut options = Cow::Borrowed(browser.options);
        if browser.overrides.keys.is_some() {
            // `-F` may name keys that the user has just replaced.
            options.to_mut().fields.clear();
        }
        let grid = Grid::new(Columns::new(profile, report, section, &options)?, &outline);
        let clock = Clock::of(whole);
        // A time range without samples has no section, but the strip is needed to leave that range.
        let mut sections = [section].into_iter().chain(&browser.run.report.sections);
        let timed = sections.find(|section| !section.series.is_empty());
        let strip = clock
            .zip(timed)
            .map(|(clock, section)| {
                Strip::new(clock, &overridden.at_any_time, &report.query, section)
            })
            .transpose()?;
        Ok(Self { profile, report, section, outline, grid, flame, clock, strip })
    }
}

impl Browser<'_> {
    /// The table's selected line, even while the flame graph is shown.
    pub(super) fn line<'v>(&self, view: &'v View<'_>) -> Option<&'v Line> {
        view.outline.lines.get(self.settings.cursor.selected)
    }

    pub(super) fn selected<'v>(&self, view: &'v View<'_>) -> Option<Selected<'v>> {
        if self.shows_flame {
            let flame = view.flame.as_ref()?;
            return Some(Selected::Call(flame.selected()?, &flame.calls));
        }
        let line = self.line(view)?;
        Some(match line.call.as_ref().zip(view.outline.calls.as_ref()) {
            Some((call, calls)) => Selected::Call(call, calls),
            None => Selected::Entry(&view.outline.items[line.item]),
        })
    }

    pub(super) fn function(&self, view: &View<'_>) -> Option<FunctionName> {
        match self.selected(view)? {
            Selected::Entry(item) => FunctionName::of_entry(item.entry),
            Selected::Call(call, _) => FunctionName::at(view.profile, call.location),
        }
    }
}
