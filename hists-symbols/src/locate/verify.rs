//! Decides whether a file is the one that ran.
//!
//! A matching build id is not always proof, because perf reads build ids by path when recording
//! ends. If `./app` is rebuilt while the old one runs, the recording gets the new file's build id
//! for the old file's samples. So the inode and the file's dates are checked too, against the times
//! at which recording started and ended.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::elf::Elf;
use crate::files::inode_as_mapped;
use crate::object_identity::undeleted;
use crate::{Cause, Circumstance, Finder, ObjectIdentity, Reason};

/// The recording's clock may run faster than the time of day by one part in this many.
const CLOCK_DRIFT: u32 = 1000;
/// Files are dated by a clock that may tick this slowly.
const FILE_CLOCK_TICK: Duration = Duration::from_millis(20);

/// What the recorded inode says about a file.
#[derive(PartialEq)]
enum Inode {
    Same,
    Other,
    Unknown,
}

/// How a file was reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// By its path, on this machine or in a running container.
    Path,
    /// By its path under `--symfs`. The user has said that the file is a copy, so its inode and
    /// dates mean nothing.
    Copy,
    /// Through the mapping itself, in a process that still has it.
    Mapping,
}

/// The evidence about one file.
pub struct Evidence<'a> {
    finder: &'a Finder,
    identity: &'a ObjectIdentity,
    route: Route,
    inode: Inode,
    is_on_recorded_device: bool,
    modified: Option<SystemTime>,
    /// The file's ctime: when it was last written or moved. Unlike `modified`, no program can set
    /// it back.
    changed: Option<SystemTime>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        finder: &'a Finder,
        identity: &'a ObjectIdentity,
        file: &File,
        route: Route,
    ) -> Result<Self, Reason> {
        let metadata = file.metadata()?;
        let since_epoch = u64::try_from(metadata.ctime()).ok();
        let since_epoch = since_epoch.map(|s| Duration::new(s, metadata.ctime_nsec() as u32));
        Ok(Self {
            finder,
            identity,
            route,
            inode: match route {
                Route::Copy => Inode::Unknown,
                _ => compare_inodes(identity, file, &metadata, route),
            },
            is_on_recorded_device: identity.origin.device == 0
                || identity.origin.device == metadata.dev(),
            modified: metadata.modified().ok(),
            changed: since_epoch.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)),
        })
    }

    /// Whether the search can stop at this file, without trying running processes for a better one.
    /// A file on another device is not conclusive, but nor is it rejected, because some file
    /// systems give `stat` another device number than they give perf.
    pub fn is_conclusive(&self) -> bool {
        self.inode != Inode::Other && self.is_on_recorded_device
    }

    /// Whether the file has the recorded inode and has not been written since. It is then the file
    /// that ran, whichever file perf took a build id from.
    pub fn is_untouched_original(&self) -> bool {
        (self.inode == Inode::Same || self.route == Route::Mapping && self.inode != Inode::Other)
            && !self.identity.origin.has_own_build_id
            && !self.is_newer_than_recording()
            && !self.was_overwritten_while_recording()
    }

    /// The cause, if this is not the file that ran, but may have had its path when perf read the
    /// build ids. The recorded id may then be this file's, and proves nothing.
    pub fn as_wrong_file(&self, elf: Option<&Elf>) -> Option<Cause> {
        if self.identity.origin.has_own_build_id {
            return None;
        }
        let recording = &self.finder.recording;
        let replaced = Cause::from(Reason::Replaced);
        if elf.is_some() && self.was_overwritten_while_recording() {
            return Some(Cause { is_one_of_several: true, ..replaced });
        }
        let is_replacement = self.inode == Inode::Other
            && recording.started_at.is_some_and(|start| self.changed > Some(start))
            && self.changed <= recording.written_at;
        let is_older_file_at_path = self.inode == Inode::Other
            && recording.is_original
            && self.changed <= recording.started_at;
        if is_older_file_at_path {
            let has_recorded_id = elf.is_some_and(|elf| elf.has_build_id(&self.identity.build_id));
            let is_id_wrong =
                self.identity.superseded || (self.identity.origin.has_ended && has_recorded_id);
            return is_id_wrong.then(|| replaced.because(Circumstance::EndedContainer));
        }
        (is_replacement || (self.identity.superseded && self.inode != Inode::Same))
            .then_some(replaced)
    }

    /// Accepts a file by its build id, or else if nothing speaks against it.
    pub fn accept(&self, elf: Elf) -> Result<Elf, Cause> {
        let ObjectIdentity { build_id, superseded, path, .. } = self.identity;
        if !build_id.is_empty() && !superseded {
            let matches = elf.has_build_id(build_id);
            return if matches { Ok(elf) } else { Err(Reason::BuildIdMismatch.into()) };
        }
        let replaced = Cause::from(Reason::Replaced);
        match self.route {
            Route::Copy => Ok(elf),
            Route::Path if undeleted(path) != path => Err(replaced),
            _ if self.is_newer_than_recording() => Err(Reason::NewerThanRecording.into()),
            _ if self.inode == Inode::Other => Err(replaced.because(Circumstance::OtherInode)),
            _ => Ok(elf),
        }
    }

    /// Whether the mapped inode got other contents, as from `cp`, before perf read its build id.
    ///
    /// The recording was last written after its latest record. So a mapping that came 3 s before
    /// that record was made at least 3 s before the recording's date.
    fn was_overwritten_while_recording(&self) -> bool {
        let recording = &self.finder.recording;
        let mapped_by = || {
            let first_mapped = Some(self.identity.origin.first_mapped).filter(|&time| time > 0)?;
            let before_end =
                Duration::from_nanos(recording.latest_record.checked_sub(first_mapped)?);
            let date = recording.written_at?.checked_sub(before_end - before_end / CLOCK_DRIFT)?;
            date.max(recording.started_at?).checked_add(FILE_CLOCK_TICK)
        };
        self.inode == Inode::Same
            && recording.is_original
            && self.modified <= recording.written_at
            && mapped_by().is_some_and(|date| self.modified > Some(date))
    }

    fn is_newer_than_recording(&self) -> bool {
        self.finder.ended_by().is_some_and(|end| self.modified > Some(end))
    }
}

fn compare_inodes(
    identity: &ObjectIdentity,
    file: &File,
    metadata: &Metadata,
    route: Route,
) -> Inode {
    // An overlay file system keeps its layer's number in the high bits.
    let is_recorded = |inode: u64| inode as u32 == identity.inode as u32;
    let same_number = || {
        route == Route::Mapping
            || is_recorded(metadata.ino())
            || inode_as_mapped(file).is_some_and(is_recorded)
    };
    // A linker deletes its output and makes a new file, which often gets the same inode number but
    // another generation.
    let is_reused = || {
        let recorded = identity.inode_generation as u32;
        recorded != 0 && generation(file).is_some_and(|now| now != recorded)
    };
    match identity.inode {
        0 => Inode::Unknown,
        _ if same_number() && !is_reused() => Inode::Same,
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
