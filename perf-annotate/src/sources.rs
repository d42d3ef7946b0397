//! Reads the source files that debug data names.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use hists_symbols::{Binary, Contents, LARGEST_SOURCE};
use rustc_hash::FxHashMap;

/// Generated source can have a whole program on one line, so only this many bytes of a line are
/// shown.
const LONGEST_LINE: usize = 1000;

/// A source file.
pub struct SourceFile {
    /// A copy of the file, because the file may be edited while a view is open.
    bytes: Box<[u8]>,
    /// The offset at which each line starts.
    starts: Vec<u32>,
    /// When the file was last changed.
    pub modified: Option<SystemTime>,
}

/// Why a source file is not shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSource {
    Unreadable,
    TooLarge,
}

impl SourceFile {
    /// A line, which ends in `…` if it was too long to show whole. The first is number 1.
    pub fn line(&self, number: u32) -> Option<String> {
        let start = *self.starts.get(number.checked_sub(1)? as usize)? as usize;
        let end = self.starts.get(number as usize).map_or(self.bytes.len(), |&end| end as usize);
        let line = &self.bytes[start..end];
        let (shown, rest) = line.split_at(line.len().min(LONGEST_LINE));
        let text = String::from_utf8_lossy(shown);
        Some(match rest {
            b"" | b"\n" | b"\r\n" => text.trim_end().to_owned(),
            _ => format!("{}…", text.trim_end_matches(char::REPLACEMENT_CHARACTER)),
        })
    }

    fn new(Contents { bytes, modified }: Contents) -> Result<Self, NoSource> {
        if bytes.len() as u64 > LARGEST_SOURCE {
            return Err(NoSource::TooLarge);
        }
        let bytes: Box<[u8]> = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into();
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let starts =
            lines.scan(0, |next, line| Some(std::mem::replace(next, *next + line.len() as u32)));
        Ok(Self { starts: starts.collect(), bytes, modified })
    }
}

/// Source files, each read once.
pub struct Sources {
    prefix: Option<PathBuf>,
    strip: usize,
    /// Keyed by the binary's serial number and the path, because two containers or archives may
    /// have different files at one path.
    files: FxHashMap<(u64, String), Result<SourceFile, NoSource>>,
}

impl Sources {
    /// A file is looked for under `prefix`, with `strip` leading folders removed from its path, and
    /// then wherever its binary's files are looked for.
    pub fn new(prefix: Option<PathBuf>, strip: usize) -> Self {
        Self { prefix, strip, files: FxHashMap::default() }
    }

    /// The file that was compiled into `binary` under this path.
    pub fn file(&mut self, binary: &Binary, compiled_as: &str) -> Result<&SourceFile, NoSource> {
        let key = (binary.serial(), compiled_as.to_owned());
        if !self.files.contains_key(&key) {
            let path = Path::new(compiled_as);
            let moved = self.moved(path).and_then(|moved| Contents::read(&moved));
            let found = moved.or_else(|| binary.source_text(path));
            self.files
                .insert(key.clone(), found.ok_or(NoSource::Unreadable).and_then(SourceFile::new));
        }
        self.files[&key].as_ref().map_err(|&why| why)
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
    fn a_long_line_is_cut_between_characters() {
        let text = format!("\u{feff}one \r\n\nx{}\nlast", "é".repeat(LONGEST_LINE));
        let file = SourceFile::new(Contents { bytes: Vec::from(text).into(), modified: None });
        let lines = (0..6).filter_map(|number| file.as_ref().unwrap().line(number));
        let cut = format!("x{}…", "é".repeat(LONGEST_LINE / 2 - 1));
        assert_eq!(Vec::from_iter(lines), ["one", "", &cut, "last"]);
    }

    #[test]
    fn only_plain_files_are_read() {
        assert!(Contents::read("/dev/zero".as_ref()).is_none());
    }
}
