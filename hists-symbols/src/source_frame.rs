//! The source position of an address, whether DWARF, Go's table or a jitdump gave it.

/// A function, file and line. An address in inlined code has one frame for each level of inlining.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    /// The function's name, still mangled.
    pub function: Option<String>,
    /// The file's full path at the time of compiling.
    pub file: Option<String>,
    /// The line, counted from 1.
    pub line: Option<u32>,
}
