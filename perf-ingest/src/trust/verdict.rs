//! What becomes of a run's notes when it ends.

use hists_core::model::Note;
use hists_core::{Error, Result, stage};

/// Shows the notes of the input called `name`.
pub fn warn(name: &str, notes: &[Note]) {
    for note in notes {
        stage::warn(format_args!("{name}: {}", note.text));
    }
}

/// Trips the gate of `--strict` if a note is severe.
pub fn verdict(name: &str, notes: &[Note], strict: bool) -> Result<()> {
    let mut kinds: Vec<_> =
        notes.iter().filter(|note| note.severe).map(|note| &*note.kind).collect();
    kinds.dedup();
    if strict && !kinds.is_empty() {
        let text = format!("--strict: the profile is not to be trusted ({})", kinds.join(", "));
        return Err(Error::gate(text).at(name));
    }
    Ok(())
}
