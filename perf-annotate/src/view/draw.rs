//! Draws what every page has: the heading, the status line, and text in the colours of its roles.

use hists_core::terminal::{heat, shorten, tint};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::layout::{Role, TextSpan};

/// Draws the summary, whose first line has a name and a path, and the titles of the columns.
/// `label` goes into the top right corner. Returns the area for the body, and the last row.
pub fn heading(
    frame: &mut Frame,
    summary: Vec<Vec<TextSpan>>,
    titles: &str,
    label: &str,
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
    let room = width.saturating_sub(label.len() + 1);
    // The name matters more than the path.
    name[0].text = shorten(&name[0].text, room).into_owned();
    name[1].text = shorten(&name[1].text, room - Span::raw(&name[0].text).width()).into_owned();
    let lines: Vec<Line> = [name].into_iter().chain(summary).map(line).collect();
    frame.render_widget(Paragraph::new(lines), top);
    frame.render_widget(Line::raw(label).right_aligned(), top);
    frame.render_widget(Line::raw(titles).bold().underlined(), row);
    [body, bottom]
}

/// Draws the last row: `text`, and the keys for help and for leaving.
pub fn status(frame: &mut Frame, area: Rect, text: &str, role: Role) {
    const HINT: &str = "  ? help  q quit";
    let room = usize::from(area.width).saturating_sub(HINT.len());
    frame.render_widget(Span::styled(shorten(text, room), style(role)), area);
    frame.render_widget(Line::from(HINT.dim()).right_aligned(), area);
}

/// A line of spans, each in the colour of its role.
pub fn line(spans: Vec<TextSpan>) -> Line<'static> {
    spans.into_iter().map(|span| Span::styled(span.text, style(span.role))).collect()
}

pub fn style(role: Role) -> Style {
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
