//! The cache of downloads that elfutils and gdb share, which has a folder for each build id. An
//! empty file marks a miss: no server had that file when the mark was written.

use std::ffi::{OsStr, c_char};
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use tempfile::NamedTempFile;

use crate::files::{Contents, normalized};

/// For how long a miss is remembered, as in elfutils. The file `cache_miss_s` in the cache
/// overrides this default.
const DEFAULT_MISS_SECONDS: u64 = 600;
const LONGEST_FILE_NAME: usize = 255;

/// The bytes that are percent-encoded in a source path: all except the slash and the characters
/// that URLs leave unreserved.
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What a server has for a build id.
#[derive(Clone, Copy)]
pub enum Artifact<'a> {
    DebugInfo,
    Executable,
    /// A source file, by the path under which it was compiled.
    Source(&'a Path),
}

impl Artifact<'_> {
    /// The path to ask a server for.
    pub(super) fn request(self, build_id: &[u8]) -> String {
        let mut request = format!("/buildid/{}/{}", hex::encode(build_id), self.kind());
        if let Self::Source(path) = self {
            let path = Path::new("/").join(normalized(path));
            request.extend(percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_PATHS));
        }
        request
    }

    fn kind(self) -> &'static str {
        match self {
            Self::DebugInfo => "debuginfo",
            Self::Executable => "executable",
            Self::Source(_) => "source",
        }
    }
}

#[derive(Clone)]
pub struct DownloadCache(PathBuf);

impl DownloadCache {
    /// The cache in the folder where elfutils would keep it.
    pub fn from_environment() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let old = || Some(env::home_dir()?.join(".debuginfod_client_cache")).filter(|p| p.is_dir());
        let caches =
            || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let usual = || Some(caches()?.join("debuginfod_client"));
        variable("DEBUGINFOD_CACHE_PATH").or_else(old).or_else(usual).map(Self)
    }

    /// Every path at which the cache may have a file. Downloads go to the first. There is none
    /// without a build id, or for a source whose path is relative.
    pub fn paths(&self, build_id: &[u8], artifact: Artifact) -> Vec<PathBuf> {
        let mut names = match artifact {
            _ if build_id.is_empty() => Vec::new(),
            Artifact::Source(path) if path.is_relative() => Vec::new(),
            Artifact::Source(path) => {
                // Some clients remove `.` and `..` from the path that they ask for, and some do
                // not.
                let mut spellings = vec![Path::new("/").join(normalized(path)), path.into()];
                spellings.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
                let spellings = spellings.iter().map(|path| path.as_os_str().as_bytes());
                spellings.flat_map(|path| [hashed_name(path), escaped_name(path)]).collect()
            }
            _ => vec![artifact.kind().into()],
        };
        names.retain(|name| name.len() <= LONGEST_FILE_NAME);
        let folder = self.0.join(hex::encode(build_id));
        names.iter().map(|name| folder.join(OsStr::from_bytes(name))).collect()
    }

    /// For how many seconds a miss is remembered.
    pub fn miss_seconds(&self) -> u64 {
        let setting = Contents::read(&self.0.join("cache_miss_s"));
        let seconds = setting.and_then(|it| str::from_utf8(&it.bytes).ok()?.trim().parse().ok());
        seconds.unwrap_or(DEFAULT_MISS_SECONDS)
    }

    /// Whether the servers were asked in vain for the file at `path` a short while ago.
    pub fn is_recent_miss(&self, path: &Path) -> bool {
        let marked = fs::metadata(path).ok().filter(|found| found.len() == 0);
        let age = marked.and_then(|found| found.modified().ok()?.elapsed().ok());
        age.is_some_and(|age| age.as_secs() < self.miss_seconds())
    }

    /// Notes that no server has the file at `path`. A download by another process is left alone.
    pub fn note_miss(&self, path: &Path) -> io::Result<()> {
        if fs::metadata(path).is_ok_and(|found| found.len() == 0) {
            fs::remove_file(path)?;
        }
        create_folder_of(path)?;
        File::create_new(path).map(drop)
    }

    /// A file to download into. It is deleted unless it is [kept](Self::keep).
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(&self.0)?;
        NamedTempFile::new_in(&self.0)
    }

    /// Gives a download all of its `paths`, so that old and new releases of elfutils find it.
    pub fn keep(&self, draft: NamedTempFile, paths: &[PathBuf]) -> io::Result<()> {
        let Some((first, others)) = paths.split_first() else { return Ok(()) };
        draft.as_file().sync_all()?;
        create_folder_of(first)?;
        draft.persist(first)?;
        for other in others {
            // The link only saves another program a download, and some file systems have no links.
            fs::hard_link(first, other).ok();
        }
        Ok(())
    }
}

/// Creates the folder for `path`. Only its owner may read it, as files may come from a private
/// server.
fn create_folder_of(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))
}

/// A source's name since elfutils 0.192: the path's djb2 hash, and as much of its end as fits.
fn hashed_name(path: &[u8]) -> Vec<u8> {
    const KEPT_BYTES: usize = 117;
    // The hash is of C's `char`, whose sign depends on the architecture.
    let add = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte as c_char as u32);
    let mut name = format!("source-{:08x}-", path.iter().fold(5381, add)).into_bytes();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    let end = &path[path.len().saturating_sub(KEPT_BYTES)..];
    name.extend(end.iter().map(|&byte| if is_plain(byte) { byte } else { b'#' }));
    name
}

/// A source's name in earlier releases of elfutils.
fn escaped_name(path: &[u8]) -> Vec<u8> {
    let escaped = path.iter().flat_map(|byte| match byte {
        b'/' => b"##",
        b'#' => b"#_",
        _ => std::slice::from_ref(byte),
    });
    b"source".iter().chain(escaped).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(source: &str) -> Vec<String> {
        let paths = DownloadCache("cache".into()).paths(&[1], Artifact::Source(source.as_ref()));
        paths.iter().map(|path| path.file_name().unwrap().to_str().unwrap().into()).collect()
    }

    /// The expected names are those that debuginfod-find 0.192 and 0.188 gave their files.
    #[test]
    fn sources_are_named_as_by_new_and_old_elfutils() {
        assert_eq!(names("/a/b.c"), ["source-7c783037-#a#b.c", "source##a##b.c"]);
        assert_eq!(
            names("/a/../x/./y.c")[2..],
            ["source-964d59fd-#a#..#x#.#y.c", "source##a##..##x##.##y.c"]
        );
        let odd = names("/a b/c#d+e-f_g~é.c");
        assert_eq!(odd[1], "source##a b##c#_d+e-f_g~é.c");
        if cfg!(target_arch = "x86_64") {
            assert_eq!(odd[0], "source-eb61ff94-#a#b#c#d#e-f_g###.c");
        }
        let long = "long".repeat(40);
        let shortened = format!("source-4a0ff01d-g{}#z.c", "long".repeat(28));
        assert_eq!(names(&format!("/{long}/{long}/z.c")), [shortened]);
    }
}
