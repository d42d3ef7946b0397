//! Passes records from the reader to the sink's thread, without a copy and without waiting for it.
//!
//! While the sink is busy, the reader goes on filling its own buffer. Only a backlog of many
//! megabytes makes it wait. The kernel's rings then overflow, and the loss is counted there.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TrySendError};

const LARGEST_BACKLOG: usize = 64 << 20;
/// A buffer that a backlog has made larger than this is not used again.
const LARGEST_SPARE: usize = 8 << 20;

pub struct Outbox {
    full: SyncSender<Vec<u8>>,
    spare: Receiver<Vec<u8>>,
    /// The inbox holds the only other reference.
    link: Arc<()>,
}

pub struct Inbox {
    full: Receiver<Vec<u8>>,
    spare: Sender<Vec<u8>>,
    _link: Arc<()>,
}

pub fn mailbox() -> (Outbox, Inbox) {
    let (full, spare, link) = (mpsc::sync_channel(1), mpsc::channel(), Arc::new(()));
    let inbox = Inbox { full: full.1, spare: spare.0, _link: Arc::clone(&link) };
    (Outbox { full: full.0, spare: spare.1, link }, inbox)
}

impl Outbox {
    /// Takes the records out of `records`, unless the sink is busy and they can wait.
    pub fn offer(&self, records: &mut Vec<u8>) {
        if records.len() >= LARGEST_BACKLOG {
            self.send(std::mem::take(records));
        } else if let Err(TrySendError::Full(kept)) = self.full.try_send(std::mem::take(records)) {
            *records = kept;
            return;
        }
        *records = self.spare.try_recv().unwrap_or_default();
    }

    pub fn send(&self, records: Vec<u8>) {
        // If the inbox is gone, nobody wants the records.
        self.full.send(records).ok();
    }

    pub fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.link) == 1
    }
}

impl Inbox {
    /// Passes on all records until the outbox is dropped, or `take` fails.
    pub fn for_each<E>(self, mut take: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        for mut records in &self.full {
            take(&records)?;
            if records.capacity() <= LARGEST_SPARE {
                records.clear();
                self.spare.send(records).ok();
            }
        }
        Ok(())
    }
}
