//! Warnings about what could not be matched between recordings.

use hists_core::engine::diff::PAIRING;
use hists_core::model::{Meta, Note};

/// Keeps a warning in the stream too, for the reader of a page, who never sees the terminal.
pub fn note(meta: &mut Meta, text: &str) {
    if let Some(run) = meta.runs.first_mut() {
        run.notes.push(Note { kind: PAIRING.into(), text: text.into(), severe: false });
    }
}
