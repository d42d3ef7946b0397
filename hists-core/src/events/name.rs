//! The parts of an event's name, such as `cycles:uP`, `cpu_core/cycles/P` or `cs/period=1/k`.

use super::levels::Levels;

/// The start of `cpu_core`, `cpu_atom` and `cpu_lowpower`.
pub const INTEL_HYBRID: &str = "cpu_";
/// The starts of the names of PMUs that cover one kind of core.
const CORE_KINDS: [&str; 5] = [INTEL_HYBRID, "armv7_", "armv8_", "armv9_", "apple_"];
/// The PMUs that an event belongs to if its name gives none.
const DEFAULT_PMUS: [&str; 2] = ["cpu", "software"];
const MODIFIERS: &str = "ukhIGHpPSDWebRX";
/// Terms that say how samples are taken, and not what is counted.
const SAMPLING_TERMS: [&str; 11] = [
    "period",
    "freq",
    "call-graph",
    "stack-size",
    "max-stack",
    "branch_type",
    "time",
    "inherit",
    "no-inherit",
    "overwrite",
    "no-overwrite",
];
/// perf's other names for the kernel's generic events.
const ALIASES: [(&str, &str); 7] = [
    ("cpu-cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("idle-cycles-frontend", "stalled-cycles-frontend"),
    ("idle-cycles-backend", "stalled-cycles-backend"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
];

pub struct Name {
    /// The counter's canonical name, which all its spellings share.
    pub counter: String,
    pub levels: Levels,
    pub core_kind: Option<String>,
    /// The name without the kind of core: `cycles:P` for `cpu_atom/cycles/P`.
    pub on_all_cores: String,
}

impl Name {
    /// A name that is taken as a whole, because it cannot be split into parts.
    pub fn opaque(event: &str) -> Self {
        let (counter, on_all_cores) = (event.to_owned(), event.to_owned());
        Self { counter, levels: Levels::ALL, core_kind: None, on_all_cores }
    }

    pub fn parse(event: &str) -> Self {
        let mut modifiers = String::new();
        let (mut terms, mut core_kind) = (vec![event], None);
        if let Some((head, rest)) = event.split_once('/') {
            let Some((body, tail)) = rest.rsplit_once('/') else { return Self::opaque(event) };
            modifiers.push_str(tail.trim_start_matches(':'));
            if !are_modifiers(&modifiers) {
                return Self::opaque(event);
            }
            // A vendor's event such as `cpu_clk_unhalted.thread` may also come before the slash,
            // and starts like the name of a PMU.
            let is_core_kind =
                CORE_KINDS.iter().any(|it| head.starts_with(it)) && !head.contains('.');
            core_kind = is_core_kind.then(|| head.to_owned());
            let is_implied = is_core_kind || DEFAULT_PMUS.contains(&head);
            terms = (!is_implied).then_some(head).into_iter().chain(body.split(',')).collect();
        }
        terms.retain(|term| {
            let key = term.split_once('=').map_or(*term, |(key, _)| key);
            !term.is_empty() && !SAMPLING_TERMS.contains(&key)
        });
        let Some(first) = terms.first_mut() else { return Self::opaque(event) };
        while let Some((rest, letters)) = first.rsplit_once(':')
            && are_modifiers(letters)
            && !is_probe_group(rest)
        {
            modifiers.insert_str(0, letters);
            *first = rest;
        }
        let spelled = terms.join(",");
        let on_all_cores = match (&core_kind, modifiers.as_str()) {
            (None, _) => event.to_owned(),
            (Some(_), "") => spelled.clone(),
            (Some(_), _) => format!("{spelled}:{modifiers}"),
        };
        Self { counter: canonical(spelled), levels: levels(&modifiers), core_kind, on_all_cores }
    }
}

fn are_modifiers(letters: &str) -> bool {
    letters.chars().all(|letter| MODIFIERS.contains(letter))
}

/// A probe is named after a function, and a function such as `keep` reads like modifiers.
fn is_probe_group(text: &str) -> bool {
    !text.contains(':') && ["probe", "sdt_"].iter().any(|start| text.starts_with(start))
}

fn canonical(counter: String) -> String {
    // Only the names of tracepoints and probes are case-sensitive.
    let counter = if counter.contains(':') { counter } else { counter.to_lowercase() };
    ALIASES.iter().find(|(alias, _)| *alias == counter).map_or(counter, |it| it.1.to_owned())
}

fn levels(modifiers: &str) -> Levels {
    let has = |letter| modifiers.contains(letter);
    let is_restricted = has('u') || has('k') || has('h');
    Levels {
        user: has('u') || !is_restricted,
        kernel: has('k') || !is_restricted,
        host: has('H') || !has('G'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(event: &str) -> (String, Levels) {
        let name = Name::parse(event);
        (name.counter, name.levels)
    }

    #[test]
    fn spellings_of_one_event_count_the_same() {
        for (a, b) in [
            ("cycles:P", "cpu/cycles/P"),
            ("cycles", "cpu-cycles:pppH"),
            ("cycles:Pu", "cpu/cpu-cycles,period=1000/u"),
            ("cycles:ppp:u", "cpu_core/cycles:ppp/u"),
            ("cs:k", "context-switches/call-graph=no/k"),
            ("INST_RETIRED.ANY", "cpu/inst_retired.any/"),
            ("cpu_clk_unhalted.thread", "cpu_clk_unhalted.thread/freq=99/"),
            ("sched:sched_switch", "sched:sched_switch/period=1/"),
        ] {
            assert_eq!(counts(a), counts(b), "{a} {b}");
        }
    }

    #[test]
    fn different_events_do_not() {
        for (a, b) in [
            ("cycles:u", "cycles:k"),
            ("cycles", "cpu/cycles/u"),
            ("cycles", "cycles:G"),
            ("cycles", "arm_dsu_0/cycles/"),
            ("cpu/mem-loads,ldlat=3/", "cpu/mem-loads,ldlat=30/"),
            ("probe_app:keep", "probe_app:peek"),
            ("sched:sched_switch", "sched:sched_waking"),
        ] {
            assert_ne!(counts(a), counts(b), "{a} {b}");
        }
    }

    #[test]
    fn a_name_loses_its_kind_of_core() {
        for event in ["cpu_atom/cycles/P", "cpu_core/cycles:P/", "armv8_cortex_a53/cycles/P"] {
            assert_eq!(Name::parse(event).on_all_cores, "cycles:P");
        }
    }
}
