//! `perf-hists script`

use clap::{ArgMatches, Command};
use hists_core::Result;
use perf_render::Format;

use crate::carry_out::carry_out;
use crate::inputs;
use crate::perf_options::Handling::{Ignored, Means, Refused, Same};
use crate::perf_options::*;
use crate::stages::Stage;
use crate::syntax::{Syntax, Taken};

const SYNTAX: Syntax = Syntax {
    verb: "script",
    stages: &[
        (
            Stage::Render,
            Taken::Only("format output fields ns reltime deltatime header header-only arguments"),
        ),
        (Stage::Ingest, Taken::AllBut("")),
        (Stage::Collapse, Taken::Only("comms dsos symbols pid tid cpu time where focus ignore")),
    ],
    last: Stage::Render,
    perf: &[READING, NAMING, SAMPLES, PERF],
};

const NO_SCRIPTS: Handling =
    Refused("no interpreter is built in; pipe `perf-ingest --json` to your script");
const NO_GUESTS: Handling = Refused("guests have no names");

const PERF: &[PerfOption] = &[
    ("-i --input=", Same),
    ("-c --comms=", Same),
    ("-C --cpu=", Same),
    ("-F --fields=", Same),
    ("-G --hide-call-graph", Same),
    ("-S --symbols=", Same),
    ("--deltatime", Same),
    ("--demangle", Same),
    ("--dsos=", Same),
    ("--full-source-path", Same),
    ("--header", Same),
    ("--header-only", Same),
    ("--inline", Same),
    ("--ns", Same),
    ("--pid=", Same),
    ("--reltime", Same),
    ("--tid=", Same),
    ("--time=", Same),
    ("-a --all-cpus", Ignored),
    ("-d --debug-mode", Ignored),
    ("-I --show-info", Ignored),
    ("--merge-callchains", Ignored),
    ("--show-kernel-path", Ignored),
    ("-g --gen-script=", NO_SCRIPTS),
    ("-l --list", NO_SCRIPTS),
    (
        "-L --Latency",
        Refused("the latency flags are not printed; -F +common_flags shows their bits"),
    ),
    ("-s --script=", NO_SCRIPTS),
    ("--addr-range=", Refused("-S takes names, and no addresses")),
    ("--call-ret-trace=?", NO_AUX_TRACES),
    ("--call-trace=?", NO_AUX_TRACES),
    ("--dlarg=", NO_SCRIPTS),
    ("--dlfilter=", NO_SCRIPTS),
    ("--dump-unsorted-raw-trace", NO_RAW_RECORDS),
    ("--graph-function=", NO_AUX_TRACES),
    ("--guest-code", NO_GUESTS),
    ("--guestkallsyms=", NO_GUESTS),
    ("--guestmodules=", NO_GUESTS),
    ("--guestmount=", NO_GUESTS),
    ("--guestvmlinux=", NO_GUESTS),
    ("--insn-trace=?", NO_AUX_TRACES),
    ("--itrace=?", Same),
    ("--list-dlfilters", NO_SCRIPTS),
    ("--max-blocks=", NO_AUX_TRACES),
    ("--per-event-dump", Refused("there is one output; choose an event with --where event=NAME")),
    ("--show-bpf-events", Means("records", "bpf")),
    ("--show-cgroup-events", Means("records", "cgroup")),
    ("--show-lost-events", Means("records", "lost")),
    ("--show-mmap-events", Means("records", "mmap")),
    ("--show-namespace-events", Means("records", "namespace")),
    ("--show-round-events", Means("records", "round")),
    ("--show-switch-events", Means("records", "switch")),
    ("--show-task-events", Means("records", "task")),
    ("--show-text-poke-events", Means("records", "text-poke")),
    ("--stop-bt=", Refused("stacks are not cut at a function; --max-stack cuts them at a depth")),
    ("--xed=?", NO_AUX_TRACES),
];

const EXAMPLES: &str = "\
-F takes comm, pid, tid, cpu, misc, time, period, event, trace, addr, weight, ins_lat, cgroup, ip,
sym, symoff, dso, dsoff, srcline, brstack, brstacksym, and any column. +FIELD adds one to the usual
ones, and -FIELD takes one away. After hw:, sw: or trace: a list is for those events alone.

Examples:
  perf-hists script -F +pid --time +1,+2 | stackcollapse-perf.pl
  perf-hists script -o samples.parquet";

pub fn command() -> Command {
    let flat = clap::Arg::new("hide-call-graph").short('G').long("hide-call-graph");
    Command::new(SYNTAX.verb)
        .about("Print each sample in time order, as perf script does, or export them")
        .after_help(EXAMPLES)
        .arg(flat.action(clap::ArgAction::SetTrue).help("Print the sampled frame, and no stack"))
        .arg(inputs::option())
        .defer(declare)
}

fn declare(verb: Command) -> Command {
    let fields = "What to print of each sample; see below";
    let format = "script, parquet or firefox [default: by the ending of --output, or else script]";
    SYNTAX
        .declare(verb)
        .mut_arg("fields", |option| option.help(fields).long_help(None))
        .mut_arg("format", |option| option.help(format).long_help(None))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    plan.inputs = inputs::or_default(inputs::named(matches))?;
    plan.collapse.no_merge = true;
    if matches.get_flag("hide-call-graph") {
        plan.render.call_graph = "none".parse().expect("perf-render knows this word");
    }
    if !plan.render.format().takes_samples() {
        plan.render.format.get_or_insert(Format::Script);
    }
    carry_out(plan)
}
