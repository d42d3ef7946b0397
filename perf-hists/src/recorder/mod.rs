//! Running `perf record`, for the verbs `record`, `top` and `diff --record`.
//!
//! | File | Job |
//! |---|---|
//! | `words` | finds options among the words that the user gave for perf |
//! | `rights` | asks what the kernel lets this user record |
//! | `settings`, `exact_events`, `waits` | choose the options that the user left open |
//! | `process` | starts perf, and passes signals on to it |
//! | `output_file` | keeps earlier recordings when perf fails |

mod exact_events;
mod output_file;
mod process;
pub mod rights;
pub mod settings;
pub mod waits;
pub mod words;

use std::ffi::OsString;
use std::process::{Command, ExitStatus};
use std::{fs, io};

use hists_core::stage::{self, shell};
use hists_core::{Error, Result};

pub use self::output_file::OutputFile;
pub use self::process::{Ends, Perf, fail_if_terminated};

/// The command line of a `perf record` with these options.
pub fn command_line(options: &[OsString]) -> Vec<OsString> {
    [&["perf".into(), "record".into()], options].concat()
}

/// The command line of a `perf record` that writes each sample to a pipe as soon as it has it.
pub fn to_pipe(options: &[OsString]) -> Vec<OsString> {
    command_line(&[&["--no-buffering".into(), "--output=-".into()], options].concat())
}

/// A command that is yet to be started.
pub fn command(line: &[OsString]) -> Command {
    let mut command = Command::new(&line[0]);
    command.args(&line[1..]);
    command
}

/// Why perf, started by this command `line`, ended as it did.
pub fn failure(line: &[OsString], status: ExitStatus) -> Error {
    rights::refusal(&line[2..]).unwrap_or_else(|| {
        Error::failed(format!("perf record, or the command that it ran, ended with {status}"))
    })
}

/// A `perf record` whose output has become this process's standard input.
pub struct LiveRecorder {
    perf: Perf,
    line: Vec<OsString>,
}

impl LiveRecorder {
    /// Shows the command, and starts it.
    pub fn start(options: &[OsString]) -> Result<Self> {
        let (line, (reader, writer)) = (to_pipe(options), io::pipe()?);
        stage::warn(shell::command(&line));
        let perf = Perf::spawn(command(&line).stdout(writer), Ends::Command)?;
        rustix::stdio::dup2_stdin(reader).map_err(io::Error::from)?;
        Ok(Self { perf, line })
    }

    /// Ends perf, if it has not ended. It fails if perf has failed by itself.
    pub fn end(self) -> Result<()> {
        // With no reader left, perf cannot wait for room in the pipe.
        rustix::stdio::dup2_stdin(fs::File::open("/dev/null")?).map_err(io::Error::from)?;
        self.perf.interrupt();
        let status = self.perf.wait()?;
        fail_if_terminated()?;
        match status.code() {
            Some(1..) if !stage::interrupted() => Err(failure(&self.line, status)),
            _ => Ok(()),
        }
    }
}
