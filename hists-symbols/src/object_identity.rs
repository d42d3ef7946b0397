//! What a recording says about one object, which is all that a [`Finder`](crate::Finder) has to go by.

use std::path::{Path, PathBuf};

use hists_core::model::{CodeSegment, ObjectKind};
use serde::{Deserialize, Serialize};

/// What a recording says about an object.
#[derive(Clone, Debug, Default)]
pub struct ObjectIdentity {
    /// The kind of object, which decides what its addresses and its path mean.
    pub kind: ObjectKind,
    /// The recorded path. For generated code it is that of the perf map or the jitdump.
    pub path: PathBuf,
    /// The build id. Empty if it is unknown.
    pub build_id: Vec<u8>,
    /// The inode number. Zero if it is unknown.
    pub inode: u64,
    /// Tells apart files that had the same inode. Zero if it is unknown.
    pub inode_generation: u64,
    /// Whether another file was later mapped from this path. perf reads build ids by path when
    /// recording ends, so `build_id` may then belong to the later file.
    pub superseded: bool,
    /// For the kernel: a symbol and its address in the recording, which give the relocation.
    pub anchor: Option<(String, u64)>,
    /// For a module or the vdso: where it was loaded. Zero if it is unknown.
    pub load_address: u64,
    /// For a module or the vdso: the kernel's build id, under which the build-id cache keeps
    /// kallsyms.
    pub kernel_build_id: Vec<u8>,
    /// For a file: how its code was mapped. These give the file offsets that a debug file has lost.
    pub code_mappings: Vec<CodeMapping>,
    /// The processes that had the object mapped.
    pub origin: Origin,
}

/// An executable mapping of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeMapping {
    /// The first virtual address.
    pub start: u64,
    /// The file offset of that address.
    pub offset: u64,
    /// The length in bytes.
    pub size: u64,
}

impl From<CodeSegment> for CodeMapping {
    /// The mapping that the segment would have at its link address.
    fn from(CodeSegment { address, offset, size }: CodeSegment) -> Self {
        const PAGE: u64 = 4096;
        let padding = address % PAGE;
        let size = size.saturating_add(padding + PAGE - 1) / PAGE * PAGE;
        Self { start: address - padding, offset: offset.saturating_sub(padding), size }
    }
}

/// The processes that had an object mapped. While they or their container run, the object's files
/// can be reached through `/proc`.
///
/// Saved streams hold this as JSON, so the serialised names of its fields must not change.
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
    /// Whether the build id came with the mapping, and so is certainly that of what ran.
    pub has_own_build_id: bool,
    /// Whether all of those processes had ended when perf read the build ids. perf could then not
    /// enter their container, and read whichever file this machine has at the path.
    pub has_ended: bool,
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
    #[serde(with = "lossy")]
    pub path: PathBuf,
}

/// `path` without the mark that the kernel adds once a file is deleted.
pub(crate) fn undeleted(path: &Path) -> &Path {
    path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(path, Path::new)
}

/// Serialises a path lossily, because JSON cannot hold one that is not UTF-8.
mod lossy {
    use super::*;

    pub fn serialize<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&path.to_string_lossy())
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        PathBuf::deserialize(from)
    }
}
