//! One recording, from its start to its outcome.
//!
//! Three threads take part. One starts the command and waits for it. The [reader](crate::reader)
//! empties the kernel's rings. The caller's thread writes the records to the output. The output may
//! be slow, so the reader buffers the records that arrive meanwhile.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::thread::JoinHandle;

use hists_core::ui::Ui;
use hists_core::{Error, Result};
use hists_symbols::keep::RuntimeProcesses;

use crate::format::{header, side_band};
use crate::kernel::buffers::{Buffers, Channel};
use crate::kernel::{calls, machine, rights};
use crate::options::Options;
use crate::plan::Plan;
use crate::reader::{Counts, Inbox, Reader, Sources, mailbox};
use crate::record::{Sorter, Task};
use crate::runtimes::{Recorded, RuntimeSupport};
use crate::signals::{GentleTermination, is_terminated};
use crate::stopper::Stopper;
use crate::target::attach;
use crate::target::command::{Launcher, RunningCommand};
use crate::target::opened::Opened;

/// A recording that has begun. Dropping it ends the recording and its command.
pub struct Capture {
    /// The header, and the records of what was there before the recording.
    start: Vec<u8>,
    inbox: Inbox,
    reader: JoinHandle<(Counts, RuntimeProcesses)>,
    command: Option<RunningCommand>,
    support: Option<RuntimeSupport>,
    /// The time of day that the header states, from which the ids of cached JIT files are made.
    /// `None` with `--no-buildid-cache`.
    started: Option<u64>,
    is_quiet: bool,
    stopper: Stopper,
    ui: Ui,
    _termination: GentleTermination,
}

impl Capture {
    /// Opens the events, and starts the command. Whatever is refused or mistyped fails here.
    pub fn start(options: &Options) -> Result<Self> {
        options.check()?;
        rights::check()?;
        let (termination, stopper) = (GentleTermination::new()?, Stopper::new()?);
        let keeps_stdout = options.output.as_ref().is_none_or(|path| path.as_os_str() != "-");
        let support = (!options.no_runtime_support && !options.attaches())
            .then(|| RuntimeSupport::for_command(&options.command));
        let variables = support.as_ref().map(RuntimeSupport::variables).unwrap_or_default();
        let launcher = (!options.command.is_empty())
            .then(|| Launcher::new(&options.command, variables, keeps_stdout, stopper.clone()));
        let launcher = launcher.transpose().map_err(no_thread)?;
        let (sources, found) = open(options, launcher.as_ref())?;

        let (mut start, started) = header::of(&sources.plan.events);
        side_band::kernel_mappings(&mut start, sources.plan.samples_kernel);
        attach::describe(&found, &mut start);
        let (outbox, inbox) = mailbox();
        let reader =
            Reader::spawn(sources, found, options, stopper.clone(), outbox).map_err(no_thread)?;
        let command = launcher.map(Launcher::launch).transpose()?;
        if let Some(pid) = command.as_ref().map(RunningCommand::pid).filter(|_| !options.attaches())
        {
            side_band::found_thread(&mut start, Task { pid, tid: pid }, std::process::id() as i32);
        }
        let ui = options.ui.clone();
        Ok(Self {
            start,
            inbox,
            reader,
            command,
            support,
            started: Some(started).filter(|_| !options.no_buildid_cache),
            is_quiet: options.quiet,
            stopper,
            ui,
            _termination: termination,
        })
    }

    /// A handle that ends the recording.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Writes the recording, in perf's pipe format, until the command or all recorded threads have
    /// ended, a signal has come, or the recording is stopped. A command that still runs then gets a
    /// SIGTERM. Records come in large runs, so `output` needs no buffer.
    ///
    /// A sample comes after every mapping, name and fork that precedes it in time. It may also come
    /// after later ones, and samples are in no order.
    pub fn run(self, mut output: impl Write) -> Result<Outcome> {
        let mut write = |bytes: &[u8]| -> Result<()> {
            Ok(output.write_all(bytes).and_then(|()| output.flush())?)
        };
        let passed = write(&self.start).and_then(|()| self.inbox.for_each(write));
        self.stopper.stop();
        let (Counts { records, lost_records }, processes) =
            self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // After a failure, the command is told to end, but is not waited for.
        let command = self.command.filter(|_| passed.is_ok());
        let status = command.map(RunningCommand::end).transpose()?.flatten();
        let (was_terminated, was_interrupted) = (is_terminated(), self.ui.is_interrupted());
        if let Some(support) = self.support {
            let (processes, started, is_quiet) = (&processes, self.started, self.is_quiet);
            let was_cut_short = status.is_none() || was_terminated || was_interrupted;
            support.finish(Recorded { processes, started, was_cut_short, is_quiet }, &self.ui);
        }
        passed?;
        if lost_records > 0 {
            let percent = 100.0 * lost_records as f64 / (records + lost_records) as f64;
            self.ui.warn(format!(
                "lost {lost_records} records ({percent:.1}%), which came faster than they could be \
                 written; give larger buffers (-m), smaller stacks (--call-graph) or, unless every \
                 event is needed, a lower rate (-F)"
            ));
        }
        Ok(Outcome { status, was_terminated, was_interrupted })
    }
}

/// Opens the rings and the events. It also returns the threads that were running already.
fn open(options: &Options, launcher: Option<&Launcher>) -> Result<(Sources, Vec<Task>)> {
    let mut channels = vec![Channel::SideBand, Channel::Samples];
    channels.extend(options.wall.then_some(Channel::Switches));
    channels.extend((options.wall && rights::may_sample_kernel()).then_some(Channel::WaitStacks));
    calls::allow_many_files();
    let mut buffers = Buffers::map(&channels, &machine::online_cpus(), options.mmap_pages)?;
    let plan = Plan::new(options, buffers.sample_bytes)?;
    let (mut opened, mut side_band) = (Opened::default(), Sorter::default());
    let found = match launcher.filter(|_| !options.attaches()) {
        Some(launcher) => {
            let added = opened.add_launcher(launcher.tid, &plan, &buffers);
            added.map(|()| Vec::new()).map_err(|error| rights::refusal(&error, "these events"))?
        }
        None => attach::attach(options, &plan, &mut buffers, &mut opened, &mut side_band)?,
    };
    Ok((Sources { plan, buffers, opened, side_band }, found))
}

fn no_thread(error: std::io::Error) -> Error {
    Error::failed(format!("cannot start a thread: {error}; raise `ulimit -u`"))
}

/// How a recording ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The command's status, if there was a command and it ended by itself.
    pub status: Option<ExitStatus>,
    /// Whether a SIGTERM has come.
    pub was_terminated: bool,
    /// Whether the user has pressed Ctrl-C.
    pub was_interrupted: bool,
}

impl Outcome {
    /// Fails with the status that a shell would give for the command, or for our own SIGTERM.
    /// Ctrl-C is how a recording is ended, and is no failure.
    pub fn into_result(self) -> Result<()> {
        if self.was_terminated {
            return Err(Error::with_status(128 + libc::SIGTERM as u8, "ended by SIGTERM"));
        }
        let failure = self.status.filter(|status| !status.success() && !self.was_interrupted);
        let Some(status) = failure else { return Ok(()) };
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
        Err(Error::with_status(code as u8, format!("the command ended with {status}")))
    }
}
