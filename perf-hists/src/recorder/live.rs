//! A recorder whose output has become this process's standard input, for a live view.

use std::thread::JoinHandle;
use std::{fs, io, panic};

use hists_core::{Error, Result, stage};
use perf_capture::{Capture, Outcome, Stopper};

use super::{Ends, PerfRecord, Recorder, RecorderProcess, fail_if_terminated};

pub enum LiveRecorder<'a> {
    Capture(Stopper, JoinHandle<Result<Outcome>>),
    Perf(&'a PerfRecord, RecorderProcess),
}

impl<'a> LiveRecorder<'a> {
    /// The recorded command keeps the standard input that this process had, and prints to standard
    /// error.
    pub fn start(recorder: &'a Recorder) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        let started = match recorder {
            Recorder::Capture(options) => {
                let options =
                    perf_capture::Options { output: Some("-".into()), ..*options.clone() };
                let capture = Capture::start(&options)?;
                let stopper = capture.stopper();
                let run = move || capture.run(writer);
                Self::Capture(stopper, stage::new_thread()?.name("capture".into()).spawn(run)?)
            }
            Recorder::Perf(perf) => {
                let line = perf.to_pipe();
                perf.announce(&line)?;
                let mut command = perf.process(&line);
                Self::Perf(perf, RecorderProcess::spawn(command.stdout(writer), Ends::Command)?)
            }
        };
        rustix::stdio::dup2_stdin(reader).map_err(io::Error::from)?;
        Ok(started)
    }

    /// Ends the recorder, if it has not ended. Fails if the recorder or its command has failed.
    pub fn end(self) -> Result<()> {
        // With no reader left, the recorder cannot wait for room in the pipe.
        rustix::stdio::dup2_stdin(fs::File::open("/dev/null")?).map_err(io::Error::from)?;
        match self {
            Self::Capture(stopper, thread) => {
                stopper.stop();
                let outcome = thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
                fail_if_terminated()?;
                match outcome.and_then(Outcome::into_result) {
                    // `top` does not exit with the command's status, which could be mistaken for
                    // that of a tripped gate.
                    Err(error) if !error.is_closed_pipe() => Err(Error::failed(error.to_string())),
                    _ => Ok(()),
                }
            }
            Self::Perf(perf, process) => {
                process.interrupt();
                let status = process.wait()?;
                fail_if_terminated()?;
                match status.code() {
                    Some(1..) if !stage::interrupted() => Err(perf.failure(status)),
                    _ => Ok(()),
                }
            }
        }
    }
}
