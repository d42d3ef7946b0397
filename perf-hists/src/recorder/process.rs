//! Starts a recorder in a process of its own, and ends it when perf-hists is told to end. The
//! recorder is perf, or the `perf-hists record` of one run of a diff.
//!
//! A terminal sends Ctrl-C to perf too, but `kill`, `timeout` and service managers signal only the
//! process that they started. While perf runs, SIGINT and SIGTERM are therefore passed on to it,
//! and perf-hists goes on until perf has finished its output. A second signal ends perf-hists at
//! once. If perf-hists dies in any way, the kernel sends perf a SIGTERM.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard};
use std::{env, io};

use hists_core::locks::locked;
use hists_core::stage::{self, IdleThread};
use hists_core::{Error, Result};
use perf_capture::descendants;
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, set_parent_process_death_signal, waitid,
};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// What the thread that receives signals shares with the one that runs perf.
struct Forwarding {
    has_started: bool,
    perf: Option<(Pid, Ends)>,
    was_terminated: bool,
}

static FORWARDING: Mutex<Forwarding> =
    Mutex::new(Forwarding { has_started: false, perf: None, was_terminated: false });

fn forwarding() -> MutexGuard<'static, Forwarding> {
    locked(&FORWARDING)
}

/// What ends with perf when a signal is passed on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ends {
    /// The command that perf has started, to which perf itself sends a SIGTERM.
    Command,
    /// All processes beneath that command too, as a shell does not pass the signal on.
    AllDescendants,
}

/// The command that runs `line`.
pub fn command(line: &[OsString]) -> Command {
    let mut command = Command::new(&line[0]);
    command.args(&line[1..]);
    command
}

/// Whether `name` is the path of a file, or the name of one in a folder of `PATH`.
pub fn is_program(name: &OsStr) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    match name.as_encoded_bytes().contains(&b'/') {
        true => Path::new(name).is_file(),
        false => env::split_paths(&path).any(|folder| folder.join(name).is_file()),
    }
}

/// A running recorder. There is one at a time.
pub struct RecorderProcess(Child);

impl RecorderProcess {
    /// Starts the recorder. Call this on the main thread, because the kernel sends the recorder a
    /// SIGTERM as soon as the calling thread ends.
    pub fn spawn(command: &mut Command, ends: Ends) -> Result<Self> {
        let mut forwarding = forwarding();
        if !std::mem::replace(&mut forwarding.has_started, true) {
            start_forwarding().map_err(not_started)?;
        }
        if stage::interrupted() {
            return Err(Error::failed("interrupted before the recorder was started"));
        }
        #[allow(unsafe_code)]
        // SAFETY: Between fork and exec, the closure makes one system call, and neither allocates
        // nor takes a lock.
        unsafe {
            command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?));
        }
        let child = command.spawn().map_err(not_started)?;
        forwarding.perf = Some((Pid::from_child(&child), ends));
        Ok(Self(child))
    }

    /// Asks perf to finish its output and end.
    pub fn interrupt(&self) {
        kill_process(Pid::from_child(&self.0), Signal::INT).ok();
    }

    pub fn wait(mut self) -> io::Result<ExitStatus> {
        // perf is reaped only once no signal can be sent to its id, which may then be reused.
        let (id, options) =
            (Pid::from_child(&self.0), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        retry_on_intr(|| waitid(WaitId::Pid(id), options))?;
        forwarding().perf = None;
        self.0.wait()
    }
}

fn start_forwarding() -> io::Result<()> {
    let thread = IdleThread::start("signals")?;
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    thread.run(move || signals.forever().for_each(forward));
    Ok(())
}

fn forward(signal: i32) {
    let mut forwarding = forwarding();
    let is_term = signal == SIGTERM;
    if let Some((perf, ends)) = forwarding.perf {
        let others = if ends == Ends::AllDescendants { descendants(perf) } else { Vec::new() };
        kill_process(perf, if is_term { Signal::TERM } else { Signal::INT }).ok();
        others.into_iter().for_each(|process| _ = kill_process(process, Signal::TERM));
    }
    // A SIGINT has its own handler, which all stages share.
    if is_term && (forwarding.perf.is_none() || forwarding.was_terminated) {
        emulate_default_handler(signal).ok();
    }
    forwarding.was_terminated |= is_term;
}

/// Fails, with the status that a shell gives for that signal, if this process has received a
/// SIGTERM during a recording.
pub fn fail_if_terminated() -> Result<()> {
    match forwarding().was_terminated || perf_capture::is_terminated() {
        true => Err(Error::with_status(128 + SIGTERM as u8, "ended by SIGTERM")),
        false => Ok(()),
    }
}

fn not_started(error: io::Error) -> Error {
    Error::failed(format!("cannot start the recorder: {error}"))
}
