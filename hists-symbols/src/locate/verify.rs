//! Decides whether a file is the one that ran.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::elf::Elf;
use crate::files::inode_as_mapped;
use crate::{Cause, Circumstance, Finder, ObjectIdentity, Origin, Unavailable, undeleted};

/// The recording's clock may run faster than the time of day by one part in this many.
const CLOCK_DRIFT: u32 = 1000;
/// Files are dated by a clock that may tick this slowly.
const DATE_ERROR: Duration = Duration::from_millis(20);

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
    /// By its path under `--symfs`, where the user vouches for it.
    Copy,
    /// Through the mapping itself, in a process that still has it.
    Mapping,
}

/// The evidence about one file.
pub struct Evidence<'a> {
    finder: &'a Finder,
    wanted: &'a ObjectIdentity,
    origin: &'a Origin,
    route: Route,
    inode: Inode,
    is_on_recorded_device: bool,
    modified: Option<SystemTime>,
    /// When it was last written, or moved to this path. Unlike `modified`, nothing sets it back.
    changed: Option<SystemTime>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        finder: &'a Finder,
        (wanted, origin): (&'a ObjectIdentity, &'a Origin),
        file: &File,
        route: Route,
    ) -> Result<Self, Unavailable> {
        let metadata = file.metadata()?;
        let since_epoch = u64::try_from(metadata.ctime()).ok();
        let since_epoch = since_epoch.map(|s| Duration::new(s, metadata.ctime_nsec() as u32));
        Ok(Self {
            finder,
            wanted,
            origin,
            route,
            inode: match route {
                Route::Copy => Inode::Unknown,
                _ => compare_inodes(wanted, file, &metadata, route),
            },
            is_on_recorded_device: origin.device == 0 || origin.device == metadata.dev(),
            modified: metadata.modified().ok(),
            changed: since_epoch.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)),
        })
    }

    /// Whether no process could show a likelier file. Devices prove nothing more than that, as
    /// some file systems give `stat` another number than they give perf.
    pub fn is_conclusive(&self) -> bool {
        self.inode != Inode::Other && self.is_on_recorded_device
    }

    /// Whether it has the recorded inode and has not been written since. Then it is the file that
    /// ran, whichever file perf took a build id from.
    pub fn is_untouched_original(&self) -> bool {
        (self.inode == Inode::Same || self.route == Route::Mapping && self.inode != Inode::Other)
            && !self.origin.has_own_build_id
            && !self.is_newer_than_recording()
            && !self.was_overwritten_while_recording()
    }

    /// perf reads build ids by path when the recording ends. If this is a stranger that had the
    /// path then, the recorded id may be the stranger's, and proves nothing.
    pub fn as_stranger(&self, elf: Option<&Elf>) -> Option<Cause> {
        let search = &self.finder.search;
        let replaced = Cause::from(Unavailable::Replaced);
        if elf.is_some() && self.was_overwritten_while_recording() {
            return Some(Cause { is_one_of_several: true, ..replaced });
        }
        let is_replacement = self.inode == Inode::Other
            && search.started_at.is_some_and(|start| self.changed > Some(start))
            && self.changed <= search.written_at;
        let is_namesake = self.inode == Inode::Other
            && self.finder.provenance.is_original
            && self.changed <= search.started_at;
        if is_namesake {
            let lent_its_id = elf.is_some_and(|elf| elf.has_build_id(&self.wanted.build_id));
            let is_discredited = self.wanted.superseded || (self.origin.has_ended && lent_its_id);
            return is_discredited.then(|| replaced.because(Circumstance::EndedContainer));
        }
        (is_replacement || (self.wanted.superseded && self.inode != Inode::Same))
            .then_some(replaced)
    }

    /// Accepts a file by its build id, or else if nothing speaks against it.
    pub fn accept(&self, elf: Elf) -> Result<Elf, Cause> {
        let ObjectIdentity { build_id, superseded, path, .. } = self.wanted;
        if !build_id.is_empty() && !superseded {
            let matches = elf.has_build_id(build_id);
            return if matches { Ok(elf) } else { Err(Unavailable::BuildIdMismatch.into()) };
        }
        let replaced = Cause::from(Unavailable::Replaced);
        match self.route {
            Route::Copy => Ok(elf),
            Route::Path if undeleted(path) != path => Err(replaced),
            _ if self.is_newer_than_recording() => Err(Unavailable::NewerThanRecording.into()),
            _ if self.inode == Inode::Other => Err(replaced.because(Circumstance::OtherInode)),
            _ => Ok(elf),
        }
    }

    /// Whether the mapped inode got other contents, as from `cp`, before perf read its build id.
    ///
    /// The recording was last written after its latest record. So a mapping that came 3 s before
    /// that record was made at least 3 s before the recording's date.
    fn was_overwritten_while_recording(&self) -> bool {
        let Finder { search, provenance, .. } = self.finder;
        let mapped_by = || {
            let first_mapped = Some(self.origin.first_mapped).filter(|&time| time > 0)?;
            let before_end =
                Duration::from_nanos(provenance.latest_record.checked_sub(first_mapped)?);
            let date = search.written_at?.checked_sub(before_end - before_end / CLOCK_DRIFT)?;
            date.max(search.started_at?).checked_add(DATE_ERROR)
        };
        self.inode == Inode::Same
            && provenance.is_original
            && self.modified <= search.written_at
            && mapped_by().is_some_and(|date| self.modified > Some(date))
    }

    fn is_newer_than_recording(&self) -> bool {
        self.finder.ended_by().is_some_and(|end| self.modified > Some(end))
    }
}

fn compare_inodes(
    wanted: &ObjectIdentity,
    file: &File,
    metadata: &Metadata,
    route: Route,
) -> Inode {
    // An overlay file system keeps its layer's number in the high bits.
    let is_recorded = |inode: u64| inode as u32 == wanted.inode as u32;
    let same_number = || {
        route == Route::Mapping
            || is_recorded(metadata.ino())
            || inode_as_mapped(file).is_some_and(is_recorded)
    };
    // A linker deletes its output and makes a new file, which often gets the same number.
    let is_reused = || {
        let recorded = wanted.inode_generation as u32;
        recorded != 0 && generation(file).is_some_and(|now| now != recorded)
    };
    match wanted.inode {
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
