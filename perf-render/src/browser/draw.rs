//! Draws the screen: a title, the trust summary, the activity strip, the table or flame graph, and
//! the status line.

use hists_core::Result;
use hists_core::stream::Ending;
use hists_core::terminal::{shorten, tint};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::state::{Browser, Modal};
use super::strip::Strip;
use super::view::View;
use crate::calls::Direction;
use crate::overview::summary::{self, thousands};

/// A profile with fewer rows and stack nodes than this gets no "Working" notice, because the work
/// would end before the notice could be read.
const MUCH_WORK: usize = 50_000;

/// What fills the middle of the screen.
struct Body {
    heading: Line<'static>,
    lines: Vec<Line<'static>>,
    /// The row to highlight.
    selected: Option<usize>,
}

impl Browser<'_> {
    pub(super) fn draw(&mut self, view: &mut View<'_>) -> Result<()> {
        let notes = summary::notes(&view.profile.meta);
        let strip_height = view.strip.as_ref().map_or(0, Strip::height);
        let heights = [1, u16::from(!notes.is_empty()), strip_height, 1].map(Constraint::Length);
        let rows = heights.into_iter().chain([Constraint::Fill(1), Constraint::Length(1)]);
        let [title, trust, strip, heading, table, status] =
            Layout::vertical(rows).areas(self.screen.area()?);
        let width = usize::from(table.width);
        let body = match self.shows_flame {
            true => self.flame_body(view, table),
            false => self.table_body(view, table)?,
        };
        let (badge, state, hints) = (self.badge(view), self.state(view), self.hints(view));
        let (chosen, choosing) = match &self.modal {
            Some(Modal::Time(choice)) => (Some(choice.moments()), true),
            _ => (self.overrides.time().cloned(), false),
        };

        let modal = &mut self.modal;
        self.screen.draw(|frame| {
            let headline = summary::headline(&view.profile.meta, view.section);
            draw_left_and_right(frame, title, &headline, Style::new().bold(), badge);
            if let Some(note) = notes.first() {
                let style = tint(if note.severe { Color::Red } else { Color::Yellow });
                let more = format!(
                    "i: {} warning{}",
                    notes.len(),
                    if notes.len() == 1 { "" } else { "s" }
                );
                // A note states its fact before the semicolon. The key `i` shows the remedy too.
                let mut text = format!("! {}", note.text);
                if text.len() + more.len() + 2 > width {
                    text.truncate(text.find("; ").unwrap_or(text.len()));
                }
                draw_left_and_right(frame, trust, &text, style, Span::styled(more, style));
            }
            if let Some(activity) = &view.strip {
                let lines = activity.lines(strip.width, chosen, choosing);
                frame.render_widget(Paragraph::new(lines), strip);
            }
            frame.render_widget(body.heading, heading);
            frame.render_widget(Paragraph::new(body.lines), table);
            if let Some(row) = body.selected.and_then(|row| table.rows().nth(row)) {
                frame
                    .buffer_mut()
                    .set_style(row, Style::new().fg(Color::Reset).not_dim().reversed());
            }
            match modal {
                Some(Modal::Filter { prompt, .. } | Modal::Keys(prompt) | Modal::Only(prompt)) => {
                    prompt.draw(frame, status)
                }
                _ => draw_left_and_right(frame, status, &state, Style::new().bold(), hints.dim()),
            }
            if let Some(Modal::Text(overlay)) = modal {
                overlay.draw(frame);
            }
        })
    }

    fn table_body(&mut self, view: &mut View<'_>, area: Rect) -> Result<Body> {
        let width = usize::from(area.width);
        let window = view.outline.window(&mut self.settings, area.height.into())?;
        let (outline, direction) = (&view.outline, self.settings.direction);
        view.grid.measure(window.clone().map(|at| &outline.items[outline.lines[at].item]));
        let heading = view.grid.heading(width).underlined();
        if outline.lines.is_empty() {
            let lines = vec![Line::raw("  No entries").dim()];
            return Ok(Body { heading, lines, selected: None });
        }
        let selected = self.settings.cursor.selected.checked_sub(window.start);
        let lines = outline.lines[window].iter();
        let lines = lines.map(|line| view.grid.line(outline, line, direction, width)).collect();
        Ok(Body { heading, lines, selected })
    }

    fn flame_body(&mut self, view: &mut View<'_>, area: Rect) -> Body {
        let Some(flame) = &mut view.flame else {
            let lines = vec![Line::raw("  No call stacks").dim()];
            return Body { heading: Line::default(), lines, selected: None };
        };
        let size = (area.width.into(), area.height.into());
        let lines = flame.lines(view.profile, size, &mut self.flame, &self.settings.filter);
        let heading = Line::raw(shorten(&flame.describe(), size.0).into_owned()).bold();
        Body { heading, lines, selected: None }
    }

    /// Shows a notice before a step that will be slow on a profile of this size.
    pub(super) fn announce_work(&mut self, view: &mut View<'_>, step: &str) -> Result<()> {
        if view.profile.rows.rows.len() + view.profile.tables.stacks.len() >= MUCH_WORK {
            self.message = format!("Working: {step}…");
            self.draw(view)?;
            self.message.clear();
        }
        Ok(())
    }

    fn badge(&self, view: &View<'_>) -> Span<'static> {
        let (sections, runs) = (&view.report.sections, self.feed.runs().len());
        let event = sections.iter().position(|section| std::ptr::eq(section, view.section));
        let mut parts = Vec::new();
        if runs > 1 {
            parts.push(format!("run {}/{runs}", self.run_number + 1));
        }
        if let (Some(event), 2..) = (event, sections.len()) {
            parts.push(format!("event {}/{}", event + 1, sections.len()));
        }
        match self.run.ending {
            _ if self.paused => parts.push("PAUSED".into()),
            Ending::Tick => parts.push("LIVE".into()),
            Ending::End if view.profile.meta.live => parts.push("ENDED".into()),
            Ending::End => {}
        }
        Span::styled(parts.join("  "), tint(Color::Cyan).bold())
    }

    fn state(&self, view: &View<'_>) -> String {
        if !self.message.is_empty() {
            return self.message.clone();
        }
        if let (Some(Modal::Time(choice)), Some(strip)) = (&self.modal, &view.strip) {
            return strip.describe(choice);
        }
        let (passed, all) = view.outline.counts();
        let entries =
            format!("{} {}", thousands(all as u64), if all == 1 { "entry" } else { "entries" });
        let mut parts = vec![match self.settings.filter.as_str() {
            "" if self.shows_flame => "flame graph".to_owned(),
            "" => entries,
            filter if self.shows_flame => format!("flame graph, marking /{filter}"),
            filter => format!("{} of {entries} match /{filter}", thousands(passed as u64)),
        }];
        parts.extend(self.overrides.steps.iter().map(|step| step.describe(&self.run.profile)));
        if self.overrides.time().is_some() && self.run.was_filtered() {
            parts.push("shares are of what earlier filters left".into());
        }
        if view.outline.calls.is_some() {
            let direction =
                if self.shows_flame { self.flame.direction } else { self.settings.direction };
            let calls = if direction == Direction::Callers { "callers" } else { "callees" };
            parts.push(match &view.profile.meta.sides[..] {
                [_, later, ..] if self.shows_flame => format!("{calls} in {later}"),
                [baseline, ..] => format!("{calls}, in % of {baseline}"),
                [] => calls.into(),
            });
        }
        parts.join(" · ")
    }

    fn hints(&self, view: &View<'_>) -> &'static str {
        match (&self.modal, &view.outline.calls) {
            _ if !self.message.is_empty() => "",
            (Some(Modal::Time(choice)), _) => choice.hints(),
            _ if !self.overrides.steps.is_empty() || !self.settings.filter.is_empty() => {
                "Esc back  P command  ? help"
            }
            _ if self.shows_flame => "Enter zoom  x flip  g table  a annotate  ? help",
            (_, Some(_)) => "+ expand  x flip  g flame  a annotate  ? help",
            (_, None) => "/ filter  s keys  a annotate  ? help",
        }
    }
}

/// Draws text at both ends of a row. The left text is shortened to make room, unless the right text
/// would take more than three fifths of the row, in which case the right text is dropped.
fn draw_left_and_right(frame: &mut Frame, row: Rect, left: &str, style: Style, right: Span<'_>) {
    let mut room = usize::from(row.width);
    if right.width() > 0 && right.width() <= room * 3 / 5 {
        room = room.saturating_sub(right.width() + 2);
        frame.render_widget(Line::from(right).right_aligned(), row);
    }
    frame.render_widget(Span::styled(shorten(left, room), style), row);
}
