//! The legend and the notes of a flame graph.

use hists_core::model::Id;
use hists_core::report::{Method, Mode, percent};

use super::bars;
use super::data::Stacks;
use super::palette::{self, Swatch};

pub fn legend(stacks: &Stacks<'_>) -> Vec<Swatch> {
    if stacks.is_diff() {
        palette::legend_of_verdicts()
    } else if stacks.has_states() {
        palette::legend_of_states(|state| stacks.roots.iter().any(|it| it.state == Some(state)))
    } else {
        stacks.objects.legend(&stacks.frames.functions)
    }
}

/// Notes on what the graph's widths and colours mean, and on what the graph leaves out.
pub fn notes(stacks: &Stacks<'_>) -> Vec<String> {
    let (meta, query) = (&stacks.profile.meta, &stacks.report.query);
    let mut notes = Vec::new();
    if let [before, after, ..] = &meta.sides[..] {
        let cost = if query.has_children() { "Children" } else { "Self" };
        let judge = match stacks.report.layout.method {
            Some(Method::Change) => "the table's verdicts",
            _ => "the verdicts of `-c change`",
        };
        notes.push(format!(
            "Widths are of {after}. Colours are {judge} on each function's {cost}, against {before}."
        ));
        let gone = percent(bars::vanished(stacks), stacks.total(0));
        if gone > 0.0 {
            notes.push(format!("{gone:.2}% of {before} is in stacks that {after} lacks."));
        }
    } else if stacks.section.series.len() > 1 || query.mode == Mode::Branches {
        let event = &meta.series[stacks.section.series[0].index()].event;
        notes.push(format!("Widths are the periods of the samples of {event}."));
    }
    let is_by_object = !stacks.is_diff() && !stacks.has_states();
    if is_by_object && stacks.objects.mutes_libraries(&stacks.frames.functions) {
        notes.push("The program's own code is vivid; libraries and the kernel are muted.".into());
    }
    if stacks.profile.rows.rows.is_empty() {
        notes.push("The stream has no rows, from which a flame graph is drawn.".into());
    } else if stacks.is_prefiltered() {
        notes.push("Only what passed the filters is drawn; shares are of everything.".into());
    }
    notes
}
