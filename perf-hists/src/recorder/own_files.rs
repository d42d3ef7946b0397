//! `perf record` with an option that does not work through a pipe, such as `--switch-output`. perf
//! then writes its own files, and a single one is shrunk afterwards.
//!
//! perf moves `perf.data` over `perf.data.old` before it has started the command. A mistyped
//! command would thus destroy the older recording, and a second mistake would destroy the newer one
//! too. Both are therefore put back if perf gives up without having made a recording.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hists_core::stage::{self, Stored, shell};
use hists_core::{Error, Result};
use hists_symbols::{Finder, SearchOptions};
use perf_ingest::{Input, Options, Shrunk, ShrunkOutput};
use tempfile::TempPath;

use super::shrunk::end_as_command_did;
use super::{Ends, PerfRecord, RecorderProcess, fail_if_terminated, words};

/// The options of `perf record` that do not work through a pipe, because they name or measure
/// perf's file, write it out of order, or write the mappings last.
const WITHOUT_PIPE: [&str; 10] = [
    "--aio",
    "--buildid-all",
    "--dry-run",
    "--kcore",
    "--max-size",
    "--overwrite",
    "--switch-output",
    "--tail-synthesize",
    "--threads",
    "--timestamp-filename",
];

/// A file that perf gave up on before the command ran has only headers and mappings, and is far
/// smaller. A larger one, as after a full disk, has samples that can still be read.
const MOST_BYTES_WITHOUT_SAMPLES: u64 = 64 << 10;

/// Whether the `words` for `perf record` have an option that does not work through a pipe.
pub fn needs_own_files(words: &[OsString]) -> bool {
    WITHOUT_PIPE.iter().any(|option| words::mentions(words, option))
}

impl PerfRecord {
    /// The command line that writes to `path`. Left to itself, perf writes to standard output
    /// whenever that is a pipe.
    pub fn to_own_files(&self, path: &Path) -> Vec<OsString> {
        let mut perf = self.clone();
        perf.options.push(OsString::from_iter(["--output=".as_ref(), path.as_os_str()]));
        perf.line(&[])
    }

    /// As [`Recorder::record`](super::Recorder::record), but perf writes the file.
    pub fn record_own_files(
        &self,
        path: &Path,
        ingest: &Options,
        show: impl FnOnce(Shrunk),
    ) -> Result<()> {
        stage::refuse_to_replace_stored(path, Some(Stored::Recording))?;
        let (file, line) = (OutputFile::before_recording(path), self.to_own_files(path));
        self.announce(&line)?;
        let status = RecorderProcess::spawn(&mut self.process(&line), Ends::Command)?.wait()?;
        let is_recorded = file.as_ref().map(OutputFile::is_recorded);
        if let Some(file) = file.filter(|_| !status.success() && is_recorded == Some(false)) {
            file.restore();
            fail_if_terminated()?;
            return if stage::interrupted() { Ok(()) } else { Err(self.failure(status)) };
        }
        // The recording is whole without the cached vdso, so a cache that is read-only is no error.
        Finder::new(SearchOptions::default()).cache_running_vdso().ok();
        if is_recorded == Some(true) && path.is_file() {
            let shrunk = shrink_in_place(path, ingest)?;
            self.finish_support(&shrunk, ingest);
            show(shrunk);
        } else if is_recorded == Some(true) {
            let path = shell::quoted(path);
            stage::warn(format!(
                "the folder is not shrunk; `perf-hists shrink -i {path}` does that"
            ));
        }
        end_as_command_did(status)
    }
}

fn shrink_in_place(path: &Path, ingest: &Options) -> Result<Shrunk> {
    // Ctrl-C has ended the recording, and is not meant for this step.
    let ingest = Options { ui: Default::default(), ..ingest.clone() };
    let output = ShrunkOutput::open(path)?.replacing_earlier_file();
    perf_ingest::shrink(Input::open(Some(path), false)?, output, &ingest).map_err(|error| {
        Error::failed(format!("{error}; the recording is whole, with its copies of the stack"))
    })
}

/// The file that perf writes, and the earlier recordings at its path.
struct OutputFile {
    path: PathBuf,
    /// The inode of the recording that was at `path`.
    earlier: Option<u64>,
    /// A hard link to the recording that was at `PATH.old`, which keeps that recording alive.
    older: Option<TempPath>,
}

impl OutputFile {
    /// Notes what is at `path` before perf runs. Returns `None` for a pipe or a device.
    fn before_recording(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok();
        if path == "-" || found.as_ref().is_some_and(|found| !found.is_file() && !found.is_dir()) {
            return None;
        }
        let folder = std::path::absolute(path).ok()?.parent()?.to_owned();
        let link = |name: &Path| fs::hard_link(path.with_added_extension("old"), name);
        let older = tempfile::Builder::new().prefix(".perf-hists").make_in(folder, link);
        Some(Self {
            path: path.to_owned(),
            // perf writes into an empty file, without moving it.
            earlier: found.filter(|it| it.is_dir() || it.len() > 0).map(|found| found.ino()),
            older: older.ok().map(|file| file.into_temp_path()),
        })
    }

    /// Whether perf has finished a new recording. perf writes the size of the data into the header
    /// only when it finishes.
    fn is_recorded(&self) -> bool {
        let data_size = || {
            let mut header = [[0; 8]; 7];
            File::open(&self.path).ok()?.read_exact(header.as_flattened_mut()).ok()?;
            header.last().copied().map(u64::from_ne_bytes)
        };
        let is_new = inode(&self.path) != self.earlier;
        // `--threads` makes a folder.
        is_new && (self.path.is_dir() || data_size().is_some_and(|size| size > 0))
    }

    /// Puts the earlier recordings back where they were, unless the new file may hold samples.
    fn restore(self) {
        let old = self.path.with_added_extension("old");
        let was_moved = self.earlier.is_some() && inode(&old) == self.earlier;
        let size = fs::metadata(&self.path).map_or(0, |found| found.len());
        if was_moved && size <= MOST_BYTES_WITHOUT_SAMPLES && fs::rename(&old, &self.path).is_ok() {
            self.older.map(|older| older.persist(old));
        }
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::symlink_metadata(path).ok().map(|found| found.ino())
}
