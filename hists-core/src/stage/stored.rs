//! The files that an output must not destroy.
//!
//! A report can be made again in a second, whereas a recording may be the only trace of an outage.
//! `-o` is one letter away from `-i`, so the file at an output's path is looked at first.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::compression::decompressed;
use crate::{Error, Result, magic};

/// Enough for the first line of a stream in JSON Lines.
const PROBE_BYTES: u64 = 256 << 10;

/// A kind of file that cannot be made again from a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// What `perf record` wrote.
    Recording,
    /// What a stage wrote.
    Stream,
    /// A recording that is packed with its binaries.
    Archive,
    /// An executable, a library or a debug file, which names a recording's addresses.
    Binary,
}

impl Stored {
    /// The kind of the regular file at `path`, which may be compressed, if it is of any.
    fn at(path: &Path) -> io::Result<Option<Self>> {
        let (file, mut start) = (File::open(path)?, Vec::new());
        // A compressed file that is damaged further on is still recognised by its start, so an
        // error is ignored.
        decompressed(file).and_then(|it| it.take(PROBE_BYTES).read_to_end(&mut start)).ok();
        let tests = [
            (magic::is_recording(&start) || is_thread_file(path), Self::Recording),
            (start.starts_with(magic::STREAM) || starts_with_json_record(&start), Self::Stream),
            (magic::is_tar(&start), Self::Archive),
            (start.starts_with(magic::ELF), Self::Binary),
        ];
        Ok(tests.into_iter().find_map(|(is_so, kind)| is_so.then_some(kind)))
    }

    fn description(self) -> &'static str {
        match self {
            Self::Recording => "a recording",
            Self::Stream => "a saved stream",
            Self::Archive => "an archive",
            Self::Binary => "a program or a library",
        }
    }
}

/// `perf record --threads` writes `data.0`, `data.1` and so on beside `data`, without a header.
fn is_thread_file(path: &Path) -> bool {
    let is_numbered = path.extension().and_then(|it| it.to_str()?.parse::<u32>().ok()).is_some();
    let header = path.with_extension("");
    is_numbered
        && header.ends_with("data")
        && header.is_file()
        && matches!(Stored::at(&header), Ok(Some(Stored::Recording)))
}

/// Whether `path` is a folder that `perf record --threads` or `--kcore` wrote, with nothing else in
/// it.
pub fn is_recording_folder(path: &Path) -> bool {
    let is_part = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| {
            matches!(entry.file_name().to_str(), Some("data" | "kcore_dir"))
                || is_thread_file(&entry.path())
        })
    };
    let header = path.join("data");
    header.is_file()
        && matches!(Stored::at(&header), Ok(Some(Stored::Recording)))
        && fs::read_dir(path).is_ok_and(|mut entries| entries.all(is_part))
}

/// Every line of a stream in JSON Lines has a `type`, which no JSON export has at its top.
fn starts_with_json_record(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let first_line = text.trim_start_matches('\u{feff}').trim_start().lines().next();
    let record = first_line.and_then(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    record.is_some_and(|record| record["type"].is_string())
}

/// Fails if the file at `output` is stored work, unless it is of the kind that is being `written`.
pub fn refuse_to_replace_stored(output: &Path, written: Option<Stored>) -> Result<()> {
    if !output.is_file() {
        return Ok(());
    }
    let cause = match Stored::at(output) {
        Ok(Some(kind)) if Some(kind) != written => format!("it is {}", kind.description()),
        Ok(_) => return Ok(()),
        // Recordings are mostly unreadable to other users, and perf keeps the one that it replaces.
        Err(_) if written == Some(Stored::Recording) => return Ok(()),
        Err(error) => format!("it may be a recording, and cannot be read ({error})"),
    };
    Err(refusal(output, &cause))
}

/// Fails if `output` is one of the `inputs`, under whatever name. `-` is standard input.
pub fn refuse_to_replace_input<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let identity = |path: &Path| {
        let found = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some((found.dev(), found.ino()))
    };
    let Some(target) = identity(output).filter(|_| output != "-") else { return Ok(()) };
    let is_target = |input: &Path| {
        identity(if input == "-" { Path::new("/dev/stdin") } else { input }) == Some(target)
    };
    match inputs.into_iter().any(is_target) {
        true => Err(refusal(output, "it is an input of this command")),
        false => Ok(()),
    }
}

fn refusal(output: &Path, cause: &str) -> Error {
    let text = format!("{cause}, so it is not replaced; give the output another name");
    Error::usage(text).at(output.display())
}

/// The first of `PATH.old`, `PATH.old.2`, `PATH.old.3` and so on that names no file yet.
pub(super) fn free_backup_path(path: &Path) -> PathBuf {
    let endings = (1..).map(|number: u64| match number {
        1 => "old".to_owned(),
        _ => format!("old.{number}"),
    });
    let mut paths = endings.map(|ending| path.with_added_extension(ending));
    paths.find(|path| path.symlink_metadata().is_err()).expect("the numbers do not end")
}
