//! A selection in a long list, a one-line prompt, and a box of text over the view.

use std::ops::Range;

use ratatui::Frame;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};
use textwrap::WordSplitter;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;
use unicode_width::UnicodeWidthStr;

use crate::text::printable;

/// The selected line of a list, and the part of the list that is on screen.
///
/// ratatui's `ListState` scrolls only while a `List` of all lines is drawn. These lists can be very
/// long, so only the lines on screen are formatted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The selected line. [`window`](Self::window) keeps it within the list and in view.
    pub selected: usize,
    /// The first line on screen.
    pub top: usize,
    height: usize,
}

impl Cursor {
    /// Handles the arrows, paging keys, Space, Home, End, `j` and `k`. Returns false for other
    /// keys.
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

    /// Scrolls to the selection, and returns which of `lines` lines to draw in `height` rows.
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
    input: Input,
}

/// What a key did to a [`Prompt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typed {
    /// The prompt stays open.
    Editing,
    /// The user pressed Enter.
    Accepted,
    /// The user pressed Esc.
    Cancelled,
}

impl Prompt {
    /// A prompt that shows `label`, and `text` as if it were typed.
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), input: Input::new(text.into()) }
    }

    /// The text typed so far.
    pub fn text(&self) -> &str {
        self.input.value()
    }

    /// Handles a key. The editing keys are a shell's: arrows, Home, End, Ctrl-W, Ctrl-U and so on.
    pub fn key(&mut self, key: KeyEvent) -> Typed {
        match key.code {
            KeyCode::Enter => Typed::Accepted,
            KeyCode::Esc => Typed::Cancelled,
            _ => {
                self.input.handle_event(&Event::Key(key));
                Typed::Editing
            }
        }
    }

    /// Draws the prompt in the first row of `area`. Long text scrolls to keep the cursor in view.
    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let line = |text: &str| format!("{}{}", self.label, printable(text));
        let before_cursor: String = self.text().chars().take(self.input.cursor()).collect();
        let cursor = u16::try_from(line(&before_cursor).width()).unwrap_or(u16::MAX);
        let scroll = cursor.saturating_sub(area.width.saturating_sub(1));
        frame.set_cursor_position((area.x + (cursor - scroll), area.y));
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(line(self.text())).scroll((0, scroll)), area);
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

    /// Handles a key, and returns whether the box stays open. Any key but a scrolling key closes
    /// it.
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

    /// Draws the box in the middle of the frame.
    pub fn draw(&mut self, frame: &mut Frame) {
        const FRAME_WIDTH: usize = 4;
        let screen = frame.area();
        let widest = self.lines.iter().chain([&self.title]).map(|line| line.width()).max();
        let room = usize::from(screen.width).saturating_sub(FRAME_WIDTH);
        let width = widest.unwrap_or(0).max(20).min(room);
        // A break after a hyphen would split the options of a command line.
        let wrapping = textwrap::Options::new(width).word_splitter(WordSplitter::NoHyphenation);
        let rows = Vec::from_iter(self.lines.iter().flat_map(|it| textwrap::wrap(it, &wrapping)));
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
            rows[self.top..][..self.page].iter().map(|row| Line::raw(row.as_ref())).collect();
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(shown).block(block), area);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    /// The rows that `draw` leaves on a screen of this size, and the column of the cursor.
    fn drawn(width: u16, height: u16, draw: impl FnOnce(&mut Frame)) -> (Vec<String>, u16) {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(draw).unwrap();
        let rows = terminal.backend().buffer().content.chunks(width.into());
        let rows = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect()).collect();
        (rows, terminal.get_cursor_position().unwrap().x)
    }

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
    fn the_prompts_cursor_moves_and_stays_in_view() {
        let mut prompt = Prompt::new("/", "man");
        let mut press = |keys: &[KeyCode]| {
            keys.iter().for_each(|&key| assert_eq!(prompt.key(key.into()), Typed::Editing));
            let (mut rows, cursor) = drawn(8, 1, |frame| prompt.draw(frame, frame.area()));
            (rows.remove(0), cursor)
        };
        assert_eq!(press(&[KeyCode::Left]), ("/man    ".into(), 3));
        assert_eq!(press(&[KeyCode::Char('i')]), ("/main   ".into(), 4));
        assert_eq!(press(&[KeyCode::End]), ("/main   ".into(), 5));
        assert_eq!(press(&['_', 'l', 'o', 'o', 'p'].map(KeyCode::Char)), ("in_loop ".into(), 7));
        assert_eq!(press(&[KeyCode::Home, KeyCode::Delete]), ("/ain_loo".into(), 1));
        assert_eq!(prompt.text(), "ain_loop");
    }

    #[test]
    fn an_overlay_wraps_at_spaces_and_breaks_only_long_words() {
        let mut overlay = Overlay::new("", ["report --no-children", "", "std::vector::push_back"]);
        let (rows, _) = drawn(18, 7, |frame| overlay.draw(frame));
        let text = Vec::from_iter(rows[1..6].iter().map(|row| row.trim_matches(['│', ' '])));
        assert_eq!(text, ["report", "--no-children", "", "std::vector::p", "ush_back"]);
        for width in 1..6 {
            assert_eq!(drawn(width, 3, |frame| overlay.draw(frame)).0.len(), 3);
        }
    }
}
