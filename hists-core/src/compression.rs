//! Decompresses gzip, zstd, xz and bzip2 input, with a limit on how far it may expand.

use std::io::{self, BufReader, Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Any input may expand to this size, however small it is.
const FREE_BYTES: u64 = 256 << 20;
/// Beyond 256 MiB, the output may be this many times as large as the input that has been read. The
/// most regular real input, the text of `perf script` for one tight loop, compresses about 100
/// times.
pub const MAX_RATIO: u64 = 500;
/// A pprof file is gzipped by definition, so compressing one gives two layers.
const MAX_LAYERS: usize = 2;
/// `xz -9` needs 65 MiB. zstd refuses windows beyond 128 MiB by itself.
const MAX_XZ_KIB: u32 = 256 << 10;
const MAGIC_BYTES: u64 = 6;

/// A reader that can be sent to another thread.
pub type Input = Box<dyn Read + Send>;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// One or more gzip members.
    Gzip,
    /// One or more zstd frames.
    Zstd,
    /// One or more xz streams.
    Xz,
    /// One or more bzip2 streams, as `perf archive` writes.
    Bzip2,
}

impl Codec {
    /// Recognises a format by the first bytes of a file.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }

    fn decoder(self, packed: Input) -> io::Result<Input> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(packed)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(
                BufReader::new(packed),
                true,
                MAX_XZ_KIB,
            )),
        })
    }
}

/// Returns `input`, decompressed if it is compressed. This blocks until the first bytes arrive.
pub fn decompressed(input: impl Read + Send + 'static) -> io::Result<Input> {
    let consumed = Arc::new(AtomicU64::new(0));
    let mut input: Input = Box::new(CountingReader { input, consumed: Arc::clone(&consumed) });
    for _ in 0..MAX_LAYERS {
        let start;
        (start, input) = peek(input, MAGIC_BYTES)?;
        let Some(codec) = Codec::of(&start) else { break };
        let consumed = Arc::clone(&consumed);
        input = Box::new(LimitedDecoder {
            decoder: codec.decoder(input)?,
            codec,
            consumed,
            produced: 0,
        });
    }
    Ok(input)
}

/// Up to `length` bytes from the start of `input`, and the input with those put back.
pub fn peek(mut input: Input, length: u64) -> io::Result<(Vec<u8>, Input)> {
    let mut start = Vec::new();
    input.by_ref().take(length).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

struct CountingReader<R> {
    input: R,
    consumed: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.consumed.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

/// A decoder that enforces the limit on expansion, and whose errors suggest a remedy.
struct LimitedDecoder {
    decoder: Input,
    codec: Codec,
    /// The bytes read from the outermost layer, so that a second layer does not multiply the limit.
    consumed: Arc<AtomicU64>,
    produced: u64,
}

impl Read for LimitedDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let program = self.codec.program();
        let length = self.decoder.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::Interrupted => error,
            _ => io::Error::other(format!(
                "its {program} data cannot be unpacked ({error}); copy it again, or pipe it \
                 through `{program} -dc` to save what is left"
            )),
        })?;
        self.produced += length as u64;
        if self.produced > FREE_BYTES.max(self.consumed.load(Ordering::Relaxed) * MAX_RATIO) {
            return Err(io::Error::other(format!(
                "it expands more than {MAX_RATIO} times, which is the limit beyond {} MiB; if you \
                 trust it, pipe it through `{program} -dc`",
                FREE_BYTES >> 20
            )));
        }
        Ok(length)
    }
}
