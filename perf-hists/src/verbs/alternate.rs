//! `perf-hists diff --record`: recording commands in turn, so that drift in the machine hits all
//! alike. Each becomes one saved stream, with a run for each time.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hists_core::stream::{Form, Writer};
use hists_core::{Error, Result, stage};

use super::record;
use crate::call::Call;
use crate::{recorder, shell};

/// A diff lives on samples, and needs only the nearer callers. So it copies less of each stack than
/// `perf-hists record` does, and more often.
const STACK_BYTES: u64 = 16384;
const HERTZ: std::ops::RangeInclusive<u64> = 49..=999;
/// So many of the last lines that a failed run printed are shown.
const LAST_LINES: usize = 10;

pub struct Alternation {
    commands: Vec<OsString>,
    runs: u32,
    folder: PathBuf,
    /// The options of `perf record`.
    options: Vec<OsString>,
    ingest: Call,
}

impl Alternation {
    /// `given` are the user's options for `perf record`.
    pub fn new(
        commands: Vec<OsString>,
        runs: u32,
        folder: PathBuf,
        given: Vec<OsString>,
        mut ingest: Call,
    ) -> Self {
        // The streams are kept for the next question, which may be about any line.
        ingest.flag("srcline");
        if !ingest.has("no-inline") {
            ingest.flag("inline");
        }
        let recording = folder.join("run.data");
        let mut output = OsString::from("--output=");
        output.push(&recording);
        ingest.operands = vec![recording.into()];
        let given = [given, vec![output]].concat();
        let settings = record::settings_with(&given, record::buffer_bytes(), STACK_BYTES, HERTZ);
        let options = settings.into_iter().map(OsString::from).chain(given).collect();
        Self { commands, runs, folder, options, ingest }
    }

    /// The stream of each command.
    pub fn streams(&self) -> Vec<PathBuf> {
        let name = |side| match side {
            0 => "old.hists".into(),
            1 => "new.hists".into(),
            _ => format!("new{side}.hists"),
        };
        (0..self.commands.len()).map(|side| self.folder.join(name(side))).collect()
    }

    fn recording(&self) -> &Path {
        Path::new(&self.ingest.operands[0])
    }

    fn recorder(&self, command: &OsString) -> Vec<OsString> {
        let end = ["--".into(), "sh".into(), "-c".into(), command.clone()];
        [&["perf".into(), "record".into()], &self.options[..], &end].concat()
    }

    /// The same work as [`run`](Self::run) in bash, to stand before a pipeline.
    pub fn script(&self) -> Vec<u8> {
        let words = |words: &[&str], paths: &[&Path]| {
            let paths = paths.iter().map(OsString::from);
            shell::command(&Vec::from_iter(words.iter().map(OsString::from).chain(paths)))
        };
        let streams = self.streams();
        let streams = Vec::from_iter(streams.iter().map(PathBuf::as_path));
        let mut steps = vec![words(&["mkdir", "-p", "--"], &[&self.folder])];
        steps.push(words(&["rm", "-f", "--"], &streams));
        let mut round = Vec::new();
        for (command, stream) in self.commands.iter().zip(streams) {
            round.push(
                [&*shell::command(&self.recorder(command)), b" </dev/null >/dev/null"].concat(),
            );
            round.push(
                [&*shell::command(&self.ingest.words()), b" >>", &words(&[], &[stream])].concat(),
            );
            round.push(words(&["rm", "--"], &[self.recording()]));
        }
        let start = format!("for run in $(seq {}); do ", self.runs);
        steps.push([start.as_bytes(), &round.join(b" && ".as_slice()), b" || exit; done"].concat());
        steps.push(Vec::new());
        steps.join(b" && ".as_slice())
    }

    /// Streams from an earlier time stay until all the new ones are whole.
    pub fn run(&self) -> Result<()> {
        let ingest: perf_ingest::Options = self.ingest.parse()?;
        let in_folder = |error| Error::from(error).at(self.folder.display());
        fs::create_dir_all(&self.folder).map_err(in_folder)?;
        let streams = self.streams();
        let outputs = streams.iter().map(|path| stage::Output::open(Some(path)));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        stage::warn(String::from_utf8_lossy(&shell::command(&self.recorder(&"COMMAND".into()))));
        for run in 1..=self.runs {
            for (command, output) in self.commands.iter().zip(&mut outputs) {
                stage::warn(format!("run {run} of {}: {}", self.runs, command.display()));
                let done = self.record(command).and_then(|()| self.append(&ingest, output));
                fs::remove_file(self.recording()).ok();
                done?;
            }
        }
        outputs.into_iter().try_for_each(stage::Output::finish)?;
        let start = ["perf-hists", "diff", "-c", "change", "-s", "sym"].map(OsString::from);
        let streams = streams.into_iter().map(OsString::from);
        let again = shell::command(&Vec::from_iter(start.into_iter().chain(streams)));
        stage::warn(format!("to ask more of these runs: {}", String::from_utf8_lossy(&again)));
        Ok(())
    }

    /// What the command prints would bury the report, so it is shown only if the command fails.
    fn record(&self, command: &OsString) -> Result<()> {
        let words = self.recorder(command);
        let said = tempfile::tempfile_in(&self.folder)?;
        let mut perf = std::process::Command::new(&words[0]);
        perf.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(said.try_clone()?);
        let status = perf.status().map_err(recorder::not_started)?;
        if stage::interrupted() {
            return Err(Error::failed("interrupted, so nothing is compared"));
        }
        if status.success() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        rewound(said)?.read_to_end(&mut bytes)?;
        let said = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> =
            said.lines().filter(|line| !line.starts_with("[ perf record")).collect();
        lines[lines.len().saturating_sub(LAST_LINES)..].iter().for_each(stage::warn);
        Err(recorder::failure(&words, status).at(command.display()))
    }

    fn append(&self, ingest: &perf_ingest::Options, output: &mut impl Write) -> Result<()> {
        let run = tempfile::tempfile_in(&self.folder)?;
        perf_ingest::feed(ingest, &mut Writer::new(run.try_clone()?, Form::Binary))?;
        io::copy(&mut rewound(run)?, output)?;
        Ok(())
    }
}

fn rewound(mut file: File) -> io::Result<File> {
    file.rewind().map(|()| file)
}
