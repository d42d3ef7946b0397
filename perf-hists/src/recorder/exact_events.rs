//! The events of which every single one is recorded.
//!
//! A rate suits a clock or a hardware counter, which ticks steadily. Page faults and the like come
//! in bursts. Given a rate, the kernel answers a burst with a period of thousands, and a few samples
//! then carry the whole profile. Such events get a period of 1, as tracepoints have by default.

use std::ffi::OsString;

use super::words::value_positions;

const PAGE_FAULTS: [&str; 3] = ["page-faults", "faults", "minor-faults"];
const OTHER_SOFTWARE_EVENTS: [&str; 8] = [
    "major-faults",
    "context-switches",
    "cs",
    "cgroup-switches",
    "cpu-migrations",
    "migrations",
    "alignment-faults",
    "emulation-faults",
];
/// The letters that may follow an event's name and a colon.
const MODIFIERS: &str = "ukhIGHpPSDWe";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A clock or a hardware counter.
    Steady,
    /// Any event to which the user has given a rate or a period of its own.
    OwnRate,
    /// A program takes up to a million a second, at which no buffer holds their stack copies.
    PageFault,
    /// Another software event.
    Software,
    /// A tracepoint or a watchpoint. Its period is 1 unless `-F` or `-c` is given, and perf 6.1 lets
    /// it have no period of its own.
    Probe,
}

/// One event of `-e`, such as `cycles:u`, `sched:sched_switch` or `cpu/cycles,period=9/u`.
struct Event<'a> {
    name: &'a str,
    terms: &'a str,
    modifiers: &'a str,
}

impl<'a> Event<'a> {
    fn parse(text: &'a str) -> Self {
        if let Some((name, rest)) = text.split_once('/').filter(|_| !text.starts_with("mem:")) {
            let (terms, modifiers) = rest.split_once('/').unwrap_or((rest, ""));
            return Self { name, terms, modifiers };
        }
        let are_modifiers = |text: &str| text.chars().all(|letter| MODIFIERS.contains(letter));
        let (name, modifiers) =
            text.rsplit_once(':').filter(|(_, end)| are_modifiers(end)).unwrap_or((text, ""));
        Self { name, terms: "", modifiers }
    }

    fn kind(&self) -> Kind {
        match self.name {
            _ if self.terms.contains("period=") || self.terms.contains("freq=") => Kind::OwnRate,
            name if name.contains(':') => Kind::Probe,
            name if PAGE_FAULTS.contains(&name) => Kind::PageFault,
            name if OTHER_SOFTWARE_EVENTS.contains(&name) => Kind::Software,
            _ => Kind::Steady,
        }
    }
}

/// Replaces each event in a list such as `cycles,{faults,cs}:u` by what `change` makes of it.
fn map_events(list: &str, mut change: impl FnMut(&str) -> String) -> String {
    let (mut changed, mut rest) = (String::new(), list);
    while !rest.is_empty() {
        // A comma between an event's two slashes separates its terms.
        let mut is_in_terms = false;
        let length = rest.find(|letter| {
            is_in_terms ^= letter == '/' && !rest.starts_with("mem:");
            !is_in_terms && ",{}".contains(letter)
        });
        let (event, after) = rest.split_at(length.unwrap_or(rest.len()));
        // A group may have a name before its brace, and modifiers after it.
        let is_event = !event.is_empty() && !after.starts_with('{') && !changed.ends_with('}');
        changed += &if is_event { change(event) } else { event.to_owned() };
        let separator;
        (separator, rest) = after.split_at(after.len().min(1));
        changed += separator;
    }
    changed
}

/// The kind of each event that the options name.
pub fn kinds(options: &[OsString]) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for position in value_positions(options, 'e', "event") {
        map_events(&position.value(options).to_string_lossy(), |event| {
            kinds.push(Event::parse(event).kind());
            String::new()
        });
    }
    kinds
}

/// Gives a term, such as `period=1`, to each event of these `kinds`. A term overrides perf's options
/// for that event alone, and the user's own terms follow it, so that they override it in turn.
pub fn add_term(options: &mut [OsString], kinds: &[Kind], term: &str) {
    let with_term = |text: &str| match Event::parse(text) {
        event if !kinds.contains(&event.kind()) => text.to_owned(),
        Event { name, terms: "", modifiers } => format!("{name}/{term}/{modifiers}"),
        Event { name, terms, modifiers } => format!("{name}/{term},{terms}/{modifiers}"),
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
