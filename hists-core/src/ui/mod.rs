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

mod alike_notes;

use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use self::alike_notes::AlikeNotes;
use crate::locks::locked;
use crate::model::Note;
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
pub struct Ui {
    frontend: Arc<dyn Frontend>,
    /// The warnings that have been given so far.
    warned: Arc<Mutex<FxHashSet<String>>>,
    held_notes: Option<Arc<Mutex<AlikeNotes>>>,
}

impl Ui {
    /// A handle that passes everything to `frontend`.
    pub fn new(frontend: impl Frontend + 'static) -> Self {
        Self { frontend: Arc::new(frontend), warned: Arc::default(), held_notes: None }
    }

    /// Gives a warning, unless this handle or a clone of it has given the same one. A stage can
    /// therefore warn at each tick or for each key without repeating itself.
    pub fn warn(&self, text: impl fmt::Display) {
        let text = text.to_string();
        let is_new = locked(&self.warned).insert(text.clone());
        if is_new {
            self.frontend.warn(&text);
        }
    }

    /// Gives a line that belongs to the line before it, even if it has been given before.
    pub fn warn_again(&self, text: impl fmt::Display) {
        self.frontend.warn(&text.to_string());
    }

    /// Warns of the trust summary of the input called `name`, unless notes are being held.
    pub fn show_notes(&self, name: &str, notes: &[Note]) {
        for note in notes {
            match &self.held_notes {
                Some(held) => locked(held).add(name, note),
                None => self.warn(format_args!("{name}: {}", note.text)),
            }
        }
    }

    /// A handle for reading several inputs, which mostly have the same notes with other figures. It
    /// holds their notes until [`show_held_notes`](Self::show_held_notes).
    pub fn holding_notes(&self) -> Self {
        Self { held_notes: Some(Arc::default()), ..self.clone() }
    }

    /// Warns once of each held note, and names the inputs that have it.
    pub fn show_held_notes(&self) {
        let held = self.held_notes.as_ref().map(|held| std::mem::take(&mut *locked(held)));
        held.iter().flat_map(AlikeNotes::lines).for_each(|line| self.warn(line));
    }

    /// See [`Frontend::show_progress`].
    pub fn show_progress(&self, activity: &str, share: Option<(u64, u64)>) {
        self.frontend.show_progress(activity, share);
    }

    /// See [`Frontend::clear_progress`].
    pub fn clear_progress(&self) {
        self.frontend.clear_progress();
    }

    /// See [`Frontend::is_interrupted`].
    pub fn is_interrupted(&self) -> bool {
        self.frontend.is_interrupted()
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
