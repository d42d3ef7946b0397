//! The browser's state, which lasts for the whole session.

use std::sync::Arc;

use hists_core::Result;
use hists_core::engine::CallOrder;
use hists_core::terminal::{Cursor, Overlay, Prompt, Screen};

use super::feed::{Feed, LoadedRun};
use super::flame::FlameSettings;
use super::folds::{Folds, LineId};
use super::outline::Settings;
use super::overrides::ViewOverrides;
use super::strip::TimeChoice;
use crate::calls::Direction;
use crate::options::Options;

/// Why the current view ends, and what to show next.
#[derive(Debug, PartialEq)]
pub enum Next {
    /// Another run, tick or event is to be shown.
    Switch,
    /// The user has changed the filters, the keys or the nesting.
    Apply(ViewOverrides),
    Quit,
    Interrupted,
}

/// A prompt or a box that receives key presses instead of the table.
pub enum Modal {
    Filter { prompt: Prompt, before: String },
    Keys(Prompt),
    Only(Prompt),
    Time(TimeChoice),
    Text(Overlay),
}

pub struct Browser<'a> {
    pub options: &'a Options,
    pub feed: &'a mut Feed,
    pub screen: Screen,
    /// The run on screen, and its position in the stream.
    pub run: Arc<LoadedRun>,
    pub run_number: usize,
    /// The name of the section on screen.
    pub event: String,
    pub overrides: ViewOverrides,
    /// The selection before each step of `overrides`, to restore when that step is undone.
    pub narrowed_from: Vec<Vec<LineId>>,
    pub settings: Settings,
    /// Whether the flame graph is shown instead of the table.
    pub shows_flame: bool,
    pub flame: FlameSettings,
    /// Whether more ticks were expected at the last check.
    pub live: bool,
    pub paused: bool,
    pub modal: Option<Modal>,
    /// Shown in the status line until the next key press.
    pub message: String,
    /// The command lines that the user asked for with `P`, which are printed on exit.
    pub command_lines: Vec<String>,
}

impl<'a> Browser<'a> {
    pub fn new(run: Arc<LoadedRun>, feed: &'a mut Feed, options: &'a Options) -> Result<Self> {
        let downward = options.call_graph.order(&run.report, options.inverted) == CallOrder::Caller
            && (run.report.query.has_children() || options.inverted);
        let settings = Settings {
            folds: Folds::default(),
            direction: if downward { Direction::Callees } else { Direction::Callers },
            filter: String::new(),
            cursor: Cursor::default(),
            selection: Vec::new(),
        };
        Ok(Self {
            options,
            live: feed.is_live(),
            feed,
            screen: Screen::open()?,
            run,
            run_number: 0,
            event: String::new(),
            overrides: ViewOverrides::default(),
            narrowed_from: Vec::new(),
            settings,
            shows_flame: false,
            flame: FlameSettings::new(if options.inverted {
                Direction::Callers
            } else {
                Direction::Callees
            }),
            command_lines: Vec::new(),
            paused: false,
            modal: None,
            message: String::new(),
        })
    }
}
