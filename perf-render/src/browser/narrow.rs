//! Narrows the view to the selected thread, object, function or time, and undoes that.

use hists_core::Result;
use hists_core::model::StrId;
use hists_core::report::{Key, Selection, Value};
use hists_core::terminal::Cursor;

use super::folds::LineId;
use super::overrides::{Narrowing, StackFilter, ViewOverrides};
use super::state::{Browser, Next};
use super::view::{Selected, View};

impl Browser<'_> {
    pub(super) fn zoom_to_thread(&mut self, view: &View<'_>) -> Option<Next> {
        let thread = self.first_of(view, &[Key::Tid, Key::Pid, Key::Tgid, Key::Comm]);
        self.zoom(view, thread, "thread or command")
    }

    pub(super) fn zoom_to_object(&mut self, view: &View<'_>) -> Option<Next> {
        self.zoom(view, self.object(view), "object")
    }

    pub(super) fn filter_stacks(&mut self, view: &View<'_>, filter: StackFilter) -> Option<Next> {
        let Some(function) = self.function(view) else {
            self.message =
                format!("This line has no function to {}", filter.name().replace('-', " "));
            return None;
        };
        let name = view.profile.tables.strings[function.name].clone();
        Some(self.narrow(view, Narrowing::Stacks(filter, name)))
    }

    /// Applies a narrowing step, or undoes it if the same step is already applied.
    pub(super) fn narrow(&mut self, view: &View<'_>, step: Narrowing) -> Next {
        let mut overrides = self.overrides.clone();
        if let Some(at) = overrides.steps.iter().position(|earlier| step.replaces(earlier)) {
            self.narrowed_from.remove(at);
            if overrides.steps.remove(at) == step && !matches!(step, Narrowing::Time(_)) {
                return Next::Apply(overrides);
            }
        }
        overrides.steps.push(step);
        view.outline.remember(&mut self.settings);
        self.narrowed_from.push(self.settings.selection.clone());
        (self.settings.cursor.selected, self.settings.cursor.top) = (0, 0);
        Next::Apply(overrides)
    }

    /// Clears the filter or, if there is none, undoes the last step.
    pub(super) fn back(&mut self, view: &mut View<'_>) -> Result<Option<Next>> {
        if !self.settings.filter.is_empty() {
            return self.set_filter(view, "").map(|()| None);
        }
        let mut overrides = self.overrides.clone();
        if overrides.steps.pop().is_none() {
            self.message = "Nothing to go back to; q quits".into();
            return Ok(None);
        }
        self.settings.selection = self.narrowed_from.pop().unwrap_or_default();
        Ok(Some(Next::Apply(overrides)))
    }

    /// Switches to other keys or another nesting. The selected entry will not exist there, so the
    /// selection returns to the top.
    pub(super) fn start_over(&mut self, overrides: ViewOverrides) -> Next {
        self.settings.cursor = Cursor::default();
        self.settings.selection = vec![LineId::default()];
        Next::Apply(overrides)
    }

    fn zoom(&mut self, view: &View<'_>, target: Option<(Key, String)>, what: &str) -> Option<Next> {
        let Some((key, name)) = target else {
            self.message = format!("This line has no {what} to zoom to; s changes the keys");
            return None;
        };
        Some(self.narrow(view, Narrowing::Zoom(Selection { key, names: vec![name] })))
    }

    fn object(&self, view: &View<'_>) -> Option<(Key, String)> {
        let tables = &view.profile.tables;
        let item = match self.selected(view)? {
            Selected::Entry(item) => item,
            Selected::Call(call, _) => {
                let object = tables.locations[call.location].object;
                return Some((Key::Dso, tables.object_name(object).into()));
            }
        };
        let of_symbol = |value: &Value| match *value {
            Value::Symbol { object, .. } if object != StrId::EMPTY => {
                Some((Key::Dso, tables.strings[object].clone()))
            }
            _ => None,
        };
        self.first_of(view, &[Key::Dso, Key::DsoFrom, Key::DsoTo])
            .or_else(|| item.entry.values.iter().find_map(of_symbol))
    }

    /// The first of `keys` that the selected entry has, with the text that selects it.
    fn first_of(&self, view: &View<'_>, keys: &[Key]) -> Option<(Key, String)> {
        let line = self.line(view).filter(|_| !self.shows_flame)?;
        let entry = view.outline.items[line.item].entry;
        let cell = |key: &Key| view.report.cells(view.profile, entry).find(|cell| cell.key == *key);
        keys.iter().find_map(cell).map(|cell| match cell.value {
            // A live thread may change its name.
            Value::Task { id, .. } => (cell.key, id.to_string()),
            _ => (cell.key, cell.in_full().to_string()),
        })
    }
}
