//! The magic numbers by which files are recognised, whatever their names.

/// Starts a binary stream.
pub const STREAM: &[u8; 8] = b"PERFHIST";
/// Starts a recording from a little-endian machine.
pub const RECORDING: &[u8; 8] = b"PERFILE2";
/// Starts a recording from a big-endian machine.
pub const BIG_ENDIAN_RECORDING: &[u8; 8] = b"2ELIFREP";
/// Starts a program, a library or a debug file.
pub const ELF: &[u8; 4] = b"\x7fELF";

const TAR: &[u8] = b"ustar";
const TAR_OFFSET: usize = 257;

/// Whether a file that begins with `start` is a recording, in either byte order.
pub fn is_recording(start: &[u8]) -> bool {
    start.starts_with(RECORDING) || start.starts_with(BIG_ENDIAN_RECORDING)
}

/// Whether a file that begins with `start` is a tar archive. A text file may have the magic word in
/// the same place, but has no NUL byte.
pub fn is_tar(start: &[u8]) -> bool {
    start.get(TAR_OFFSET..).is_some_and(|rest| rest.starts_with(TAR)) && start.contains(&0)
}
