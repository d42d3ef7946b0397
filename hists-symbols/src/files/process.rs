//! A recorded process that still runs, as /proc shows it: its root folder and its mapped files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use hists_core::locks::locked;
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fs::{Mode, OFlags, ResolveFlags, makedev};
use rustix::io::Errno;

use super::regular_file::{open_folder, open_regular};
use crate::bytes::Bytes;
use crate::object_identity::undeleted;
use crate::{ProcessMapping, Reason};

/// /proc counts time in hundredths of a second on every architecture that perf runs on.
const TICK: Duration = Duration::from_millis(10);
const OVERLAY_MAGIC: u64 = 0x794c_7630;

/// A cache of the processes that have been asked for.
#[derive(Default)]
pub struct LiveProcesses(Mutex<FxHashMap<i32, Option<Arc<LiveProcess>>>>);

impl LiveProcesses {
    /// Whichever process has this id now.
    pub fn get(&self, pid: i32) -> Option<Arc<LiveProcess>> {
        let mut known = locked(&self.0);
        known.entry(pid).or_insert_with(|| LiveProcess::new(pid).map(Arc::new)).clone()
    }
}

pub struct LiveProcess {
    /// The `/proc` folder of one of the process's threads. The leader's folder is useless once the
    /// leader has exited.
    folder: PathBuf,
    /// The start time in ticks since boot, which tells the process from a later one with the same
    /// id.
    start: u64,
    /// Whether the process has another root folder or mount namespace, so that its paths may lead
    /// to other files.
    pub has_own_root: bool,
    /// Whether this user is not allowed to look into the process.
    pub is_forbidden: bool,
    mappings: OnceLock<Vec<LiveMapping>>,
}

/// A line of `/proc/PID/maps`.
pub struct LiveMapping {
    addresses: Range<u64>,
    inode: u64,
    path: PathBuf,
}

impl LiveProcess {
    fn new(pid: i32) -> Option<Self> {
        let leader = PathBuf::from(format!("/proc/{pid}"));
        let identity = |path: &Path| fs::metadata(path).map(|found| (found.dev(), found.ino()));
        let view = |folder: &Path| {
            identity(&folder.join("root"))
                .and_then(|root| Ok((root, identity(&folder.join("ns/mnt"))?)))
        };
        let is_alive = |folder: &PathBuf| {
            !view(folder).is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        let other_thread = || {
            let threads = leader.join("task").read_dir().ok()?.flatten();
            threads.map(|thread| Path::new("/proc").join(thread.file_name())).find(is_alive)
        };
        let folder = Some(leader.clone()).filter(is_alive).or_else(other_thread)?;
        let its_view = view(&folder).ok();
        Some(Self {
            start: start_of(&folder)?,
            has_own_root: its_view.is_some() && its_view != view("/proc/self".as_ref()).ok(),
            is_forbidden: its_view.is_none(),
            folder,
            mappings: OnceLock::new(),
        })
    }

    pub fn started(&self) -> SystemTime {
        let uptime = uptime();
        let since_boot = Duration::from_secs_f64(self.start as f64 * TICK.as_secs_f64());
        SystemTime::now() - uptime.saturating_sub(since_boot)
    }

    /// The process id inside the process's own namespace.
    pub fn own_pid(&self) -> Option<i32> {
        let status = fs::read(self.folder.join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let ids = status.lines().find_map(|line| line.strip_prefix("NStgid:"))?;
        ids.split_whitespace().last()?.parse().ok()
    }

    /// The mapping that the recording saw, if this process has it.
    pub fn mapping(&self, seen: &ProcessMapping) -> Option<&LiveMapping> {
        let mappings = self.mappings.get_or_init(|| mappings_of(&self.folder));
        let found = mappings.get(mappings.partition_point(|m| m.addresses.end <= seen.address))?;
        let is_same_file = match seen.inode {
            // A recorded path starts at the process's root, and this one may start at ours.
            0 => undeleted(&found.path).ends_with(super::normalized(undeleted(&seen.path))),
            inode => inode as u32 == found.inode as u32,
        };
        (found.addresses.contains(&seen.address) && is_same_file).then_some(found)
    }

    /// Opens the file that is mapped, even if it no longer has a path.
    pub fn open_mapped(&self, mapping: &LiveMapping) -> Option<File> {
        let Range { start, end } = mapping.addresses;
        let by_address = open_regular(&self.folder.join(format!("map_files/{start:x}-{end:x}")));
        // Opening `map_files` needs a capability. Without it, the owner of the process can try the
        // path and the open descriptors.
        let has_inode = |found: fs::Metadata| found.ino() as u32 == mapping.inode as u32;
        let by_path =
            || self.open(&mapping.path).ok().filter(|f| f.metadata().is_ok_and(has_inode));
        let by_descriptor = || {
            let descriptors = self.folder.join("fd").read_dir().into_iter().flatten().flatten();
            let mut links =
                [self.folder.join("exe")].into_iter().chain(descriptors.map(|d| d.path()));
            let link =
                links.find(|link| link.read_link().is_ok_and(|path| path == mapping.path))?;
            open_regular(&link).ok().filter(|file| file.metadata().is_ok_and(has_inode))
        };
        by_address.ok().or_else(by_path).or_else(by_descriptor).filter(|_| self.still_runs())
    }

    pub fn root(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// Opens a regular file as the process would, so that symbolic links cannot lead out of its
    /// root folder.
    pub fn open(&self, path: &Path) -> Result<File, Reason> {
        self.open_with(path, open_regular)
    }

    /// As [`Self::open`], for a folder.
    pub fn open_folder(&self, path: &Path) -> Result<File, Reason> {
        self.open_with(path, open_folder)
    }

    fn open_with(
        &self,
        path: &Path,
        open: fn(&Path) -> Result<File, Reason>,
    ) -> Result<File, Reason> {
        let root = File::open(self.root())?;
        if !self.still_runs() {
            return Err(Reason::Missing);
        }
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        match rustix::fs::openat2(&root, path, flags, Mode::empty(), resolve) {
            Ok(found) => open(format!("/proc/self/fd/{}", found.as_raw_fd()).as_ref()),
            // Before Linux 5.6 a link cannot be kept inside, so none is followed.
            Err(Errno::NOSYS) => {
                let mut inside = self.root();
                for part in &super::normalized(path) {
                    inside.push(part);
                    if inside.is_symlink() {
                        return Err(Reason::Missing);
                    }
                }
                open(&inside)
            }
            Err(error) => Err(std::io::Error::from(error).into()),
        }
    }

    fn still_runs(&self) -> bool {
        start_of(&self.folder) == Some(self.start)
    }
}

/// The time since this machine booted.
pub fn uptime() -> Duration {
    let text = fs::read_to_string("/proc/uptime").unwrap_or_default();
    let seconds = text.split(' ').next().and_then(|seconds| seconds.parse().ok());
    Duration::try_from_secs_f64(seconds.unwrap_or(0.0)).unwrap_or_default()
}

fn start_of(folder: &Path) -> Option<u64> {
    let stat = fs::read(folder.join("stat")).ok()?;
    // The name, which is in brackets, may hold anything.
    let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
    after_name.split_whitespace().nth(19)?.parse().ok()
}

fn mappings_of(folder: &Path) -> Vec<LiveMapping> {
    let parse = |line: &[u8]| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
        let address = |digits| u64::from_str_radix(digits, 16).ok();
        Some(LiveMapping {
            addresses: address(start)?..address(end)?,
            inode: str::from_utf8(fields.nth(3)?).ok()?.parse().ok()?,
            path: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into(),
        })
    };
    let text = fs::read(folder.join("maps")).unwrap_or_default();
    text.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

/// The inode number that a mapping of `file` shows. `None` unless the file is on overlayfs, where
/// `stat` can give another number.
pub fn inode_as_mapped(file: &File) -> Option<u64> {
    if rustix::fs::fstatfs(file).ok()?.f_type as u64 != OVERLAY_MAGIC {
        return None;
    }
    let mapped = Bytes::map(file).ok()?;
    let address = mapped.as_ptr().addr() as u64;
    let mut own = mappings_of("/proc/self".as_ref()).into_iter();
    Some(own.find(|mapping| mapping.addresses.contains(&address))?.inode)
}

/// Where the kernel has mapped the vdso into this process.
pub fn own_vdso_addresses() -> Option<Range<u64>> {
    let mut own = mappings_of("/proc/self".as_ref()).into_iter();
    Some(own.find(|mapping| mapping.path == Path::new("[vdso]"))?.addresses)
}

/// Whether the file system with this device number can be reached from our root folder.
pub fn is_mounted_here(device: u64) -> bool {
    static DEVICES: OnceLock<FxHashSet<u64>> = OnceLock::new();
    let parse = |line: &str| {
        let (major, minor) = line.split(' ').nth(2)?.split_once(':')?;
        Some(makedev(major.parse().ok()?, minor.parse().ok()?))
    };
    let read = || {
        let text = fs::read("/proc/self/mountinfo").unwrap_or_default();
        String::from_utf8_lossy(&text).lines().filter_map(parse).collect()
    };
    DEVICES.get_or_init(read).contains(&device)
}
