//! The argument of `-F` for perf script's text: which parts each kind of event prints.

use hists_core::{Error, Result};

/// The parts of a line. They are always printed in this order, whatever the order in `-F`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Comm,
    Pid,
    Tid,
    Cpu,
    Misc,
    Time,
    Period,
    Event,
    Trace,
    Addr,
    Weight,
    InsLat,
    Cgroup,
    Ip,
    Sym,
    SymOff,
    Dso,
    DsoOff,
    SrcLine,
    BrStack,
    BrStackSym,
}

use Part::*;

const NAMES: [(&str, Part); 21] = [
    ("comm", Comm),
    ("pid", Pid),
    ("tid", Tid),
    ("cpu", Cpu),
    ("misc", Misc),
    ("time", Time),
    ("period", Period),
    ("event", Event),
    ("trace", Trace),
    ("addr", Addr),
    ("weight", Weight),
    ("ins_lat", InsLat),
    ("cgroup", Cgroup),
    ("ip", Ip),
    ("sym", Sym),
    ("symoff", SymOff),
    ("dso", Dso),
    ("dsoff", DsoOff),
    ("srcline", SrcLine),
    ("brstack", BrStack),
    ("brstacksym", BrStackSym),
];

pub fn part_names() -> impl Iterator<Item = &'static str> {
    NAMES.into_iter().map(|(name, _)| name)
}

pub fn is_part(name: &str) -> bool {
    NAMES.iter().any(|(known, _)| *known == name)
}

/// perf's fields for which a stream has no data.
const LACKING: &str = "iregs uregs flags data_src bpf-output brstackinsn brstackinsnlen brstackdisasm \
    brstackoff callindent insn disasm insnlen synth phys_addr metric srccode ipc tod machine_pid vcpu \
    retire_lat brcntr";

const SOFTWARE_EVENTS: &str = "cpu-clock task-clock page-faults faults context-switches cs \
    cpu-migrations migrations minor-faults major-faults alignment-faults emulation-faults \
    cgroup-switches dummy bpf-output";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts(u32);

impl Parts {
    pub const FRAME: Self = Self::of(&[Ip, Sym, SymOff, Dso]);

    const fn of(parts: &[Part]) -> Self {
        match parts {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    #[inline]
    pub fn has(self, part: Part) -> bool {
        self.0 >> part as u32 & 1 != 0
    }

    /// Keeps only the parts that affect the text of a frame.
    pub fn of_frames(self) -> Self {
        Self(self.0 & (Self::FRAME.0 | Self::of(&[DsoOff, SrcLine]).0))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Hardware,
    Software,
    Tracepoint,
}

impl EventKind {
    /// The kind of an event that has no payload.
    pub fn of_counter(event: &str) -> Self {
        let name = event.split([':', '/']).next().unwrap_or(event);
        let is_software = SOFTWARE_EVENTS.split_whitespace().any(|known| known == name);
        if is_software { Self::Software } else { Self::Hardware }
    }
}

/// How `-F` changes the default parts for one kind of event.
#[derive(Clone, Copy, Default)]
struct Choice {
    replaces: bool,
    added: Parts,
    removed: Parts,
}

#[derive(Default)]
pub struct FieldChoices {
    /// Indexed by [`EventKind`].
    choices: [Choice; 3],
    /// The names that are not fields of perf script, and so may be columns of the stream.
    pub columns: Vec<String>,
}

impl FieldChoices {
    /// `text` has one of perf's `-F` arguments, or several with a space between them.
    pub fn parse(text: &str) -> Result<Self> {
        let mut fields = Self::default();
        for list in text.replace(", ", ",").split_whitespace() {
            let (kinds, list) = match list.split_once(':') {
                None => (0..3, list),
                Some(("hw" | "raw", list)) => (0..1, list),
                Some(("sw", list)) => (1..2, list),
                Some(("trace", list)) => (2..3, list),
                Some((other, _)) => {
                    return Err(Error::usage(format!("-F: `{other}` is not hw, raw, sw or trace")));
                }
            };
            if !list.starts_with(['+', '-']) {
                fields.choices[kinds.clone()].fill(Choice { replaces: true, ..Choice::default() });
            }
            for word in list.split(',').filter(|word| !word.is_empty()) {
                let name = word.trim_start_matches(['+', '-']);
                match NAMES.iter().find(|(known, _)| *known == name) {
                    Some(&(_, part)) => {
                        let choices = fields.choices[kinds.clone()].iter_mut();
                        choices.for_each(|choice| choice.set(part, !word.starts_with('-')));
                    }
                    None if word.starts_with('-') => {}
                    None if LACKING.split_whitespace().any(|known| known == name) => {
                        return Err(Error::usage(format!(
                            "-F: perf's field `{name}` is not supported; use perf script for it"
                        )));
                    }
                    None => fields.columns.push(name.to_owned()),
                }
            }
        }
        Ok(fields)
    }

    /// The parts to print for an event. As in perf, a tracepoint by default prints its payload
    /// instead of a period, and prints frames only if it has stacks.
    pub fn parts(&self, kind: EventKind, has_stacks: bool) -> Parts {
        let Choice { replaces, added, removed } = self.choices[kind as usize];
        let usual = Parts::of(&[Comm, Tid, Cpu, Time, Event]).0
            | match kind {
                EventKind::Tracepoint if has_stacks => Parts::of(&[Trace]).0 | Parts::FRAME.0,
                EventKind::Tracepoint => Parts::of(&[Trace]).0,
                _ => Parts::of(&[Period]).0 | Parts::FRAME.0,
            };
        Parts((if replaces { 0 } else { usual } | added.0) & !removed.0)
    }

    /// Whether the user named a part for any kind of event.
    pub fn names(&self, part: Part) -> bool {
        self.choices.iter().any(|choice| choice.added.has(part))
    }
}

impl Choice {
    fn set(&mut self, part: Part, is_shown: bool) {
        let bit = Parts::of(&[part]).0;
        let (gains, loses) = if is_shown {
            (&mut self.added, &mut self.removed)
        } else {
            (&mut self.removed, &mut self.added)
        };
        (gains.0, loses.0) = (gains.0 | bit, loses.0 & !bit);
    }
}
