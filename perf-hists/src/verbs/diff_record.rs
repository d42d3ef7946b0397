//! `perf-hists diff --record`: recording commands in turn, so that drift in the machine hits all
//! alike. Each command becomes one saved stream, with a run for each time that it was recorded.
//!
//! Each run is a `perf-hists record` of its own, so that what the command prints can be set aside.
//! Every run also has its elapsed time. To tell where a command waits takes a copy of the stack at
//! each context switch, which would disturb a command that switches often. So the first round is
//! recorded without those copies. If that round shows much waiting, the recording starts over with
//! those stacks.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hists_core::durations::{WAIT_STACKS_EVENT, WAITS_LACK_STACKS};
use hists_core::model::Profile;
use hists_core::stage::command_line::CommandLine;
use hists_core::stage::shell::{self, quoted};
use hists_core::stage::{self, Output, Stored};
use hists_core::stream::{Batch, Ending, Form, Sink, Writer};
use hists_core::{Error, Result};

use crate::recorder::{self, Ends, Recorder, RecorderProcess, Stacks, words};

/// How many of the last lines that a failed run printed are shown.
const LAST_LINES: usize = 10;

/// The recordings that a diff is going to compare.
pub struct Runs {
    commands: Vec<OsString>,
    rounds: u32,
    folder: PathBuf,
    /// The options of `perf-hists record`.
    options: Vec<OsString>,
    ingest: perf_ingest::Options,
}

impl Runs {
    /// `given` are the user's options for `perf-hists record`.
    pub fn new(
        commands: Vec<OsString>,
        rounds: u32,
        folder: PathBuf,
        given: Vec<OsString>,
        mut ingest: perf_ingest::Options,
    ) -> Result<Self> {
        // The streams are kept for later reports, which may need source lines and inlined frames.
        ingest.srcline = true;
        ingest.inline = !ingest.no_inline;
        ingest.elapsed = true;
        // perf-collapse judges the saved runs, once all are recorded.
        ingest.strict = false;
        let flags = [
            ("--wall", ingest.wall || ingest.critical_path),
            // A critical path is exact only if no wait is added up.
            ("--switch-events", !ingest.wall || ingest.critical_path),
            ("--spans", ingest.spans && ingest.pair.is_empty()),
        ];
        let options = Vec::from_iter(flags.iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
        let recording = folder.join(".run.data");
        let output = OsString::from_iter(["--output=".as_ref(), recording.as_os_str()]);
        ingest.file = Some(recording);
        let options = [options, given, vec![output]].concat();
        Ok(Self { commands, rounds, folder, options, ingest })
    }

    /// The stream of each command.
    pub fn streams(&self) -> Vec<PathBuf> {
        (0..self.commands.len()).map(|side| self.stream(side)).collect()
    }

    fn stream(&self, side: usize) -> PathBuf {
        self.folder.join(match side {
            0 => "old.hists".into(),
            1 => "new.hists".into(),
            _ => format!("new{side}.hists"),
        })
    }

    fn recording(&self) -> &Path {
        self.ingest.file.as_deref().expect("`new` names the recording")
    }

    /// The command that turns one recording into a run of a stream.
    pub fn ingest_command(&self) -> CommandLine {
        self.ingest.command_line()
    }

    fn recorder(&self, command: &OsString) -> Vec<OsString> {
        let end = ["--".into(), "sh".into(), "-c".into(), without_waiting_shell(command)];
        [&["perf-hists".into(), "record".into()], &self.options[..], &end].concat()
    }

    /// The bash commands that make the recordings, to be followed by a pipeline. Unlike a real run,
    /// they never start over to record the stacks of waits.
    pub fn script(&self) -> String {
        let (folder, recording) = (quoted(&self.folder), quoted(self.recording()));
        let round = self.commands.iter().zip(self.streams()).map(|(command, stream)| {
            let (record, ingest) = (shell::command(self.recorder(command)), self.ingest_command());
            format!(
                "{record} </dev/null >/dev/null && {ingest} >>{} && rm -- {recording}",
                quoted(stream)
            )
        });
        let round = Vec::from_iter(round).join(" && ");
        format!(
            "mkdir -p -- {folder} && if [ -e {folder}/old.hists ]; then mv -- {folder}/old.hists \
             {folder}/new*.hists \"$(mktemp -d -- {folder}/earlier-XXXX)\"; fi && \
             for run in $(seq {}); do {round} || exit; done && ",
            self.rounds
        )
    }

    /// Records all the rounds. The streams of an earlier `diff --record` stay in place until all
    /// the new ones are complete.
    pub fn record(mut self) -> Result<()> {
        fs::create_dir_all(&self.folder).map_err(|error| self.in_folder(error))?;
        let mut outputs = self.start()?;
        let first_round = self.record_round(1, &mut outputs)?;
        let has_own_events = self.ingest.wall || self.ingest.critical_path || self.ingest.spans;
        if first_round.lacks_stacks && !has_own_events && perf_capture::may_sample_kernel() {
            stage::warn(
                "the commands spend time waiting; starting over, to record where they wait",
            );
            self.add_wait_stacks(first_round);
            outputs = self.start()?;
            self.record_round(1, &mut outputs)?;
        }
        for round in 2..=self.rounds {
            self.record_round(round, &mut outputs)?;
        }
        self.ingest.ui.show_held_notes();
        self.keep_earlier_streams().map_err(|error| self.in_folder(error))?;
        outputs.into_iter().try_for_each(Output::finish)?;
        let separator =
            if self.folder.as_os_str().as_encoded_bytes().starts_with(b"-") { "-- " } else { "" };
        let streams = shell::command(self.streams());
        stage::warn(format!(
            "to ask more of these runs: perf-hists diff -c change {separator}{streams}"
        ));
        Ok(())
    }

    fn in_folder(&self, error: io::Error) -> Error {
        Error::from(error).at(self.folder.display())
    }

    /// Shows the command that records, and opens the streams. The notes of any earlier runs are
    /// dropped with those runs.
    fn start(&mut self) -> Result<Vec<Output>> {
        self.ingest.ui = stage::ui().holding_notes();
        let line = self.recorder(&"COMMAND".into());
        let recorder = Recorder::choose(line[2..].into(), Stacks::Whole)?;
        stage::warn(format_args!("recording each run with: {}", shell::command(&line)));
        if let Recorder::Perf(perf) = recorder {
            self.ingest.ui.warn(format_args!("{}, so perf records", perf.cause));
        }
        let open = |path: PathBuf| {
            let mut output = Output::open(Some(&path), Some(Stored::Stream))?;
            output.make_private();
            Ok(output)
        };
        self.streams().into_iter().map(open).collect()
    }

    fn add_wait_stacks(&mut self, earlier: Findings) {
        // With any event named, the recorder no longer adds its default one.
        if words::value(&self.options, 'e', "event").is_none() {
            let event = if earlier.has_clock { "cpu-clock" } else { "cycles:P" };
            self.options.push(format!("--event={event}").into());
        }
        self.options
            .push(format!("--event=context-switches/period=1,name={WAIT_STACKS_EVENT}/").into());
    }

    /// Records each command once.
    fn record_round(&self, round: u32, outputs: &mut [Output]) -> Result<Findings> {
        let mut findings = Findings::default();
        for (command, output) in self.commands.iter().zip(outputs) {
            stage::warn(format!("run {round} of {}: {}", self.rounds, command.display()));
            let name = format!("run {round} of {}", output.name());
            let recorded = self.record_command(command);
            let appended = recorded.and_then(|()| self.append(name, output, &mut findings));
            fs::remove_file(self.recording()).ok();
            fail_if_interrupted()?;
            appended?;
        }
        Ok(findings)
    }

    /// What the command prints would bury the report, so it is shown only if the command fails.
    fn record_command(&self, command: &OsString) -> Result<()> {
        let line = self.recorder(command);
        let said = tempfile::tempfile_in(&self.folder)?;
        let mut record = Command::new(env::current_exe()?);
        record.arg0(&line[0]).arg(&line[1]).arg("--quiet").args(&line[2..]);
        record.stdin(Stdio::null()).stdout(Stdio::null()).stderr(said.try_clone()?);
        let status = RecorderProcess::spawn(&mut record, Ends::AllDescendants)?.wait()?;
        fail_if_interrupted()?;
        if status.success() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        rewound(said)?.read_to_end(&mut bytes)?;
        let said = String::from_utf8_lossy(&bytes);
        let lines = Vec::from_iter(said.lines().map(|it| it.trim_start_matches("perf-hists: ")));
        lines[lines.len().saturating_sub(LAST_LINES)..].iter().for_each(stage::warn);
        Err(Error::failed(format!("its recording ended with {status}")).at(command.display()))
    }

    /// Adds the recording to a stream. Messages call it `name`.
    fn append(&self, name: String, output: &mut impl Write, findings: &mut Findings) -> Result<()> {
        let file = tempfile::tempfile_in(&self.folder)?;
        let mut run = SavedRun { writer: Writer::new(file.try_clone()?, Form::Binary), findings };
        let mut input = perf_ingest::Input::open(Some(self.recording()), false)?;
        input.name = name;
        perf_ingest::ingest_into(input, &self.ingest, &mut run)?;
        Ok(io::copy(&mut rewound(file)?, output).map(drop)?)
    }

    /// Moves the streams of the last `diff --record`, however many sides it had, to a folder of
    /// their own.
    fn keep_earlier_streams(&self) -> io::Result<()> {
        let sides = (0..).map(|side| (side, self.stream(side)));
        let sides = sides.take_while(|(side, path)| *side < self.commands.len() || path.exists());
        let earlier = Vec::from_iter(sides.map(|(_, path)| path).filter(|path| path.exists()));
        if earlier.is_empty() {
            return Ok(());
        }
        let mut folders = (1..).map(|number: u64| self.folder.join(format!("earlier-{number}")));
        let kept = folders.find(|folder| !folder.exists()).expect("the numbers do not end");
        fs::create_dir(&kept)?;
        for stream in earlier {
            fs::rename(&stream, kept.join(stream.file_name().unwrap_or_default()))?;
        }
        stage::warn(format!("the earlier runs are now in {}", kept.display()));
        Ok(())
    }
}

/// What the runs of a round have shown.
#[derive(Clone, Copy, Default)]
struct Findings {
    /// Whether the commands waited so much that the stacks of their waits should be recorded.
    lacks_stacks: bool,
    /// Whether the clock was sampled, as it is where there are no counters.
    has_clock: bool,
}

/// Writes the stream of one run, and looks at its events and its trust summary on the way.
struct SavedRun<'a> {
    writer: Writer,
    findings: &'a mut Findings,
}

impl Sink for SavedRun<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.writer.rows(profile, batch)
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        let mut notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
        self.findings.lacks_stacks |= notes.any(|note| note.kind == WAITS_LACK_STACKS);
        let mut series = profile.meta.series.iter();
        self.findings.has_clock |= series.any(|series| series.is_clock());
        self.writer.finish(&profile, ending)
    }
}

/// Puts `exec` before a command that runs a single program. Otherwise some shells would stay and
/// wait for the program, and would count as a second waiting thread.
fn without_waiting_shell(command: &OsString) -> OsString {
    let text = command.to_string_lossy();
    let program = text.split_whitespace().next().unwrap_or_default();
    match recorder::is_program(program.as_ref()) && !text.contains([';', '&', '|', '\n']) {
        true => OsString::from_iter(["exec ".as_ref(), command.as_os_str()]),
        false => command.clone(),
    }
}

fn fail_if_interrupted() -> Result<()> {
    recorder::fail_if_terminated()?;
    match stage::interrupted() {
        true => Err(Error::failed("interrupted, so nothing is compared")),
        false => Ok(()),
    }
}

fn rewound(mut file: File) -> io::Result<File> {
    file.rewind().map(|()| file)
}
