//! The trace of one processor or one thread, which arrives in blocks.

use std::collections::VecDeque;

use hists_symbols::bytes::Bytes;

use super::metadata::Clock;
use super::packets::{Operation, PacketReader};

/// The payload of one `AUXTRACE` record.
pub struct Block {
    pub bytes: Bytes,
    /// The latest time of any record before it.
    pub saved_at: u64,
}

/// An operation and its place on the recording's clock.
#[derive(Clone, Copy)]
pub struct TimedOperation {
    pub operation: Operation,
    pub time: u64,
    /// Whether `time` comes from the operation's timestamp. If not, it is only when the operation's
    /// block was saved.
    pub has_own_time: bool,
}

#[derive(Default)]
pub struct Buffer {
    /// -1 for a buffer that follows one thread.
    pub cpu: i32,
    /// The thread that the buffer follows, or else the recorded command. -1 in a recording of whole
    /// processors.
    pub tid: i32,
    pub blocks: VecDeque<Block>,
    /// How much of the first block has been read.
    offset: usize,
    pub reader: PacketReader,
    /// The operation that [`advance`](Self::advance) read last.
    pub current: Option<TimedOperation>,
    /// The thread of the last context packet.
    pub last_context: Option<i32>,
    /// The last time that a timestamp gave.
    pub last_time: u64,
}

impl Buffer {
    pub fn new(cpu: i32, tid: i32) -> Self {
        Self { cpu, tid, ..Self::default() }
    }

    /// Reads the next operation, and returns its time.
    pub fn advance(&mut self, clock: Option<Clock>) -> Option<u64> {
        self.current = None;
        loop {
            let block = self.blocks.front()?;
            if let Some(operation) = self.reader.next(&block.bytes, &mut self.offset) {
                let own = clock.zip(operation.timestamp).map(|(clock, ticks)| clock.time(ticks));
                let time = own.unwrap_or(block.saved_at);
                self.current =
                    Some(TimedOperation { operation, time, has_own_time: own.is_some() });
                self.last_context = operation.tid.or(self.last_context);
                self.last_time = own.unwrap_or(self.last_time);
                return Some(time);
            }
            block.bytes.release();
            self.blocks.pop_front();
            self.offset = 0;
        }
    }
}
