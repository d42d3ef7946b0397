//! The interactive view: keys, and the stack of functions that calls have led to.

mod dialog;
pub mod diff;
mod draw;
mod page;

use hists_core::Result;
use hists_core::terminal::{Input, Overlay, Prompt, Screen};
use hists_symbols::disassemble::Flow;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use crate::layout::{Role, Settings, plain};
use crate::listing::{Annotator, Listing};
use crate::options::Options;
use dialog::{Answer, Dialog};
use page::Page;

const SHIFT_STEP: u16 = 16;
const KEYS: [(&str, &str); 17] = [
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
    ("t", "Add samples, then periods, beside the percentages"),
    ("p", "Make percentages shares of the function or of the event"),
    ("b", "Base percentages on periods or on samples"),
    ("o", "Show or hide addresses"),
    ("<  >", "Scroll long lines"),
    ("i", "Show the full name, the notes and the selected line"),
    ("q", "Leave"),
];

/// Shows `listings`, of which there is at least one, until the user leaves.
pub fn run(listings: Vec<Listing>, annotator: &mut Annotator, options: &Options) -> Result<()> {
    let settings = Settings::from(options);
    let mut view = View {
        pages: listings.into_iter().map(|listing| Page::new(listing, settings)).collect(),
        current: 0,
        callees: Vec::new(),
        settings,
        shift: 0,
        searched: String::new(),
        dialog: None,
        message: None,
        leaving: false,
    };
    let mut screen = Screen::open()?;
    while !view.leaving {
        screen.draw(|frame| view.draw(frame))?;
        match screen.input(None)? {
            Input::Key(key) => view.key(key, annotator),
            Input::Interrupted => break,
            Input::Redraw | Input::Idle => {}
        }
    }
    Ok(())
}

struct View {
    /// The listings that were asked for.
    pages: Vec<Page>,
    current: usize,
    /// The functions that were entered from the current page, the innermost last.
    callees: Vec<Page>,
    settings: Settings,
    /// How many cells of each line's text are scrolled out of sight.
    shift: u16,
    searched: String,
    dialog: Option<Dialog>,
    /// The answer to the last key, if it could do nothing.
    message: Option<String>,
    leaving: bool,
}

impl View {
    fn page(&mut self) -> &mut Page {
        self.callees.last_mut().unwrap_or(&mut self.pages[self.current])
    }

    fn draw(&mut self, frame: &mut Frame) {
        let place = match (self.callees.len(), self.pages.len()) {
            (0, 1) => String::new(),
            (0, count) => format!("[ {} of {count} ]", self.current + 1),
            (depth, _) => format!("call depth {depth}"),
        };
        let shift = self.shift;
        let bottom = draw::page(frame, self.page(), shift, &place);
        match &self.message {
            Some(message) => draw::status(frame, bottom, message, Role::Note),
            None => draw::status(frame, bottom, &draw::facts(self.page()), Role::Plain),
        }
        if let Some(dialog) = &mut self.dialog {
            dialog.draw(frame, bottom);
        }
    }

    fn key(&mut self, key: KeyEvent, annotator: &mut Annotator) {
        self.message = None;
        if let Some(dialog) = self.dialog.take() {
            return match dialog.key(key, &mut self.searched) {
                Answer::Open(dialog) => self.dialog = Some(dialog),
                Answer::Closed => {}
                Answer::Search => self.search(true),
                Answer::Chosen(at) => self.page().visit(at),
            };
        }
        let page = self.page();
        if page.cursor.key(key, page.layout.lines.len()) {
            return;
        }
        match key.code {
            KeyCode::Char('q') => self.leaving = true,
            KeyCode::Char('H') => page.select_hottest(),
            KeyCode::Tab | KeyCode::BackTab => page.step_by_heat(key.code == KeyCode::Tab),
            KeyCode::Enter | KeyCode::Right => self.message = self.follow(annotator).err(),
            KeyCode::Char('J') => self.message = self.visit_jump().err(),
            KeyCode::Left | KeyCode::Backspace | KeyCode::Esc => {
                self.leaving = !page.back() && !self.leave_callee() && key.code == KeyCode::Esc;
            }
            KeyCode::Char('/') => self.dialog = Some(Dialog::Search(Prompt::new("/", ""))),
            KeyCode::Char(letter @ ('n' | 'N')) => self.search(letter == 'n'),
            KeyCode::Char(']') => self.turn_to(self.current + 1),
            KeyCode::Char('[') => self.turn_to(self.current + self.pages.len() - 1),
            KeyCode::Char('>') => self.shift = self.shift.saturating_add(SHIFT_STEP).min(1024),
            KeyCode::Char('<') => self.shift = self.shift.saturating_sub(SHIFT_STEP),
            KeyCode::Char('l') => match page.layout.hot_lines(&page.listing) {
                choices if choices.is_empty() => {
                    self.message = Some("No source line is hot".into())
                }
                choices => self.dialog = Some(Dialog::choice("Hottest lines", choices)),
            },
            KeyCode::Char('i') => self.dialog = Some(Dialog::Text(details(page))),
            KeyCode::Char('?' | 'h') | KeyCode::F(1) => {
                self.dialog = Some(Dialog::Text(Overlay::help(&KEYS)));
            }
            KeyCode::Char(letter) => self.toggle(letter),
            _ => {}
        }
    }

    fn toggle(&mut self, letter: char) {
        if self.settings.toggle(letter) {
            self.apply_settings();
        }
        if letter == 's' && self.page().listing.instructions.iter().all(|it| it.source.is_none()) {
            self.message =
                Some("No source lines: build with -g, or install the debug package".into());
        }
    }

    fn apply_settings(&mut self) {
        let settings = self.settings;
        self.page().apply(settings);
    }

    fn turn_to(&mut self, page: usize) {
        self.callees.clear();
        self.current = page % self.pages.len();
        self.apply_settings();
    }

    fn search(&mut self, forwards: bool) {
        let text = self.searched.clone();
        if text.is_empty() {
            self.message = Some("Press / to search".into());
        } else if !self.page().search(&text, forwards) {
            self.message = Some(format!("No line has `{text}`"));
        }
    }

    fn follow(&mut self, annotator: &mut Annotator) -> Result<(), String> {
        let (settings, page) = (self.settings, self.page());
        match page.instruction().map(|it| it.code.flow).unwrap_or_default() {
            Flow::Next => return Err("This is neither a jump nor a call".into()),
            Flow::Jump(target) => page.visit(page.listing.holding(target).unwrap_or(0)),
            Flow::Call(None) | Flow::Leave(None) => {
                return Err("Its target is known only at run time".into());
            }
            Flow::Call(Some(address)) | Flow::Leave(Some(address)) => {
                let found = annotator.follow(&page.listing, address);
                let (listing, offset) =
                    found.ok_or(format!("No function is known at {address:#x}"))?;
                let mut callee = Page::new(listing, settings);
                callee.select(callee.listing.holding(offset).unwrap_or(0));
                self.callees.push(callee);
            }
            Flow::Return if self.leave_callee() => {}
            Flow::Return => return Err("No call was followed to get here".into()),
        }
        Ok(())
    }

    /// Of several jumps, the one that was taken or sampled most is likeliest to matter.
    fn visit_jump(&mut self) -> Result<(), String> {
        let page = self.page();
        let weight = |&&at: &&usize| {
            let jump = &page.listing.instructions[at];
            (jump.branches.taken, &jump.hits)
        };
        let jump = page.instruction().and_then(|it| it.jumps_in.iter().max_by_key(weight));
        page.visit(*jump.ok_or("No direct jump reaches this instruction")?);
        Ok(())
    }

    fn leave_callee(&mut self) -> bool {
        self.callees.pop().map(|_| self.apply_settings()).is_some()
    }
}

/// All that the screen may have cut short.
fn details(page: &Page) -> Overlay {
    let (layout, listing) = (&page.layout, &page.listing);
    let mut lines: Vec<String> = layout.summary(listing).iter().map(|line| plain(line)).collect();
    if let Some(instruction) = page.selected().map(|at| &listing.instructions[at]) {
        lines.extend([
            String::new(),
            format!("{:x}: {}", instruction.code.offset, instruction.text()),
        ]);
        for source in instruction.source.iter() {
            lines.extend(source.text.as_deref().map(String::from));
            lines.extend(source.frames.iter().map(|frame| {
                let [function, file] =
                    [&frame.function, &frame.file].map(|it| it.as_deref().unwrap_or("??"));
                format!("  in {function} at {file}:{}", frame.line.unwrap_or(0))
            }));
        }
    }
    Overlay::new("Details", lines)
}
