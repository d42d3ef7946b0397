//! Drains a pipe on a thread of its own, so that the recorder need not wait while we work.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_IN_FLIGHT: usize = 128;

/// The blocks that have come down a pipe.
pub struct Feed(Receiver<io::Result<Vec<u8>>>);

/// What waiting for a block gave.
pub enum Delivery {
    Block(Vec<u8>),
    Late,
    End,
}

impl Feed {
    /// Unless it is `prompt`, blocks are filled, so that output does not depend on timing.
    pub fn start(mut pipe: impl Read + Send + 'static, prompt: bool) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(BLOCKS_IN_FLIGHT);
        let mut buffer = vec![0; BLOCK_BYTES];
        let mut read = move || {
            if prompt {
                return pipe.read(&mut buffer).map(|length| buffer[..length].to_vec());
            }
            let mut block = Vec::with_capacity(BLOCK_BYTES);
            pipe.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block).map(|_| block)
        };
        std::thread::Builder::new().name("feed".into()).spawn(move || {
            loop {
                match read() {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(block) if block.is_empty() => return,
                    outcome => {
                        let failed = outcome.is_err();
                        if sender.send(outcome).is_err() || failed {
                            return;
                        }
                    }
                }
            }
        })?;
        Ok(Self(receiver))
    }

    pub fn next(&self, deadline: Option<Instant>) -> io::Result<Delivery> {
        let received = match deadline {
            Some(deadline) => self.0.recv_timeout(deadline.duration_since(Instant::now())),
            None => self.0.recv().map_err(RecvTimeoutError::from),
        };
        match received {
            Ok(block) => block.map(Delivery::Block),
            Err(RecvTimeoutError::Timeout) => Ok(Delivery::Late),
            Err(RecvTimeoutError::Disconnected) => Ok(Delivery::End),
        }
    }
}
