//! The screen: a title, the trust summary, the table, and a line of state and hints.

use hists_core::Result;
use hists_core::stream::Ending;
use hists_core::terminal::{shorten, tint};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{Browser, Modal, View};
use crate::calls::Direction;
use crate::summary::{self, thousands};

/// With fewer rows and frames than this, work is over before a notice could be read.
const MUCH_WORK: usize = 50_000;

impl Browser<'_> {
    pub(super) fn draw(&mut self, view: &mut View<'_>) -> Result<()> {
        let notes = summary::notes(&view.profile.meta);
        let heights = [1, u16::from(!notes.is_empty()), 1].map(Constraint::Length);
        let rows = heights.into_iter().chain([Constraint::Fill(1), Constraint::Length(1)]);
        let [title, trust, heading, table, status] =
            Layout::vertical(rows).areas(self.screen.area()?);
        let width = usize::from(table.width);

        let window = view.outline.window(&mut self.settings, table.height.into())?;
        let (outline, direction) = (&view.outline, self.settings.direction);
        view.grid.measure(window.clone().map(|at| &outline.items[outline.lines[at].item]));
        let selected = self.settings.cursor.selected - window.start;
        let lines = outline.lines[window].iter();
        let lines: Vec<Line> =
            lines.map(|line| view.grid.line(outline, line, direction, width)).collect();
        let (badge, state, hints) = (self.badge(view), self.state(view), self.hints(view));

        let modal = &mut self.modal;
        self.screen.draw(|frame| {
            let headline = summary::headline(&view.profile.meta, view.section);
            ends(frame, title, &headline, Style::new().bold(), badge);
            if let Some(note) = notes.first() {
                let style = tint(if note.severe { Color::Red } else { Color::Yellow });
                let more = format!(
                    "i: {} warning{}",
                    notes.len(),
                    if notes.len() == 1 { "" } else { "s" }
                );
                // Its start has the fact. The remedy is a key away.
                let mut text = format!("! {}", note.text);
                if text.len() + more.len() + 2 > width {
                    text.truncate(text.find("; ").unwrap_or(text.len()));
                }
                ends(frame, trust, &text, style, Span::styled(more, style));
            }
            frame.render_widget(view.grid.heading(width).underlined(), heading);
            if lines.is_empty() {
                frame.render_widget(Line::raw("  No entries").dim(), table);
            } else if let Some(row) = table.rows().nth(selected) {
                frame.render_widget(Paragraph::new(lines), table);
                frame
                    .buffer_mut()
                    .set_style(row, Style::new().fg(Color::Reset).not_dim().reversed());
            }
            match modal {
                Some(Modal::Filter { prompt, .. } | Modal::Keys(prompt)) => {
                    prompt.draw(frame, status)
                }
                _ => ends(frame, status, &state, Style::new().bold(), hints.dim()),
            }
            if let Some(Modal::Text(overlay)) = modal {
                overlay.draw(frame);
            }
        })
    }

    /// Says that the next step takes a while, if it will.
    pub(super) fn working(&mut self, view: &mut View<'_>, step: &str) -> Result<()> {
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
        let (passed, all) = view.outline.counts();
        let entries =
            format!("{} {}", thousands(all as u64), if all == 1 { "entry" } else { "entries" });
        let mut parts = vec![match self.settings.filter.as_str() {
            "" => entries,
            filter => format!("{} of {entries} match /{filter}", thousands(passed as u64)),
        }];
        for zoom in &self.lens.zooms {
            parts.push(format!(
                "zoom {} {}",
                zoom.key.name(&view.profile.meta),
                zoom.names.join(",")
            ));
        }
        if let Some(calls) = &view.outline.calls {
            let direction =
                if self.settings.direction == Direction::Callers { "callers" } else { "callees" };
            parts.push(match view.profile.meta.sides.get(calls.part) {
                Some(side) => format!("{direction} in {side}"),
                None => direction.into(),
            });
        }
        parts.join(" · ")
    }

    fn hints(&self, view: &View<'_>) -> &'static str {
        match view.outline.calls {
            _ if !self.message.is_empty() => "",
            _ if !self.lens.zooms.is_empty() || !self.settings.filter.is_empty() => {
                "Esc back  ? help"
            }
            Some(_) => "+ expand  x callers/callees  a annotate  ? help",
            None => "/ filter  s keys  a annotate  ? help",
        }
    }
}

/// Writes at both ends of a row. The left text gives way, unless that leaves it too little.
fn ends(frame: &mut Frame, row: Rect, left: &str, style: Style, right: Span<'_>) {
    let mut room = usize::from(row.width);
    if right.width() > 0 && right.width() <= room * 3 / 5 {
        room = room.saturating_sub(right.width() + 2);
        frame.render_widget(Line::from(right).right_aligned(), row);
    }
    frame.render_widget(Span::styled(shorten(left, room), style), row);
}
