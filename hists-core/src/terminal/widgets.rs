//! A selection in a long list, a one-line prompt, and a box of text over the view.

use std::ops::Range;

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::style::{bytes_within, shorten};
use crate::text::printable;

/// The selected line of a list, and the part of the list that is on screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The selected line. [`window`](Self::window) keeps it within the list and in view.
    pub selected: usize,
    /// The first line on screen.
    pub top: usize,
    height: usize,
}

impl Cursor {
    /// Moves for an arrow, a paging key, Home, End, `j` or `k`, and says if `key` was one.
    pub fn key(&mut self, key: KeyEvent, lines: usize) -> bool {
        let page = self.height.max(1);
        match key.code {
            KeyCode::Up | KeyCode::Char('k') => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.selected += 1,
            KeyCode::PageUp => {
                self.selected = self.selected.saturating_sub(page);
                self.top = self.top.saturating_sub(page);
            }
            KeyCode::PageDown | KeyCode::Char(' ') => {
                self.selected += page;
                self.top += page;
            }
            KeyCode::Home => self.selected = 0,
            KeyCode::End => self.selected = lines,
            _ => return false,
        }
        self.window(lines, self.height);
        true
    }

    /// Which of `lines` lines to draw in `height` rows.
    pub fn window(&mut self, lines: usize, height: usize) -> Range<usize> {
        self.height = height;
        self.selected = self.selected.min(lines.saturating_sub(1));
        let highest = self.selected.min(lines.saturating_sub(height));
        self.top = self.top.max((self.selected + 1).saturating_sub(height)).min(highest);
        self.top..lines.min(self.top + height)
    }
}

/// One line of text that the user types.
#[derive(Clone, Debug)]
pub struct Prompt {
    label: String,
    /// What is typed so far.
    pub text: String,
}

/// What a key did to a [`Prompt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typed {
    /// The prompt stays open.
    Editing,
    /// Enter.
    Accepted,
    /// Esc.
    Cancelled,
}

impl Prompt {
    /// A prompt that shows `label`, and `text` as if it were typed.
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into() }
    }

    /// Takes a key. Backspace deletes a character, and Ctrl-U all of them.
    pub fn key(&mut self, key: KeyEvent) -> Typed {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) => return Typed::Accepted,
            (KeyCode::Esc, _) => return Typed::Cancelled,
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(self.text.pop()),
            (KeyCode::Char('u'), true) => self.text.clear(),
            (KeyCode::Char(character), false) => self.text.push(character),
            _ => {}
        }
        Typed::Editing
    }

    /// Draws it in the first row of `area`, with the terminal's cursor at its end.
    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let whole = format!("{}{}", self.label, self.text);
        let line = shorten(&whole, usize::from(area.width.saturating_sub(1)));
        frame.set_cursor_position((area.x + line.width() as u16, area.y));
        frame.render_widget(Clear, area);
        frame.render_widget(Line::raw(line), area);
    }
}

/// A box of text over the view. Long lines wrap, and long text scrolls.
#[derive(Clone, Debug)]
pub struct Overlay {
    title: String,
    lines: Vec<String>,
    top: usize,
    page: usize,
}

impl Overlay {
    /// A box of `lines`, which are made [`printable`].
    pub fn new(title: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let lines = lines.into_iter().map(|line| printable(line.as_ref()).into_owned()).collect();
        Self { title: format!(" {} ", printable(title)), lines, top: 0, page: 0 }
    }

    /// A box that lists keys and what they do.
    pub fn help(keys: &[(&str, &str)]) -> Self {
        let width = keys.iter().map(|(key, _)| key.width()).max().unwrap_or(0);
        Self::new("Keys", keys.iter().map(|(key, meaning)| format!("{key:width$}  {meaning}")))
    }

    /// Takes a key, and says whether to stay open: any key that does not scroll closes it.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        match key.code {
            KeyCode::Up => self.top = self.top.saturating_sub(1),
            KeyCode::Down => self.top += 1,
            KeyCode::PageUp => self.top = self.top.saturating_sub(self.page),
            KeyCode::PageDown => self.top += self.page,
            _ => return false,
        }
        true
    }

    /// Draws it in the middle of the frame.
    pub fn draw(&mut self, frame: &mut Frame) {
        const FRAME_WIDTH: usize = 4;
        let screen = frame.area();
        let widest = self.lines.iter().chain([&self.title]).map(|line| line.width()).max();
        let room = usize::from(screen.width).saturating_sub(FRAME_WIDTH);
        let width = widest.unwrap_or(0).max(20).min(room);
        let rows: Vec<&str> = self.lines.iter().flat_map(|line| wrap(line, width)).collect();
        self.page = rows.len().min(usize::from(screen.height.saturating_sub(2)));
        self.top = self.top.min(rows.len() - self.page);
        let hint =
            if self.page < rows.len() { " ↑↓ scroll, Esc close " } else { " Esc close " };
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .padding(Padding::horizontal(1))
            .title(self.title.as_str())
            .title_bottom(Line::raw(hint).right_aligned());
        let area = screen.centered(
            Constraint::Length((width + FRAME_WIDTH) as u16),
            Constraint::Length(self.page as u16 + 2),
        );
        let shown: Vec<Line> =
            rows[self.top..][..self.page].iter().map(|&row| row.into()).collect();
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(shown).block(block), area);
    }
}

/// Breaks a line after a space where there is one, and else where the width runs out.
fn wrap(line: &str, width: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest?;
        let mut end = bytes_within(text.chars(), width.max(2)).max(text.ceil_char_boundary(1));
        if end < text.len() {
            end = text[..end].rfind(' ').filter(|&at| at > end / 2).map_or(end, |at| at + 1);
        }
        rest = Some(&text[end..]).filter(|rest| !rest.is_empty());
        Some(&text[..end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_selection_stays_in_view() {
        let mut cursor = Cursor::default();
        assert_eq!(cursor.window(25, 10), 0..10);
        cursor.key(KeyCode::PageDown.into(), 25);
        assert_eq!((cursor.selected, cursor.window(25, 10)), (10, 10..20));
        cursor.key(KeyCode::End.into(), 25);
        assert_eq!((cursor.selected, cursor.window(25, 10)), (24, 15..25));
        assert_eq!((cursor.window(3, 10), cursor.selected), (0..3, 2));
        assert_eq!(cursor.window(0, 0), 0..0);
    }

    #[test]
    fn wrapping_loses_nothing() {
        assert_eq!(wrap("one two three", 9).collect::<Vec<_>>(), ["one two ", "three"]);
        assert_eq!(wrap("", 9).count(), 1);
        for width in 0..8 {
            assert_eq!(wrap("名前 std::vector", width).collect::<String>(), "名前 std::vector");
        }
    }
}
