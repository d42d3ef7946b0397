//! Reads the source files that debug data names.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

/// Amalgamated sources reach a tenth of this.
const LARGEST_FILE: u64 = 128 << 20;

/// A source file.
pub struct SourceFile {
    lines: Vec<String>,
    /// When it was last changed.
    pub modified: Option<SystemTime>,
}

impl SourceFile {
    /// A line. The first is number 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        Some(self.lines.get(number.checked_sub(1)? as usize)?.as_str())
    }

    fn read(path: &Path) -> Option<Self> {
        // The path comes from a binary, and opening a pipe or a device could wait for ever.
        let about = path.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_FILE)?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(about.len()).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().map(|line| line.trim_end().to_owned()).collect();
        Some(Self { lines, modified: about.modified().ok() })
    }
}

/// Source files, each read once.
pub struct Sources {
    prefix: Option<PathBuf>,
    strip: usize,
    files: FxHashMap<String, Option<SourceFile>>,
}

impl Sources {
    /// Files are looked for under `prefix`, less `strip` leading folders, and then where they were.
    pub fn new(prefix: Option<PathBuf>, strip: usize) -> Self {
        Self { prefix, strip, files: FxHashMap::default() }
    }

    /// The file that was compiled under this path.
    pub fn file(&mut self, compiled_as: &str) -> Option<&SourceFile> {
        if !self.files.contains_key(compiled_as) {
            let path = Path::new(compiled_as);
            let moved = self.moved(path).and_then(|moved| SourceFile::read(&moved));
            self.files.insert(compiled_as.to_owned(), moved.or_else(|| SourceFile::read(path)));
        }
        self.files[compiled_as].as_ref()
    }

    fn moved(&self, path: &Path) -> Option<PathBuf> {
        let is_name = |part: &Component| !matches!(part, Component::RootDir | Component::CurDir);
        let folders = path.parent()?.components().filter(is_name).skip(self.strip);
        Some(self.prefix.as_ref()?.join(PathBuf::from_iter(folders)).join(path.file_name()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stripping_never_takes_the_file_name() {
        let moved = |strip| Sources::new(Some("new".into()), strip).moved(Path::new("/a/b/c.c"));
        assert_eq!(moved(0), Some("new/a/b/c.c".into()));
        assert_eq!(moved(1), Some("new/b/c.c".into()));
        assert_eq!(moved(9), Some("new/c.c".into()));
    }

    #[test]
    fn only_plain_files_are_read() {
        assert!(Sources::new(None, 0).file("/dev/zero").is_none());
    }
}
