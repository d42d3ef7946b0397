//! What a recording tells about where an object ran, beyond its path.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The processes through which an object's files may be reached.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The recorded device, as `st_dev`. Zero if it is unknown.
    pub device: u64,
    /// Where it was mapped, the likeliest to be there still first. For a perf map, which is not
    /// mapped, that is its process's program.
    pub sightings: Vec<ProcessMapping>,
    /// The ancestors of those processes, which mostly share their container and outlive them.
    pub ancestors: Vec<i32>,
    /// Whether the build id came with the mapping, and so is certainly that of what ran.
    pub has_own_build_id: bool,
    /// Whether all of those processes had ended when perf read the build ids. It then could not
    /// enter their container, and read whatever this machine has at the path.
    pub has_ended: bool,
    /// When it was first mapped, in nanoseconds of the recording's clock. Zero if it is unknown.
    #[serde(skip)]
    pub first_mapped: u64,
}

/// A file at an address of a process. A process that has both is not a later owner of the id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessMapping {
    /// The process, as the recorder saw it.
    pub pid: i32,
    /// An address within the mapping.
    pub address: u64,
    /// The recorded inode. If it is zero, the path must do.
    pub inode: u64,
    /// The recorded path.
    #[serde(with = "lossy")]
    pub path: PathBuf,
}

/// What becomes known of a recording as it is read.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// As [`Search::kernel_release`](super::Search::kernel_release).
    pub kernel_release: Option<String>,
    /// The size of the kernel's mapping. Zero if it is unknown.
    pub kernel_size: u64,
    /// The latest time at which it can have ended.
    pub ended_by: Option<SystemTime>,
    /// The time of its latest record, by its own clock. Zero if its records have no times.
    pub latest_record: u64,
    /// Whether it was made under this machine's name.
    pub is_of_this_host: bool,
    /// Whether it is the file that the recorder wrote on this machine, so that its dates are true.
    pub is_original: bool,
    /// Whether lines or inlined functions will be looked up.
    pub wants_lines: bool,
    /// Whether that goes for the kernel too.
    pub wants_kernel_lines: bool,
}

/// `path` without the mark that the kernel adds once a file is deleted.
pub fn undeleted(path: &Path) -> &Path {
    path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(path, Path::new)
}

/// JSON cannot hold a path that is not UTF-8.
mod lossy {
    use super::*;

    pub fn serialize<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&path.to_string_lossy())
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        PathBuf::deserialize(from)
    }
}
