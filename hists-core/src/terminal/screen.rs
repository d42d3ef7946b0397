//! A full-screen session on `/dev/tty`, as standard input is the stream.

use std::io;
use std::process::{ChildStdin, Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::{Frame, Terminal};
use rustix::process::{Pid, Signal, kill_current_process_group};

use super::modes::{FrameWriter, modes};
use crate::{Error, Result};

/// How long a signal may go unnoticed while we wait for a key.
const SIGNAL_LATENCY: Duration = Duration::from_millis(100);
/// Added to each wait. Given no time, crossterm reads nothing; and it spins through the last
/// fraction of a millisecond, which this keeps short.
const GLANCE: Duration = Duration::from_micros(100);

/// What a [`Screen`] waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A key.
    Key(KeyEvent),
    /// The terminal was resized or cleared: draw again.
    Redraw,
    /// The time ran out.
    Idle,
    /// Ctrl-C. The whole pipeline has the signal, and the terminal is already given back.
    Interrupted,
}

/// The whole terminal. It is given back on drop, on a signal and on a panic.
pub struct Screen(Terminal<CrosstermBackend<FrameWriter>>);

impl Screen {
    /// Takes the terminal.
    pub fn open() -> Result<Self> {
        let open = || {
            modes().take()?;
            Terminal::new(CrosstermBackend::new(FrameWriter::default()))
        };
        open().map(Self).map_err(|error| {
            modes().give_back();
            Error::failed(format!("cannot use the terminal: {error}; add --stdio for text"))
        })
    }

    /// The whole screen.
    pub fn area(&self) -> Result<Rect> {
        Ok(self.0.size()?.into())
    }

    /// Draws a frame. Only the cells that changed are sent.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> Result<()> {
        self.0.draw(render)?;
        Ok(())
    }

    /// Waits for a key, without end if `patience` is `None`. Ctrl-Z and Ctrl-L are handled here.
    pub fn input(&mut self, patience: Option<Duration>) -> Result<Input> {
        let start = Instant::now();
        loop {
            if modes().ended {
                return Ok(Input::Interrupted);
            }
            if modes().resumed {
                return self.retake();
            }
            let left = patience.map(|patience| patience.saturating_sub(start.elapsed()));
            if event::poll(left.unwrap_or(SIGNAL_LATENCY).min(SIGNAL_LATENCY) + GLANCE)? {
                return match event::read()? {
                    Event::Key(key) => self.key(key),
                    _ => Ok(Input::Redraw),
                };
            }
            if left.is_some_and(|left| left <= SIGNAL_LATENCY) {
                return Ok(Input::Idle);
            }
        }
    }

    /// Lends the terminal to `command` until it exits, while `feed` writes its standard input.
    /// Its standard error is returned, as the next frame would hide it.
    pub fn step_aside(
        &mut self,
        command: &mut Command,
        feed: impl FnOnce(ChildStdin) + Send,
    ) -> io::Result<Output> {
        modes().give_back();
        let output = thread::scope(|scope| {
            let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            modes().child = Some(Pid::from_child(&child));
            let input = child.stdin.take();
            scope.spawn(|| input.map(feed));
            let output = child.wait_with_output();
            let mut modes = modes();
            modes.child = None;
            if let Some(signal) = modes.fatal {
                modes.die_of(signal);
            }
            output
        });
        self.retake().map_err(io::Error::other)?;
        output
    }

    /// In raw mode the terminal sends no signals, so we do. It is given back first: the shell
    /// takes it as soon as a script around the pipeline stops or ends.
    fn key(&mut self, key: KeyEvent) -> Result<Input> {
        match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => {
                self.interrupt_pipeline().map(|()| Input::Interrupted)
            }
            (KeyModifiers::CONTROL, KeyCode::Char('z')) => {
                modes().give_back();
                kill_current_process_group(Signal::TSTP).map_err(io::Error::from)?;
                self.retake()
            }
            (KeyModifiers::CONTROL, KeyCode::Char('l')) => self.retake(),
            _ => Ok(Input::Key(key)),
        }
    }

    /// Does what Ctrl-C does.
    pub fn interrupt_pipeline(&mut self) -> Result<()> {
        modes().end();
        Ok(kill_current_process_group(Signal::INT).map_err(io::Error::from)?)
    }

    /// Clears the screen of what other programs wrote. The next frame is drawn whole.
    pub fn retake(&mut self) -> Result<Input> {
        modes().take()?;
        modes().resumed = false;
        // Unlike `clear`, this asks the terminal nothing, and so needs no standard output.
        self.0.resize(self.area()?)?;
        Ok(Input::Redraw)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        modes().give_back();
    }
}
