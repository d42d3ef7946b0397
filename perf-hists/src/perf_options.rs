//! How each of perf's options is handled. A verb lists its own options, and this module lists the
//! options that several verbs share.

use Handling::{Ignored, Refused, Same};

/// perf's spelling, as `-M --disassembler-style=`: an optional letter, the name, and `=` if it
/// takes a value or `=?` if it may.
pub type PerfOption = (&'static str, Handling);

#[derive(Clone, Copy, Debug)]
pub enum Handling {
    /// A stage, or the verb itself, has an option of this name.
    Same,
    /// A stage has the option under this other name.
    Called(&'static str),
    /// A stage has an option of this name, whose value is this text and then the value given.
    Means(&'static str, &'static str),
    /// The option is passed to `perf record` under this name.
    Recorder(&'static str),
    /// The option is accepted and ignored, unless a stage has an option of this name.
    Ignored,
    /// The option is refused for this reason, unless a stage has an option of this name.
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

pub const NO_AUX_TRACES: Handling =
    Refused("traces of every instruction are not decoded; use perf");
pub const NO_RAW_RECORDS: Handling =
    Refused("bytes are not dumped; `script --show-task-events` and its like list the records");
pub const NO_STITCHING: Handling =
    Refused("LBR call stacks are not stitched; record with --call-graph dwarf");
pub const NO_GTK: Handling = Refused("there is no GTK view; `-o report.html` writes a page");

/// The options of every verb that reads a recording.
pub const READING: &[PerfOption] = &[
    ("-f --force", Ignored),
    ("-v --verbose", Ignored),
    ("-D --dump-raw-trace", NO_RAW_RECORDS),
    ("--symfs=", Same),
];

/// The options for symbolisation. The stages need no addr2line, and use a vmlinux only if it
/// matches.
pub const NAMING: &[PerfOption] = &[
    ("-k --vmlinux=", Same),
    ("--ignore-vmlinux", Ignored),
    ("--demangle-kernel", Ignored),
    ("--addr2line=", Ignored),
    ("--addr2line-style=", Ignored),
    ("--unwind-style=", Ignored),
];

pub const ANNOTATING: &[PerfOption] = &[
    ("-M --disassembler-style=", Same),
    ("--prefix=", Same),
    ("--prefix-strip=", Same),
    ("--source", Same),
    ("--asm-raw", Same),
    ("--objdump=", Ignored),
];

/// The options of the verbs that go through a recording sample by sample.
pub const SAMPLES: &[PerfOption] = &[
    ("--kallsyms=", Same),
    ("--max-stack=", Same),
    ("--switch-on=", Same),
    ("--switch-off=", Same),
    ("--show-on-off-events", Same),
    ("--stitch-lbr", NO_STITCHING),
];
