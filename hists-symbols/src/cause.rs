//! Why an object has no names or no code, and what the user can do about it.
//!
//! The readers of files know only a [`Reason`], such as "the file is missing". The finder wraps it
//! in a [`Cause`], adding what the recording shows, such as "it ran in a container that has ended".
//! Together they decide the remedy.

use std::{fmt, io};

use crate::Runtime;

/// Why an object has no names or no code. It prints as a clause without the object's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// What is wrong with the file at the recorded path.
    pub reason: Reason,
    /// How that came about, if it is known. It leads to a better remedy.
    pub circumstance: Option<Circumstance>,
    /// Whether a build id is known, by which a copy of the file can be recognised.
    pub has_build_id: bool,
    /// Whether several files had this path during the recording, so that a file name cannot
    /// identify a copy.
    pub is_one_of_several: bool,
    /// Whether `--debuginfod` is worth a try: it is off, and a build id is known.
    pub may_be_served: bool,
    /// The runtime that has generated the code, if it is one whose remedy is known.
    pub generator: Option<Runtime>,
}

/// What is wrong with a file. It prints as a clause without the object's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// There is no such file.
    Missing,
    /// The file cannot be read, or is not a regular file.
    Unreadable(String),
    /// The file has only the symbols that it exports.
    Stripped,
    /// The file has another build id than the recorded one.
    BuildIdMismatch,
    /// No build id was recorded, and the file was written after the recording.
    NewerThanRecording,
    /// Another file has taken the place of the one that was mapped.
    Replaced,
    /// The file cannot be parsed.
    Damaged(String),
    /// kallsyms shows zeros for addresses.
    HiddenKernelAddresses,
    /// The recorded kernel is not the running one, and nothing else describes it.
    OtherKernel,
    /// The runtime did not describe the code that it generated.
    NoJitMap,
    /// Names may be known, but no file holds the machine code.
    NoCode,
    /// Only a debug file was found. It has no code, and its symbols are usable only if its segments
    /// fit the recorded mappings.
    OnlyDebugFile,
    /// This kind of object, such as anonymous memory, has no file.
    NoFile,
}

/// How a file came to be out of reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circumstance {
    /// The file was in a container, and none of the container's recorded processes still runs.
    EndedContainer,
    /// The process that maps the file still runs, but belongs to another user.
    ForbiddenProcess,
    /// The file was deleted or upgraded while it was mapped, and the process has ended.
    Deleted,
    /// The file existed only in memory, and the process has ended.
    NeverOnDisk,
    /// No build id was recorded, and the file at its path has another inode.
    OtherInode,
    /// The input is an archive, which lacks the file.
    NotPacked,
    /// The perf map that has the recorded process id was written by another process.
    ReusedProcessId,
    /// The object is the kernel, which has options of its own for giving its symbols.
    Kernel,
    /// The object is the vdso, which can be read only while the recorded kernel runs.
    Vdso,
}

impl Cause {
    pub(super) fn because(self, circumstance: Circumstance) -> Self {
        Self { circumstance: Some(circumstance), ..self }
    }

    /// Whether a file that unwinding would read was not found. If only names are missing, stacks
    /// can still be unwound.
    pub fn lacks_user_code(&self) -> bool {
        use Reason::*;
        self.circumstance != Some(Circumstance::Kernel)
            && !matches!(self.reason, Stripped | NoJitMap | NoFile)
    }

    /// What the user can do, as a clause that follows the cause.
    pub fn remedy(&self) -> String {
        use Circumstance::*;
        use Reason::*;
        if let Some(runtime) = self.generator
            && self.circumstance.is_none()
        {
            return runtime.remedy().into();
        }
        // `--symfs` would do too, but hides every file that is not under it.
        let copy = match (self.is_one_of_several, self.has_build_id) {
            (true, _) => "record again with --buildid-mmap, and keep each build for --files-from",
            (_, true) => "give the file that ran with --files-from",
            (_, false) => "give the file that ran, under its own name, with --files-from",
        };
        let write_map =
            "have the runtime write a perf map or a jitdump, such as node --perf-basic-prof";
        let remedy = match (self.circumstance, &self.reason) {
            (Some(Kernel) | None, HiddenKernelAddresses) => {
                "run as root, lower kernel.kptr_restrict, or give --kallsyms or --vmlinux".into()
            }
            (Some(Kernel), _) | (None, OtherKernel) => {
                "give that kernel's --kallsyms or --vmlinux".into()
            }
            (Some(Vdso), _) => "run `perf-hists archive` on the machine that recorded".into(),
            (Some(ForbiddenProcess), _) => "run as root while the process lives".into(),
            (Some(NotPacked), NoJitMap) => {
                format!("{write_map}, and pack the archive again")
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
            (None, Damaged(_)) => "give an intact copy with --symfs".into(),
            (None, NoJitMap) => write_map.into(),
            (None, NoCode) => "kernel code needs a vmlinux, and generated code a jitdump".into(),
            (None, NoFile) => "such addresses cannot be named".into(),
        };
        let download = if self.may_be_served { ", or fetch it with --debuginfod" } else { "" };
        format!("{remedy}{download}")
    }
}

impl From<Reason> for Cause {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            circumstance: None,
            has_build_id: false,
            is_one_of_several: false,
            may_be_served: false,
            generator: None,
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

impl Reason {
    /// Whether a file was found that is not the one that ran.
    pub fn is_changed_file(&self) -> bool {
        matches!(self, Self::BuildIdMismatch | Self::NewerThanRecording | Self::Replaced)
    }

    pub(super) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreadable(cause) => return write!(f, "the file cannot be read ({cause})"),
            Self::Damaged(cause) => return write!(f, "the file is damaged ({cause})"),
            Self::Missing => "the file is missing",
            Self::Stripped => "the file is stripped",
            Self::BuildIdMismatch => "the file has changed: its build id is not the recorded one",
            Self::NewerThanRecording => "the file has changed: it is newer than the recording",
            Self::Replaced => "the file has changed: it was replaced after it was mapped",
            Self::HiddenKernelAddresses => "kernel addresses are hidden",
            Self::OtherKernel => "the recorded kernel is not the running one",
            Self::NoJitMap => "no perf map or jitdump describes this generated code",
            Self::NoCode => "no file holds its machine code",
            Self::OnlyDebugFile => "the file is missing, and its debug file alone is not enough",
            Self::NoFile => "no file stands behind it",
        })
    }
}

impl std::error::Error for Reason {}

impl From<io::Error> for Reason {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
