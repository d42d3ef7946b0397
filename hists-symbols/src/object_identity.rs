//! The question that a [`Finder`](super::Finder) is asked.

use std::path::PathBuf;
use std::time::SystemTime;

use hists_core::model::ObjectKind;
use hists_core::segments::CodeSegment;

/// Where to look, and what is known about the recording as a whole.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// A copy of the recorded machine's root folder.
    pub symfs: Option<PathBuf>,
    /// perf's build-id cache, if it is not `.debug` in the home folder or in `symfs`.
    pub buildid_dir: Option<PathBuf>,
    /// A copy of the recorded kernel's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The recorded kernel's image.
    pub vmlinux: Option<PathBuf>,
    /// When the recording's file was created.
    pub started_at: Option<SystemTime>,
    /// When the recording's file was last written.
    pub written_at: Option<SystemTime>,
    /// The recorded kernel's release, as `uname -r` prints it.
    pub kernel_release: Option<String>,
    /// Whether symbols are chosen as perf chooses them, even where perf's choice is wrong.
    pub like_perf: bool,
}

/// What a recording says about an object.
#[derive(Clone, Debug, Default)]
pub struct ObjectIdentity {
    /// How its addresses and its path are to be read.
    pub kind: ObjectKind,
    /// The recorded path. For generated code it is that of the perf map or the jitdump.
    pub path: PathBuf,
    /// Empty if it is unknown.
    pub build_id: Vec<u8>,
    /// Zero if it is unknown.
    pub inode: u64,
    /// Tells apart files that had the same inode. Zero if it is unknown.
    pub inode_generation: u64,
    /// Whether another file was later mapped from this path, and `build_id` may be that one's.
    pub superseded: bool,
    /// For the kernel: a symbol and its address in the recording, which give the relocation.
    pub anchor: Option<(String, u64)>,
    /// For a module or the vdso: where it was loaded. Zero if it is unknown.
    pub load_address: u64,
    /// For a module or the vdso: its kernel's build id, under which the cache keeps kallsyms.
    pub kernel_build_id: Vec<u8>,
    /// For a file: how its code was mapped. A debug file can stand in for it only by these.
    pub code_mappings: Vec<CodeMapping>,
}

/// An executable mapping of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeMapping {
    /// Its first virtual address.
    pub start: u64,
    /// The file offset of that address.
    pub offset: u64,
    /// Its length in bytes.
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
