//! One MMAP or MMAP2 record.

use super::Fields;
use super::abi::{misc, record};

/// A range of addresses and the file behind it.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    /// The process, or -1 for the kernel and its modules.
    pub pid: i32,
    /// The first address.
    pub start: u64,
    /// The length in bytes.
    pub size: u64,
    /// The file offset of the first address.
    pub offset: u64,
    /// The file, or a name such as `//anon`.
    pub path: String,
    /// The file's inode. It is not written if there is a build id.
    pub inode: u64,
    /// The minor number of its device.
    pub device: u32,
    /// The file's build id, as with `perf record --buildid-mmap`.
    pub build_id: Vec<u8>,
    /// Whether it is not executable.
    pub data: bool,
    /// Whether to write the older MMAP record, which has neither inode nor build id.
    pub old: bool,
}

impl Mapping {
    /// Executable code in a process.
    pub fn new(pid: i32, start: u64, size: u64, path: &str) -> Self {
        Self { pid, start, size, path: path.to_owned(), ..Self::default() }
    }

    /// The kernel proper, whose symbol `_text` is at `start`.
    pub fn kernel(start: u64, size: u64) -> Self {
        Self::module(start, size, "[kernel.kallsyms]_text").offset(start)
    }

    /// A kernel module.
    pub fn module(start: u64, size: u64, path: &str) -> Self {
        Self { old: true, ..Self::new(-1, start, size, path) }
    }

    /// Sets the file offset.
    pub fn offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Sets the inode.
    pub fn inode(self, inode: u64) -> Self {
        Self { inode, ..self }
    }

    /// Sets the device.
    pub fn device(self, device: u32) -> Self {
        Self { device, ..self }
    }

    /// Sets the build id.
    pub fn build_id(self, build_id: &[u8]) -> Self {
        Self { build_id: build_id.to_vec(), old: false, ..self }
    }

    /// The record's type, `misc` and contents.
    pub(super) fn record(&self) -> (u32, u16, Fields) {
        const READ: u32 = 1;
        const WRITE: u32 = 2;
        const EXECUTE: u32 = 4;
        const PRIVATE: u32 = 2;
        let mut flags = if self.pid == -1 { misc::KERNEL } else { misc::USER };
        if self.data {
            flags |= misc::MMAP_DATA;
        }
        let range = [self.start, self.size, self.offset];
        let fields = Fields::new().i32(self.pid).i32(self.pid.max(0)).u64s(&range);
        if self.old {
            return (record::MMAP, flags, fields.text(&self.path));
        }
        let fields = if self.build_id.is_empty() {
            fields.u32(0).u32(self.device).u64(self.inode).u64(0)
        } else {
            flags |= misc::MMAP_BUILD_ID;
            fields.padded(&[self.build_id.len() as u8], 4).padded(&self.build_id, 20)
        };
        let protection = READ | if self.data { WRITE } else { EXECUTE };
        (record::MMAP2, flags, fields.u32(protection).u32(PRIVATE).text(&self.path))
    }
}
