//! Finds the kinds of the events in perf's options, and gives each kind the terms that it needs.

use std::ffi::OsString;

pub use perf_capture::events::Kind;
use perf_capture::events::{EventText, map_events};

use super::words::value_positions;

/// The kind of each event that the options name.
pub fn kinds(options: &[OsString]) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for position in value_positions(options, 'e', "event") {
        map_events(&position.value(options).to_string_lossy(), |event| {
            kinds.push(EventText::parse(event).kind());
            String::new()
        });
    }
    kinds
}

/// Gives a term, such as `period=1`, to each event of these `kinds`. A term overrides perf's
/// options for that event alone, and the user's own terms follow it, so that they override it in
/// turn.
pub fn add_term(options: &mut [OsString], kinds: &[Kind], term: &str) {
    let with_term = |text: &str| match EventText::parse(text) {
        event if !kinds.contains(&event.kind()) => text.to_owned(),
        EventText { name, terms: "", modifiers } => format!("{name}/{term}/{modifiers}"),
        EventText { name, terms, modifiers } => format!("{name}/{term},{terms}/{modifiers}"),
    };
    for position in value_positions(options, 'e', "event") {
        let word = options[position.word].to_string_lossy();
        let (option, list) = word.split_at(position.start);
        options[position.word] = format!("{option}{}", map_events(list, with_term)).into();
    }
}

#[cfg(test)]
mod tests {
    use super::super::words::split;
    use super::*;

    #[test]
    fn events_are_told_apart_in_lists_and_groups() {
        use Kind::*;
        let line = "-e {cycles:u,cpu/event=1,umask=2/p}:S,faults:u --event=mem:0x10/8:w,a:b -ecs";
        assert_eq!(kinds(&split(line)), [Steady, Steady, PageFault, Probe, Probe, Software]);
    }

    #[test]
    fn a_period_joins_the_terms_and_modifiers_that_are_there() {
        let mut options = split("-e cycles:u,g{faults:u,cs/call-graph=no/}:k -ecs/period=9/ ls");
        add_term(&mut options, &[Kind::PageFault, Kind::Software], "period=1");
        let expected = "-e cycles:u,g{faults/period=1/u,cs/period=1,call-graph=no/}:k \
                        -ecs/period=9/ ls";
        assert_eq!(options, split(expected));
    }
}
