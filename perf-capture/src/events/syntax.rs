//! Splits perf's lists of events, and tells which events are recorded every single time.
//!
//! A rate suits a clock or a hardware counter, which ticks steadily. Page faults and the like come
//! in bursts. Given a rate, the kernel answers a burst with a period of thousands, and a few
//! samples then carry the whole profile. Such events get a period of 1, as tracepoints have by
//! default.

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

/// What decides an event's default rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A clock or a hardware counter.
    Steady,
    /// Any event to which the user has given a rate or a period of its own.
    OwnRate,
    /// A page fault. A program can take a million a second, which is too many for any buffer to
    /// hold a copy of the stack for each.
    PageFault,
    /// Another software event.
    Software,
    /// A tracepoint or a watchpoint. Its period is 1 unless `-F` or `-c` is given, and perf 6.1
    /// lets it have no period of its own.
    Probe,
}

/// One event of `-e`, such as `cycles:u`, `sched:sched_switch` or `cpu/cycles,period=9/u`.
#[derive(Clone, Copy)]
pub struct EventText<'a> {
    /// What comes before the terms and the modifiers.
    pub name: &'a str,
    /// What is between the slashes.
    pub terms: &'a str,
    /// The letters at the end.
    pub modifiers: &'a str,
}

impl<'a> EventText<'a> {
    /// Splits an event into its parts.
    pub fn parse(text: &'a str) -> Self {
        if let Some((name, rest)) = text.split_once('/').filter(|_| !text.starts_with("mem:")) {
            let (terms, modifiers) = rest.split_once('/').unwrap_or((rest, ""));
            return Self { name, terms, modifiers };
        }
        let are_modifiers = |text: &str| text.chars().all(|letter| MODIFIERS.contains(letter));
        let (name, modifiers) =
            text.rsplit_once(':').filter(|(_, end)| are_modifiers(end)).unwrap_or((text, ""));
        Self { name, terms: "", modifiers }
    }

    /// How the event is to be sampled.
    pub fn kind(&self) -> Kind {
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
pub fn map_events(list: &str, mut change: impl FnMut(&str) -> String) -> String {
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
