//! The dialogs that open over a listing and take its keys: a search prompt, a text, or a menu.

use hists_core::terminal::{Overlay, Prompt, Typed};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Paragraph};

use super::draw::line;
use crate::layout::{TextSpan, plain};

pub enum Dialog {
    Search(Prompt),
    Text(Overlay),
    Choice { title: &'static str, choices: Vec<(usize, Vec<TextSpan>)>, selected: usize },
}

/// What a key did to a [`Dialog`].
pub enum Answer {
    Open(Dialog),
    Closed,
    Search,
    /// The position that the chosen line stands for.
    Chosen(usize),
}

impl Dialog {
    /// `None` if there is nothing to choose from.
    pub fn choice(title: &'static str, choices: Vec<(usize, Vec<TextSpan>)>) -> Option<Self> {
        (!choices.is_empty()).then_some(Self::Choice { title, choices, selected: 0 })
    }

    /// Handles a key. An accepted search replaces `search_text`, unless nothing was typed.
    pub fn key(mut self, key: KeyEvent, search_text: &mut String) -> Answer {
        let stays = match &mut self {
            Self::Text(overlay) => overlay.key(key),
            Self::Search(prompt) => match prompt.key(key) {
                Typed::Accepted => {
                    if !prompt.text().is_empty() {
                        prompt.text().clone_into(search_text);
                    }
                    return Answer::Search;
                }
                typed => typed == Typed::Editing,
            },
            Self::Choice { choices, selected, .. } => {
                *selected = match key.code {
                    KeyCode::Up | KeyCode::Char('k') => selected.saturating_sub(1),
                    KeyCode::Down | KeyCode::Char('j') => (*selected + 1).min(choices.len() - 1),
                    KeyCode::Enter => return Answer::Chosen(choices[*selected].0),
                    _ => return Answer::Closed,
                };
                true
            }
        };
        if stays { Answer::Open(self) } else { Answer::Closed }
    }

    /// A prompt goes into the row `bottom`, and anything else into the middle.
    pub fn draw(&mut self, frame: &mut Frame, bottom: Rect) {
        match self {
            Self::Search(prompt) => prompt.draw(frame, bottom),
            Self::Text(overlay) => overlay.draw(frame),
            Self::Choice { title, choices, selected } => choose(frame, title, choices, *selected),
        }
    }
}

fn choose(frame: &mut Frame, title: &str, choices: &[(usize, Vec<TextSpan>)], selected: usize) {
    let lines = choices.iter().enumerate().map(|(index, (_, spans))| match index == selected {
        true => Line::raw(plain(spans)).reversed(),
        false => line(spans.clone()),
    });
    let lines: Vec<Line> = lines.collect();
    let width = lines.iter().map(Line::width).max().unwrap_or(0).clamp(30, 200) as u16 + 3;
    let area = frame
        .area()
        .centered(Constraint::Length(width), Constraint::Length(lines.len() as u16 + 2));
    let block = Block::bordered().border_type(BorderType::Rounded).title(format!(" {title} "));
    let block = block.title_bottom(Line::raw(" Enter go, Esc close ").right_aligned());
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// The index of the next or the previous of `count` lines that holds `text`. The search wraps
/// around. Case matters only if `text` has a capital letter.
pub fn find(
    text: &str,
    from: usize,
    forwards: bool,
    count: usize,
    line: impl Fn(usize) -> String,
) -> Option<usize> {
    let exact = text.contains(char::is_uppercase);
    // Padding is ignored, so that `call mix` finds a line in which the operand is aligned.
    let normal = |text: &str| {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if exact { text } else { text.to_lowercase() }
    };
    let wanted = normal(text);
    let steps = (1..=count).map(|step| if forwards { step } else { count - step });
    steps.map(|step| (from + step) % count).find(|&at| normal(&line(at)).contains(&wanted))
}
