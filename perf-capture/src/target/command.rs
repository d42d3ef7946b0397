//! Starts the command, waits for it, and ends it.
//!
//! A thread of its own does the starting. The events are first opened on that thread, disabled, and
//! marked to be enabled by an exec. The command inherits them, and so is recorded from its first
//! instruction, whereas the thread, which never execs, is not recorded at all.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use hists_core::{Error, Result};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use crate::kernel::calls;
use crate::stopper::Stopper;

/// The thread that is ready to start the command. It gives up if this is dropped.
pub struct Launcher {
    pub tid: i32,
    program: OsString,
    go: Sender<()>,
    started: Receiver<io::Result<Child>>,
}

impl Launcher {
    /// The `variables` are added to the command's environment. `stopper` is told when the command
    /// has ended.
    pub fn new(
        words: &[OsString],
        variables: Vec<(&str, OsString)>,
        keeps_stdout: bool,
        stopper: Stopper,
    ) -> io::Result<Self> {
        let mut command = Command::new(&words[0]);
        command.envs(variables);
        calls::prepare(command.args(&words[1..]));
        if !keeps_stdout {
            command.stdout(io::stderr());
        }
        let ((go, may_go), (tell_tid, tid)) = (mpsc::channel(), mpsc::channel());
        let (tell_start, started) = mpsc::channel();
        thread::Builder::new().name("command".into()).spawn(move || {
            tell_tid.send(calls::own_tid()).ok();
            let Ok(()) = may_go.recv() else { return };
            let child = command.spawn();
            let pid = child.as_ref().ok().map(Pid::from_child);
            tell_start.send(child).ok();
            if let Some(pid) = pid {
                // The command is reaped only once no signal can be sent to its id.
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                retry_on_intr(|| waitid(WaitId::Pid(pid), options)).ok();
                stopper.stop();
            }
        })?;
        Ok(Self {
            tid: tid.recv().map_err(io::Error::other)?,
            program: words[0].clone(),
            go,
            started,
        })
    }

    pub fn launch(self) -> Result<RunningCommand> {
        self.go.send(()).ok();
        let child = self.started.recv().map_err(io::Error::other)?.map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "there is no such program".into(),
                _ => error.to_string(),
            };
            Error::failed(format!("cannot run {}: {cause}", self.program.display()))
        })?;
        Ok(RunningCommand { child })
    }
}

/// The command. It is ended when this is dropped.
pub struct RunningCommand {
    child: Child,
}

impl RunningCommand {
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Sends a SIGTERM, unless the command has ended by itself. Returns its status if it has.
    fn terminate(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_none() {
            kill_process(Pid::from_child(&self.child), Signal::TERM).ok();
        }
        Ok(status)
    }

    /// Ends the command, and waits for that. Returns its status if it had ended by itself.
    pub fn end(mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.terminate()?;
        self.child.wait().map(|_| status)
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        self.terminate().ok();
    }
}
