//! The request to end a recording, which also wakes the thread that reads it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{EventfdFlags, eventfd};

/// Ends a recording, from any thread.
#[derive(Clone)]
pub struct Stopper(Arc<Shared>);

struct Shared {
    is_stopped: AtomicBool,
    alarm: OwnedFd,
}

impl Stopper {
    pub(crate) fn new() -> std::io::Result<Self> {
        let alarm = eventfd(0, EventfdFlags::CLOEXEC)?;
        Ok(Self(Arc::new(Shared { is_stopped: AtomicBool::new(false), alarm })))
    }

    /// Ends the recording. The records up to now still reach the sink.
    pub fn stop(&self) {
        self.0.is_stopped.store(true, Ordering::SeqCst);
        rustix::io::write(&self.0.alarm, &1_u64.to_ne_bytes()).ok();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.0.is_stopped.load(Ordering::SeqCst)
    }

    /// A file that becomes readable when the recording is stopped.
    pub(crate) fn alarm(&self) -> BorrowedFd<'_> {
        self.0.alarm.as_fd()
    }
}
