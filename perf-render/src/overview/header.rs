//! The text of `--header`: the facts and the warnings of each run.

use hists_core::model::Profile;
use hists_core::text::printable;

/// The header's lines, without comment marks, escaped for a terminal.
pub fn lines(profile: &Profile) -> Vec<String> {
    let meta = &profile.meta;
    let mut lines = Vec::new();
    for (number, run) in (1..).zip(&meta.runs) {
        if meta.runs.len() > 1 {
            let side = meta
                .sides
                .get(run.side as usize)
                .map_or_else(String::new, |side| format!(", in {side}"));
            lines.push(format!("run {number} of {} : {}{side}", meta.runs.len(), run.label));
        }
        lines.extend(run.facts.iter().map(|(name, value)| format!("{name} : {value}")));
        lines.extend(run.notes.iter().map(|note| format!("warning : {}", note.text)));
    }
    lines.iter().map(|line| printable(line).into_owned()).collect()
}
