//! The files of a tar archive, by path.
//!
//! Nothing is ever unpacked under its name. The contents go to one nameless temporary file, and
//! paths and links are resolved in a table. So no path can lead out, and nothing is left behind.

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use hists_core::{Error, Result};
use rustc_hash::FxHashMap;
use tar::EntryType;

use super::contents::Contents;
use crate::bytes::Bytes;

const MAX_BYTES: u64 = 64 << 30;
const MAX_MEMBERS: usize = 1 << 20;
const MAX_PATH_BYTES: usize = 4096;
/// The number of symbolic links that Linux follows in one path.
const MAX_LINKS: usize = 40;
/// Each member is aligned to this, because ELF structures are read in place.
const ALIGNMENT: u64 = 64;

pub struct Tarball {
    name: PathBuf,
    bytes: Bytes,
    members: FxHashMap<PathBuf, Member>,
}

#[derive(Clone)]
enum Member {
    File { range: Range<u64>, modified: Option<SystemTime> },
    Link(PathBuf),
}

impl Tarball {
    /// Reads an uncompressed archive to its end.
    pub fn read(name: &Path, input: impl Read) -> Result<Self> {
        let cannot_copy = |error: io::Error| {
            Error::failed(format!("cannot unpack it to a temporary file: {error}; set TMPDIR"))
        };
        let mut spool = BufWriter::new(tempfile::tempfile().map_err(cannot_copy)?);
        let (mut archive, mut members, mut end) =
            (tar::Archive::new(input), FxHashMap::default(), 0);
        let mut block = vec![0; 256 << 10];
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let longest =
                entry.path_bytes().len().max(entry.link_name_bytes().map_or(0, |l| l.len()));
            if members.len() == MAX_MEMBERS || longest > MAX_PATH_BYTES {
                return Err(too_large("1,048,576 files with paths of 4,096 bytes"));
            }
            if entry.size() > MAX_BYTES - end {
                return Err(too_large("64 GiB"));
            }
            let path = normalized(&entry.path().map_err(damaged)?);
            let target = entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned();
            let member = match entry.header().entry_type() {
                EntryType::Symlink => Member::Link(target),
                EntryType::Link => Member::Link(Path::new("/").join(target)),
                EntryType::Regular | EntryType::Continuous => {
                    let (start, size) = (end, entry.size());
                    while let length @ 1.. = entry.read(&mut block).map_err(damaged)? {
                        spool.write_all(&block[..length]).map_err(cannot_copy)?;
                        end += length as u64;
                    }
                    if end - start < size {
                        return Err(damaged(format!("it ends inside {}", path.display())));
                    }
                    let padding = [0; ALIGNMENT as usize];
                    let padding = &padding[..(end.wrapping_neg() % ALIGNMENT) as usize];
                    spool.write_all(padding).map_err(cannot_copy)?;
                    end += padding.len() as u64;
                    let age = entry.header().mtime().ok().filter(|&seconds| seconds > 0);
                    let modified = age.and_then(|age| {
                        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(age))
                    });
                    Member::File { range: start..start + size, modified }
                }
                _ => continue,
            };
            members.insert(path, member);
        }
        // A compressor's checksum comes after the end of the archive.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
        let spool = spool.into_inner().map_err(|error| cannot_copy(error.into_error()))?;
        Ok(Self { name: name.into(), bytes: Bytes::map(&spool)?, members })
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The paths of the files and links, in no order.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.members.keys().map(PathBuf::as_path)
    }

    /// The file at `path`. Links are resolved as if the archive were the root folder.
    pub fn file(&self, path: &Path) -> Option<Contents> {
        let backwards = |path: &Path| Vec::from_iter(path.iter().rev().map(OsString::from));
        let (mut at, mut ahead, mut links) = (PathBuf::new(), backwards(path), 0);
        while let Some(part) = ahead.pop() {
            match part.to_str() {
                Some("/") => at.clear(),
                Some("..") => drop(at.pop()),
                Some(".") => {}
                _ => at.push(part),
            }
            if let Some(Member::Link(target)) = self.members.get(&at) {
                links = Some(links + 1).filter(|&links| links <= MAX_LINKS)?;
                at.pop();
                ahead.extend(backwards(target));
            }
        }
        let Member::File { range, modified } = self.members.get(&at)? else { return None };
        Some(Contents {
            bytes: self.bytes.part(range.start, range.end - range.start)?,
            modified: *modified,
        })
    }
}

/// `path` without its root, `.` and `..`, so that it stays within any folder that it is joined to.
pub fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => drop(plain.pop()),
            _ => {}
        }
    }
    plain
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the archive cannot be read: {cause}"))
}

fn too_large(limit: &str) -> Error {
    Error::failed(format!(
        "the archive expands past the limit of {limit}; if you trust it, unpack it with tar"
    ))
}
