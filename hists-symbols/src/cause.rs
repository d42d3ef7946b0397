//! Why a file is unavailable, with what is known of how that came about.

use std::fmt;

use crate::Unavailable;

/// Why an object has no names. It prints without the object's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// What is wrong with the file at the recorded path.
    pub reason: Unavailable,
    /// What explains that, and has a better remedy.
    pub circumstance: Option<Circumstance>,
    /// Whether a build id is known, by which a copy can be told.
    pub has_build_id: bool,
    /// Whether a later file had its path in the same recording, so that its name cannot tell it.
    pub is_one_of_several: bool,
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
    /// It is the kernel, whose names have options of their own.
    Kernel,
    /// It is the vdso, which only the recorded kernel can show.
    Vdso,
}

impl Cause {
    pub(super) fn because(self, circumstance: Circumstance) -> Self {
        Self { circumstance: Some(circumstance), ..self }
    }

    /// Whether a file that unwinding would read was not found, as opposed to its names alone.
    pub fn lacks_user_code(&self) -> bool {
        use Unavailable::*;
        self.circumstance != Some(Circumstance::Kernel)
            && !matches!(self.reason, Stripped | NoJitMap | NoFile)
    }

    /// What the user can do, as a clause that follows the cause.
    pub fn remedy(&self) -> String {
        use Circumstance::*;
        use Unavailable::*;
        // `--symfs` would do too, but hides every file that is not under it.
        let copy = match (self.is_one_of_several, self.has_build_id) {
            (true, _) => "record again with --buildid-mmap, and keep each build for --files-from",
            (_, true) => "give the file that ran with --files-from",
            (_, false) => "give the file that ran, under its own name, with --files-from",
        };
        let remedy = match (self.circumstance, &self.reason) {
            (Some(Kernel), HiddenKernelAddresses) => self.reason.remedy().into(),
            (Some(Kernel), _) => OtherKernel.remedy().into(),
            (Some(Vdso), _) => "run `perf-hists archive` on the machine that recorded".into(),
            (Some(ForbiddenProcess), _) => "run as root while the process lives".into(),
            (Some(NotPacked), NoJitMap) => {
                format!("{}, and pack the archive again", self.reason.remedy())
            }
            (Some(NotPacked), _) => format!("pack the archive again where it is, or {copy}"),
            (Some(NeverOnDisk | ReusedProcessId), _) | (Some(_), NoJitMap) => {
                "record again, and report or run `perf-hists archive` while the process runs".into()
            }
            (Some(EndedContainer), _) => {
                format!("report or run `perf-hists archive` while the container runs, or {copy}")
            }
            (Some(Deleted), _) => {
                format!("report or run `perf-hists archive` while it runs, or {copy}")
            }
            (Some(OtherInode), _) => copy.into(),
            (None, Missing | OnlyDebugFile | BuildIdMismatch | NewerThanRecording | Replaced) => {
                copy.into()
            }
            (None, Unreadable(_)) => format!("check its permissions, or {copy}"),
            (None, Stripped) if self.has_build_id => {
                "install its debug symbols, or give an unstripped copy with --files-from".into()
            }
            (None, Stripped) => "build it without stripping, and record again".into(),
            (None, reason) => reason.remedy().into(),
        };
        let download = if self.may_be_served { ", or fetch it with --debuginfod" } else { "" };
        format!("{remedy}{download}")
    }
}

impl From<Unavailable> for Cause {
    fn from(reason: Unavailable) -> Self {
        Self {
            reason,
            circumstance: None,
            has_build_id: false,
            is_one_of_several: false,
            may_be_served: false,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Circumstance::*;
        f.write_str(match self.circumstance {
            None | Some(Kernel | Vdso) => return self.reason.fmt(f),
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
