//! One download, with progress and within limits of time and size.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{env, thread};

use hists_core::locks::locked;
use hists_core::ui::Ui;
use hists_core::{Error, Result};

use super::failure::Failure;
use super::request::{Body, Requester};

const CONNECT_SECONDS: u64 = 10;
/// A server may have to unpack a large package before it sends the first byte. elfutils waits as
/// long.
const SILENCE_SECONDS: u64 = 90;
/// How often a waiting download checks its limits and whether it was interrupted.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const BLOCK_BYTES: u64 = 16 << 10;

/// What a download's thread sends to the thread that waits for it.
enum Message {
    Length(u64),
    Block(Vec<u8>),
    End(Result<(), Failure>),
}

/// The combined progress of the downloads that overlap in time.
#[derive(Default)]
struct Progress {
    running: usize,
    received: u64,
    announced: u64,
}

pub struct Client {
    requester: Requester,
    ui: Ui,
    /// Seconds for which a server may send nothing.
    max_silence: u64,
    max_seconds: u64,
    max_bytes: u64,
    progress: Mutex<Progress>,
}

impl Client {
    /// Reads the limits from the same variables as elfutils does. Zero means no limit.
    pub fn from_environment(ui: Ui) -> Result<Self> {
        let limit = |variable: &str, default: u64| match env::var(variable).as_deref() {
            Err(_) | Ok("") => Ok(default),
            Ok(text) => match text.trim().parse::<i64>() {
                Ok(..=0) => Ok(u64::MAX),
                Ok(number) => Ok(number as u64),
                Err(_) => Err(Error::usage(format!("{variable} is `{text}`; set it to a number"))),
            },
        };
        // Connecting has a shorter default limit than waiting for data. An unreachable server
        // delays the servers after it, whereas a slow server still connects quickly.
        let connect_seconds = limit("DEBUGINFOD_TIMEOUT", CONNECT_SECONDS)?;
        let connect_limit =
            (connect_seconds < u32::MAX.into()).then(|| Duration::from_secs(connect_seconds));
        Ok(Self {
            requester: Requester::new(connect_limit)?,
            max_silence: limit("DEBUGINFOD_TIMEOUT", SILENCE_SECONDS)?,
            max_seconds: limit("DEBUGINFOD_MAXTIME", 600)?,
            max_bytes: limit("DEBUGINFOD_MAXSIZE", 4 << 30)?,
            ui,
            progress: Mutex::default(),
        })
    }

    /// Writes what is at `url` to `file`.
    pub fn get(&self, url: String, file: &mut File) -> Result<(), Failure> {
        self.show(|progress| progress.running += 1);
        let outcome = self.transfer(url, file);
        self.show(|progress| progress.running -= 1);
        outcome
    }

    fn show(&self, change: impl FnOnce(&mut Progress)) {
        let mut progress = locked(&self.progress);
        change(&mut progress);
        let Progress { running, received, announced } = *progress;
        if running == 0 {
            *progress = Progress::default();
            return self.ui.clear_progress();
        }
        let share = (received < announced).then_some((received, announced));
        self.ui.show_progress("downloading from debuginfod", share);
    }

    fn transfer(&self, url: String, file: &mut File) -> Result<(), Failure> {
        if self.ui.is_interrupted() {
            return Err(Failure::Interrupted);
        }
        let requester = self.requester.clone();
        // A stalled read cannot be cancelled, so it runs on a thread that can be abandoned.
        let (sender, receiver) = mpsc::sync_channel(64);
        thread::Builder::new()
            .spawn(move || sender.send(Message::End(receive(&requester, &url, &sender))).ok())
            .map_err(|error| Failure::Down(format!("no thread can be started: {error}")))?;

        let (started, mut last_received) = (Instant::now(), Instant::now());
        let (mut length, mut received) = (0, 0);
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(Message::Length(announced)) => {
                    (length, last_received) = (announced, Instant::now());
                    self.show(|all| all.announced = all.announced.saturating_add(announced));
                }
                Ok(Message::Block(block)) => {
                    file.write_all(&block)?;
                    (received, last_received) = (received + block.len() as u64, Instant::now());
                    self.show(|all| all.received += block.len() as u64);
                }
                Ok(Message::End(outcome)) => return outcome,
                Err(RecvTimeoutError::Timeout) => self.show(|_| {}),
                Err(RecvTimeoutError::Disconnected) => return Err(Failure::Interrupted),
            }
            self.check_limits(length.max(received), started, last_received)?;
        }
    }

    fn check_limits(
        &self,
        bytes: u64,
        started: Instant,
        last_received: Instant,
    ) -> Result<(), Failure> {
        let limit = |limit, variable| Err(Failure::Limit { limit, variable });
        if self.ui.is_interrupted() {
            Err(Failure::Interrupted)
        } else if bytes > self.max_bytes {
            limit(format!("{} bytes", self.max_bytes), "DEBUGINFOD_MAXSIZE")
        } else if last_received.elapsed().as_secs() >= self.max_silence {
            Err(Failure::Down(format!("it sent nothing for {} s", self.max_silence)))
        } else if started.elapsed().as_secs() >= self.max_seconds {
            limit(format!("{} s", self.max_seconds), "DEBUGINFOD_MAXTIME")
        } else {
            Ok(())
        }
    }
}

fn receive(
    requester: &Requester,
    url: &str,
    messages: &SyncSender<Message>,
) -> Result<(), Failure> {
    let tell = |item| messages.send(item).map_err(|_| Failure::Interrupted);
    let Body { length, reader: mut body } = requester.open(url)?;
    tell(Message::Length(length))?;
    loop {
        let mut block = Vec::new();
        match body.by_ref().take(BLOCK_BYTES).read_to_end(&mut block) {
            Ok(0) => return Ok(()),
            Ok(_) => tell(Message::Block(block))?,
            Err(error) => return Err(Failure::Down(error.to_string())),
        }
    }
}
