//! How to reach the files of a process that ran in a container, or whose files were deleted.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The processes that had an object mapped. While they or their container run, the object's files
/// can be reached through `/proc`.
///
/// JSON Lines and streams of version 1 hold this as JSON, so the serialised names of its fields
/// must not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The recorded device, as `st_dev`. Zero if it is unknown.
    pub device: u64,
    /// Where the object was mapped. The mapping that is likeliest to exist still comes first. A
    /// perf map is never mapped, so the mapping of its process's program is given.
    #[serde(rename = "sightings")]
    pub mappings: Vec<ProcessMapping>,
    /// The ancestors of those processes, which mostly share their container and outlive them.
    pub ancestors: Vec<i32>,
    /// Whether the build id was read when the object was mapped, and so is certainly that of what
    /// ran.
    pub has_own_build_id: bool,
    /// Whether all of those processes had ended when perf read the build ids. perf could then not
    /// enter their container, and read whichever file this machine has at the path.
    pub has_ended: bool,
    /// Where the recorder has filed its copy of a file without a build id. Empty if it made none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copy_id: Vec<u8>,
    /// When the object was first mapped, in nanoseconds of the recording's clock. Zero if it is
    /// unknown.
    #[serde(skip)]
    pub first_mapped: u64,
}

/// A file that a process had mapped at an address. Process ids are reused, so a running process is
/// taken for the recorded one only if it has this mapping.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessMapping {
    /// The process id, as the recorder saw it.
    pub pid: i32,
    /// An address within the mapping.
    pub address: u64,
    /// The recorded inode. If it is zero, the path is compared instead.
    pub inode: u64,
    /// The recorded path.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
}

/// Serialises a path lossily, because JSON cannot hold one that is not UTF-8.
pub(crate) fn lossy_path<S: serde::Serializer>(
    path: &std::path::Path,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.serialize_str(&path.to_string_lossy())
}
