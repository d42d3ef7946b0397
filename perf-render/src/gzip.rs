//! Writes gzip on all cores.
//!
//! The data is cut into pieces that are deflated apart, and that each end on a byte boundary. One
//! after another they form a single deflate stream. A series of whole gzip members would be
//! simpler, but browsers read only the first.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use rayon::prelude::*;

const PIECE_BYTES: usize = 256 << 10;
const PIECES_AT_ONCE: usize = 32;
/// The magic number and the method, with no flags, no time and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty deflate block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [0x03, 0x00];

pub struct GzipWriter<W> {
    pub out: W,
    level: Compression,
    pending: Vec<u8>,
    /// The checksum of what has been deflated. `None` until the header is written.
    checksum: Option<Crc>,
}

impl<W: Write> GzipWriter<W> {
    pub fn new(out: W, level: Compression) -> Self {
        Self { out, level, pending: Vec::new(), checksum: None }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.deflate_pending()?;
        let checksum = self.checksum.unwrap_or_default();
        self.out.write_all(&LAST_BLOCK)?;
        self.out.write_all(&checksum.sum().to_le_bytes())?;
        self.out.write_all(&checksum.amount().to_le_bytes())?;
        Ok(self.out)
    }

    fn deflate_pending(&mut self) -> io::Result<()> {
        if self.checksum.is_none() {
            self.out.write_all(&HEADER)?;
        }
        self.checksum.get_or_insert_default().update(&self.pending);
        let level = self.level;
        let deflate = |piece: &[u8]| {
            let mut encoder = DeflateEncoder::new(Vec::new(), level);
            encoder.write_all(piece)?;
            encoder.flush_finish()
        };
        let pieces: Vec<_> =
            self.pending.par_chunks(PIECE_BYTES).map(deflate).collect::<io::Result<_>>()?;
        self.pending.clear();
        pieces.iter().try_for_each(|piece| self.out.write_all(piece))
    }
}

impl<W: Write> Write for GzipWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == PIECE_BYTES * PIECES_AT_ONCE {
            self.deflate_pending()?;
        }
        let taken = bytes.len().min(PIECE_BYTES * PIECES_AT_ONCE - self.pending.len());
        self.pending.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.deflate_pending()?;
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::read::GzDecoder;

    use super::*;

    #[test]
    fn the_pieces_form_one_member() {
        for length in [0, 1, PIECE_BYTES, 2 * PIECE_BYTES + 7] {
            let data = Vec::from_iter((0..length).map(|at| (at % 251) as u8));
            let mut writer = GzipWriter::new(Vec::new(), Compression::fast());
            writer.write_all(&data).unwrap();
            writer.flush().unwrap();
            writer.write_all(b"end").unwrap();
            let mut read = Vec::new();
            GzDecoder::new(&writer.finish().unwrap()[..]).read_to_end(&mut read).unwrap();
            assert!(read == [&data[..], b"end"].concat(), "{length}");
        }
    }
}
