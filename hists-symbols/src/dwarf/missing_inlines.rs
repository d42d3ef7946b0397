//! Why a binary that has debug data does not show all of its inlined functions.

use std::fmt;
use std::path::PathBuf;

/// Why inlined functions are missing. It prints as a cause and a remedy, without the binary's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MissingInlines {
    /// The debug data cannot be parsed, for this reason.
    Damaged(String),
    /// The file into which dwz moved shared debug data was not found at this path, nor by its id.
    SupplementaryFile(PathBuf),
    /// The split unit that was compiled to this path was not found.
    SplitUnit(PathBuf),
    /// The program is a stripped one from a release of Go whose tables have another layout.
    UnknownGoLayout,
}

impl fmt::Display for MissingInlines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(cause) => {
                write!(f, "the file is damaged ({cause}); give an intact copy with --symfs")
            }
            Self::SupplementaryFile(path) => write!(
                f,
                "part of its debug data is in {}, which is missing or has changed; \
                 give that file with --files-from",
                path.display()
            ),
            Self::SplitUnit(path) => write!(
                f,
                "part of its debug data is in {}, which is missing or has changed; \
                 put the .dwo files or their .dwp package beside the binary",
                path.display()
            ),
            Self::UnknownGoLayout => f.write_str(
                "it is stripped, and its Go runtime's tables have an unknown layout; \
                 build it without -s and -w",
            ),
        }
    }
}
