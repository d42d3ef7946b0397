//! `perf-hists c2c`

use clap::{ArgMatches, Command};
use hists_core::Result;

use crate::carry_out::carry_out;
use crate::inputs;
use crate::perf_options::Handling::{Ignored, Refused, Same};
use crate::perf_options::*;
use crate::stages::Stage;
use crate::syntax::{Syntax, Taken};

/// The options of `perf-collapse` that ask for another kind of report. `-c` and `-d` are left to
/// what they mean in `perf c2c`.
const OTHER_REPORTS: &str = "c2c diff weight mem-mode branch-stack no-branch-stack branch-history \
    total-cycles no-trace comms dsos";

const SYNTAX: Syntax = Syntax {
    verb: "c2c",
    stages: &[
        (Stage::Ingest, Taken::AllBut("wall critical-path spans pair raw-trace")),
        (Stage::Collapse, Taken::AllBut(OTHER_REPORTS)),
        (Stage::Render, Taken::AllBut("")),
        (Stage::Sort, Taken::AllBut("")),
        (Stage::Annotate, Taken::Only("source")),
    ],
    last: Stage::Render,
    perf: &[PERF],
};

const PERF: &[PerfOption] = &[
    ("-i --input=", Same),
    ("-g --call-graph=?", Same),
    ("-k --vmlinux=", Same),
    ("--show-all", Same),
    ("--stdio", Same),
    ("-f --force", Ignored),
    ("-N --node-info", Ignored),
    ("-v --verbose", Ignored),
    ("--full-symbols", Ignored),
    ("-c --coalesce=", Refused("each offset is one row; -s dcacheline,offset,tid,sym splits it")),
    ("-d --display=", Refused("lines rank by all HITM; --order-by remote_hitm ranks by those")),
    ("-M --disassembler-style=", Ignored),
    ("--objdump=", Ignored),
    ("--source", Same),
    ("--stitch-lbr", NO_STITCHING),
    ("--double-cl", Refused("lines have 64 bytes")),
    ("--stats", Refused("there is no table of totals; `report -s access,mem` counts accesses")),
];

const EXAMPLES: &str = "\
Examples:
  perf c2c record -- ./app
  perf-hists c2c --stdio --top 10";

pub fn command() -> Command {
    Command::new(SYNTAX.verb)
        .about("Show the cache lines that cores contend for, and whether they share them falsely")
        .after_help(EXAMPLES)
        .args([inputs::operands(), inputs::option()])
        .defer(|verb| SYNTAX.declare(verb))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    plan.inputs = inputs::after_report(SYNTAX.verb, matches)?;
    plan.collapse.c2c = true;
    carry_out(plan)
}
