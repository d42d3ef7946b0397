//! The file that `perf record` writes, and the earlier recordings at its path.
//!
//! perf moves `perf.data` over `perf.data.old` before it has started the command. A mistyped
//! command would so destroy the older recording, and a second one the newer too. Both are therefore
//! put back if perf gives up without having made a recording.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file that perf gave up on before the command ran has only headers and mappings, and is far
/// smaller. A larger one, as after a full disk, has samples that can still be read.
const MOST_BYTES_WITHOUT_SAMPLES: u64 = 64 << 10;

pub struct OutputFile {
    path: PathBuf,
    /// The inode of the recording that was at `path`.
    earlier: Option<u64>,
    /// A second name for the recording that was at `PATH.old`.
    older: Option<TempPath>,
}

impl OutputFile {
    /// Notes what is at `path` before perf runs. There is none for a pipe, a device or a folder.
    pub fn before_recording(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok();
        if path == "-" || found.as_ref().is_some_and(|found| !found.is_file()) {
            return None;
        }
        let folder = std::path::absolute(path).ok()?.parent()?.to_owned();
        let link = |name: &Path| fs::hard_link(path.with_added_extension("old"), name);
        let older = tempfile::Builder::new().prefix(".perf-hists").make_in(folder, link);
        Some(Self {
            path: path.to_owned(),
            // perf writes into an empty file, without moving it.
            earlier: found.filter(|found| found.len() > 0).map(|found| found.ino()),
            older: older.ok().map(|file| file.into_temp_path()),
        })
    }

    /// Whether perf has finished a new recording. It notes the size of the records only then.
    pub fn is_recorded(&self) -> bool {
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
    pub fn restore(self) {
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
