//! The columns that give a location's source position, beyond the `srcline` and `srcfile` that a
//! table shows. The line is the [number](Label::number) of the label `srcline`.

use std::sync::Arc;

use crate::keys;
use crate::model::*;

/// The column with the path under which the file was compiled.
pub const PATH: &str = "perf.srcpath";
/// The column with the function that the line is in. Where code is inlined, it is the innermost.
pub const FUNCTION: &str = "perf.srcfunc";
/// The column with the line at which that function is declared.
pub const FIRST_LINE: &str = "perf.firstline";
/// The column with the name of the file's [`line_hashes`], if the file could be read.
pub const VERSION: &str = "perf.srchash";
/// The column with a C++ function's linker name, which has its parameters.
pub const MANGLED: &str = "perf.mangled";
/// In a diff, the suffix of a line number that the last side does not have.
pub const OLD_LINE: &str = " (old)";

/// Whether a column of locations describes the line that ran, as opposed to the function that
/// holds it. The two differ where code is inlined.
pub fn describes_line(column: &Column) -> bool {
    let keys = [keys::SRCLINE, keys::SRCFILE, keys::FUNC].map(|key| key.name);
    keys.contains(&&*column.name) || [PATH, FUNCTION, FIRST_LINE, VERSION].contains(&&*column.name)
}

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    /// The file's full path.
    pub path: &'a str,
    /// Counted from 1.
    pub line: u32,
    /// The line at which its function is declared.
    pub first_line: Option<u32>,
}

/// The columns that `perf-ingest --srcline` adds.
#[derive(Clone, Copy)]
pub struct SourceColumns {
    /// `srcline`.
    pub srcline: ColumnId,
    /// `srcfile`.
    pub srcfile: Option<ColumnId>,
    /// [`PATH`].
    pub path: ColumnId,
    /// [`FUNCTION`].
    pub function: Option<ColumnId>,
    /// [`FIRST_LINE`].
    pub first_line: Option<ColumnId>,
    /// [`VERSION`].
    pub version: Option<ColumnId>,
}

impl SourceColumns {
    /// `None` unless the stream has lines with their paths.
    pub fn of(meta: &Meta) -> Option<Self> {
        Some(Self {
            srcline: keys::SRCLINE.find(meta)?,
            srcfile: keys::SRCFILE.find(meta),
            path: meta.column_named(PATH)?,
            function: meta.column_named(FUNCTION),
            first_line: meta.column_named(FIRST_LINE),
            version: meta.column_named(VERSION),
        })
    }

    /// The line of a location, if it is known.
    pub fn line<'a>(&self, tables: &'a Tables, location: LocationId) -> Option<SourceLine<'a>> {
        let labels = tables.locations[location].labels;
        Some(SourceLine {
            path: &tables.strings[tables.label(labels, self.path)?],
            line: line_number(tables, labels, self.srcline)?,
            first_line: self.first_line.and_then(|column| line_number(tables, labels, column)),
        })
    }
}

/// The line that `labels` gives to `column`, which is `srcline` or [`FIRST_LINE`].
pub fn line_number(tables: &Tables, labels: LabelsId, column: ColumnId) -> Option<u32> {
    tables.label_number(labels, column)?.to_u64()?.try_into().ok()
}

/// Hashes each line of a file, ignoring white space. Returns a name for this version of the file,
/// and the hash of each line. With the hashes, a diff can pair lines long after the source has
/// changed, and the stream need not hold the text.
pub fn line_hashes(source: &[u8]) -> (String, Arc<[u32]>) {
    let hash = |line: &[u8]| {
        let mut hasher = crc32fast::Hasher::new();
        line.split(u8::is_ascii_whitespace).for_each(|word| hasher.update(word));
        hasher.finalize()
    };
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let hashes: Arc<[u32]> = source.split(|&byte| byte == b'\n').map(hash).collect();
    let bytes = Vec::from_iter(hashes.iter().flat_map(|hash| hash.to_le_bytes()));
    (format!("{:08x}", crc32fast::hash(&bytes)), hashes)
}

/// Removes the suffix that merging adds to distinguish functions of the same name. `f(int) const`
/// and `f (util.c)` both become `f`.
pub fn unqualified(name: &str) -> &str {
    let mut depth = 0;
    let end = name.rfind(')').filter(|&end| !name[end..].contains(':')).map_or(0, |end| end + 1);
    let opens = |&(_, character): &(usize, char)| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    };
    name[..end].char_indices().rev().find(opens).map_or(name, |(at, _)| name[..at].trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn qualifiers_come_off() {
        for name in ["f", "f(int)", "f(void (*)(long)) const", "f (util.c)"] {
            assert_eq!(unqualified(name), "f");
        }
        assert_eq!(unqualified("(anonymous namespace)::f"), "(anonymous namespace)::f");
    }

    #[test]
    fn spacing_and_line_ends_do_not_change_a_file() {
        assert_eq!(line_hashes(b"a = 1;\n\tb;\n"), line_hashes(b"\xef\xbb\xbfa=1;\r\n  b;\r\n"));
        assert_ne!(line_hashes(b"a\nb").0, line_hashes(b"a\n\nb").0);
    }
}
