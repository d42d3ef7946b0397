//! The headline and the warnings that the browser, HTML, SVG and Markdown show with a table.

use hists_core::engine::diff::{EMPTY_RUN, INLINING, PAIRING, SHORT_RUN};
use hists_core::model::{Meta, Note};
use hists_core::report::{Section, percent};

use crate::diff::comparison;

/// One line about a section: its samples, the share that is selected, and a diff's overall result.
pub fn headline(meta: &Meta, section: &Section) -> String {
    let samples = section.totals.iter().fold(0, |sum, total| total.samples.saturating_add(sum));
    let mut line = format!("{} samples of {}", thousands(samples), section.name);
    let (selected, total) = (section.selected[0].period, section.totals[0].period);
    if selected != total {
        line += &format!(", {:.2}% selected", percent(selected, total));
    }
    if let [baseline, others @ ..] = &meta.sides[..] {
        line += &format!(", {baseline} → {}", others.join(", "));
    }
    for (&compared, cost) in section.comparisons.iter().zip(&section.selected[1..]) {
        let (change, verdict) = (comparison::change(compared, cost), compared.verdict());
        line += &format!(", total {change} {verdict}");
    }
    line
}

/// The trust summary of all runs, without duplicates, and with the severe notes first. In a diff,
/// each note names its side.
pub fn notes(meta: &Meta) -> Vec<Note> {
    let with_side = |side: u32, note: &Note| {
        // The notes that the diff itself has made are worded for a diff.
        let is_of_diff = [EMPTY_RUN, SHORT_RUN, INLINING, PAIRING].contains(&note.kind.as_str());
        match meta.sides.get(side as usize).filter(|_| !is_of_diff) {
            Some(side) => Note { text: format!("{side}: {}", note.text), ..note.clone() },
            None => note.clone(),
        }
    };
    let mut seen = rustc_hash::FxHashSet::default();
    let all = meta.runs.iter().flat_map(|run| run.notes.iter().map(|it| with_side(run.side, it)));
    let mut notes = Vec::from_iter(all.filter(|note| seen.insert(note.text.clone())));
    notes.sort_by_key(|note| !note.severe);
    notes
}

/// A number like `1,234,567`.
pub fn thousands(number: u64) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

#[test]
fn digits_stand_in_threes() {
    let texts = [0, 999, 1000, 123_456, 1_234_567].map(thousands);
    assert_eq!(texts, ["0", "999", "1,000", "123,456", "1,234,567"]);
}
