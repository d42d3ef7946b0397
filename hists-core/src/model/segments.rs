//! Where an object's code is linked. Locations have offsets in the file, and other tools want the
//! addresses that a disassembler shows.

/// An executable segment of an ELF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeSegment {
    /// The virtual address at which the segment is linked.
    pub address: u64,
    /// Where the segment starts in the file.
    pub offset: u64,
    /// Its length in bytes.
    pub size: u64,
}
