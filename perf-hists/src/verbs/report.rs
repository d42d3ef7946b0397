//! `perf-hists report`

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::Result;

use super::report_options::{ANNOTATE_IN_REPORTS, apply_json_option, json_option};
use crate::carry_out::carry_out;
use crate::inputs;
use crate::perf_options::Handling::{Called, Ignored, Means, Same};
use crate::perf_options::*;
use crate::stages::Stage;
use crate::syntax::{Syntax, Taken};

pub(super) const SYNTAX: Syntax = Syntax {
    verb: "report",
    stages: &[
        (Stage::Ingest, Taken::AllBut("")),
        (Stage::Collapse, Taken::AllBut("")),
        (Stage::Render, Taken::AllBut("")),
        (Stage::Sort, Taken::AllBut("")),
        (Stage::Annotate, ANNOTATE_IN_REPORTS),
    ],
    last: Stage::Render,
    perf: &[READING, NAMING, ANNOTATING, SAMPLES, PERF],
};

const PERF: &[PerfOption] = &[
    ("-i --input=", Same),
    ("-b --branch-stack", Same),
    ("-c --comms=", Same),
    ("-C --cpu=", Same),
    ("-d --dsos=", Same),
    ("-F --fields=", Same),
    ("-g --call-graph=?", Same),
    ("-G --inverted", Same),
    ("-H --hierarchy", Same),
    ("-n --show-nr-samples", Same),
    ("-p --parent=", Same),
    ("-q --quiet", Same),
    ("-s --sort=", Same),
    ("-S --symbols=", Same),
    ("-t --field-separator=", Same),
    ("-U --hide-unresolved", Same),
    ("-w --column-widths=", Same),
    ("-x --exclude-other", Same),
    ("--children", Same),
    ("--demangle", Same),
    ("--full-source-path", Same),
    ("--group", Same),
    ("--header", Same),
    ("--header-only", Same),
    ("--ignore-callees=", Same),
    ("--inline", Same),
    ("--mem-mode", Same),
    ("--percent-limit=", Same),
    ("--percent-type=", Same),
    ("--percentage=", Same),
    ("--pid=", Same),
    ("--show-cpu-utilization", Same),
    ("--showcpuutilization", Called("show-cpu-utilization")),
    ("--show-total-period", Same),
    ("--stdio", Same),
    ("--stdio-color=?", Same),
    ("--symbol-filter=", Same),
    ("--tid=", Same),
    ("--time=", Same),
    ("--time-quantum=", Same),
    ("--tui", Same),
    ("-I --show-info", Ignored),
    ("-m --modules", Ignored),
    ("--disable-order", Ignored),
    ("--ns", Same),
    ("--pretty=", Ignored),
    ("--samples=", Ignored),
    ("--skip-empty", Ignored),
    ("-T --threads", Means("listing", "threads")),
    ("--latency", Same),
    ("--parallelism=", Same),
    ("--branch-history", Same),
    ("--group-sort-idx=", Same),
    ("--gtk", NO_GTK),
    ("--itrace=?", Same),
    ("--mmaps", Means("listing", "mmaps")),
    ("--raw-trace", Same),
    ("--show-ref-call-graph", Same),
    ("--socket-filter=", Means("where", "socket=")),
    ("--stats", Means("listing", "stats")),
    ("--tasks", Means("listing", "tasks")),
    ("--total-cycles", Same),
];

const EXAMPLES: &str = "\
Examples:
  perf-hists report --stdio --no-children -s sym,srcline --top 10
  perf-hists report -i a.data -i b.data -o report.html";

pub fn command() -> Command {
    let operand = Arg::new("operand").value_name("TEXT").value_parser(value_parser!(PathBuf));
    Command::new(SYNTAX.verb)
        .about(
            "Show where the time goes: a browser, tables, an HTML report, a flame graph or an \
                export",
        )
        .after_help(EXAMPLES)
        .arg(operand.help(
            "A recording or a folder of recordings to read, as with -i. Any other text is taken \
             for --symbol-filter",
        ))
        .args([inputs::option(), json_option()])
        .defer(|verb| SYNTAX.declare(verb))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let (mut plan, mut paths) = (SYNTAX.plan(matches)?, inputs::named(matches));
    match matches.get_one::<PathBuf>("operand") {
        Some(path) if inputs::seems_meant_as_input(path) => paths.push(path.clone()),
        Some(text) => plan.sort.symbol_filter = Some(text.display().to_string()),
        None => {}
    }
    plan.inputs = inputs::or_default(paths)?;
    apply_json_option(matches, &mut plan);
    carry_out(plan)
}
