//! Drains a pipe on a thread of its own, so that the recorder need not wait while we work.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use hists_core::stage::IdleThread;

pub(super) const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_IN_FLIGHT: usize = 128;

/// A source of the blocks of bytes that come down a pipe.
pub enum Feed {
    Drained(Receiver<io::Result<Vec<u8>>>),
    /// No thread could be started, so blocks are read on demand, and deadlines are ignored.
    Direct(Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>),
}

/// The result of waiting for a block.
pub enum Delivery {
    Block(Vec<u8>),
    Late,
    End,
}

impl Feed {
    /// A `prompt` feed passes on bytes as they arrive. Any other feed fills each block, so that the
    /// output does not depend on timing.
    pub fn start(mut pipe: impl Read + Send + 'static, prompt: bool) -> io::Result<Self> {
        let mut buffer = vec![0; BLOCK_BYTES];
        let read = move || {
            if prompt {
                return pipe.read(&mut buffer).map(|length| buffer[..length].to_vec());
            }
            let mut block = Vec::with_capacity(BLOCK_BYTES);
            pipe.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block).map(|_| block)
        };
        let mut blocks = std::iter::repeat_with(read)
            .filter(|read| {
                !read.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted)
            })
            .take_while(|read| !read.as_ref().is_ok_and(Vec::is_empty));
        let Ok(thread) = IdleThread::start("feed") else {
            return Ok(Self::Direct(Box::new(blocks)));
        };
        let (sender, receiver) = mpsc::sync_channel(BLOCKS_IN_FLIGHT);
        thread.run(move || {
            blocks.all(|read| read.is_ok() & sender.send(read).is_ok());
        });
        Ok(Self::Drained(receiver))
    }

    pub fn next(&mut self, deadline: Option<Instant>) -> io::Result<Delivery> {
        let received = match (self, deadline) {
            (Self::Drained(blocks), Some(deadline)) => {
                blocks.recv_timeout(deadline.duration_since(Instant::now()))
            }
            (Self::Drained(blocks), None) => blocks.recv().map_err(RecvTimeoutError::from),
            (Self::Direct(blocks), _) => blocks.next().ok_or(RecvTimeoutError::Disconnected),
        };
        match received {
            Ok(block) => block.map(Delivery::Block),
            Err(RecvTimeoutError::Timeout) => Ok(Delivery::Late),
            Err(RecvTimeoutError::Disconnected) => Ok(Delivery::End),
        }
    }
}
