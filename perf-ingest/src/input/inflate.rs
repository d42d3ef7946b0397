//! Decompresses the records of `perf record -z`, whose payloads together are one zstd frame.
//!
//! A single frame cannot be decompressed in parallel. If the whole file is available, a separate
//! thread finds the payloads and decompresses them while the workers decode earlier ones.

use std::io;
use std::sync::mpsc::{self, Receiver};

use hists_core::stage::IdleThread;
use zstd::stream::raw::{Decoder, Operation};

use super::Bytes;
use super::framing::Framing;
use crate::format::{Order, Record};

/// The most bytes that one step produces, however well the input is compressed.
const STEP_BYTES: usize = 1 << 20;
/// How far the thread may run ahead. This is about as much as is converted at a time, because a
/// payload mostly gives one block of half of `STEP_BYTES`.
const STEPS_AHEAD: usize = 64;

/// The next decompressed bytes, which may be empty. `None` means that the payload is used up.
type InflatedBlock = io::Result<Option<Vec<u8>>>;

pub enum Inflater {
    OnDemand(ZstdFrame),
    /// Another thread decompresses ahead, and sends the result of each step.
    Ahead {
        steps: Receiver<InflatedBlock>,
        has_payload: bool,
    },
}

impl Inflater {
    /// Starts with the `first` payload. `later` has the records after it, or is `None` for a pipe.
    pub fn new(first: Bytes, later: Option<Bytes>, order: Order) -> io::Result<Self> {
        let mut frame = ZstdFrame::new(first)?;
        let later = later.filter(|_| rayon::current_num_threads() > 1);
        let ahead = later.and_then(|later| Some((later, IdleThread::start("inflate").ok()?)));
        let Some((mut later, thread)) = ahead else { return Ok(Self::OnDemand(frame)) };
        let (sender, steps) = mpsc::sync_channel(STEPS_AHEAD);
        thread.run(move || {
            loop {
                let step = frame.step();
                let (failed, is_used_up) = (step.is_err(), matches!(step, Ok(None)));
                if sender.send(step).is_err() || failed {
                    return;
                }
                if is_used_up {
                    let Some(payload) = next_payload(&mut later, order) else { return };
                    frame.payload = payload;
                }
            }
        });
        Ok(Self::Ahead { steps, has_payload: true })
    }

    /// Supplies the next payload, once [`step`](Self::step) has used up the last.
    pub fn supply(&mut self, payload: Bytes) {
        match self {
            Self::OnDemand(frame) => frame.payload = payload,
            Self::Ahead { has_payload, .. } => *has_payload = true,
        }
    }

    pub fn step(&mut self) -> InflatedBlock {
        match self {
            Self::OnDemand(frame) => frame.step(),
            Self::Ahead { has_payload: false, .. } => Ok(None),
            Self::Ahead { steps, has_payload } => {
                let block = steps.recv().map_err(io::Error::other)??;
                *has_payload = block.is_some();
                Ok(block)
            }
        }
    }
}

/// Skips records as the scanner does, and returns the payload of the next compressed record.
fn next_payload(bytes: &mut Bytes, order: Order) -> Option<Bytes> {
    loop {
        let record = Record::first(bytes, order).ok()??;
        let (size, framing) = (record.size(), Framing::of(&record));
        let record = bytes.slice(0..size);
        bytes.advance(size);
        match framing {
            Some(Framing::Compressed(range)) => return Some(record.slice(range)),
            Some(Framing::BrokenCompression) => return None,
            Some(Framing::Payload(length)) => _ = bytes.advance(length.try_into().ok()?),
            Some(Framing::Plain) | None => {}
        }
    }
}

pub struct ZstdFrame {
    decoder: Decoder<'static>,
    payload: Bytes,
    output: Vec<u8>,
    may_hold_more: bool,
}

impl ZstdFrame {
    fn new(payload: Bytes) -> io::Result<Self> {
        Ok(Self {
            decoder: Decoder::new()?,
            payload,
            output: vec![0; STEP_BYTES],
            may_hold_more: false,
        })
    }

    fn step(&mut self) -> InflatedBlock {
        if self.payload.is_empty() && !self.may_hold_more {
            return Ok(None);
        }
        let status = self.decoder.run_on_buffers(&self.payload, &mut self.output)?;
        self.payload.advance(status.bytes_read);
        self.may_hold_more = status.bytes_written == STEP_BYTES;
        Ok(Some(self.output[..status.bytes_written].to_vec()))
    }
}
