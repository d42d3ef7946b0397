//! One function on the screen: its selected line, and the ways to move the selection.

use hists_core::terminal::{Cursor, Overlay};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::content::{Content, Viewport};
use super::dialog::find;
use super::draw;
use crate::layout::{Line, Settings, plain};

/// After a leap, a selection that is within this many rows of an edge is scrolled to the middle.
const MARGIN: usize = 3;

pub struct Page<C> {
    pub content: C,
    pub cursor: Cursor,
    /// The result of [`Content::ranking`].
    ranking: Vec<usize>,
    /// Whether the selection has leapt, so that the next frame should show the lines around it.
    has_leapt: bool,
    /// The positions to go back to, the latest last.
    history: Vec<usize>,
}

impl<C: Content> Page<C> {
    /// Opens `content` at the first position of its ranking.
    pub fn new(content: C) -> Self {
        let (ranking, cursor) = (content.ranking(), Cursor::default());
        let mut page = Self { content, cursor, ranking, has_leapt: false, history: Vec::new() };
        page.select_rank(0);
        page
    }

    pub fn selected_line(&self) -> Option<Line> {
        self.content.lines().get(self.cursor.selected).copied()
    }

    /// The position of the selected instruction, or of the one after the selected source line.
    fn selected_position(&self) -> Option<usize> {
        self.selected_line().map(|line| line.at)
    }

    fn selected_rank(&self) -> Option<usize> {
        self.ranking.iter().position(|&position| Some(position) == self.selected_position())
    }

    pub fn select(&mut self, position: usize) {
        (self.cursor.selected, self.has_leapt) = (self.content.line_of(position), true);
    }

    /// Selects a position by its index in the ranking, which wraps around.
    pub fn select_rank(&mut self, rank: usize) {
        if let Some(rank) = rank.checked_rem(self.ranking.len()) {
            self.select(self.ranking[rank]);
        }
    }

    /// Selects the next or the previous position of the ranking. From any other line, selects the
    /// first.
    pub fn step_through_ranking(&mut self, forwards: bool) {
        let next = |rank| rank + if forwards { 1 } else { self.ranking.len() - 1 };
        self.select_rank(self.selected_rank().map_or(0, next));
    }

    /// Selects a position, and remembers the way [back](Self::go_back).
    pub fn visit(&mut self, position: usize) {
        self.history.extend(self.selected_position());
        self.select(position);
    }

    /// Undoes the latest [visit](Self::visit), and says whether there was one.
    pub fn go_back(&mut self) -> bool {
        self.history.pop().map(|position| self.select(position)).is_some()
    }

    /// Lays the content out again. The selection keeps its row on the screen.
    pub fn lay_out(&mut self, settings: Settings, width: u16) {
        let position = self.selected_position();
        let row = self.cursor.selected.saturating_sub(self.cursor.top);
        self.content.lay_out(settings, width);
        self.cursor.selected = position.map_or(0, |position| self.content.line_of(position));
        self.cursor.top = self.cursor.selected.saturating_sub(row);
    }

    /// Selects the next or the previous line that holds `text`, and says whether any line does.
    pub fn search(&mut self, text: &str, forwards: bool) -> bool {
        let lines = self.content.lines();
        let text_of = |index: usize| self.content.searchable_text(lines[index]);
        let found = find(text, self.cursor.selected, forwards, lines.len(), text_of);
        found.map(|index| (self.cursor.selected, self.has_leapt) = (index, true)).is_some()
    }

    /// Draws all but the last row, and returns that row. `label` goes into the top right corner.
    pub fn draw(&mut self, frame: &mut Frame, shift: u16, label: &str) -> Rect {
        let Self { content, cursor, ranking, .. } = self;
        let [area, bottom] = draw::heading(frame, content.summary(), &content.titles(), label);
        let height = usize::from(area.height);
        let well_in_sight = cursor.top + MARGIN..(cursor.top + height).saturating_sub(MARGIN);
        if std::mem::take(&mut self.has_leapt) && !well_in_sight.contains(&cursor.selected) {
            cursor.top = cursor.selected.saturating_sub(height / 2);
        }
        let visible = cursor.window(content.lines().len(), height);
        content.draw_body(
            frame,
            Viewport { area, visible, selected: cursor.selected, shift, ranking },
        );
        bottom
    }

    pub fn status(&self) -> String {
        let status = |line| self.content.status(line, self.selected_rank(), self.ranking.len());
        self.selected_line().map(status).unwrap_or_default()
    }

    /// The summary and the selected line in full, as the screen may have cut them short.
    pub fn details(&self) -> Overlay {
        let mut lines: Vec<String> =
            self.content.summary().iter().map(|line| plain(line)).collect();
        lines.extend(self.selected_position().into_iter().flat_map(|at| self.content.details(at)));
        Overlay::new("Details", lines)
    }
}
