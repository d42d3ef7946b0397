//! The pop-up boxes: a line's full names, the recording's header, and the command line.

use hists_core::terminal::Overlay;

use super::command_line;
use super::state::{Browser, Modal};
use super::view::{Selected, View};
use crate::diff::comparison;
use crate::overview::{header, summary};

impl Browser<'_> {
    pub(super) fn show_names(&mut self, view: &View<'_>) {
        let lines = match self.selected(view) {
            None => return,
            Some(Selected::Entry(item)) => view.grid.details(item),
            Some(Selected::Call(call, calls)) => {
                let (name, (_, object)) = (calls.full_name(call), calls.names(call));
                let mut lines = vec![format!("Symbol: {name}"), format!("Shared Object: {object}")];
                let sides = &view.profile.meta.sides;
                lines.extend(sides.is_empty().then(|| format!("Samples: {}", call.samples)));
                for (side, (weight, share)) in call.weights.iter().zip(&call.shares).enumerate() {
                    lines.push(format!("{}: {share:.2}%, {} samples", sides[side], weight.samples));
                    if let Some(compared) = side.checked_sub(1).map(|at| call.comparisons[at]) {
                        let [.., change, verdict] = comparison::path_cells(call, side);
                        let interval = compared.interval_text();
                        lines.push(format!("Change: {change} ({interval}) {verdict}"));
                    }
                }
                lines.extend(sides.first().map(|baseline| {
                    format!("Shares are of the total of {baseline}, for each run.")
                }));
                lines
            }
        };
        self.modal = Some(Modal::Text(Overlay::new("This line", lines)));
    }

    pub(super) fn show_recording(&mut self, view: &View<'_>) {
        let notes = summary::notes(&view.profile.meta).into_iter();
        let mut lines: Vec<String> =
            notes.flat_map(|note| [format!("! {}", note.text), String::new()]).collect();
        lines.push(summary::headline(&view.profile.meta, view.section));
        lines.extend(
            header::lines(view.profile).into_iter().filter(|line| !line.starts_with("warning :")),
        );
        self.modal = Some(Modal::Text(Overlay::new("Recording", lines)));
    }

    /// The box wraps long lines, which makes them hard to copy, so the command is also printed on
    /// exit.
    pub(super) fn show_command_line(&mut self, view: &View<'_>) {
        let (line, caveats) = command_line::of(self, view);
        let last = "It is printed again, ready to copy, when you leave.".to_owned();
        let lines = [line.clone(), String::new()].into_iter().chain(caveats).chain([last]);
        self.modal = Some(Modal::Text(Overlay::new("This view as a command", lines)));
        if !self.command_lines.contains(&line) {
            self.command_lines.push(line);
        }
    }
}
