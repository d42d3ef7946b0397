//! How far the reading of a recording is.

use hists_core::model::Note;
use hists_core::stage::progress;

/// The line is wiped when this is dropped.
pub struct Progress {
    total: u64,
}

impl Progress {
    /// For a recording of `total` bytes. A pipe has none: its recorder has the terminal.
    pub fn new(total: u64) -> Self {
        Self { total }
    }

    pub fn set(&mut self, activity: &'static str, bytes: u64) {
        if self.total > 0 {
            progress::show(activity, Some((bytes, self.total)));
        }
    }

    pub fn finish(&mut self) {
        progress::clear();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Shows the notes of the input called `name`.
pub fn show_notes(name: &str, notes: &[Note]) {
    for note in notes {
        hists_core::stage::warn(format_args!("{name}: {}", note.text));
    }
}
