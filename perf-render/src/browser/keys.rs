//! What each key does. Those that perf has mean what they mean there.

use hists_core::Result;
use hists_core::model::StrId;
use hists_core::report::{Key, Selection, Value};
use hists_core::terminal::{Cursor, Overlay, Prompt, Typed};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::annotate::Function;
use super::folds::{LineId, Unfold};
use super::lens::Lens;
use super::outline::{Line, Settings, State};
use super::{Browser, Modal, Next, View};
use crate::calls::Direction;
use crate::{header, summary};

const HELP: [(&str, &str); 19] = [
    ("↑ ↓ PgUp PgDn Home End", "move"),
    ("+ Enter", "expand or fold this line"),
    ("→ ←", "expand; fold, or go to the line above this branch"),
    ("e c", "expand or fold all beneath this line"),
    ("E C", "expand or fold everything"),
    ("x", "switch between callers (←) and callees (→)"),
    ("t", "zoom to this thread or command, or out again"),
    ("d", "zoom to this object, or out again"),
    ("/", "filter by name"),
    ("Esc", "clear the filter, or undo the last zoom"),
    ("s", "change the sort keys"),
    ("H", "switch the hierarchy on or off"),
    ("Tab Shift-Tab", "next or previous event"),
    ("a", "annotate this function"),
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
            None if self.settings.cursor.key(key, view.outline.lines.len()) => None,
            None => self.table_key(key.code, view)?,
        };
        if let Some(Next::Look(_)) = next {
            self.working(view, "adding up the samples")?;
        }
        Ok(next)
    }

    fn table_key(&mut self, key: KeyCode, view: &mut View<'_>) -> Result<Option<Next>> {
        let state = self.selected(view).map(|line| line.state);
        match key {
            KeyCode::Char('q') => return Ok(Some(Next::Quit)),
            KeyCode::Tab => return Ok(Some(self.step_event(view, true))),
            KeyCode::BackTab => return Ok(Some(self.step_event(view, false))),
            KeyCode::Char('t') => {
                return Ok(self.zoom(view, self.thread(view), "thread or command"));
            }
            KeyCode::Char('d') => return Ok(self.zoom(view, self.object(view), "object")),
            KeyCode::Char('H') => {
                let nesting_flipped = !self.lens.nesting_flipped;
                return Ok(Some(self.start_over(Lens { nesting_flipped, ..self.lens.clone() })));
            }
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
            KeyCode::Esc | KeyCode::Left => return self.back(view),
            KeyCode::Char('E') => {
                self.following_calls(view)?;
                self.relist(view, |settings| settings.folds.choose_all(Unfold::Deep))?;
            }
            KeyCode::Char('C') => {
                self.relist(view, |settings| settings.folds.choose_all(Unfold::Closed))?
            }
            KeyCode::Char('x') => self.switch_direction(view)?,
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
                let filter = if typed == Typed::Cancelled { before } else { &prompt.text };
                self.set_filter(view, filter)?;
                typed == Typed::Editing
            }
            Modal::Keys(prompt) => match prompt.key(key) {
                Typed::Accepted => {
                    let keys = Some(prompt.text.clone())
                        .filter(|text| text.contains(|c| c != ',' && c != ' '));
                    return Ok(Some(self.start_over(Lens { keys, ..self.lens.clone() })));
                }
                typed => typed == Typed::Editing,
            },
        };
        self.modal = stays.then_some(modal);
        Ok(None)
    }

    fn selected<'v>(&self, view: &'v View<'_>) -> Option<&'v Line> {
        view.outline.lines.get(self.settings.cursor.selected)
    }

    fn fold(&mut self, view: &mut View<'_>, unfold: Unfold) -> Result<()> {
        if unfold != Unfold::Closed {
            self.following_calls(view)?;
        }
        view.outline.fold(unfold, &mut self.settings)?;
        if unfold != Unfold::Closed
            && self.selected(view).is_some_and(|line| line.state == State::Leaf)
        {
            self.message = match (&view.outline.calls, self.settings.direction) {
                (None, _) => "No call graph; record with `perf record -g`",
                (_, Direction::Callers) => "No callers; x shows callees",
                (_, Direction::Callees) => "No callees; x shows callers",
            }
            .into();
        }
        Ok(())
    }

    fn following_calls(&mut self, view: &mut View<'_>) -> Result<()> {
        if view.outline.calls.is_some() {
            self.working(view, "following the calls")
        } else {
            Ok(())
        }
    }

    fn switch_direction(&mut self, view: &mut View<'_>) -> Result<()> {
        let direction = match self.settings.direction {
            Direction::Callers => Direction::Callees,
            Direction::Callees => Direction::Callers,
        };
        self.following_calls(view)?;
        self.relist(view, |settings| settings.direction = direction)
    }

    /// Changes the settings, and keeps the selected line selected.
    fn relist(&mut self, view: &mut View<'_>, change: impl FnOnce(&mut Settings)) -> Result<()> {
        view.outline.remember(&mut self.settings);
        change(&mut self.settings);
        view.outline.list(&mut self.settings)
    }

    fn set_filter(&mut self, view: &mut View<'_>, filter: &str) -> Result<()> {
        if self.settings.filter == filter {
            return Ok(());
        }
        self.relist(view, |settings| {
            settings.filter = filter.into();
            // A search starts at its hottest match. Its end leaves the user where it led.
            if !filter.is_empty() {
                settings.selection.clear();
                (settings.cursor.selected, settings.cursor.top) = (0, 0);
            }
        })
    }

    fn back(&mut self, view: &mut View<'_>) -> Result<Option<Next>> {
        if !self.settings.filter.is_empty() {
            return self.set_filter(view, "").map(|()| None);
        }
        let mut lens = self.lens.clone();
        if lens.zooms.pop().is_none() {
            self.message = "Nothing to go back to; q quits".into();
            return Ok(None);
        }
        self.settings.selection = self.zoomed_from.pop().unwrap_or_default();
        Ok(Some(Next::Look(lens)))
    }

    /// Asks for other entries, among which the selected one will not be.
    fn start_over(&mut self, lens: Lens) -> Next {
        self.settings.cursor = Cursor::default();
        self.settings.selection = vec![LineId::default()];
        Next::Look(lens)
    }

    fn zoom(&mut self, view: &View<'_>, target: Option<(Key, String)>, what: &str) -> Option<Next> {
        let Some((key, name)) = target else {
            self.message = format!("This line has no {what} to zoom to; s changes the keys");
            return None;
        };
        let mut lens = self.lens.clone();
        if let Some(at) = lens.zooms.iter().position(|zoom| zoom.key == key) {
            self.zoomed_from.remove(at);
            if lens.zooms.remove(at).names == [name.as_str()] {
                return Some(Next::Look(lens));
            }
        }
        lens.zooms.push(Selection { key, names: vec![name] });
        view.outline.remember(&mut self.settings);
        self.zoomed_from.push(self.settings.selection.clone());
        (self.settings.cursor.selected, self.settings.cursor.top) = (0, 0);
        Some(Next::Look(lens))
    }

    fn thread(&self, view: &View<'_>) -> Option<(Key, String)> {
        self.first_of(view, &[Key::Tid, Key::Pid, Key::Tgid, Key::Comm])
    }

    fn object(&self, view: &View<'_>) -> Option<(Key, String)> {
        let (line, tables) = (self.selected(view)?, &view.profile.tables);
        if let Some(call) = &line.call {
            return Some((
                Key::Dso,
                tables.object_name(tables.locations[call.location].object).into(),
            ));
        }
        let of_symbol = |value: &Value| match *value {
            Value::Symbol { object, .. } if object != StrId::EMPTY => {
                Some((Key::Dso, tables.strings[object].clone()))
            }
            _ => None,
        };
        let values = &view.outline.items[line.item].entry.values;
        self.first_of(view, &[Key::Dso, Key::DsoFrom, Key::DsoTo])
            .or_else(|| values.iter().find_map(of_symbol))
    }

    /// The first of `keys` that the selected entry has, with the text that selects it.
    fn first_of(&self, view: &View<'_>, keys: &[Key]) -> Option<(Key, String)> {
        let entry = view.outline.items[self.selected(view)?.item].entry;
        let cell = |key: &Key| view.report.cells(view.profile, entry).find(|cell| cell.key == *key);
        keys.iter().find_map(cell).map(|cell| match cell.value {
            // A live thread may change its name.
            Value::Task { id, .. } => (cell.key, id.to_string()),
            _ => (cell.key, cell.to_string()),
        })
    }

    /// Goes to the next or previous section, and past the last one to another run.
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

    fn annotate(&mut self, view: &View<'_>) {
        let function = self.selected(view).and_then(|line| match &line.call {
            Some(call) => Function::at(view.profile, call.location),
            None => Function::of_entry(view.outline.items[line.item].entry),
        });
        let Some(function) = function else {
            self.message = "This line has no function to annotate".into();
            return;
        };
        let said = function.annotate(
            &mut self.screen,
            &self.options.annotate_with,
            view.profile,
            view.report,
            view.section,
        );
        self.modal = (!said.is_empty()).then(|| Modal::Text(Overlay::new("Annotate", said)));
    }

    fn show_names(&mut self, view: &View<'_>) {
        let Some(line) = self.selected(view) else { return };
        let lines = match (&line.call, &view.outline.calls) {
            (Some(call), Some(calls)) => {
                let (name, object) = calls.names(call);
                vec![
                    format!("Symbol: {name}"),
                    format!("Shared Object: {object}"),
                    format!("Samples: {}", call.samples),
                ]
            }
            _ => view.grid.details(&view.outline.items[line.item]),
        };
        self.modal = Some(Modal::Text(Overlay::new("This line", lines)));
    }

    fn show_recording(&mut self, view: &View<'_>) {
        let notes = summary::notes(&view.profile.meta).into_iter();
        let mut lines: Vec<String> =
            notes.flat_map(|note| [format!("! {}", note.text), String::new()]).collect();
        lines.push(summary::headline(&view.profile.meta, view.section));
        lines.extend(
            header::lines(view.profile).into_iter().filter(|line| !line.starts_with("warning :")),
        );
        self.modal = Some(Modal::Text(Overlay::new("Recording", lines)));
    }
}
