//! Decompresses the payloads of a part's compressed records, which continue one zstd frame.

use std::io;

use zstd::stream::raw::{Decoder, Operation};

use super::Bytes;

/// One step gives no more, however well the input is compressed.
const STEP_BYTES: usize = 1 << 20;

pub struct Inflater {
    decoder: Decoder<'static>,
    payload: Bytes,
    output: Vec<u8>,
    may_hold_more: bool,
}

impl Inflater {
    pub fn new() -> io::Result<Self> {
        let (decoder, output) = (Decoder::new()?, vec![0; STEP_BYTES]);
        Ok(Self { decoder, payload: Bytes::default(), output, may_hold_more: false })
    }

    /// Supplies the next payload, once [`step`](Self::step) has used up the last.
    pub fn supply(&mut self, payload: Bytes) {
        self.payload = payload;
    }

    /// The next bytes, perhaps none. `None` if it needs another payload.
    pub fn step(&mut self) -> io::Result<Option<&[u8]>> {
        if self.payload.is_empty() && !self.may_hold_more {
            return Ok(None);
        }
        let status = self.decoder.run_on_buffers(&self.payload, &mut self.output)?;
        self.payload.advance(status.bytes_read);
        self.may_hold_more = status.bytes_written == STEP_BYTES;
        Ok(Some(&self.output[..status.bytes_written]))
    }
}
