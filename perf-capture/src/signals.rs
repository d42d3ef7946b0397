//! SIGTERM ends a recording as Ctrl-C does, with all its records written.
//!
//! `kill`, `timeout` and service managers send it. A second one, or one that comes while nothing is
//! being recorded, ends the process at once.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::SIGTERM;
use signal_hook::flag;

static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Whether a SIGTERM has come during a recording.
pub fn is_terminated() -> bool {
    HAS_COME.load(SeqCst)
}

/// While this lives, the first SIGTERM only sets [`is_terminated`].
pub struct GentleTermination(());

impl GentleTermination {
    pub fn new() -> io::Result<Self> {
        IS_FATAL.store(is_terminated(), SeqCst);
        if !HAS_HANDLER.swap(true, SeqCst) {
            flag::register_conditional_default(SIGTERM, Arc::clone(&IS_FATAL))?;
            flag::register(SIGTERM, Arc::clone(&IS_FATAL))?;
            flag::register(SIGTERM, Arc::clone(&HAS_COME))?;
        }
        Ok(Self(()))
    }
}

impl Drop for GentleTermination {
    fn drop(&mut self) {
        IS_FATAL.store(true, SeqCst);
    }
}
