//! Decompresses whole ELF files and single sections, within a limit.

use std::io::{Cursor, Read};

use hists_core::compression::{Codec, decompressed};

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
    Ok(expand(decompressed(Cursor::new(bytes)).map_err(Reason::damaged)?)?.into())
}

pub fn expand(decoder: impl Read) -> Result<Vec<u8>, Reason> {
    let mut plain = Vec::new();
    decoder.take(MAX_EXPANDED + 1).read_to_end(&mut plain).map_err(Reason::damaged)?;
    if plain.len() as u64 > MAX_EXPANDED {
        return Err(Reason::damaged("it expands to more than 4 GiB"));
    }
    Ok(plain)
}
