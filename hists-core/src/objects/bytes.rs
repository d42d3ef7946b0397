//! The contents of files, mapped or decompressed, and shared without copying.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use super::Unavailable;

/// The most that a compressed file or section may expand to.
const MOST_EXPANDED: u64 = 4 << 30;

/// A cheaply cloned range of a file or of a buffer.
#[derive(Clone)]
pub struct Bytes {
    storage: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(storage: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..storage.as_ref().len(), storage: Arc::new(storage) }
    }

    #[allow(unsafe_code)]
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is only read, and every parser checks its bounds. The rest is the
        // usual contract of mapped input: nobody truncates the file while it is in use.
        unsafe { Mmap::map(file) }.map(Self::new)
    }

    /// A part of these bytes, if it lies within them.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let size = within(self, offset, size)?.len();
        let start = self.range.start + offset as usize;
        Some(Self { storage: self.storage.clone(), range: start..start + size })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.storage).as_ref()[self.range.clone()]
    }
}

/// `size` bytes at `offset`, if they lie within `bytes`.
pub fn within(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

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
        Ok(Bytes::new(plain))
    }
}
