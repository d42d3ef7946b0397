//! Decompresses whole ELF files and single sections, within a limit.

use std::io::{Cursor, Read};

use hists_core::compression::{Codec, decompressed};
use object::{CompressedFileRange, CompressionFormat};

use crate::Reason;
use crate::bytes::Bytes;

/// The most that a compressed file or section may expand to.
const MAX_EXPANDED: u64 = 4 << 30;

/// Decompresses a file if its first bytes show that it is compressed. Its name cannot tell, because
/// modules in the build-id cache have lost their extensions.
pub fn expand_file(bytes: Bytes) -> Result<Bytes, Reason> {
    if Codec::of(&bytes).is_none() {
        return Ok(bytes);
    }
    Ok(expand(decompressed(Cursor::new(bytes)).map_err(Reason::damaged)?, 0)?.into())
}

/// A copy of the section `name`, decompressed as its `header` says.
pub fn expand_section(
    name: &str,
    stored: &[u8],
    header: CompressedFileRange,
) -> Result<Vec<u8>, Reason> {
    let size = header.uncompressed_size;
    match header.format {
        CompressionFormat::None => Ok(stored.to_vec()),
        CompressionFormat::Zlib => expand(flate2::bufread::ZlibDecoder::new(stored), size),
        CompressionFormat::Zstandard => expand(zstd::Decoder::with_buffer(stored)?, size),
        _ => Err(Reason::Damaged(format!("{name} has an unknown compression"))),
    }
}

fn expand(decoder: impl Read, stated_size: u64) -> Result<Vec<u8>, Reason> {
    let mut plain = Vec::new();
    // A buffer that has to grow takes twice the memory. A damaged file may state any size, so
    // nothing depends on getting the room.
    plain.try_reserve_exact(stated_size.min(MAX_EXPANDED) as usize).ok();
    decoder.take(MAX_EXPANDED + 1).read_to_end(&mut plain).map_err(Reason::damaged)?;
    if plain.len() as u64 > MAX_EXPANDED {
        return Err(Reason::damaged("it expands to more than 4 GiB"));
    }
    Ok(plain)
}
