//! Reads the source files that debug data names.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use hists_core::objects::{Binary, Contents, LARGEST_SOURCE};
use rustc_hash::FxHashMap;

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

    fn new(Contents { bytes, modified }: Contents) -> Option<Self> {
        let text =
            (bytes.len() as u64 <= LARGEST_SOURCE).then(|| String::from_utf8_lossy(&bytes))?;
        let lines =
            text.trim_start_matches('\u{feff}').lines().map(|line| line.trim_end().to_owned());
        Some(Self { lines: lines.collect(), modified })
    }
}

/// Source files, each read once.
pub struct Sources {
    prefix: Option<PathBuf>,
    strip: usize,
    /// By binary, as two containers or archives may have different files at one path.
    files: FxHashMap<(u64, String), Option<SourceFile>>,
}

impl Sources {
    /// Files are looked for under `prefix`, less `strip` leading folders, and then along the
    /// chain of sources.
    pub fn new(prefix: Option<PathBuf>, strip: usize) -> Self {
        Self { prefix, strip, files: FxHashMap::default() }
    }

    /// The file that was compiled into `binary` under this path.
    pub fn file(&mut self, binary: &Binary, compiled_as: &str) -> Option<&SourceFile> {
        let key = (binary.serial(), compiled_as.to_owned());
        if !self.files.contains_key(&key) {
            let path = Path::new(compiled_as);
            let moved = self.moved(path).and_then(|moved| Contents::read(&moved));
            let found = moved.or_else(|| binary.source_text(path));
            self.files.insert(key.clone(), found.and_then(SourceFile::new));
        }
        self.files[&key].as_ref()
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
        assert!(Contents::read("/dev/zero".as_ref()).is_none());
    }
}
