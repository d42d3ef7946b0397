//! The two inputs of a [`Finder`](crate::Finder) that hold for all objects: where the user says to
//! look, and what the recording says about itself.

use std::path::PathBuf;
use std::time::SystemTime;

/// The user's choice of files and folders.
#[derive(Clone, Debug, Default)]
pub struct SearchOptions {
    /// A copy of the recorded machine's root folder. As in perf, `,flat` or `,hierarchy` may follow.
    pub symfs: Option<PathBuf>,
    /// perf's build-id cache, if it is not `.debug` in the home folder or in `symfs`.
    pub buildid_dir: Option<PathBuf>,
    /// A copy of the recorded kernel's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The recorded kernel's image.
    pub vmlinux: Option<PathBuf>,
    /// Whether symbols are chosen as perf chooses them, even where perf's choice is wrong.
    pub like_perf: bool,
}

impl SearchOptions {
    /// Takes the layout off the end of `symfs`, and returns whether it is flat.
    pub(crate) fn take_symfs_layout(&mut self) -> bool {
        let Some(given) = self.symfs.as_ref().filter(|path| !path.exists()) else { return false };
        let (folder, is_flat) = match given.to_str().and_then(|text| text.rsplit_once(',')) {
            Some((folder, "flat")) => (folder, true),
            Some((folder, "hierarchy")) => (folder, false),
            _ => return false,
        };
        self.symfs = Some(folder.into());
        is_flat
    }

    /// perf's build-id cache, unless there is no home folder to hold one.
    pub(crate) fn cache_folder(&self) -> Option<PathBuf> {
        let home = || self.symfs.clone().or_else(std::env::home_dir);
        self.buildid_dir.clone().or_else(|| Some(home()?.join(".debug")))
    }
}

/// Where and when a recording was made, and how much its reader will look up. In perf's pipe
/// format, some of this becomes known only as the records arrive.
#[derive(Clone, Debug, Default)]
pub struct RecordingContext {
    /// When the recording's file was created.
    pub started_at: Option<SystemTime>,
    /// When the recording's file was last written.
    pub written_at: Option<SystemTime>,
    /// The latest time at which recording can have ended, if the file's own dates are too late.
    pub ended_by: Option<SystemTime>,
    /// The time of the latest record, by the recording's clock. Zero if records have no times.
    pub latest_record: u64,
    /// The recorded kernel's release, as `uname -r` prints it.
    pub kernel_release: Option<String>,
    /// The size of the kernel's mapping. Zero if it is unknown.
    pub kernel_size: u64,
    /// Whether the recorded host name is this machine's.
    pub is_of_this_host: bool,
    /// Whether the file is the one that the recorder wrote here, and no copy, so its dates are true.
    pub is_original: bool,
    /// Whether lines or inlined functions will be looked up, which makes DWARF worth a download.
    pub wants_lines: bool,
    /// Whether they will be looked up in the kernel too, which makes a vmlinux worth a download.
    pub wants_kernel_lines: bool,
}
