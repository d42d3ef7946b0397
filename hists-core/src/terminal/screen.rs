//! A full-screen session. It uses `/dev/tty`, because standard input carries the stream.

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
/// Added to each wait. With a timeout of zero crossterm reads nothing, and it busy-waits through
/// the last fraction of a millisecond, so the addition is small.
const GLANCE: Duration = Duration::from_micros(100);

/// The outcome of waiting for input on a [`Screen`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The user pressed a key.
    Key(KeyEvent),
    /// The terminal was resized or cleared: draw again.
    Redraw,
    /// The timeout passed without input.
    Idle,
    /// Ctrl-C. The whole pipeline has been sent SIGINT, and the terminal is already restored.
    Interrupted,
}

/// The terminal in full-screen mode. It is restored on drop, on a signal and on a panic.
pub struct Screen(Terminal<CrosstermBackend<FrameWriter>>);

impl Screen {
    /// Switches the terminal to full-screen mode.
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

    /// Waits for a key, for at most `patience` if that is given. Ctrl-Z and Ctrl-L are handled
    /// here.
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

    /// Lends the terminal to `command` until it exits, while `feed` writes its standard input. The
    /// command's standard error is captured and returned, because the next frame would hide it.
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

    /// In raw mode the terminal sends no signals for Ctrl-C and Ctrl-Z, so they are sent here. The
    /// terminal is restored first, because the shell takes it over as soon as a script around the
    /// pipeline stops or ends.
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

    /// Restores the terminal and sends SIGINT to the process group, as Ctrl-C does.
    pub fn interrupt_pipeline(&mut self) -> Result<()> {
        modes().end();
        Ok(kill_current_process_group(Signal::INT).map_err(io::Error::from)?)
    }

    /// Clears the screen of what other programs wrote. The next frame is drawn whole.
    pub fn retake(&mut self) -> Result<Input> {
        modes().take()?;
        modes().resumed = false;
        // Unlike `clear`, `resize` does not query the terminal, and so needs no standard output.
        self.0.resize(self.area()?)?;
        Ok(Input::Redraw)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        modes().give_back();
    }
}
