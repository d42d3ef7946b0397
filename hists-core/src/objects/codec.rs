//! Compressed files and sections.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::Unavailable;
use crate::bytes::Bytes;

/// The most that a compressed file or section may expand to.
const MOST_EXPANDED: u64 = 4 << 30;

/// Opens a file that a recording or a binary names. Opening a FIFO or a device could block, or
/// have effects of its own, so only regular files are opened.
pub fn open_regular(path: &Path) -> Result<File, Unavailable> {
    if !fs::metadata(path)?.is_file() {
        return Err(Unavailable::Unreadable("not a regular file".into()));
    }
    Ok(File::open(path)?)
}

/// How a file or a section is compressed.
#[derive(Clone, Copy)]
pub enum Codec {
    Gzip,
    Xz,
    Zlib,
    Zstd,
}

impl Codec {
    /// The codec of a whole file. Modules in the build-id cache have lost their extensions.
    pub fn of_file(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn expand(self, packed: &[u8]) -> Result<Bytes, Unavailable> {
        let decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, 1 << 20)),
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        };
        let mut plain = Vec::with_capacity(packed.len().saturating_mul(3));
        decoder.take(MOST_EXPANDED + 1).read_to_end(&mut plain).map_err(Unavailable::damaged)?;
        if plain.len() as u64 > MOST_EXPANDED {
            return Err(Unavailable::damaged("it expands to more than 4 GiB"));
        }
        Ok(Bytes::from(plain))
    }
}
