//! Decides whether the file at a recorded path is the one that ran.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use super::elf::Elf;
use super::{Search, Unavailable, Wanted};

/// What the recorded inode says about a file.
#[derive(PartialEq)]
enum Inode {
    Same,
    Other,
    Unknown,
}

/// The evidence about one file.
pub struct Evidence<'a> {
    search: &'a Search,
    wanted: &'a Wanted,
    inode: Inode,
    modified: Option<SystemTime>,
    /// When it was last written, or moved to this path. Unlike `modified`, nothing sets it back.
    changed: Option<SystemTime>,
}

impl<'a> Evidence<'a> {
    pub fn new(search: &'a Search, wanted: &'a Wanted, file: &File) -> Result<Self, Unavailable> {
        let metadata = file.metadata()?;
        let is_copy = search.symfs.is_some();
        let inode = if is_copy { Inode::Unknown } else { compare_inodes(wanted, file, &metadata) };
        let since_epoch = u64::try_from(metadata.ctime()).ok();
        let since_epoch = since_epoch.map(|s| Duration::new(s, metadata.ctime_nsec() as u32));
        let changed = since_epoch.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since));
        Ok(Self { search, wanted, inode, modified: metadata.modified().ok(), changed })
    }

    /// Whether the mapped file was gone before the recording ended. perf reads build ids at the
    /// end, so the recorded one is then that of its successor, and proves nothing.
    pub fn was_replaced_while_recording(&self) -> bool {
        if self.wanted.superseded {
            return self.inode != Inode::Same;
        }
        self.inode == Inode::Other
            && self.search.started_at.is_some_and(|start| self.changed > Some(start))
            && self.changed <= self.search.written_at
    }

    /// Accepts a file by its build id, or else if nothing speaks against it.
    pub fn accept(&self, elf: Elf) -> Result<Elf, Unavailable> {
        if !self.wanted.build_id.is_empty() && !self.wanted.superseded {
            let matches = elf.has_build_id(&self.wanted.build_id);
            return if matches { Ok(elf) } else { Err(Unavailable::BuildIdMismatch) };
        }
        let Search { symfs, started_at, written_at, .. } = self.search;
        if symfs.is_none() && written_at.is_some() && self.modified > *written_at {
            return Err(Unavailable::NewerThanRecording);
        }
        // If the file was there all along, it is the file system that numbers it differently.
        if self.inode == Inode::Other && self.changed > started_at.or(*written_at) {
            return Err(Unavailable::Replaced);
        }
        Ok(elf)
    }
}

fn compare_inodes(wanted: &Wanted, file: &File, metadata: &Metadata) -> Inode {
    // An overlay file system keeps its layer's number in the high bits.
    let same_number = wanted.inode as u32 == metadata.ino() as u32;
    // A linker deletes its output and makes a new file, which often gets the same number.
    let is_reused = || {
        let recorded = wanted.inode_generation as u32;
        recorded != 0 && generation(file).is_some_and(|now| now != recorded)
    };
    match wanted.inode {
        0 => Inode::Unknown,
        _ if same_number && !is_reused() => Inode::Same,
        _ => Inode::Other,
    }
}

/// The generation of a file's inode, where the file system tells it.
#[allow(unsafe_code)]
fn generation(file: &File) -> Option<u32> {
    use rustix::ioctl::{Opcode, Updater, ioctl, opcode};
    const FS_IOC_GETVERSION: Opcode = opcode::read::<std::ffi::c_long>(b'v', 1);
    let mut answer = [0u32; 2];
    // SAFETY: the request is declared to write a long, for which `answer` has room. In fact it
    // writes an int, and any bytes are a valid `[u32; 2]`.
    unsafe { ioctl(file, Updater::<FS_IOC_GETVERSION, _>::new(&mut answer)) }.ok()?;
    Some(answer[0])
}
