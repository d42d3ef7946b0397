//! Switches the terminal to raw mode and the alternate screen, and restores it whatever happens.
//!
//! The state is global because a process has one terminal, and because the panic hook and the
//! signal thread must reach it. Every write takes the lock, so nothing is drawn after restoring.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard};
use std::{panic, thread};

use crate::locks::locked;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub(super) struct Modes {
    /// The terminal, while this process has it in full-screen mode.
    tty: Option<File>,
    /// Whether the signal thread and the panic hook are installed.
    guarded: bool,
    /// After an interrupt or a panic the terminal is not taken again.
    pub ended: bool,
    /// The process was stopped, and a shell may have changed the screen and the modes.
    pub resumed: bool,
    /// A child process to which the terminal is lent.
    pub child: Option<Pid>,
    /// A fatal signal whose handling waits until the child has restored the terminal.
    pub fatal: Option<i32>,
}

static MODES: Mutex<Modes> = Mutex::new(Modes {
    tty: None,
    guarded: false,
    ended: false,
    resumed: false,
    child: None,
    fatal: None,
});

pub(super) fn modes() -> MutexGuard<'static, Modes> {
    locked(&MODES)
}

impl Modes {
    pub fn take(&mut self) -> io::Result<()> {
        self.give_back();
        if self.ended {
            return Ok(());
        }
        if !std::mem::replace(&mut self.guarded, true) {
            guard()?;
        }
        let tty = self.tty.insert(File::options().write(true).open("/dev/tty")?);
        terminal::enable_raw_mode()?;
        execute!(tty, EnterAlternateScreen, cursor::Hide)
    }

    /// Restores the terminal. Errors are ignored, because they mean that the terminal is gone.
    pub fn give_back(&mut self) {
        if let Some(mut tty) = self.tty.take() {
            execute!(tty, LeaveAlternateScreen, cursor::Show).ok();
            terminal::disable_raw_mode().ok();
        }
    }

    pub fn end(&mut self) {
        self.ended = true;
        self.give_back();
    }

    /// Restores the terminal and lets `signal` end the process. A child is told to end first.
    pub fn die_of(&mut self, signal: i32) {
        if let Some(child) = self.child {
            self.fatal = Some(signal);
            kill_process(child, Signal::TERM).ok();
        } else {
            self.end();
            emulate_default_handler(signal).ok();
        }
    }
}

fn guard() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCONT])?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in &mut signals {
            match signal {
                SIGINT => modes().end(),
                SIGCONT => modes().resumed = true,
                _ => modes().die_of(signal),
            }
        }
    })?;
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        modes().end();
        report(panic);
    }));
    Ok(())
}

/// Buffers a frame and writes it in one piece, unless the terminal has been restored meanwhile.
#[derive(Default)]
pub(super) struct FrameWriter(Vec<u8>);

impl Write for FrameWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = modes().tty.as_mut().map_or(Ok(()), |tty| tty.write_all(&self.0));
        self.0.clear();
        written
    }
}
