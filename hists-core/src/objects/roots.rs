//! The folders in which binaries and debug files are kept, and their layouts.

use std::path::{Path, PathBuf};

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Where the recorded machine's files are.
pub struct Roots {
    symfs: Option<PathBuf>,
    /// perf's build-id cache.
    cache: Option<PathBuf>,
}

impl Roots {
    pub fn new(symfs: Option<&Path>, buildid_dir: Option<&Path>) -> Self {
        let home = || symfs.map(Path::to_owned).or_else(std::env::home_dir);
        let cache = buildid_dir.map(Path::to_owned).or_else(|| Some(home()?.join(".debug")));
        Self { symfs: symfs.map(Path::to_owned), cache }
    }

    /// Where a path of the recorded machine is on this one.
    pub fn rooted(&self, path: &Path) -> PathBuf {
        self.symfs.as_ref().map_or_else(|| path.into(), |symfs| under(symfs, path))
    }

    /// A file such as `elf`, `debug` or `kallsyms` in the build-id cache.
    pub fn cached(&self, build_id: &[u8], name: &str) -> Vec<PathBuf> {
        let entries = self.cache.iter().flat_map(|cache| by_id(cache, build_id));
        // In old caches the entry is the file itself.
        entries.map(|entry| if entry.is_file() { entry } else { entry.join(name) }).collect()
    }

    /// Where a debug file is filed under its build id.
    pub fn debug_files_by_id(&self, build_id: &[u8]) -> Vec<PathBuf> {
        let installed = by_id(&self.rooted(DEBUG_FOLDER.as_ref()), build_id);
        let installed = installed.into_iter().map(|entry| entry.with_extension("debug"));
        self.cached(build_id, "debug").into_iter().chain(installed).collect()
    }

    /// Where the debug file may be that `binary` names in its `.gnu_debuglink`.
    pub fn linked_debug_files(&self, binary: &Path, link: &Path) -> Vec<PathBuf> {
        let folder = binary.parent().unwrap_or(binary);
        let installed = under(DEBUG_FOLDER.as_ref(), folder);
        let folders = [folder.into(), folder.join(".debug"), installed];
        let beside = folders.iter().map(|folder| self.rooted(&folder.join(link)));
        [link.into()].into_iter().chain(beside).collect()
    }

    /// Where a debug file is filed under the path of its binary.
    pub fn debug_files_by_path(&self, binary: &Path) -> Vec<PathBuf> {
        let installed = under(DEBUG_FOLDER.as_ref(), binary);
        let mut paths = vec![installed.with_added_extension("debug"), installed];
        paths.extend(binary.file_name().map(|name| binary.with_file_name(".debug").join(name)));
        paths.extend(binary.strip_prefix("/usr").map(|rest| Path::new(DEBUG_FOLDER).join(rest)));
        paths.iter().map(|path| self.rooted(path)).collect()
    }
}

fn under(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}

/// `.build-id/xx/rest`. An id that ends in zeros may be a padded MD5 or xxHash.
fn by_id(folder: &Path, build_id: &[u8]) -> Vec<PathBuf> {
    let is_padded = |&length: &usize| {
        build_id.len() > length && build_id[length..].iter().all(|&byte| byte == 0)
    };
    let lengths = [build_id.len()].into_iter().chain([16, 8].into_iter().filter(is_padded));
    let entries = lengths.filter(|&length| length > 1).map(|length| {
        let (first, rest) = build_id[..length].split_at(1);
        folder.join(".build-id").join(hex::encode(first)).join(hex::encode(rest))
    });
    entries.collect()
}
