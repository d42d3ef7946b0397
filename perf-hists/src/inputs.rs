//! Finds the input files, and tells recordings, which go through `perf-ingest`, from saved streams.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use hists_core::{Error, Result};
use perf_ingest::FileKind;
use rustix::pipe::{SpliceFlags, tee};

pub const DEFAULT_PATH: &str = "perf.data";

/// A file or folder that the user named. In a diff, each input is a side.
#[derive(Debug)]
pub struct Input {
    pub name: PathBuf,
    /// The named file, or the files in the named folder.
    pub files: Vec<InputFile>,
    /// Whether `name` is that of the option `--old` or `--new`, and not a path.
    pub is_named_side: bool,
}

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    /// Whether a stage saved the file. Any other file is for `perf-ingest` to read, or to refuse.
    pub is_stream: bool,
    /// The handle of a named pipe that was opened to identify it. Opening it again would lose data.
    pub pipe: Option<Arc<File>>,
}

/// The option `-i`.
pub fn option() -> Arg {
    Arg::new("input")
        .short('i')
        .long("input")
        .value_name("FILE")
        .action(ArgAction::Append)
        .value_parser(value_parser!(PathBuf))
        .help(
            "A recording, a saved stream, another profiler's file, or a folder of these; may be \
             repeated [default: a pipe on standard input, else perf.data]",
        )
}

/// The paths given with `-i`.
pub fn named(matches: &ArgMatches) -> Vec<PathBuf> {
    paths(matches, "input")
}

/// The paths given to the option or the operands called `id`.
pub fn paths(matches: &ArgMatches, id: &str) -> Vec<PathBuf> {
    matches.get_many(id).into_iter().flatten().cloned().collect()
}

/// The operands that [`after_report`] reads.
pub fn operands() -> Arg {
    Arg::new("operands")
        .value_name("FILE")
        .num_args(1..)
        .value_parser(value_parser!(PathBuf))
        .help("A recording or a saved stream, as for -i")
}

/// The inputs of a verb that perf spells with a second word, as in `perf c2c report`.
pub fn after_report(verb: &str, matches: &ArgMatches) -> Result<Vec<Input>> {
    let mut operands = paths(matches, "operands").into_iter().peekable();
    if operands.peek().is_some_and(|word| word == "record" && !word.exists()) {
        return Err(Error::usage(format!(
            "record with `perf {verb} record`, and then run `perf-hists {verb}`"
        )));
    }
    operands.next_if(|word| word == "report");
    or_default(named(matches).into_iter().chain(operands).collect())
}

/// The inputs at `paths` or, if there are none, the one that perf would read.
pub fn or_default(mut paths: Vec<PathBuf>) -> Result<Vec<Input>> {
    if paths.is_empty() {
        let is_piped =
            stdin().and_then(|stdin| stdin.metadata()).is_ok_and(|it| it.file_type().is_fifo());
        paths.push(if is_piped { "-" } else { DEFAULT_PATH }.into());
    }
    paths.into_iter().map(Input::at).collect()
}

/// Whether an operand that could also be a function's name is meant as an input. A name such as
/// `old.data` counts even if no such file exists, so that a typing error is reported.
pub fn seems_meant_as_input(path: &Path) -> bool {
    const ENDINGS: [&str; 4] = ["/", ".data", ".data.old", ".hists"];
    let is_pipe = || fs::metadata(path).is_ok_and(|it| it.file_type().is_fifo());
    let holds_profile = || {
        let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
        entries.any(|entry| is_profile(&entry.path()) || is_profile(&entry.path().join("data")))
    };
    // C++ has a function that is called `operator/`.
    let text = path.to_string_lossy();
    let is_named_so = ENDINGS.iter().any(|end| text.ends_with(end)) && !text.ends_with("operator/");
    path == "-" || is_named_so || is_pipe() || is_profile(path) || holds_profile()
}

/// Whether there is a file at `path` that holds a profile of any kind.
fn is_profile(path: &Path) -> bool {
    path.is_file() && perf_ingest::identify(path).is_ok_and(|kind| kind != FileKind::Unknown)
}

/// Whether the file at `path` holds folded stacks with a count for each side of a diff.
pub fn is_folded_diff(path: &Path) -> bool {
    path.is_file() && perf_ingest::identify(path) == Ok(FileKind::FoldedDiff)
}

impl Input {
    pub fn at(name: PathBuf) -> Result<Self> {
        // The folder that `perf record --threads` writes is one recording.
        let is_collection = name.is_dir() && !name.join("data").exists();
        let paths = if is_collection { files_in(&name)? } else { vec![name.clone()] };
        Ok(Self {
            name,
            files: paths.into_iter().map(InputFile::at).collect(),
            is_named_side: false,
        })
    }

    /// One side of a diff, whose runs are in several places.
    pub fn of_runs(name: &str, paths: Vec<PathBuf>) -> Result<Self> {
        let inputs = paths.into_iter().map(Self::at).collect::<Result<Vec<_>>>()?;
        let files = inputs.into_iter().flat_map(|it| it.files).collect();
        Ok(Self { name: name.into(), files, is_named_side: true })
    }

    /// A stream that is yet to be written.
    pub fn of_future_stream(path: PathBuf) -> Self {
        Self::of_file(InputFile { path, is_stream: true, pipe: None })
    }

    /// Standard input, on which a recorder is yet to be started.
    pub fn of_recorder() -> Self {
        Self::of_file(InputFile { path: "-".into(), is_stream: false, pipe: None })
    }

    fn of_file(file: InputFile) -> Self {
        Self { name: file.path.clone(), files: vec![file], is_named_side: false }
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| Error::from(error).at(folder.display()))?;
    let visible = entries.iter().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = visible.map(fs::DirEntry::path).collect();
    paths.sort();
    match paths.is_empty() {
        true => Err(Error::failed("the folder is empty; name a recording").at(folder.display())),
        false => Ok(paths),
    }
}

impl InputFile {
    /// An unreadable file is taken for a recording, so that `perf-ingest` reports the error.
    fn at(path: PathBuf) -> Self {
        let is_stdin = path == Path::new("-");
        let found = if is_stdin { Path::new("/dev/stdin") } else { &path };
        let is_pipe = fs::metadata(found).is_ok_and(|found| found.file_type().is_fifo());
        let pipe = is_pipe
            .then(|| if is_stdin { stdin() } else { File::open(&path) })
            .and_then(Result::ok);
        let is_stream = match &pipe {
            Some(pipe) => peek(pipe).is_ok_and(perf_ingest::starts_a_stream),
            None => found.is_file() && perf_ingest::identify(found) == Ok(FileKind::Stream),
        };
        Self { path, is_stream, pipe: pipe.filter(|_| !is_stdin).map(Arc::new) }
    }
}

/// Copies the first bytes of a pipe without consuming them.
fn peek(pipe: &File) -> io::Result<Vec<u8>> {
    let (mut copy, copy_input) = io::pipe()?;
    tee(pipe, copy_input, 1 << 16, SpliceFlags::empty())?;
    let mut start = Vec::new();
    copy.read_to_end(&mut start).map(|_| start)
}

fn stdin() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}
