//! Chooses and runs the recorder of the verbs `record`, `top` and `diff --record`.
//!
//! That is `perf-capture`, in this process, unless it lacks one of the user's options.
//! `perf record` then takes its place, and writes to a pipe. Most files here are for that case:
//!
//! | File | Job |
//! |---|---|
//! | `shrunk`, `live` | run either recorder into a shrunk recording, or into a live view |
//! | `words` | finds options among the words that the user gave for perf |
//! | `rights` | asks what the kernel lets this user's perf record |
//! | `settings`, `exact_events`, `waits` | choose the options of perf that the user left open |
//! | `process` | starts perf, and passes signals on to it |
//! | `own_files` | runs perf with the few options for which it must write its own files |

mod exact_events;
mod live;
mod own_files;
mod process;
mod rights;
mod settings;
mod shrunk;
mod waits;
pub mod words;

use std::ffi::OsString;

use hists_core::stage::{self, shell};
use hists_core::{Error, Result};
use perf_capture::{Lacking, Recorded, RuntimeSupport};
use perf_ingest::Shrunk;

pub use self::live::LiveRecorder;
pub use self::own_files::needs_own_files;
pub use self::process::{Ends, RecorderProcess, fail_if_terminated, is_program};
pub use self::settings::Stacks;

/// A recorder with all its options, which is yet to be started.
#[derive(Clone, Debug)]
pub enum Recorder {
    Capture(Box<perf_capture::Options>),
    Perf(PerfRecord),
}

/// `perf record`, and why it is needed.
#[derive(Clone, Debug)]
pub struct PerfRecord {
    pub cause: Lacking,
    options: Vec<OsString>,
    /// The command to record. It is empty if there is none.
    command: Vec<OsString>,
    /// The variables for language runtimes. They are set for perf, and the command inherits them.
    support: Option<RuntimeSupport>,
}

impl Recorder {
    /// The recorder for the `words` that follow `perf record`, among which may be `--wall` and
    /// `--spans`.
    pub fn choose(mut words: Vec<OsString>, stacks: Stacks) -> Result<Self> {
        let cause = match perf_capture::Options::from_perf_words(&words) {
            Ok(mut options) => {
                if stacks == Stacks::None {
                    options.call_graph = Some(perf_capture::CallGraph::None);
                }
                (options.output, options.ui) = (None, stage::ui());
                return Ok(Self::Capture(Box::new(options)));
            }
            Err(cause) => cause,
        };
        words::check_names(&words, rights::perfs_option_names)?;
        let is_supported = !words::take_flag(&mut words, "--no-runtime-support");
        let mut command = words.split_off(words::perfs_options(&words).len());
        if command.first().is_some_and(|word| word == "--") {
            command.remove(0);
        }
        let attaches =
            words::value(&words, 'p', "pid").or(words::value(&words, 't', "tid")).is_some();
        let support = (is_supported && !attaches && !command.is_empty())
            .then(|| RuntimeSupport::for_command(&command));
        // Jitdumps use the monotonic clock. When perf is given a clock, it also records the time of
        // day at which it started.
        if support.is_some() && words::value(&words, 'k', "clockid").is_none() {
            words.insert(0, "--clockid=monotonic".into());
        }
        let options = settings::completed(words, stacks)?;
        Ok(Self::Perf(PerfRecord { cause, options, command, support }))
    }

    /// The shell command that writes the recording to standard output.
    pub fn to_pipe(&self) -> String {
        match self {
            Self::Capture(options) => options.command_line().to_string(),
            Self::Perf(perf) => perf.in_shell(perf.to_pipe()),
        }
    }
}

impl PerfRecord {
    /// The command line, with `more` options that override the user's.
    fn line(&self, more: &[&str]) -> Vec<OsString> {
        let mut line = vec!["perf".into(), "record".into()];
        line.extend(self.options.iter().cloned().chain(more.iter().map(OsString::from)));
        line.extend((!self.command.is_empty()).then(|| "--".into()));
        line.extend(self.command.iter().cloned());
        line
    }

    /// The command line that writes each sample to a pipe as soon as perf has it.
    fn to_pipe(&self) -> Vec<OsString> {
        self.line(&["--no-buffering", "--output=-"])
    }

    /// The process that runs this command `line` of perf's.
    fn process(&self, line: &[OsString]) -> std::process::Command {
        let mut command = process::command(line);
        command.envs(self.support.iter().flat_map(RuntimeSupport::variables));
        command
    }

    /// This command `line` of perf's for a shell, with the variables for language runtimes.
    pub fn in_shell(&self, line: Vec<OsString>) -> String {
        let variables = self.support.as_ref().map(RuntimeSupport::to_shell).unwrap_or_default();
        format!("{variables} {}", shell::command(line)).trim_start().into()
    }

    /// Moves the perf maps and jitdumps of a finished recording to the build-id cache.
    fn finish_support(&self, shrunk: &Shrunk, ingest: &perf_ingest::Options) {
        let recorded = Recorded {
            processes: &shrunk.runtimes,
            started: shrunk.started.filter(|_| !ingest.no_buildid_cache),
            was_cut_short: stage::interrupted() || fail_if_terminated().is_err(),
            is_quiet: words::has_flag(&self.options, 'q', "quiet"),
        };
        if let Some(support) = &self.support {
            support.finish(recorded, &ingest.ui);
        }
    }

    /// Says that perf is about to run this command `line`. Fails if perf or the program to record
    /// cannot be found.
    fn announce(&self, line: &[OsString]) -> Result<()> {
        if !is_program("perf".as_ref()) {
            return Err(Error::failed(format!(
                "{}, and perf is not on PATH; install linux-perf (Debian), linux-tools-generic \
                 (Ubuntu) or perf (others)",
                self.cause
            )));
        }
        stage::warn(format!("{}, so perf records: {}", self.cause, shell::command(line)));
        match self.command.first().filter(|program| !is_program(program)) {
            Some(program) => Err(Error::failed(format!(
                "cannot run {}: there is no such program",
                program.display()
            ))),
            None => Ok(()),
        }
    }

    /// Why perf ended with this `status` before it had a recording.
    fn failure(&self, status: std::process::ExitStatus) -> Error {
        rights::refusal(&self.options).unwrap_or_else(|| {
            Error::failed(format!("perf record, or the command that it ran, ended with {status}"))
        })
    }
}
