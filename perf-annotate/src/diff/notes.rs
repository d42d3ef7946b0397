//! The warnings about a function on the two sides of a diff.

use std::fmt;

use super::sides::Side;
use crate::listing::{Listing, SourceLine};

/// A warning with its remedy.
pub struct Note {
    /// The name of the side that it is about, unless it is about both or the text names the side.
    side: Option<String>,
    pub text: String,
}

impl Note {
    pub fn new(text: String) -> Self {
        Self { side: None, text }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.side {
            Some(side) => write!(out, "in {side}, {}", self.text),
            None => out.write_str(&self.text),
        }
    }
}

/// The notes of both sides. One that both have is given once.
pub fn of_sides(sides: &[Side; 2]) -> Vec<Note> {
    let mut notes: Vec<Note> = Vec::new();
    for Side { name, listing, .. } in sides {
        let Some(listing) = listing else {
            notes.push(Note::new(format!(
                "{name} has no samples of it: it is cold, inlined or absent there"
            )));
            continue;
        };
        let inlined = outer_function(listing).map(|outer_function| {
            format!(
                "it is inlined: this is the code of {outer_function}, with its own samples alone"
            )
        });
        for text in listing.notes.iter().cloned().chain(inlined) {
            match notes.iter_mut().find(|note| note.text == text) {
                Some(shared) => shared.side = None,
                None => notes.push(Note { side: Some(name.clone()), text }),
            }
        }
    }
    notes
}

/// The name of the function whose code the listing shows, if that is not the listing's own
/// function. Where one build inlines a function that the other build calls, a diff gives the
/// inlined function the addresses of the function that holds its code.
fn outer_function(listing: &Listing) -> Option<&str> {
    let is_own = |line: &SourceLine| line.function.as_deref() == Some(&listing.function.name);
    listing.instructions.iter().find_map(|instruction| {
        let (outermost, inlined) = instruction.source.as_ref()?.frames.split_last()?;
        outermost.function.as_deref().filter(|_| !is_own(outermost) && inlined.iter().any(is_own))
    })
}
