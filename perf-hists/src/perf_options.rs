//! What becomes of each of perf's options. A verb lists those that are its own, and those that
//! several have stand here.

use Fate::{Harmless, Refused, Same};

/// perf's spelling, as `-M --disassembler-style=`: an optional letter, the name, and `=` if it
/// takes a value or `=?` if it may.
pub type PerfOption = (&'static str, Fate);

#[derive(Clone, Copy, Debug)]
pub enum Fate {
    /// A stage, or the verb itself, has an option of this name.
    Same,
    /// A stage has it under another name.
    Called(&'static str),
    /// `perf record` takes it under this name.
    Recorder(&'static str),
    /// Nothing here depends on it. If a stage has an option of this name, that one is used.
    Harmless,
    /// It is not supported, for this reason. A stage's option of this name is used as above.
    Refused(&'static str),
}

/// The parts of a spelling.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub letter: Option<char>,
    pub name: &'static str,
    pub takes_value: bool,
    pub needs_value: bool,
}

impl Spelling {
    pub fn of(text: &'static str) -> Self {
        let (letter, long) = text.split_once("--").expect("every option has a name");
        Self {
            letter: letter.chars().nth(1),
            name: long.trim_end_matches(['=', '?']),
            takes_value: long.contains('='),
            needs_value: long.ends_with('='),
        }
    }
}

pub const NO_AUX_TRACES: Fate =
    Refused("AUX traces are not decoded; turn them into samples with `perf inject --itrace`");
pub const NO_RAW_RECORDS: Fate = Refused("records other than samples are not listed; use perf");
pub const NO_GTK: Fate = Refused("there is no GTK view; `-o report.html` writes a page");
pub const NO_GROUP_ORDER: Fate =
    Refused("a group is ordered by its leader; --no-group orders each event by itself");

/// Of every verb that reads a recording.
pub const READING: &[PerfOption] = &[
    ("-f --force", Harmless),
    ("-v --verbose", Harmless),
    ("-D --dump-raw-trace", NO_RAW_RECORDS),
    ("--symfs=", Same),
];

/// How names are found. We need no other program for it, and take a vmlinux only if it matches.
pub const NAMING: &[PerfOption] = &[
    ("-k --vmlinux=", Same),
    ("--ignore-vmlinux", Harmless),
    ("--demangle-kernel", Harmless),
    ("--addr2line=", Harmless),
];

pub const ANNOTATING: &[PerfOption] = &[
    ("-M --disassembler-style=", Same),
    ("--prefix=", Same),
    ("--prefix-strip=", Same),
    ("--source", Same),
    ("--asm-raw", Harmless),
    ("--objdump=", Harmless),
];

const NO_SWITCHES: Fate = Refused("events cannot switch others on or off; give --time");

/// Of the verbs that go through a recording sample by sample.
pub const SAMPLES: &[PerfOption] = &[
    ("--kallsyms=", Same),
    ("--max-stack=", Same),
    ("--switch-on=", NO_SWITCHES),
    ("--switch-off=", NO_SWITCHES),
    ("--show-on-off-events", Harmless),
    ("--stitch-lbr", Refused("LBR call stacks are not stitched; record with --call-graph dwarf")),
];
