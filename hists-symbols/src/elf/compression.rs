//! Compressed files and sections.

use std::io::{Cursor, Read};

use hists_core::compression::{Codec, decompressed};

use crate::Unavailable;
use crate::bytes::Bytes;

/// The most that a compressed file or section may expand to.
const MOST_EXPANDED: u64 = 4 << 30;

/// What a file holds. Modules in the build-id cache have lost their extensions.
pub fn expand_file(bytes: Bytes) -> Result<Bytes, Unavailable> {
    if Codec::of(&bytes).is_none() {
        return Ok(bytes);
    }
    Ok(expand(decompressed(Cursor::new(bytes)).map_err(Unavailable::damaged)?)?.into())
}

pub fn expand(decoder: impl Read) -> Result<Vec<u8>, Unavailable> {
    let mut plain = Vec::new();
    decoder.take(MOST_EXPANDED + 1).read_to_end(&mut plain).map_err(Unavailable::damaged)?;
    if plain.len() as u64 > MOST_EXPANDED {
        return Err(Unavailable::damaged("it expands to more than 4 GiB"));
    }
    Ok(plain)
}
