//! Draws a page: its summary, the visible lines with a jump's arrow, and a map of the heat.

use hists_core::terminal::{Cursor, heat, shorten, tint};
use hists_symbols::disassemble::Flow;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::page::Page;
use crate::layout::{Piece, Role, WARM};

/// A leap that ends this close to an edge scrolls the selection to the middle.
const MARGIN: usize = 3;
const ARROW_WIDTH: u16 = 4;

/// Draws `page` with its text moved left by `shift`, and returns the last row, which is left free.
pub fn page(frame: &mut Frame, page: &mut Page, shift: u16, place: &str) -> Rect {
    let (summary, titles) = (page.layout.summary(&page.listing), page.layout.titles());
    let [body, bottom] = heading(frame, summary, &titles, place);
    lines_of_code(frame, page, body, shift);
    bottom
}

/// Draws a summary, which starts with a name and a path, and the columns' titles. Returns the room
/// for the lines, and the last row.
pub fn heading(
    frame: &mut Frame,
    summary: Vec<Vec<Piece>>,
    titles: &str,
    place: &str,
) -> [Rect; 2] {
    let height = (summary.len() as u16).min(frame.area().height / 3).max(1);
    let rows = [
        Constraint::Length(height),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ];
    let [top, row, body, bottom] = Layout::vertical(rows).areas(frame.area());
    let width = usize::from(top.width);

    let mut summary = summary.into_iter();
    let mut name = summary.next().unwrap_or_default();
    let room = width.saturating_sub(place.len() + 1);
    // The name matters more than the path.
    name[0].text = shorten(&name[0].text, room).into_owned();
    name[1].text = shorten(&name[1].text, room - Span::raw(&name[0].text).width()).into_owned();
    let lines: Vec<Line> = [name].into_iter().chain(summary).map(line).collect();
    frame.render_widget(Paragraph::new(lines), top);
    frame.render_widget(Line::raw(place).right_aligned(), top);
    frame.render_widget(Line::raw(titles).bold().underlined(), row);
    [body, bottom]
}

/// Scrolls a selection that has leapt to the middle, unless it is well within sight.
pub fn bring_into_view(cursor: &mut Cursor, height: usize) {
    let in_comfort = cursor.top + MARGIN..(cursor.top + height).saturating_sub(MARGIN);
    if !in_comfort.contains(&cursor.selected) {
        cursor.top = cursor.selected.saturating_sub(height / 2);
    }
}

fn lines_of_code(frame: &mut Frame, page: &mut Page, area: Rect, shift: u16) {
    let (count, height) = (page.layout.lines.len(), usize::from(area.height));
    if std::mem::take(&mut page.leapt) {
        bring_into_view(&mut page.cursor, height);
    }
    let window = page.cursor.window(count, height);
    let numbers = Constraint::Length(page.layout.titles().len() as u16);
    let columns =
        [numbers, Constraint::Length(ARROW_WIDTH), Constraint::Fill(1), Constraint::Length(2)];
    let arrows = page.arrows();
    for (index, row) in window.clone().zip(area.rows()) {
        let [numbers, gutter, text, _] = Layout::horizontal(columns).areas(row);
        let (layout, listing, shown) = (&page.layout, &page.listing, page.layout.lines[index]);
        frame.render_widget(line(layout.numbers(listing, shown)), numbers);
        if let Some((sources, target)) = &arrows {
            frame.render_widget(
                Span::styled(arrow(index, sources, *target), style(Role::Jump)),
                gutter,
            );
        }
        frame.render_widget(
            Paragraph::new(line(layout.text(listing, shown))).scroll((0, shift)),
            text,
        );
        if index == page.cursor.selected {
            let whole = Rect { width: row.width.saturating_sub(2), ..row };
            frame.buffer_mut().set_style(whole, Style::reset().reversed());
        }
    }
    if count > height && height > 0 {
        heat_map(frame, page, area, window);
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

/// A scroll bar, beside which the hot parts of the whole function are marked.
fn heat_map(frame: &mut Frame, page: &Page, area: Rect, window: std::ops::Range<usize>) {
    let (count, height) = (page.layout.lines.len(), usize::from(area.height));
    let row_of = |line: usize| line * height / count;
    let mut shares = vec![0.0; height];
    for &at in &page.by_heat {
        shares[row_of(page.line_of(at))] += page.listing.heat(&page.listing.instructions[at]);
    }
    let thumb = row_of(window.start)..=row_of(window.end - 1);
    for (index, (row, share)) in area.rows().zip(shares).enumerate() {
        let mark = match share {
            5.0.. => "█",
            WARM.. => "▐",
            _ => " ",
        };
        let bar = if thumb.contains(&index) { "┃".into() } else { "│".dim() };
        frame.render_widget(
            Line::from(vec![Span::styled(mark, heat(share)), bar]).right_aligned(),
            row,
        );
    }
}

/// What there is to know of the selected instruction beyond its line.
pub fn facts(page: &Page) -> String {
    let Some((at, instruction)) = page.selected().zip(page.instruction()) else {
        return String::new();
    };
    let mut facts = Vec::new();
    if let Some(rank) = page.by_heat.iter().position(|&hot| hot == at) {
        facts.push(format!("hot spot {} of {}", rank + 1, page.by_heat.len()));
    }
    let (taken, missed) = (instruction.branches.taken, instruction.branches.mispredicted);
    if taken > 0 {
        let share = 100.0 * missed as f64 / taken as f64;
        facts.push(format!("taken {taken} times, {share:.1}% mispredicted"));
    }
    facts.extend(instruction.source.iter().map(|source| source.frames[0].place()));
    if let Flow::Jump(_) | Flow::Leave(Some(_)) | Flow::Call(Some(_)) = instruction.code.flow {
        facts.push("Enter follows".to_owned());
    }
    facts.join(" · ")
}

/// The last row: `text`, and the way to the help.
pub fn status(frame: &mut Frame, area: Rect, text: &str, role: Role) {
    const HINT: &str = "  ? help  q quit";
    let room = usize::from(area.width).saturating_sub(HINT.len());
    frame.render_widget(Span::styled(shorten(text, room), style(role)), area);
    frame.render_widget(Line::from(HINT.dim()).right_aligned(), area);
}

/// Pieces in their colours.
pub fn line(pieces: Vec<Piece>) -> Line<'static> {
    pieces.into_iter().map(|piece| Span::styled(piece.text, style(piece.role))).collect()
}

fn style(role: Role) -> Style {
    match role {
        Role::Plain => Style::new(),
        Role::Faint => Style::new().dim(),
        Role::Strong => Style::new().bold(),
        Role::Heat(percent) => heat(percent),
        Role::Source => tint(Color::Cyan),
        Role::Jump => tint(Color::Magenta),
        Role::Note => tint(Color::Yellow),
        Role::Slower => tint(Color::Red).bold(),
        Role::Faster => tint(Color::LightBlue).bold(),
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
