//! Compresses with zstd on every core, as a sequence of independent frames.

use std::io::{self, Write};

use hists_core::compression::MAX_RATIO;
use hists_core::ui::Ui;
use rayon::prelude::*;

const FRAME_BYTES: usize = 4 << 20;
const FRAMES_AT_ONCE: usize = 8;
const LEVEL: i32 = 3;
const SKIPPABLE_MAGIC: u32 = 0x184d_2a50;

pub struct Compressor<W> {
    output: W,
    waiting: Vec<u8>,
    ui: Ui,
}

impl<W: Write> Compressor<W> {
    pub fn new(output: W, ui: Ui) -> Self {
        Self { output, waiting: Vec::new(), ui }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.waiting.len() == FRAMES_AT_ONCE * FRAME_BYTES {
            self.flush()?;
        }
        let length = bytes.len().min(FRAMES_AT_ONCE * FRAME_BYTES - self.waiting.len());
        self.waiting.extend_from_slice(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.ui.is_interrupted() {
            return Err(io::Error::other("interrupted, so no archive was written"));
        }
        let frames: io::Result<Vec<_>> = self.waiting.par_chunks(FRAME_BYTES).map(frame).collect();
        self.waiting.clear();
        frames?.iter().try_for_each(|frame| self.output.write_all(frame))
    }
}

/// Copies of stacks can shrink so far that a reader would refuse them as a decompression bomb. Such
/// a frame is followed by a skippable frame of zeros, which lowers the ratio.
fn frame(plain: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
    compressor.include_checksum(true)?;
    let mut frame = compressor.compress(plain)?;
    if let Some(filler) = (2 * plain.len() / MAX_RATIO as usize).checked_sub(frame.len()) {
        frame.extend([SKIPPABLE_MAGIC, filler as u32].map(u32::to_le_bytes).as_flattened());
        frame.resize(frame.len() + filler, 0);
    }
    Ok(frame)
}
