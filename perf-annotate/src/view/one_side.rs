//! One listing in the view, with arrows for the selected jump and a map of the hot instructions.

use hists_core::terminal::heat;
use hists_symbols::disassemble::Flow;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;
use ratatui::widgets::Paragraph;

use super::content::{Content, Refusal, Target, Viewport, hottest_first};
use super::dialog::Dialog;
use super::draw;
use crate::layout::{Line, Role, Settings, TextSpan, WARM, plain};
use crate::listing::{Annotator, Instruction, Listing, ListingSheet};

const ARROW_WIDTH: u16 = 4;
const HEAT_MAP_WIDTH: u16 = 2;

pub struct OneSide {
    listing: Listing,
    sheet: ListingSheet,
}

impl Content for OneSide {
    type Data = Listing;
    const KEYS: &[(&str, &str)] = &[
        ("↑ ↓ PgUp PgDn Home End", "Move"),
        ("H", "Go to the hottest instruction"),
        ("Tab  Shift-Tab", "Go to the next cooler or hotter one"),
        ("l", "Choose among the hottest source lines"),
        ("Enter  →", "Follow a jump or a call; on a return, go back to the caller"),
        ("J", "Go to a jump that reaches this instruction"),
        ("←  Backspace  Esc", "Go back; Esc leaves when there is no way back"),
        ("/  n  N", "Search, find the next, find the previous"),
        ("]  [", "Show the next or the previous function or event"),
        ("s", "Show or hide source lines"),
        ("T", "Show or hide the data that each instruction touches"),
        ("t", "Add samples, then periods, beside the percentages"),
        ("p", "Make percentages shares of the function or of the event"),
        ("b", "Base percentages on periods or on samples"),
        ("o", "Show or hide addresses"),
        ("<  >", "Scroll long lines"),
        ("i", "Show the full name, the notes and the selected line"),
        ("q", "Leave"),
    ];

    fn new(listing: Listing, settings: Settings, _width: u16) -> Self {
        Self { sheet: ListingSheet::new(&listing, settings), listing }
    }

    fn lay_out(&mut self, settings: Settings, _width: u16) {
        self.sheet = ListingSheet::new(&self.listing, settings);
    }

    fn lines(&self) -> &[Line] {
        &self.sheet.lines
    }

    fn ranking(&self) -> Vec<usize> {
        hottest_first(0..self.listing.instructions.len(), |position| self.heat(position))
    }

    fn summary(&self) -> Vec<Vec<TextSpan>> {
        self.sheet.summary(&self.listing)
    }

    fn titles(&self) -> String {
        self.sheet.titles()
    }

    fn draw_body(&self, frame: &mut Frame, viewport: Viewport) {
        let Self { listing, sheet } = self;
        let columns = [
            Constraint::Length(sheet.titles().len() as u16),
            Constraint::Length(ARROW_WIDTH),
            Constraint::Fill(1),
            Constraint::Length(HEAT_MAP_WIDTH),
        ];
        let arrows = self.arrows(viewport.selected);
        for (index, row) in viewport.visible.clone().zip(viewport.area.rows()) {
            let [numbers, gutter, text, _] = Layout::horizontal(columns).areas(row);
            frame.render_widget(draw::line(sheet.numbers(listing, sheet.lines[index])), numbers);
            if let Some((sources, target)) = &arrows {
                let arrow = arrow(index, sources, *target);
                frame.render_widget(Span::styled(arrow, draw::style(Role::Jump)), gutter);
            }
            let code = Paragraph::new(draw::line(sheet.text(listing, sheet.lines[index])));
            frame.render_widget(code.scroll((0, viewport.shift)), text);
            if index == viewport.selected {
                let whole = Rect { width: row.width.saturating_sub(HEAT_MAP_WIDTH), ..row };
                frame.buffer_mut().set_style(whole, Style::reset().reversed());
            }
        }
        if (1..sheet.lines.len()).contains(&usize::from(viewport.area.height)) {
            self.draw_heat_map(frame, viewport);
        }
    }

    fn status(&self, line: Line, rank: Option<usize>, ranked: usize) -> String {
        let Some(instruction) = self.instruction(Some(line)) else { return String::new() };
        let mut facts =
            Vec::from_iter(rank.map(|rank| format!("hot spot {} of {ranked}", rank + 1)));
        let (taken, missed) = (instruction.branches.taken, instruction.branches.mispredicted);
        if taken > 0 {
            let share = 100.0 * missed as f64 / taken as f64;
            facts.push(format!("taken {taken} times, {share:.1}% mispredicted"));
        }
        facts.extend(instruction.source.iter().map(|source| source.frames[0].file_and_line()));
        if let Flow::Jump(_) | Flow::Leave(Some(_)) | Flow::Call(Some(_)) = instruction.code.flow {
            facts.push("Enter follows".to_owned());
        }
        facts.join(" · ")
    }

    fn searchable_text(&self, line: Line) -> String {
        plain(&self.sheet.text(&self.listing, line))
    }

    fn details(&self, position: usize) -> Vec<String> {
        let instruction = &self.listing.instructions[position];
        let code = format!("{:x}: {}", instruction.code.offset, instruction.text());
        let mut lines = vec![String::new(), code];
        lines.extend(instruction.data.iter().map(|data| format!("data-type: {data}")));
        for source in instruction.source.iter() {
            lines.extend(source.text.as_deref().map(String::from));
            lines.extend(source.frames.iter().map(|frame| {
                let [function, file] =
                    [&frame.function, &frame.file].map(|it| it.as_deref().unwrap_or("??"));
                format!("  in {function} at {file}:{}", frame.line.unwrap_or(0))
            }));
        }
        lines
    }

    fn hot_spot_menu(&self) -> Result<Dialog, Refusal> {
        let lines = self.sheet.hot_lines(&self.listing);
        Dialog::choice("Hottest lines", lines).ok_or("No source line is hot".into())
    }

    fn follow(
        &self,
        line: Option<Line>,
        annotator: &mut Annotator,
    ) -> Result<Target<Listing>, Refusal> {
        match self.instruction(line).map(|instruction| instruction.code.flow).unwrap_or_default() {
            Flow::Next => Err("This is neither a jump nor a call".into()),
            Flow::Jump(offset) => Ok(Target::Visit(self.listing.holding(offset).unwrap_or(0))),
            Flow::Call(None) | Flow::Leave(None) => {
                Err("Its target is known only at run time".into())
            }
            Flow::Call(Some(address)) | Flow::Leave(Some(address)) => {
                let found = annotator.follow(&self.listing, address);
                let (callee, offset) =
                    found.ok_or(format!("No function is known at {address:#x}"))?;
                let position = callee.holding(offset).unwrap_or(0);
                Ok(Target::Callee(callee, position))
            }
            Flow::Return => Ok(Target::Caller),
        }
    }

    fn add_data_types(&mut self, annotator: &mut Annotator) {
        annotator.add_data_types(&mut self.listing);
    }

    fn own_key(
        &self,
        letter: char,
        line: Option<Line>,
    ) -> Option<Result<Target<Listing>, Refusal>> {
        match letter {
            'J' => {
                let jump = self.busiest_jump_to(line).map(Target::Visit);
                Some(jump.ok_or("No direct jump reaches this instruction".into()))
            }
            's' if self.listing.instructions.iter().all(|it| it.source.is_none()) => {
                Some(Err("No source lines: build with -g, or install the debug package".into()))
            }
            _ => None,
        }
    }
}

impl OneSide {
    /// The instruction on a line, unless the line is source text.
    fn instruction(&self, line: Option<Line>) -> Option<&Instruction> {
        line.filter(|line| line.is_item).map(|line| &self.listing.instructions[line.at])
    }

    fn heat(&self, position: usize) -> f64 {
        self.listing.heat(&self.listing.instructions[position])
    }

    /// Of the jumps to a line, the one that was taken or sampled most is likeliest to matter.
    fn busiest_jump_to(&self, line: Option<Line>) -> Option<usize> {
        self.instruction(line)?.jumps_in.iter().copied().max_by_key(|&position| {
            let jump = &self.listing.instructions[position];
            (jump.branches.taken, &jump.hits)
        })
    }

    /// The jumps to draw: the selected one, or else those that reach the selected line. The result
    /// has the line indices of their sources, and the line index of their target.
    fn arrows(&self, selected: usize) -> Option<(Vec<usize>, usize)> {
        let instruction = self.instruction(self.lines().get(selected).copied())?;
        if let Flow::Jump(target) = instruction.code.flow {
            return Some((vec![selected], self.line_of(self.listing.holding(target)?)));
        }
        let sources: Vec<_> = instruction.jumps_in.iter().map(|&at| self.line_of(at)).collect();
        (!sources.is_empty()).then_some((sources, selected))
    }

    /// Draws a scroll bar, and marks the hot parts of the whole function beside it.
    fn draw_heat_map(&self, frame: &mut Frame, Viewport { area, visible, ranking, .. }: Viewport) {
        let (count, height) = (self.lines().len(), usize::from(area.height));
        let row_of = |line: usize| line * height / count;
        let mut shares = vec![0.0; height];
        for &position in ranking {
            shares[row_of(self.line_of(position))] += self.heat(position);
        }
        let thumb = row_of(visible.start)..=row_of(visible.end - 1);
        for (index, (row, share)) in area.rows().zip(shares).enumerate() {
            let mark = match share {
                5.0.. => "█",
                WARM.. => "▐",
                _ => " ",
            };
            let bar = if thumb.contains(&index) { "┃".into() } else { "│".dim() };
            frame.render_widget(
                ratatui::text::Line::from(vec![Span::styled(mark, heat(share)), bar])
                    .right_aligned(),
                row,
            );
        }
    }
}

/// The part of the arrows from `sources` to `target` that is on line `index`.
fn arrow(index: usize, sources: &[usize], target: usize) -> &'static str {
    let above = sources.iter().chain([&target]).any(|&end| end < index);
    let below = sources.iter().chain([&target]).any(|&end| end > index);
    match (above, below) {
        (false, false) if index == target => " ╶─▶",
        (false, true) if index == target => " ╭─▶",
        (true, false) if index == target => " ╰─▶",
        (true, true) if index == target => " ├─▶",
        (false, true) if sources.contains(&index) => " ╭──",
        (true, false) if sources.contains(&index) => " ╰──",
        (true, true) if sources.contains(&index) => " ├──",
        (true, true) => " │",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrows_join_all_sources_to_their_target() {
        let drawn = |sources: &[usize], target| -> Vec<_> {
            (0..6).map(|index| arrow(index, sources, target).trim()).collect()
        };
        assert_eq!(drawn(&[4], 1), ["", "╭─▶", "│", "│", "╰──", ""]);
        assert_eq!(drawn(&[0, 3, 5], 2), ["╭──", "│", "├─▶", "├──", "│", "╰──"]);
    }
}
