//! The columns that give a location's source position, beyond the `srcline` and `srcfile` that a
//! table shows.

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
/// The kind of attachment that holds [`line_hashes`].
pub const LINE_HASHES: &str = "line hashes";
/// In a diff, the suffix of a line number that the last side does not have.
pub const OLD_LINE: &str = " (old)";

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
            srcline: meta.column_named("srcline")?,
            srcfile: meta.column_named("srcfile"),
            path: meta.column_named(PATH)?,
            function: meta.column_named(FUNCTION),
            first_line: meta.column_named(FIRST_LINE),
            version: meta.column_named(VERSION),
        })
    }

    /// The line of a location, if it is known.
    pub fn line<'a>(&self, tables: &'a Tables, location: LocationId) -> Option<SourceLine<'a>> {
        let labels = tables.locations[location].labels;
        let text = |column| Some(tables.strings[tables.label(labels, column)?].as_str());
        let (_, number) = text(self.srcline)?.trim_end_matches(OLD_LINE).rsplit_once(':')?;
        Some(SourceLine {
            path: text(self.path)?,
            line: number.parse().ok().filter(|&line| line > 0)?,
            first_line: self.first_line.and_then(|column| text(column)?.parse().ok()),
        })
    }
}

/// Hashes each line of a file, ignoring white space. Returns a name for this version of the file,
/// and four bytes for each line. With the hashes, a diff can pair lines long after the source has
/// changed, and the stream need not hold the text.
pub fn line_hashes(source: &[u8]) -> (String, Vec<u8>) {
    let hash = |line: &[u8]| {
        let mut hasher = crc32fast::Hasher::new();
        line.split(u8::is_ascii_whitespace).for_each(|word| hasher.update(word));
        hasher.finalize().to_le_bytes()
    };
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let hashes: Vec<u8> = source.split(|&byte| byte == b'\n').flat_map(hash).collect();
    (format!("{:08x}", crc32fast::hash(&hashes)), hashes)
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
