//! How a stage reaches its user: warnings, progress and Ctrl-C.
//!
//! A stage's library does not know who runs it, so its caller gives it a [`Ui`]. A binary passes
//! the terminal, which it gets from `stage::run`. Another program implements [`Frontend`]:
//!
//! ```
//! use std::sync::mpsc::{Sender, channel};
//!
//! use hists_core::ui::{Frontend, Ui};
//!
//! struct Log(Sender<String>);
//!
//! impl Frontend for Log {
//!     fn warn(&self, text: &str) {
//!         self.0.send(text.to_owned()).ok();
//!     }
//! }
//!
//! let (sender, warnings) = channel();
//! Ui::new(Log(sender)).warn("the profile has no samples");
//! assert_eq!(warnings.recv().unwrap(), "the profile has no samples");
//! ```

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use crate::text::printable;

/// What the caller of a stage implements. Any thread may call it.
pub trait Frontend: Send + Sync {
    /// Receives one warning. Names in it come from a profile, and may hold control characters.
    fn warn(&self, text: &str);

    /// Receives the current activity and, if they are known, the work done and the total.
    fn show_progress(&self, _activity: &str, _share: Option<(u64, u64)>) {}

    /// Is called when the activity has ended.
    fn clear_progress(&self) {}

    /// Whether the stage should stop reading, and finish on what it has. It is asked often.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// A shared handle to a [`Frontend`]. The default only prints warnings to standard error.
#[derive(Clone)]
pub struct Ui(Arc<dyn Frontend>);

impl Ui {
    /// A handle that passes everything to `frontend`.
    pub fn new(frontend: impl Frontend + 'static) -> Self {
        Self(Arc::new(frontend))
    }

    /// See [`Frontend::warn`].
    pub fn warn(&self, text: impl fmt::Display) {
        self.0.warn(&text.to_string());
    }

    /// See [`Frontend::show_progress`].
    pub fn show_progress(&self, activity: &str, share: Option<(u64, u64)>) {
        self.0.show_progress(activity, share);
    }

    /// See [`Frontend::clear_progress`].
    pub fn clear_progress(&self) {
        self.0.clear_progress();
    }

    /// See [`Frontend::is_interrupted`].
    pub fn is_interrupted(&self) -> bool {
        self.0.is_interrupted()
    }
}

impl Default for Ui {
    fn default() -> Self {
        Self::new(StandardError)
    }
}

impl fmt::Debug for Ui {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Ui").finish_non_exhaustive()
    }
}

struct StandardError;

impl Frontend for StandardError {
    fn warn(&self, text: &str) {
        // If standard error fails, there is nowhere to report that.
        _ = writeln!(io::stderr(), "{}", printable(text));
    }
}
