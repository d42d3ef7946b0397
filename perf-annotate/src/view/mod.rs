//! The interactive view, for one listing, for the two sides of a diff, or for a data type.
//!
//! This file maps keys to actions, and keeps the stack of functions that calls have led to. `page`
//! moves the selection within one function. All that differs between those three is behind the
//! trait in `content`.

mod content;
mod data_type;
mod dialog;
mod draw;
mod one_side;
mod page;
mod two_sides;

pub use data_type::DataType;
pub use one_side::OneSide;
pub use two_sides::TwoSides;

use hists_core::Result;
use hists_core::terminal::{Input, Overlay, Prompt, Screen};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use crate::layout::{Role, Settings};
use crate::listing::Annotator;
use crate::options::Options;
use content::{Content, Refusal, Target};
use dialog::{Answer, Dialog};
use page::Page;

/// `<` and `>` scroll long lines by this many cells.
const SHIFT_STEP: u16 = 16;
const MAX_SHIFT: u16 = 1024;

/// Shows `functions`, of which there must be at least one, until the user leaves.
pub fn run<C: Content>(
    functions: Vec<C::Data>,
    annotator: &mut Annotator,
    options: &Options,
) -> Result<()> {
    let mut screen = Screen::open()?;
    let (mut settings, width) = (Settings::from(options), screen.area()?.width);
    settings.data_types |= annotator.has_data_types();
    let mut view = View {
        pages: functions.into_iter().map(|data| Page::new(C::new(data, settings, width))).collect(),
        current: 0,
        callees: Vec::new(),
        settings,
        width,
        shift: 0,
        search_text: String::new(),
        dialog: None,
        refusal: None,
        is_leaving: false,
    };
    while !view.is_leaving {
        if view.settings.data_types {
            view.page().content.add_data_types(annotator);
        }
        screen.draw(|frame| view.draw(frame))?;
        match screen.input(None)? {
            Input::Key(key) => view.refusal = view.key(key, annotator).err(),
            Input::Interrupted => break,
            Input::Redraw | Input::Idle => {}
        }
    }
    Ok(())
}

struct View<C> {
    /// The functions that the command line asked for.
    pages: Vec<Page<C>>,
    current: usize,
    /// The functions that were entered from the current page, the innermost last.
    callees: Vec<Page<C>>,
    settings: Settings,
    /// The width of the screen for which the shown page was laid out.
    width: u16,
    /// How many cells of each line's text are scrolled out of sight to the left.
    shift: u16,
    search_text: String,
    dialog: Option<Dialog>,
    /// Why the last key did nothing.
    refusal: Option<Refusal>,
    is_leaving: bool,
}

impl<C: Content> View<C> {
    fn page(&mut self) -> &mut Page<C> {
        self.callees.last_mut().unwrap_or(&mut self.pages[self.current])
    }

    fn draw(&mut self, frame: &mut Frame) {
        if std::mem::replace(&mut self.width, frame.area().width) != self.width {
            self.lay_out();
        }
        let label = match (self.callees.len(), self.pages.len()) {
            (0, 1) => String::new(),
            (0, count) => format!("[ {} of {count} ]", self.current + 1),
            (depth, _) => format!("call depth {depth}"),
        };
        let shift = self.shift;
        let bottom = self.page().draw(frame, shift, &label);
        match &self.refusal {
            Some(refusal) => draw::status(frame, bottom, refusal, Role::Note),
            None => draw::status(frame, bottom, &self.page().status(), Role::Plain),
        }
        if let Some(dialog) = &mut self.dialog {
            dialog.draw(frame, bottom);
        }
    }

    fn key(&mut self, key: KeyEvent, annotator: &mut Annotator) -> Result<(), Refusal> {
        if let Some(dialog) = self.dialog.take() {
            match dialog.key(key, &mut self.search_text) {
                Answer::Open(dialog) => self.dialog = Some(dialog),
                Answer::Closed => {}
                Answer::Search => self.search(true)?,
                Answer::Chosen(position) => self.page().visit(position),
            }
            return Ok(());
        }
        let page = self.page();
        if page.cursor.key(key, page.content.lines().len()) {
            return Ok(());
        }
        match key.code {
            KeyCode::Char('q') => self.is_leaving = true,
            KeyCode::Char('H') => page.select_rank(0),
            KeyCode::Tab | KeyCode::BackTab => page.step_through_ranking(key.code == KeyCode::Tab),
            KeyCode::Enter | KeyCode::Right => {
                let target = page.content.follow(page.selected_line(), annotator)?;
                self.go_to(target)?;
            }
            KeyCode::Left | KeyCode::Backspace | KeyCode::Esc => {
                self.is_leaving =
                    !page.go_back() && !self.leave_callee() && key.code == KeyCode::Esc;
            }
            KeyCode::Char('/') => self.dialog = Some(Dialog::Search(Prompt::new("/", ""))),
            KeyCode::Char(letter @ ('n' | 'N')) => self.search(letter == 'n')?,
            KeyCode::Char(']') => self.turn_to(self.current + 1),
            KeyCode::Char('[') => self.turn_to(self.current + self.pages.len() - 1),
            KeyCode::Char('>') => self.shift = (self.shift + SHIFT_STEP).min(MAX_SHIFT),
            KeyCode::Char('<') => self.shift = self.shift.saturating_sub(SHIFT_STEP),
            KeyCode::Char('l') => self.dialog = Some(page.content.hot_spot_menu()?),
            KeyCode::Char('i') => self.dialog = Some(Dialog::Text(page.details())),
            KeyCode::Char('?' | 'h') | KeyCode::F(1) => {
                self.dialog = Some(Dialog::Text(Overlay::help(C::KEYS)));
            }
            KeyCode::Char(letter) => {
                let answer = page.content.own_key(letter, page.selected_line());
                if self.settings.toggle(letter) {
                    self.lay_out();
                }
                answer.map_or(Ok(()), |target| self.go_to(target?))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn go_to(&mut self, target: Target<C::Data>) -> Result<(), Refusal> {
        match target {
            Target::Select(position) => self.page().select(position),
            Target::Visit(position) => self.page().visit(position),
            Target::Callee(data, position) => {
                let mut callee = Page::new(C::new(data, self.settings, self.width));
                callee.select(position);
                self.callees.push(callee);
            }
            Target::Caller if self.leave_callee() => {}
            Target::Caller => return Err("No call was followed to get here".into()),
        }
        Ok(())
    }

    /// Only the shown page follows the settings, so any other must be laid out when it comes back.
    fn lay_out(&mut self) {
        let (settings, width) = (self.settings, self.width);
        self.page().lay_out(settings, width);
    }

    fn turn_to(&mut self, page: usize) {
        self.callees.clear();
        self.current = page % self.pages.len();
        self.lay_out();
    }

    fn leave_callee(&mut self) -> bool {
        self.callees.pop().map(|_| self.lay_out()).is_some()
    }

    fn search(&mut self, forwards: bool) -> Result<(), Refusal> {
        let text = self.search_text.clone();
        if text.is_empty() {
            Err("Press / to search".into())
        } else if self.page().search(&text, forwards) {
            Ok(())
        } else {
            Err(format!("No line has `{text}`"))
        }
    }
}
