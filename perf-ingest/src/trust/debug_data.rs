//! The notes on failed downloads and on missing debug data.

use hists_core::model::Note;
use hists_symbols::Debuginfod;

use crate::machine::Dsos;

/// At most this many objects get a line about their missing inlined functions.
const LISTED_OBJECTS: usize = 5;

/// What has gone wrong with downloads and debug data. Missing names have their own lines.
pub fn debug_data_notes(dsos: &Dsos) -> Vec<Note> {
    let note = |kind: &str, text| Note { kind: kind.into(), text, severe: false };
    let warnings = dsos.finder().debuginfod().map(Debuginfod::warnings).unwrap_or_default();
    let mut notes = Vec::from_iter(warnings.into_iter().map(|text| note("debuginfod", text)));
    let missing = dsos.open_binaries().into_iter().filter_map(|(dso, binary)| {
        let cause = binary.missing_inlines()?;
        Some(format!("inlined functions are missing in {}: {cause}", dso.title()))
    });
    let mut lines = Vec::from_iter(missing);
    lines.dedup();
    if lines.len() > LISTED_OBJECTS + 1 {
        let more = lines.drain(LISTED_OBJECTS..).count();
        lines.push(format!("inlined functions are missing in {more} more objects"));
    }
    notes.extend(lines.into_iter().map(|text| note("inlines", text)));
    notes
}
