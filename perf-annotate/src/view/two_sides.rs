//! The two sides of a diff in the view, next to each other.

use hists_symbols::disassemble::Flow;
use ratatui::Frame;
use ratatui::style::Style;

use super::content::{Content, Refusal, Target, Viewport};
use super::dialog::Dialog;
use super::draw;
use crate::diff::{Diff, DiffSheet, NEW, OLD};
use crate::layout::{Line, Settings, TextSpan, plain};
use crate::listing::{Annotator, source_text};

pub struct TwoSides {
    diff: Diff,
    sheet: DiffSheet,
}

impl Content for TwoSides {
    type Data = Diff;
    const KEYS: &[(&str, &str)] = &[
        ("↑ ↓ PgUp PgDn Home End", "Move"),
        ("H", "Go to the instruction whose cost moved most"),
        ("Tab  Shift-Tab", "Go to the one that moved next less, or next more"),
        ("l", "Choose among the source lines that moved most"),
        ("d", "Go to the next place where the code differs: | changed, < gone, > new"),
        ("Enter  →", "Follow a jump"),
        ("←  Backspace  Esc", "Go back; Esc leaves when there is no way back"),
        ("/  n  N", "Search, find the next, find the previous"),
        ("]  [", "Show the next or the previous function or event"),
        ("s", "Show or hide source lines"),
        ("T", "Show or hide the data that each instruction touches"),
        ("t", "Add samples, then periods, beside the percentages"),
        ("p  b", "Base percentages on the function or the event; on periods or samples"),
        ("i", "Show the notes, and both instructions in full"),
        ("q", "Leave"),
    ];

    fn new(diff: Diff, settings: Settings, width: u16) -> Self {
        Self { sheet: DiffSheet::new(&diff, settings, Some(width.into())), diff }
    }

    fn lay_out(&mut self, settings: Settings, width: u16) {
        self.sheet = DiffSheet::new(&self.diff, settings, Some(width.into()));
    }

    fn lines(&self) -> &[Line] {
        &self.sheet.lines
    }

    fn ranking(&self) -> Vec<usize> {
        self.diff.by_change()
    }

    fn summary(&self) -> Vec<Vec<TextSpan>> {
        self.sheet.summary(&self.diff)
    }

    fn titles(&self) -> String {
        self.sheet.titles(&self.diff)
    }

    fn draw_body(&self, frame: &mut Frame, viewport: Viewport) {
        for (index, row) in viewport.visible.zip(viewport.area.rows()) {
            frame.render_widget(draw::line(self.sheet.text(&self.diff, self.lines()[index])), row);
            if index == viewport.selected {
                frame.buffer_mut().set_style(row, Style::reset().reversed());
            }
        }
    }

    fn status(&self, line: Line, rank: Option<usize>, ranked: usize) -> String {
        let Some(rank) = rank else { return String::new() };
        format!("change {} of {ranked} · {}", rank + 1, self.diff.changes[line.at])
    }

    fn searchable_text(&self, line: Line) -> String {
        [OLD, NEW].map(|side| plain(&self.sheet.code(&self.diff, line, side))).join(" ")
    }

    fn details(&self, position: usize) -> Vec<String> {
        let (diff, mut lines) = (&self.diff, Vec::new());
        for side in [OLD, NEW] {
            let Some(instruction) = diff.instruction(&diff.pairs[position], side) else { continue };
            let (name, offset) = (&diff.sides[side].name, instruction.code.offset);
            lines.extend([String::new(), format!("{name}, {offset:x}: {}", instruction.text())]);
            lines.extend(instruction.source.iter().map(|source| plain(&source_text(source))));
        }
        lines
    }

    fn hot_spot_menu(&self) -> Result<Dialog, Refusal> {
        let lines = self.sheet.moved_lines(&self.diff);
        Dialog::choice("Lines that moved most", lines).ok_or("No source line moved".into())
    }

    fn follow(&self, line: Option<Line>, _: &mut Annotator) -> Result<Target<Diff>, Refusal> {
        let target = line.and_then(|line| self.jump_target(line.at));
        target.map(Target::Visit).ok_or("This is no jump within the function".into())
    }

    fn add_data_types(&mut self, annotator: &mut Annotator) {
        let listings = self.diff.sides.iter_mut().filter_map(|side| side.listing.as_mut());
        listings.for_each(|listing| annotator.add_data_types(listing));
    }

    fn own_key(&self, letter: char, line: Option<Line>) -> Option<Result<Target<Diff>, Refusal>> {
        (letter == 'd').then(|| {
            let next = line.and_then(|line| self.next_difference(line.at));
            next.map(Target::Select).ok_or("The code is the same on both sides".into())
        })
    }
}

impl TwoSides {
    /// The start of the next run of pairs whose sides differ. The search wraps around.
    fn next_difference(&self, from: usize) -> Option<usize> {
        let pairs = &self.diff.pairs;
        let starts_run = |&at: &usize| !pairs[at].same && (at == 0 || pairs[at - 1].same);
        (1..=pairs.len()).map(|step| (from + step) % pairs.len()).find(starts_run)
    }

    /// The position to which the new side jumps from `position`, or else the old side.
    fn jump_target(&self, position: usize) -> Option<usize> {
        let (diff, pair) = (&self.diff, &self.diff.pairs[position]);
        [NEW, OLD].into_iter().find_map(|side| {
            let Flow::Jump(offset) = diff.instruction(pair, side)?.code.flow else { return None };
            let target = diff.sides[side].listing.as_ref()?.holding(offset)?;
            diff.pairs.iter().position(|pair| pair.at[side] == Some(target))
        })
    }
}
