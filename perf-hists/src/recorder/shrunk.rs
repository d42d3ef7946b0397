//! Runs a recorder, and has perf-ingest shrink its recording as it comes.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::process::ExitStatus;
use std::{io, panic, thread};

use hists_core::{Result, stage};
use perf_capture::{Capture, Outcome};
use perf_ingest::{Input, Options, Shrunk, ShrunkOutput};

use super::{Ends, PerfRecord, Recorder, RecorderProcess, fail_if_terminated};

/// The highest file descriptor that every shell can redirect.
const HIGHEST_SHELL_DESCRIPTOR: i32 = 9;

impl Recorder {
    /// Records into the file at `path`, and then calls `show` with a summary of the recording. If
    /// the recorded command fails, the error has the command's exit status.
    pub fn record(&self, path: &Path, ingest: &Options, show: impl FnOnce(Shrunk)) -> Result<()> {
        match self {
            Self::Capture(options) => capture(options, path, ingest, show),
            Self::Perf(perf) => perf.record(path, ingest, show),
        }
    }
}

fn capture(
    options: &perf_capture::Options,
    path: &Path,
    ingest: &Options,
    show: impl FnOnce(Shrunk),
) -> Result<()> {
    let output = ShrunkOutput::open(path)?;
    let capture =
        Capture::start(&perf_capture::Options { output: Some(path.into()), ..options.clone() })?;
    let (stopper, (writer, reader)) = (capture.stopper(), perf_ingest::memory_pipe());
    thread::scope(|scope| {
        let run = move || capture.run(writer);
        let capturing = stage::new_thread()?.name("capture".into()).spawn_scoped(scope, run)?;
        let shrunk = Input::from_memory_pipe("perf-capture", reader)
            .and_then(|input| perf_ingest::shrink(input, output, ingest));
        stopper.stop();
        let outcome = capturing.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        show(shrunk?);
        outcome?.into_result()
    })
}

impl PerfRecord {
    fn record(&self, path: &Path, ingest: &Options, show: impl FnOnce(Shrunk)) -> Result<()> {
        self.announce(&self.to_pipe())?;
        // Standard output is duplicated before any file is opened, so that the new descriptor is
        // low enough for a shell to redirect.
        let stdout = rustix::io::dup(io::stdout()).ok().filter(|_| path != "-");
        let line = self.printing_to(stdout.as_ref()).to_pipe();
        let (output, (reader, writer)) = (ShrunkOutput::open(path)?, io::pipe()?);
        let perf = RecorderProcess::spawn(self.process(&line).stdout(writer), Ends::Command)?;
        let shrunk = Input::from_file("perf record", File::from(OwnedFd::from(reader)), true)
            .and_then(|input| perf_ingest::shrink(input, output, ingest));
        if shrunk.is_err() {
            perf.interrupt();
        }
        let status = perf.wait()?;
        match shrunk {
            Ok(shrunk) => {
                self.finish_support(&shrunk, ingest);
                show(shrunk);
            }
            // An error in reading perf's records, after perf has failed, only follows from that
            // failure.
            Err(error) if !error.to_string().starts_with("perf record: ") => return Err(error),
            Err(error) if status.success() => return Err(error),
            Err(_) => return fail_if_terminated().and(Err(self.failure(status))),
        }
        end_as_command_did(status)
    }

    /// perf sends what its command prints to standard error while it writes to a pipe. This puts a
    /// shell before the command, which sends that to `stdout` instead.
    fn printing_to(&self, stdout: Option<&OwnedFd>) -> Self {
        let mut perf = self.clone();
        if let Some(number) = stdout.map(AsRawFd::as_raw_fd)
            && number <= HIGHEST_SHELL_DESCRIPTOR
            && !self.command.is_empty()
        {
            let script = format!("exec \"$@\" >&{number} {number}>&-");
            perf.command.splice(..0, ["/bin/sh", "-c", &script, "sh"].map(OsString::from));
        }
        perf
    }
}

/// Turns perf's exit status into ours. perf ends with its command's status or signal. Ctrl-C is no
/// failure: it is the usual way to end a recording, and perf dies of that signal once its output is
/// complete.
pub(super) fn end_as_command_did(status: ExitStatus) -> Result<()> {
    fail_if_terminated()?;
    let (status, was_interrupted) = (Some(status), stage::interrupted());
    Outcome { status, was_interrupted, was_terminated: false }.into_result()
}
