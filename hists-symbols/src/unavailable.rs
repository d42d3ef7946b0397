//! Why an object has no names, and what the user can do about it.

use std::{fmt, io};

/// Why names or code are missing. It prints as the cause, without the object's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unavailable {
    /// There is no such file.
    Missing,
    /// The file cannot be read, or is not a regular file.
    Unreadable(String),
    /// The file has only the names that it exports.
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
    /// Only a debug file was found. It has no code, and lends names only if it fits the mappings.
    OnlyDebugFile,
    /// No file stands behind this kind of object.
    NoFile,
}

impl Unavailable {
    /// What the user can do, as a clause that follows the cause.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Missing | Self::OnlyDebugFile => {
                "give a copy of it with --symfs or --buildid-dir"
            }
            Self::Unreadable(_) => "check its permissions, or give a copy with --symfs",
            Self::Stripped => "install its debug symbols, or build it without stripping",
            Self::BuildIdMismatch | Self::NewerThanRecording => {
                "give the file that ran with --symfs or --buildid-dir, or record again"
            }
            Self::Replaced => "record again with --buildid-mmap, and keep the file that runs",
            Self::Damaged(_) => "give an intact copy with --symfs",
            Self::HiddenKernelAddresses => {
                "run as root, lower kernel.kptr_restrict, or give --kallsyms or --vmlinux"
            }
            Self::OtherKernel => "give that kernel's --kallsyms or --vmlinux",
            Self::NoJitMap => {
                "have the runtime write a perf map or a jitdump, such as node --perf-basic-prof"
            }
            Self::NoCode => "kernel code needs a vmlinux, and generated code a jitdump",
            Self::NoFile => "such addresses cannot be named",
        }
    }

    /// Whether a file was found that is not the one that ran.
    pub fn is_changed_file(&self) -> bool {
        matches!(self, Self::BuildIdMismatch | Self::NewerThanRecording | Self::Replaced)
    }

    pub(super) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl fmt::Display for Unavailable {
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

impl std::error::Error for Unavailable {}

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
