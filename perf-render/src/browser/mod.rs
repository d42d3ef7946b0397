//! The terminal browser.
//!
//! A `Browser` lasts for the whole session, and stores the user's choices by name, because ids
//! change between ticks. A [`View`] shows one section of one report, and is rebuilt for each tick,
//! zoom or event.

mod annotate;
mod command_line;
mod details;
mod draw;
mod feed;
mod flame;
mod folds;
mod function_name;
mod grid;
mod keys;
mod narrow;
mod outline;
mod overrides;
mod state;
mod strip;
mod view;

use std::io::Write;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use hists_core::report::{Cost, Query, Report, Section};
use hists_core::stream::{Ending, Source};
use hists_core::terminal::{Input, Overlay};
use hists_core::{Result, stage};

use self::feed::{Feed, LoadedRun};
use self::overrides::{OverriddenRun, ViewOverrides};
use self::state::{Browser, Modal, Next};
use self::view::View;
use crate::options::Options;
use crate::text;

/// How often to look for a new tick.
const POLL: Duration = Duration::from_millis(100);

/// Runs the browser. The final report of a live run that Ctrl-C ends is printed to `out` as text.
pub fn run(source: Box<dyn Source>, out: &mut dyn Write, options: &Options) -> Result<()> {
    let mut feed = Feed::start(source, options)?;
    let worth_a_screen =
        |run: &Arc<LoadedRun>| run.ending == Ending::Tick || !run.report.sections.is_empty();
    let first = feed.runs().into_iter().next().filter(worth_a_screen);
    if let Some(first) = first.filter(|_| !options.ui.is_interrupted()) {
        let options = &options.with_presets(&first.profile.meta);
        let mut browser = Browser::new(first, &mut feed, options)?;
        let interrupted = browser.browse()? == Next::Interrupted;
        if !interrupted && browser.feed.is_live() && options.stream.is_none() {
            // A recorder whose target is idle would take long to notice that its reader has gone.
            browser.screen.interrupt_pipeline()?;
        }
        let Browser { screen, live, command_lines, .. } = browser;
        drop(screen);
        command_lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        if !interrupted || !live {
            return Ok(());
        }
    }
    feed.finish()?;
    for run in feed.runs() {
        if run.report.sections.is_empty() {
            options.ui.warn("the profile has no samples");
        }
        text::write(out, &run.profile, &run.report, &options.with_presets(&run.profile.meta))?;
    }
    Ok(())
}

impl Browser<'_> {
    fn browse(&mut self) -> Result<Next> {
        let mut wanted = self.overrides.clone();
        loop {
            let run = Arc::clone(&self.run);
            let overridden = match wanted.apply(&run.profile, &run.report) {
                Ok(overridden) => overridden,
                Err(error) => {
                    self.modal =
                        Some(Modal::Text(Overlay::new("Not possible", [error.to_string()])));
                    // The last overrides that worked may not fit another run.
                    wanted = if wanted == self.overrides {
                        ViewOverrides::default()
                    } else {
                        self.overrides.clone()
                    };
                    continue;
                }
            };
            self.overrides = wanted.clone();
            self.narrowed_from.truncate(wanted.steps.len());
            match self.show_sections(&run, &overridden)? {
                Next::Switch => {}
                Next::Apply(overrides) => wanted = overrides,
                end => return Ok(end),
            }
        }
    }

    /// Shows the sections of `overridden` until the user changes the overrides or the run changes.
    fn show_sections(
        &mut self,
        run: &Arc<LoadedRun>,
        overridden: &OverriddenRun<'_>,
    ) -> Result<Next> {
        let (report, no_samples) = (&*overridden.report, no_samples());
        let query = Query { keys: Vec::new(), ..report.query.clone() };
        let keyless = Report { query, ..Report::default() };
        loop {
            let chosen = report.sections.iter().find(|section| section.name == self.event);
            let section = chosen.or(report.sections.first()).unwrap_or(&no_samples);
            let mut view = View::new(&run.profile, overridden, &keyless, section, self)?;
            let next = self.show_and_prepare(&mut view)?;
            if self.settings.selection.is_empty() {
                view.outline.remember(&mut self.settings);
            }
            if next != Next::Switch || !Arc::ptr_eq(run, &self.run) {
                return Ok(next);
            }
        }
    }

    /// Builds the call graph in the background, so that the first unfolding is instant. Leaving the
    /// view must wait for that work, so it starts after a short delay, and never in a live run.
    fn show_and_prepare(&mut self, view: &mut View<'_>) -> Result<Next> {
        let Some(calls) = view.outline.calls.clone().filter(|_| !self.live) else {
            return self.show(view);
        };
        let direction = self.settings.direction;
        thread::scope(|scope| {
            let (_shown, ended) = mpsc::channel::<()>();
            let prepare = move || {
                if ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    calls.prepare(direction);
                }
            };
            // Without the thread, the tree is built when it is needed.
            stage::new_thread().and_then(|it| it.spawn_scoped(scope, prepare)).ok();
            self.show(view)
        })
    }

    fn show(&mut self, view: &mut View<'_>) -> Result<Next> {
        let mut stale = true;
        loop {
            // Pending keys are handled before drawing, so that a held key does not lag.
            let input = match self.screen.input(Some(Duration::ZERO))? {
                Input::Idle => {
                    if std::mem::take(&mut stale) {
                        self.draw(view)?;
                    }
                    self.screen.input(Some(POLL))?
                }
                waiting => waiting,
            };
            match input {
                Input::Interrupted => return Ok(Next::Interrupted),
                Input::Key(key) if let Some(next) = self.key(key, view)? => return Ok(next),
                Input::Key(_) | Input::Redraw => stale = true,
                Input::Idle => {}
            }
            self.feed.check()?;
            if std::mem::replace(&mut self.live, self.feed.is_live()) != self.live {
                // The earlier stages have ended, and may have printed messages over the screen.
                self.screen.retake()?;
                stale = true;
            }
            let latest = self.feed.runs().swap_remove(self.run_number);
            if !self.paused && !Arc::ptr_eq(&latest, &self.run) {
                self.run = latest;
                return Ok(Next::Switch);
            }
        }
    }
}

/// A placeholder section for a live run that has no samples yet.
fn no_samples() -> Section {
    let nothing = vec![Cost::default()];
    Section {
        name: "any event".into(),
        totals: nothing.clone(),
        selected: nothing,
        ..Section::default()
    }
}
