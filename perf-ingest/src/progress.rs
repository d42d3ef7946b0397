//! Shows how much of a recording has been read.

use hists_core::ui::Ui;

/// The progress line, which is wiped when this is dropped.
pub struct Progress {
    total: u64,
    ui: Ui,
}

impl Progress {
    /// `total` is the recording's size in bytes. It is zero for a pipe, which shows no progress
    /// because its recorder uses the terminal.
    pub fn new(total: u64, ui: Ui) -> Self {
        Self { total, ui }
    }

    pub fn set(&mut self, activity: &'static str, bytes: u64) {
        if self.total > 0 {
            self.ui.show_progress(activity, Some((bytes, self.total)));
        }
    }

    pub fn finish(&mut self) {
        self.ui.clear_progress();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.finish();
    }
}
