//! Finds tracepoints, and their formats, in tracefs.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use hists_core::{Error, Result};
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, fsconfig_create, fsmount, fsopen};

const USUAL_MOUNTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

#[derive(Clone, Debug)]
pub struct Tracepoint {
    pub system: String,
    pub name: String,
    pub id: u64,
    /// The text that describes its payload.
    pub format: String,
}

impl Tracepoint {
    /// The offset of a field in the payload, and its size.
    pub fn field(&self, name: &str) -> Option<(usize, usize)> {
        let ending = format!(" {name};");
        let (_, rest) = self.format.lines().find_map(|line| line.split_once(&ending))?;
        let number = |key| rest.split_once(key)?.1.split(';').next()?.parse().ok();
        number("offset:").zip(number("size:"))
    }
}

pub struct Tracefs {
    root: PathBuf,
    /// A mount of our own, which ends when this descriptor is closed.
    _own_mount: Option<OwnedFd>,
}

impl Tracefs {
    /// Finds or mounts tracefs. Returns `None` if this user may neither read it nor mount it.
    pub fn find() -> Option<Self> {
        Self::mounted().or_else(|| Self::mount_for_this_process().ok())
    }

    fn mounted() -> Option<Self> {
        let mounts = fs::read_to_string("/proc/mounts").unwrap_or_default();
        let listed = mounts.lines().filter_map(|line| {
            let mut fields = line.split(' ').skip(1);
            fields.next().filter(|_| fields.next() == Some("tracefs"))
        });
        let mut roots = USUAL_MOUNTS.into_iter().chain(listed).map(Path::new);
        let root = roots.find(|root| fs::read_dir(root.join("events")).is_ok())?;
        Some(Self { root: root.into(), _own_mount: None })
    }

    /// Containers and small virtual machines often start without tracefs. This mount is attached
    /// to no folder, so the machine's mounts stay as they were.
    fn mount_for_this_process() -> rustix::io::Result<Self> {
        let context = fsopen("tracefs", FsOpenFlags::FSOPEN_CLOEXEC)?;
        fsconfig_create(&context)?;
        let read_only = MountAttrFlags::MOUNT_ATTR_RDONLY;
        let mount = fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, read_only)?;
        let root = format!("/proc/self/fd/{}", mount.as_raw_fd()).into();
        Ok(Self { root, _own_mount: Some(mount) })
    }

    /// The text of a file, or nothing if it cannot be read.
    pub fn read(&self, name: &str) -> String {
        // Some files of tracefs give nothing after the first read, and the first read that
        // `fs::read` makes is too small for them.
        const FIRST_READ_BYTES: usize = 16 << 10;
        let read = |mut file: File| {
            let mut bytes = vec![0; FIRST_READ_BYTES];
            let length = file.read(&mut bytes)?;
            bytes.truncate(length);
            file.read_to_end(&mut bytes).map(|_| bytes)
        };
        let bytes = File::open(self.root.join(name)).and_then(read).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn matching(&self, folder: &str, pattern: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names = Vec::from_iter(names.filter(|it| fits(pattern.as_bytes(), it.as_bytes())));
        names.sort();
        names
    }

    fn tracepoint(&self, system: &str, name: String) -> Option<Tracepoint> {
        let format = self.read(&format!("events/{system}/{name}/format"));
        let id = format.lines().find_map(|line| line.strip_prefix("ID: "))?.parse().ok()?;
        Some(Tracepoint { system: system.into(), name, id, format })
    }
}

/// The tracepoints that `system:name` stands for, of which there is at least one.
pub fn tracepoints(pattern: &str) -> Result<Vec<Tracepoint>> {
    let tracefs = Tracefs::find().ok_or_else(|| {
        Error::failed(format!(
            "{pattern} is a tracepoint, and tracefs cannot be read; run as root, with tracefs \
             mounted at {}",
            USUAL_MOUNTS[0]
        ))
    })?;
    let (systems, names) = pattern.split_once(':').unwrap_or(("*", pattern));
    let mut found = Vec::new();
    for system in tracefs.matching("events", systems) {
        let names = tracefs.matching(&format!("events/{system}"), names);
        found.extend(names.into_iter().filter_map(|name| tracefs.tracepoint(&system, name)));
    }
    match found.is_empty() {
        true => Err(Error::failed(format!(
            "this kernel has no tracepoint {pattern}; available_events in tracefs, usually at {}, \
             lists those that it has",
            USUAL_MOUNTS[0]
        ))),
        false => Ok(found),
    }
}

/// Whether `name` fits a pattern in which `*` is any text and `?` any letter.
fn fits(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] if rest.starts_with(b"*") => fits(rest, name),
        [b'*', rest @ ..] => (0..=name.len()).any(|skipped| fits(rest, &name[skipped..])),
        [letter, rest @ ..] => (name.split_first())
            .is_some_and(|(first, name)| [b'?', *first].contains(letter) && fits(rest, name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards() {
        let names = ["sys_enter_read", "sys_exit_read", "sys_exit_readv"];
        let found = |pattern: &str| names.map(|name| fits(pattern.as_bytes(), name.as_bytes()));
        assert_eq!(found("sys_e*_read"), [true, true, false]);
        assert_eq!(found("**read?"), [false, false, true]);
    }

    #[test]
    fn a_field_is_found_by_its_whole_name() {
        let format = "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\
                      \tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;\n";
        let (system, name) = Default::default();
        let tracepoint = Tracepoint { system, name, id: 1, format: format.into() };
        assert_eq!((tracepoint.field("pid"), tracepoint.field("id")), (Some((24, 4)), None));
    }
}
