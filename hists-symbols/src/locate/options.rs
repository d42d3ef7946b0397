//! The two inputs of a [`Finder`](crate::Finder) that hold for all objects: where the user says to
//! look, and what the recording says about itself.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::{Args, Command};
use hists_core::stage::command_line::{CommandLine, OptionValue};

/// The user's choice of files and folders. Stages that read binaries flatten it into their options.
#[derive(Clone, Debug, Default, Args)]
#[group(skip)]
pub struct SearchOptions {
    /// Look for binaries and debug files under this folder instead of /; DIR,flat has them all in DIR itself
    #[arg(long, value_name = "DIR")]
    pub symfs: Option<PathBuf>,

    /// Take the kernel's names and code from this kernel image
    #[arg(short = 'k', long, value_name = "FILE")]
    pub vmlinux: Option<PathBuf>,

    /// perf's cache of binaries by build id [default: ~/.debug]
    #[arg(long, value_name = "DIR")]
    pub buildid_dir: Option<PathBuf>,

    /// Also use this binary or debug file, those in this folder, or those in this archive, made by
    /// `perf-hists archive` or `perf archive`
    #[arg(long, value_name = "PATH")]
    pub files_from: Vec<PathBuf>,

    /// Download missing debug files, binaries and sources from these servers
    /// [default: $DEBUGINFOD_URLS]
    #[arg(long, value_name = "URLS", require_equals = true)]
    pub debuginfod: Option<Option<String>>,

    /// A copy of the recorded kernel's `/proc/kallsyms`.
    #[arg(skip)]
    pub kallsyms: Option<PathBuf>,

    /// Whether symbols are chosen as perf chooses them, even where perf's choice is wrong.
    #[arg(skip)]
    pub like_perf: bool,
}

impl SearchOptions {
    /// The options, without a program's name, for a stage to add to its own command line.
    pub fn command_line(&self) -> CommandLine {
        let Self { symfs, vmlinux, buildid_dir, files_from, debuginfod, kallsyms: _, like_perf: _ } =
            self;
        let fields: [(&str, &dyn OptionValue); 5] = [
            ("symfs", symfs),
            ("vmlinux", vmlinux),
            ("buildid_dir", buildid_dir),
            ("files_from", files_from),
            ("debuginfod", debuginfod),
        ];
        CommandLine::from_fields(&Self::augment_args(Command::new("")), &fields)
    }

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
