//! The search path: every place where a recorded machine's files may be, in the order in which they
//! are tried.
//!
//! This module only lists candidates. The caller must verify that a candidate is the right file.

pub mod build_id_cache;
mod debuginfod;
mod given_files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use debuginfod::{Artifact, Debuginfod, DownloadCache};
pub use given_files::GivenFiles;

use crate::files::{Contents, Place};

pub const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The places that hold files by build id. They are the same for all objects, whichever process
/// mapped them.
#[derive(Clone, Default)]
pub struct BuildIdStores {
    pub given_files: GivenFiles,
    /// Folders in the layout of perf's build-id cache.
    pub build_id_caches: Vec<Place>,
    pub downloads: Option<DownloadCache>,
    /// Present only if the user has asked for downloads.
    pub debuginfod: Option<Arc<Debuginfod>>,
    /// Whether DWARF is worth a download for a file that has its symbols.
    pub wants_lines: bool,
}

/// The places in which one object's files are looked for.
#[derive(Clone)]
pub struct SearchPath {
    /// The folders that may stand for the root folder of the object's process. Its folder in an
    /// archive, or its container, comes first. This machine's root, or `--symfs`, comes last.
    pub roots: Vec<Place>,
    pub stores: Arc<BuildIdStores>,
}

impl SearchPath {
    /// A recorded path under each of the roots.
    pub fn rooted(&self, path: &Path) -> Vec<Place> {
        self.roots.iter().map(|root| root.join(path)).collect()
    }

    /// Where the build-id caches may have a file, which `name` chooses among those of an entry.
    pub fn cached(&self, build_id: &[u8], name: &str) -> Vec<Place> {
        let caches = self.stores.build_id_caches.iter();
        let entries = caches
            .flat_map(|cache| build_id_cache::entries(build_id).map(|entry| cache.join(&entry)));
        // In old caches the entry is the file itself.
        entries.flat_map(|entry| [entry.join(name.as_ref()), entry]).collect()
    }

    /// Where a binary is filed under its build id.
    pub fn binaries_by_id(&self, build_id: &[u8]) -> Vec<Place> {
        let downloaded = self.downloaded(build_id, Artifact::Executable);
        let given = self.stores.given_files.binaries_with_id(build_id).into_iter();
        given.chain(self.cached(build_id, build_id_cache::BINARY)).chain(downloaded).collect()
    }

    /// Where a debug file is filed under its build id.
    pub fn debug_files_by_id(&self, build_id: &[u8]) -> Vec<Place> {
        let mut places = self.stores.given_files.with_id(build_id);
        places.extend(self.cached(build_id, build_id_cache::DEBUG_FILE));
        places.extend(installed_debug_files(build_id).flat_map(|path| self.rooted(&path)));
        places.extend(self.downloaded(build_id, Artifact::DebugInfo));
        places
    }

    /// Where the debug file may be that `binary` names in its `.gnu_debuglink`.
    pub fn linked_debug_files(&self, binary: &Path, link: &Path) -> Vec<Place> {
        let folder = binary.parent().unwrap_or(binary);
        let folders = [folder.into(), folder.join(".debug"), in_debug_folder(folder)];
        let beside = folders.iter().flat_map(|folder| self.rooted(&folder.join(link)));
        let given = self.stores.given_files.named(link.file_name());
        given.into_iter().chain([Place::on_host(link)]).chain(beside).collect()
    }

    /// Where a debug file is filed under the path of its binary.
    pub fn debug_files_by_path(&self, binary: &Path) -> Vec<Place> {
        let installed = in_debug_folder(binary);
        let mut paths = vec![installed.with_added_extension("debug"), installed];
        paths.extend(binary.file_name().map(|name| binary.with_file_name(".debug").join(name)));
        paths.extend(binary.strip_prefix("/usr").map(in_debug_folder));
        paths.iter().flat_map(|path| self.rooted(path)).collect()
    }

    /// The source file that was compiled as `path` into the binary with this build id.
    pub fn source_file(&self, build_id: &[u8], path: &Path) -> Option<Contents> {
        // Source files are usually where they were compiled, which is not under `--symfs`.
        let (host, own) = self.roots.split_last()?;
        let places = own.iter().map(|root| root.join(path));
        let mut places = places.chain([Place::on_host(path), host.join(path)]);
        places.find_map(|place| place.read().ok()).or_else(|| {
            let cached = self.downloaded(build_id, Artifact::Source(path));
            let mut files = cached.iter().filter_map(|place| place.read().ok());
            // The build id proves that the file is the right one. Its date is that of the download,
            // and says nothing.
            Some(Contents { modified: None, ..files.find(|file| !file.bytes.is_empty())? })
        })
    }

    fn downloaded(&self, build_id: &[u8], artifact: Artifact) -> Vec<Place> {
        let paths = self.stores.downloads.iter().flat_map(|cache| cache.paths(build_id, artifact));
        paths.map(|path| Place::on_host(&path)).collect()
    }

    /// Asks debuginfod, which is the last resort. Warnings call the file `name`.
    pub fn download(&self, build_id: &[u8], artifact: Artifact, name: &Path) -> Option<Place> {
        Some(Place::on_host(&self.stores.debuginfod.as_ref()?.fetch(build_id, artifact, name)?))
    }
}

/// The paths at which a package would install the debug file of a build id.
pub fn installed_debug_files(build_id: &[u8]) -> impl Iterator<Item = PathBuf> {
    build_id_cache::entries(build_id).map(|entry| in_debug_folder(&entry).with_extension("debug"))
}

fn in_debug_folder(path: &Path) -> PathBuf {
    Path::new(DEBUG_FOLDER).join(path.strip_prefix("/").unwrap_or(path))
}
