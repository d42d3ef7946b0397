//! A pipe within one process, from a recorder on one thread to this stage on another.
//!
//! The kernel's buffers hold only a fraction of a second. This pipe lets the recorder empty them
//! while the stage is busy, as when it reads the unwind tables of a large binary.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

use super::feed::BLOCK_BYTES;

/// The writer waits when the reader is so many blocks behind.
const BLOCKS_IN_FLIGHT: usize = 1024;

/// The end that takes a recording in perf's pipe format. A `flush` passes on what was written.
pub struct MemoryPipeWriter {
    block: Vec<u8>,
    sender: SyncSender<io::Result<Vec<u8>>>,
}

/// The end that becomes an [`Input`](super::Input).
pub struct MemoryPipeReader(pub(super) Receiver<io::Result<Vec<u8>>>);

/// The two ends of a new pipe within this process.
pub fn memory_pipe() -> (MemoryPipeWriter, MemoryPipeReader) {
    let (sender, receiver) = mpsc::sync_channel(BLOCKS_IN_FLIGHT);
    (MemoryPipeWriter { block: Vec::new(), sender }, MemoryPipeReader(receiver))
}

impl Write for MemoryPipeWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() + bytes.len() > BLOCK_BYTES {
            self.flush()?;
            // More is likely to follow, and a block that grew step by step would be copied.
            self.block.reserve(BLOCK_BYTES);
        }
        self.block.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.block.is_empty() {
            return Ok(());
        }
        let block = std::mem::take(&mut self.block);
        self.sender.send(Ok(block)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Drop for MemoryPipeWriter {
    fn drop(&mut self) {
        // If the reader has gone, nobody wants the rest.
        self.flush().ok();
    }
}
