//! The buffered output, to which lines are added one at a time.

use std::io::Write;

use super::object::ObjectWriter;
use crate::stream::format::Output;
use crate::stream::json::{MAX_LINE, line_too_long};
use crate::{Error, Result};

const CHUNK_BYTES: usize = 128 << 10;

pub(super) struct Lines {
    output: Output,
    buffer: Vec<u8>,
}

impl Lines {
    pub fn new(output: Output) -> Self {
        Self { output, buffer: Vec::new() }
    }

    /// Writes a line of the type `kind`, whose other fields come from `fill`.
    pub fn put(&mut self, kind: &str, fill: impl FnOnce(&mut ObjectWriter)) -> Result<()> {
        let start = self.buffer.len();
        fill(ObjectWriter::new(&mut self.buffer).put("type", kind));
        if self.buffer.len() - start >= MAX_LINE {
            return Err(line_too_long().at("cannot write JSON Lines"));
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let written = self.output.write_all(&self.buffer).and_then(|()| self.output.flush());
        self.buffer.clear();
        written.map_err(|error| Error::from(error).at("cannot write the stream"))
    }
}
