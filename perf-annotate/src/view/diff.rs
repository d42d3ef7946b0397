//! The interactive view of a function's two sides.

use hists_core::Result;
use hists_core::terminal::{Cursor, Input, Overlay, Prompt, Screen};
use hists_symbols::disassemble::Flow;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::Style;

use super::dialog::{Answer, Dialog, find};
use super::draw;
use crate::diff::{Diff, DiffSheet, NEW, OLD};
use crate::layout::{Line, Role, Settings, plain};
use crate::options::Options;

const KEYS: [(&str, &str); 14] = [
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
    ("t", "Add samples, then periods, beside the percentages"),
    ("p  b", "Base percentages on the function or the event; on periods or samples"),
    ("i", "Show the notes, and both instructions in full"),
    ("q", "Leave"),
];

/// Shows `diffs`, of which there is at least one, until the user leaves.
pub fn run(diffs: &[Diff], options: &Options) -> Result<()> {
    let mut screen = Screen::open()?;
    let mut view = View::new(diffs, 0, options.into(), screen.area()?.width);
    while !view.leaving {
        screen.draw(|frame| view.draw(frame))?;
        match screen.input(None)? {
            Input::Key(key) => view.key(key),
            Input::Interrupted => break,
            Input::Redraw | Input::Idle => {}
        }
    }
    Ok(())
}

struct View<'a> {
    diffs: &'a [Diff],
    current: usize,
    settings: Settings,
    width: u16,
    sheet: DiffSheet,
    cursor: Cursor,
    /// Whether the selection has leapt, so that the next frame should show what is around it.
    leapt: bool,
    /// The pairs that have cost, by how far it moved.
    by_change: Vec<usize>,
    /// The pairs from which jumps were followed, the latest last.
    trail: Vec<usize>,
    searched: String,
    dialog: Option<Dialog>,
    /// The answer to the last key, if it could do nothing.
    message: Option<String>,
    leaving: bool,
}

impl<'a> View<'a> {
    fn new(diffs: &'a [Diff], current: usize, settings: Settings, width: u16) -> Self {
        let mut view = Self {
            diffs,
            current,
            settings,
            width,
            sheet: DiffSheet::new(&diffs[current], settings, Some(width.into())),
            cursor: Cursor::default(),
            leapt: false,
            by_change: diffs[current].by_change(),
            trail: Vec::new(),
            searched: String::new(),
            dialog: None,
            message: None,
            leaving: false,
        };
        view.select_rank(0);
        view
    }

    fn diff(&self) -> &'a Diff {
        &self.diffs[self.current]
    }

    /// The position of the selected pair, or of the one after the selected source line.
    fn selected(&self) -> Option<usize> {
        self.sheet.lines.get(self.cursor.selected).map(|line| line.at)
    }

    fn rank(&self) -> Option<usize> {
        self.by_change.iter().position(|&at| Some(at) == self.selected())
    }

    fn line_of(&self, at: usize) -> usize {
        self.sheet.lines.partition_point(|line| *line < Line { at, is_instruction: true })
    }

    fn select(&mut self, at: usize) {
        (self.cursor.selected, self.leapt) = (self.line_of(at), true);
    }

    fn select_rank(&mut self, rank: usize) {
        if let Some(rank) = rank.checked_rem(self.by_change.len()) {
            self.select(self.by_change[rank]);
        }
    }

    fn visit(&mut self, at: usize) {
        self.trail.extend(self.selected());
        self.select(at);
    }

    /// The selection keeps its row on the screen.
    fn lay_out(&mut self) {
        let (selected, row) =
            (self.selected(), self.cursor.selected.saturating_sub(self.cursor.top));
        self.sheet = DiffSheet::new(self.diff(), self.settings, Some(self.width.into()));
        self.cursor.selected = selected.map_or(0, |at| self.line_of(at));
        self.cursor.top = self.cursor.selected.saturating_sub(row);
    }

    fn draw(&mut self, frame: &mut Frame) {
        if std::mem::replace(&mut self.width, frame.area().width) != self.width {
            self.lay_out();
        }
        let place = match self.diffs.len() {
            1 => String::new(),
            count => format!("[ {} of {count} ]", self.current + 1),
        };
        let (diff, sheet) = (self.diff(), &self.sheet);
        let [body, bottom] = draw::heading(frame, sheet.summary(diff), &sheet.titles(diff), &place);
        if std::mem::take(&mut self.leapt) {
            draw::bring_into_view(&mut self.cursor, body.height.into());
        }
        let window = self.cursor.window(sheet.lines.len(), body.height.into());
        for (index, row) in window.zip(body.rows()) {
            frame.render_widget(draw::line(sheet.text(diff, sheet.lines[index])), row);
            if index == self.cursor.selected {
                frame.buffer_mut().set_style(row, Style::reset().reversed());
            }
        }
        match &self.message {
            Some(message) => draw::status(frame, bottom, message, Role::Note),
            None => draw::status(frame, bottom, &self.facts(), Role::Plain),
        }
        if let Some(dialog) = &mut self.dialog {
            dialog.draw(frame, bottom);
        }
    }

    fn facts(&self) -> String {
        let Some((rank, at)) = self.rank().zip(self.selected()) else { return String::new() };
        format!("change {} of {} · {}", rank + 1, self.by_change.len(), self.diff().changes[at])
    }

    fn key(&mut self, key: KeyEvent) {
        self.message = None;
        if let Some(dialog) = self.dialog.take() {
            return match dialog.key(key, &mut self.searched) {
                Answer::Open(dialog) => self.dialog = Some(dialog),
                Answer::Closed => {}
                Answer::Search => self.search(true),
                Answer::Chosen(at) => self.visit(at),
            };
        }
        if self.cursor.key(key, self.sheet.lines.len()) {
            return;
        }
        let count = self.by_change.len();
        match key.code {
            KeyCode::Char('q') => self.leaving = true,
            KeyCode::Char('H') => self.select_rank(0),
            KeyCode::Tab => self.select_rank(self.rank().map_or(0, |rank| rank + 1)),
            KeyCode::BackTab => self.select_rank(self.rank().map_or(0, |rank| rank + count - 1)),
            KeyCode::Char('d') => match self.next_difference() {
                Some(at) => self.select(at),
                None => self.message = Some("The code is the same on both sides".into()),
            },
            KeyCode::Enter | KeyCode::Right => match self.jump_target() {
                Some(at) => self.visit(at),
                None => self.message = Some("This is no jump within the function".into()),
            },
            KeyCode::Left | KeyCode::Backspace | KeyCode::Esc => match self.trail.pop() {
                Some(at) => self.select(at),
                None => self.leaving = key.code == KeyCode::Esc,
            },
            KeyCode::Char('/') => self.dialog = Some(Dialog::Search(Prompt::new("/", ""))),
            KeyCode::Char(letter @ ('n' | 'N')) => self.search(letter == 'n'),
            KeyCode::Char(']') => self.turn_to(self.current + 1),
            KeyCode::Char('[') => self.turn_to(self.current + self.diffs.len() - 1),
            KeyCode::Char('l') => match self.sheet.moved_lines(self.diff()) {
                lines if lines.is_empty() => self.message = Some("No source line moved".into()),
                lines => self.dialog = Some(Dialog::choice("Lines that moved most", lines)),
            },
            KeyCode::Char('i') => self.dialog = Some(Dialog::Text(self.details())),
            KeyCode::Char('?' | 'h') | KeyCode::F(1) => {
                self.dialog = Some(Dialog::Text(Overlay::help(&KEYS)));
            }
            KeyCode::Char(letter) if self.settings.toggle(letter) => self.lay_out(),
            _ => {}
        }
    }

    fn turn_to(&mut self, page: usize) {
        let searched = std::mem::take(&mut self.searched);
        let page = page % self.diffs.len();
        *self = Self { searched, ..Self::new(self.diffs, page, self.settings, self.width) };
    }

    /// The start of the next stretch of pairs that are not the same, round and round.
    fn next_difference(&self) -> Option<usize> {
        let (pairs, from) = (&self.diff().pairs, self.selected()?);
        let starts = |&at: &usize| !pairs[at].same && (at == 0 || pairs[at - 1].same);
        (1..=pairs.len()).map(|step| (from + step) % pairs.len()).find(starts)
    }

    fn jump_target(&self) -> Option<usize> {
        let diff = self.diff();
        let pair = &diff.pairs[self.selected()?];
        [NEW, OLD].into_iter().find_map(|side| {
            let Flow::Jump(offset) = diff.instruction(pair, side)?.code.flow else { return None };
            let target = diff.sides[side].listing.as_ref()?.holding(offset)?;
            diff.pairs.iter().position(|pair| pair.at[side] == Some(target))
        })
    }

    fn search(&mut self, forwards: bool) {
        let (diff, lines) = (self.diff(), &self.sheet.lines);
        let line = |at: usize| {
            let [old, new] = [OLD, NEW].map(|side| plain(&self.sheet.code(diff, lines[at], side)));
            format!("{old} {new}")
        };
        if self.searched.is_empty() {
            self.message = Some("Press / to search".into());
        } else if let Some(at) =
            find(&self.searched, self.cursor.selected, forwards, lines.len(), line)
        {
            (self.cursor.selected, self.leapt) = (at, true);
        } else {
            self.message = Some(format!("No line has `{}`", self.searched));
        }
    }

    /// All that the screen may have cut short.
    fn details(&self) -> Overlay {
        let diff = self.diff();
        let mut lines: Vec<String> = self.sheet.summary(diff).iter().map(|it| plain(it)).collect();
        let pair = self.selected().map(|at| &diff.pairs[at]);
        for side in [OLD, NEW] {
            let Some(instruction) = pair.and_then(|pair| diff.instruction(pair, side)) else {
                continue;
            };
            let (name, offset) = (&diff.sides[side].name, instruction.code.offset);
            lines.extend([String::new(), format!("{name}, {offset:x}: {}", instruction.text())]);
            lines
                .extend(instruction.source.iter().map(|it| plain(&crate::layout::source_text(it))));
        }
        Overlay::new("Details", lines)
    }
}
