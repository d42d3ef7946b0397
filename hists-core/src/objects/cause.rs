//! Why a file is unavailable, with what is known of how that came about.

use std::fmt;

use super::Unavailable;

/// Why an object has no names. It prints without the object's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// What is wrong with the file at the recorded path.
    pub reason: Unavailable,
    /// What explains that, and has a better remedy.
    pub circumstance: Option<Circumstance>,
    /// Whether `--debuginfod` is worth a try: it is off, and a build id is known.
    pub may_be_served: bool,
}

/// How a file came to be out of reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circumstance {
    /// It ran in a container, none of whose recorded processes still runs.
    EndedContainer,
    /// Its process runs, but belongs to another user.
    ForbiddenProcess,
    /// It was deleted or upgraded while it ran, and its process has ended.
    Deleted,
    /// It only ever was in memory, and its process has ended.
    NeverOnDisk,
    /// No build id was recorded, and the file at its path has another inode.
    OtherInode,
    /// The input is an archive, which lacks it.
    NotPacked,
    /// The perf map with its process's id is that of another process.
    ReusedProcessId,
}

impl Cause {
    pub(super) fn because(self, circumstance: Circumstance) -> Self {
        Self { circumstance: Some(circumstance), ..self }
    }

    /// What the user can do, as a clause that follows the cause.
    pub fn remedy(&self) -> String {
        use Circumstance::*;
        let remedy = match self.circumstance {
            None => self.reason.remedy(),
            Some(EndedContainer) => {
                "report or run `perf-hists archive` while the container runs, or record with \
                 --buildid-mmap and give a copy of its files with --symfs"
            }
            Some(ForbiddenProcess) => "run as root while the process lives",
            Some(Deleted) => {
                "report or run `perf-hists archive` while it runs, or give the old file with --symfs"
            }
            Some(NeverOnDisk | ReusedProcessId) => {
                "record again, and report or run `perf-hists archive` while the process runs"
            }
            Some(OtherInode) => {
                "give the file that ran with --symfs, which is --symfs=/ if this is a copy of it"
            }
            Some(NotPacked) => {
                "give a copy of it with --symfs, or pack the archive again where it is"
            }
        };
        let download = if self.may_be_served { ", or fetch it with --debuginfod" } else { "" };
        format!("{remedy}{download}")
    }
}

impl From<Unavailable> for Cause {
    fn from(reason: Unavailable) -> Self {
        Self { reason, circumstance: None, may_be_served: false }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Circumstance::*;
        f.write_str(match self.circumstance {
            None => return self.reason.fmt(f),
            Some(EndedContainer) => "it ran in a container or on a file system that is gone",
            Some(ForbiddenProcess) => {
                "only its process can reach the file, and that is another user's"
            }
            Some(Deleted) => {
                "the file was deleted or upgraded while it ran, and its process has ended"
            }
            Some(NeverOnDisk) => "the file was only in memory, and its process has ended",
            Some(OtherInode) => {
                "the file has changed: it has another inode, and no build id was recorded"
            }
            Some(NotPacked) => "the file is not in the archive",
            Some(ReusedProcessId) => "the perf map with its process id is another process's",
        })
    }
}
