//! What the stage shows on standard error: its progress, and the trust summary.

use hists_core::model::Note;
use hists_core::stage::progress;

/// The progress line, which is wiped when this is dropped.
pub struct Progress {
    total: u64,
}

impl Progress {
    /// `total` is the recording's size in bytes. It is zero for a pipe, which shows no progress
    /// because its recorder uses the terminal.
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
