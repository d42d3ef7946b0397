//! The cache of downloads that elfutils and gdb share: a folder for each build id.

use std::env;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::objects::sources::normalized;

/// What a server has for a build id.
#[derive(Clone, Copy)]
pub enum Artifact<'a> {
    DebugInfo,
    Executable,
    /// By the path under which it was compiled.
    Source(&'a Path),
}

impl Artifact<'_> {
    /// The path to ask a server for.
    pub(super) fn request(self, build_id: &[u8]) -> String {
        let mut request = format!("/buildid/{}/{}", hex::encode(build_id), self.kind());
        if let Self::Source(path) = self {
            for &byte in Path::new("/").join(normalized(path)).as_os_str().as_bytes() {
                if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                    request.push(byte.into());
                } else {
                    write!(request, "%{byte:02X}").ok();
                }
            }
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
    /// Where elfutils would keep it.
    pub fn from_environment() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let old = || Some(env::home_dir()?.join(".debuginfod_client_cache")).filter(|p| p.is_dir());
        let caches =
            || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let usual = || Some(caches()?.join("debuginfod_client"));
        variable("DEBUGINFOD_CACHE_PATH").or_else(old).or_else(usual).map(Self)
    }

    /// Nothing without a build id, or for a source whose path is relative.
    pub fn path(&self, build_id: &[u8], artifact: Artifact) -> Option<PathBuf> {
        let mut name = artifact.kind().to_owned();
        if let Artifact::Source(path) = artifact {
            let path = path.to_str().filter(|_| path.is_absolute())?;
            name += &path.replace('#', "#_").replace('/', "##");
            // A file's name has at most 255 bytes.
            if name.len() > 255 {
                let end = &name[name.ceil_char_boundary(name.len() - 200)..];
                name = format!("source-{:08x}-{end}", crc32fast::hash(path.as_bytes()));
            }
        }
        (!build_id.is_empty()).then(|| self.0.join(hex::encode(build_id)).join(name))
    }
}
