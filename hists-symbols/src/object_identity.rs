//! What a recording says about one object, which is all that a [`Finder`](crate::Finder) has to go
//! by.

use std::path::{Path, PathBuf};

use hists_core::model::{CodeSegment, ObjectKind};
pub use hists_core::model::{Origin, ProcessMapping};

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

impl ObjectIdentity {
    /// Whether this is the vdso of a 32-bit process, which differs from that of a 64-bit one.
    pub(crate) fn is_32_bit_vdso(&self) -> bool {
        self.kind == ObjectKind::Vdso && (1..1 << 32).contains(&self.load_address)
    }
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

/// `path` without the mark that the kernel adds once a file is deleted.
pub(crate) fn undeleted(path: &Path) -> &Path {
    path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(path, Path::new)
}

/// `snd_hda` for `/lib/snd-hda.ko.xz` and for `[snd_hda]`.
pub(crate) fn module_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split(".ko").next().unwrap_or_default().trim_matches(['[', ']']).replace('-', "_")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_has_one_name_however_it_is_packed() {
        for path in ["/lib/snd-hda.ko", "/lib/snd-hda.ko.xz", "snd_hda.ko.zst", "[snd_hda]"] {
            assert_eq!(super::module_name(path.as_ref()), "snd_hda");
        }
    }
}
