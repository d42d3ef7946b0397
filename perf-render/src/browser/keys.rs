//! The key bindings. A key that perf's browser has does the same here.

use hists_core::Result;
use hists_core::terminal::{Overlay, Prompt, Typed};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::flame::FlameSettings;
use super::folds::Unfold;
use super::outline::{Settings, State};
use super::overrides::{Narrowing, StackFilter, ViewOverrides};
use super::state::{Browser, Modal, Next};
use super::strip::TimeChoice;
use super::view::View;
use crate::calls::Direction;
use crate::overview::activity::NO_TIMES;

const NO_STACKS: &str = "No call graph; record with `perf-hists record`";

const HELP: [(&str, &str); 27] = [
    ("↑ ↓ PgUp PgDn Home End", "move"),
    ("+ Enter", "expand or fold this line"),
    ("→ ←", "expand; fold, or go to the line above this branch"),
    ("e c", "expand or fold all beneath this line"),
    ("E C", "expand or fold everything"),
    ("x", "switch between callers (←) and callees (→)"),
    ("g", "switch between the table and the flame graph"),
    ("Enter - Esc", "in the flame graph: zoom to this bar; out by one; all out"),
    ("F I X", "focus on, ignore or hide this function"),
    ("R K", "start stacks at this function; keep only the frames that match"),
    ("O Z", "charge libraries to your own code; fold recursion"),
    ("T", "choose a time in the activity strip"),
    ("t", "zoom to this thread or command, or out again"),
    ("d", "zoom to this object, or out again"),
    ("/", "filter by name"),
    ("Esc", "clear the filter, or undo the last zoom, time or change to the stacks"),
    ("s", "change the sort keys"),
    ("H", "switch the hierarchy on or off"),
    ("Tab Shift-Tab", "next or previous event"),
    ("a", "annotate this function; in a diff, both sides of it"),
    ("y", "show the layout of this data type, or of those that this function touches"),
    ("P", "print the command line for this view"),
    ("n", "show this line's full names"),
    ("i", "show the recording's warnings and header"),
    ("f", "pause or resume a live display"),
    ("Ctrl-C", "end a live run and print its final report"),
    ("q", "quit"),
];

impl Browser<'_> {
    pub(super) fn key(&mut self, key: KeyEvent, view: &mut View<'_>) -> Result<Option<Next>> {
        self.message.clear();
        let next = match self.modal.take() {
            Some(modal) => self.modal_key(modal, key, view)?,
            None if key.modifiers.contains(KeyModifiers::CONTROL) => None,
            None if self.shows_flame && self.flame_key(key.code, view)? => None,
            None if !self.shows_flame && self.table_key(key, view)? => None,
            None => self.common_key(key.code, view)?,
        };
        if let Some(Next::Apply(_)) = next {
            self.announce_work(view, "adding up the samples")?;
        }
        Ok(next)
    }

    /// Handles a key that is specific to the table. Returns false for any other key.
    fn table_key(&mut self, key: KeyEvent, view: &mut View<'_>) -> Result<bool> {
        if self.settings.cursor.key(key, view.outline.lines.len()) {
            return Ok(true);
        }
        let state = self.line(view).map(|line| line.state);
        match key.code {
            KeyCode::Enter if state == Some(State::Leaf) => self.show_names(view),
            KeyCode::Char('+') | KeyCode::Enter | KeyCode::Left if state == Some(State::Open) => {
                self.fold(view, Unfold::Closed)?;
            }
            KeyCode::Char('+') | KeyCode::Enter | KeyCode::Right => {
                self.fold(view, Unfold::Open)?
            }
            KeyCode::Char('-' | 'c') => self.fold(view, Unfold::Closed)?,
            KeyCode::Char('e') => self.fold(view, Unfold::Deep)?,
            KeyCode::Left
                if let Some(above) = view.outline.parent(self.settings.cursor.selected) =>
            {
                self.settings.cursor.selected = above;
            }
            KeyCode::Char('E') => {
                self.announce_calls(view)?;
                self.relist(view, |settings| settings.folds.choose_all(Unfold::Deep))?;
            }
            KeyCode::Char('C') => {
                self.relist(view, |settings| settings.folds.choose_all(Unfold::Closed))?
            }
            KeyCode::Char('x') => {
                self.announce_calls(view)?;
                self.relist(view, |settings| settings.direction = opposite(settings.direction))?;
            }
            KeyCode::Char('g') => self.show_flame(view)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Handles a key that is specific to the flame graph. Returns false for any other key.
    fn flame_key(&mut self, key: KeyCode, view: &mut View<'_>) -> Result<bool> {
        match (key, &mut view.flame) {
            (KeyCode::Char('g'), _) => self.show_table(view),
            (KeyCode::Char('x'), _) => {
                self.announce_calls(view)?;
                self.flame = FlameSettings::new(opposite(self.flame.direction));
                view.flame.iter_mut().try_for_each(|flame| flame.follow(&self.flame))?;
            }
            (KeyCode::Esc, _) if !self.settings.filter.is_empty() => return Ok(false),
            (_, Some(flame)) => return Ok(flame.key(key, &mut self.flame)),
            (_, None) => return Ok(false),
        }
        Ok(true)
    }

    fn common_key(&mut self, key: KeyCode, view: &mut View<'_>) -> Result<Option<Next>> {
        match key {
            KeyCode::Char('q') => return Ok(Some(Next::Quit)),
            KeyCode::Tab => return Ok(Some(self.step_event(view, true))),
            KeyCode::BackTab => return Ok(Some(self.step_event(view, false))),
            KeyCode::Char('t') => return Ok(self.zoom_to_thread(view)),
            KeyCode::Char('d') => return Ok(self.zoom_to_object(view)),
            KeyCode::Char('F') => return Ok(self.filter_stacks(view, StackFilter::Focus)),
            KeyCode::Char('I') => return Ok(self.filter_stacks(view, StackFilter::Ignore)),
            KeyCode::Char('X') => return Ok(self.filter_stacks(view, StackFilter::Hide)),
            KeyCode::Char('R') => return Ok(self.filter_stacks(view, StackFilter::RootAt)),
            KeyCode::Char('O') => return Ok(Some(self.narrow(view, Narrowing::OwnCode))),
            KeyCode::Char('Z') => return Ok(Some(self.narrow(view, Narrowing::FoldRecursion))),
            KeyCode::Char('K') => {
                self.modal = Some(Modal::Only(Prompt::new("Keep only frames that match: ", "")));
            }
            KeyCode::Esc | KeyCode::Left => return self.back(view),
            KeyCode::Char('H') => {
                let mut overrides = self.overrides.clone();
                overrides.nesting_flipped = !overrides.nesting_flipped;
                return Ok(Some(self.start_over(overrides)));
            }
            KeyCode::Char('T') => self.choose_time(view)?,
            KeyCode::Char('P') => self.show_command_line(view),
            KeyCode::Char('/') => {
                let before = self.settings.filter.clone();
                self.modal = Some(Modal::Filter { prompt: Prompt::new("Filter: ", ""), before });
            }
            KeyCode::Char('s') => {
                let names: Vec<_> =
                    view.report.query.keys.iter().map(|key| key.name(&view.profile.meta)).collect();
                self.modal =
                    Some(Modal::Keys(Prompt::new("Sort keys (Ctrl-U clears): ", names.join(","))));
            }
            KeyCode::Char('a') => self.annotate(view),
            KeyCode::Char('y') => self.show_data_types(view),
            KeyCode::Char('n') => self.show_names(view),
            KeyCode::Char('i') => self.show_recording(view),
            KeyCode::Char('f' | 'p') => self.paused = self.live && !self.paused,
            KeyCode::Char('?' | 'h') | KeyCode::F(1) => {
                self.modal = Some(Modal::Text(Overlay::help(&HELP)))
            }
            _ => {}
        }
        Ok(None)
    }

    fn modal_key(
        &mut self,
        mut modal: Modal,
        key: KeyEvent,
        view: &mut View<'_>,
    ) -> Result<Option<Next>> {
        let stays = match &mut modal {
            Modal::Text(overlay) => overlay.key(key),
            Modal::Filter { prompt, before } => {
                let typed = prompt.key(key);
                let filter = if typed == Typed::Cancelled { before } else { prompt.text() };
                self.set_filter(view, filter)?;
                typed == Typed::Editing
            }
            Modal::Time(choice) => match choice.key(key) {
                Typed::Accepted => {
                    return Ok(Some(self.narrow(view, Narrowing::Time(choice.moments()))));
                }
                typed => typed == Typed::Editing,
            },
            Modal::Only(prompt) => match prompt.key(key) {
                Typed::Accepted if !prompt.text().is_empty() => {
                    return Ok(Some(self.narrow(view, Narrowing::Only(prompt.text().into()))));
                }
                typed => typed == Typed::Editing,
            },
            Modal::Keys(prompt) => match prompt.key(key) {
                Typed::Accepted => {
                    let keys = Some(prompt.text().to_owned())
                        .filter(|text| text.contains(|c| c != ',' && c != ' '));
                    return Ok(Some(
                        self.start_over(ViewOverrides { keys, ..self.overrides.clone() }),
                    ));
                }
                typed => typed == Typed::Editing,
            },
        };
        self.modal = stays.then_some(modal);
        Ok(None)
    }

    fn choose_time(&mut self, view: &View<'_>) -> Result<()> {
        match &view.strip {
            Some(strip) => {
                let slots = strip.slots(self.screen.area()?.width);
                self.modal = Some(Modal::Time(TimeChoice::new(slots, self.overrides.time())));
            }
            None if view.profile.meta.detail.time.is_some() => {
                self.message = "No activity strip: the recording has no times".into();
            }
            None => self.message = format!("No activity strip: {NO_TIMES}"),
        }
        Ok(())
    }

    /// Switches to the flame graph, and selects the current function if a visible bar has it.
    fn show_flame(&mut self, view: &mut View<'_>) -> Result<()> {
        self.announce_calls(view)?;
        let (function, profile) = (self.function(view), view.profile);
        let Some(flame) = &mut view.flame else {
            self.message = NO_STACKS.into();
            return Ok(());
        };
        self.shows_flame = true;
        flame.follow(&self.flame)?;
        if let Some(function) = function {
            let area = self.screen.area()?;
            flame.find((area.width.into(), area.height.into()), &mut self.flame, |call| {
                function.is_at(profile, call.location)
            });
        }
        Ok(())
    }

    /// Switches to the table, and selects the function of the current bar.
    fn show_table(&mut self, view: &View<'_>) {
        let (function, outline) = (self.function(view), &view.outline);
        self.shows_flame = false;
        let has_it = |line: &super::outline::Line| {
            line.call.is_none()
                && function.is_some_and(|it| it.is_of(outline.items[line.item].entry))
        };
        if let Some(at) = outline.lines.iter().position(has_it) {
            self.settings.cursor.selected = at;
        }
    }

    fn fold(&mut self, view: &mut View<'_>, unfold: Unfold) -> Result<()> {
        if unfold != Unfold::Closed {
            self.announce_calls(view)?;
        }
        view.outline.fold(unfold, &mut self.settings)?;
        if unfold != Unfold::Closed && self.line(view).is_some_and(|line| line.state == State::Leaf)
        {
            self.message = match (&view.outline.calls, self.settings.direction) {
                (None, _) => NO_STACKS,
                (_, Direction::Callers) => "No callers; x shows callees",
                (_, Direction::Callees) => "No callees; x shows callers",
            }
            .into();
        }
        Ok(())
    }

    fn announce_calls(&mut self, view: &mut View<'_>) -> Result<()> {
        if view.outline.calls.is_some() {
            self.announce_work(view, "following the calls")
        } else {
            Ok(())
        }
    }

    /// Changes the settings, and keeps the selected line selected.
    fn relist(&mut self, view: &mut View<'_>, change: impl FnOnce(&mut Settings)) -> Result<()> {
        view.outline.remember(&mut self.settings);
        change(&mut self.settings);
        view.outline.list(&mut self.settings)
    }

    pub(super) fn set_filter(&mut self, view: &mut View<'_>, filter: &str) -> Result<()> {
        if self.settings.filter == filter {
            return Ok(());
        }
        self.relist(view, |settings| {
            settings.filter = filter.into();
            // A search starts at its hottest match. Clearing it keeps the line that was found.
            if !filter.is_empty() {
                settings.selection.clear();
                (settings.cursor.selected, settings.cursor.top) = (0, 0);
            }
        })
    }

    /// Switches to the next or previous section, or beyond the last section to another run.
    fn step_event(&mut self, view: &View<'_>, forward: bool) -> Next {
        let (sections, mut runs) = (&view.report.sections, self.feed.runs());
        let at = sections.iter().position(|section| section.name == view.section.name);
        let next =
            at.and_then(|at| sections.get(at.checked_add_signed(if forward { 1 } else { -1 })?));
        if next.is_none() && runs.len() > 1 {
            self.run_number =
                (self.run_number + if forward { 1 } else { runs.len() - 1 }) % runs.len();
            self.run = runs.swap_remove(self.run_number);
        }
        let sections = &self.run.report.sections;
        let wrapped = if forward { sections.first() } else { sections.last() };
        self.event = next.or(wrapped).map(|section| section.name.clone()).unwrap_or_default();
        Next::Switch
    }
}

fn opposite(direction: Direction) -> Direction {
    match direction {
        Direction::Callers => Direction::Callees,
        Direction::Callees => Direction::Callers,
    }
}
