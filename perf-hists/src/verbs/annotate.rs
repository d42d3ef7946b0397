//! `perf-hists annotate`

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::Result;

use crate::inputs;
use crate::perf_options::Fate::{Harmless, Refused, Same};
use crate::perf_options::*;
use crate::stages::Stage;
use crate::syntax::Syntax;

const SYNTAX: Syntax = Syntax {
    verb: "annotate",
    stages: &[
        (Stage::Annotate, &["attach"]),
        (Stage::Ingest, &[]),
        (Stage::Collapse, &[]),
        (Stage::Sort, &["top"]),
    ],
    last: Stage::Annotate,
    perf: &[READING, NAMING, ANNOTATING, PERF],
};

const NO_DATA_TYPES: Fate =
    Refused("data types are not profiled; `report --mem-mode` names variables");

const PERF: &[PerfOption] = &[
    ("-i --input=", Same),
    ("-s --symbol=", Same),
    ("-C --cpu=", Same),
    ("-d --dsos=", Same),
    ("-n --show-nr-samples", Same),
    ("--demangle", Same),
    ("--group", Same),
    ("--percent-limit=", Same),
    ("--percent-type=", Same),
    ("--show-total-period", Same),
    ("--stdio", Same),
    ("--stdio-color=?", Same),
    ("--tui", Same),
    ("-l --print-line", Harmless),
    ("-m --modules", Harmless),
    ("-P --full-paths", Harmless),
    ("-q --quiet", Harmless),
    ("--skip-empty", Harmless),
    ("--skip-missing", Harmless),
    ("--data-type=?", NO_DATA_TYPES),
    ("--gtk", NO_GTK),
    ("--insn-stat", NO_DATA_TYPES),
    ("--itrace=?", NO_AUX_TRACES),
    ("--type-stat", NO_DATA_TYPES),
];

const EXAMPLES: &str = "\
Examples:
  perf-hists annotate --stdio main
  perf-hists annotate -i app.data --top 3 -M intel";

pub fn command() -> Command {
    let function = |id| Arg::new(id).value_name("FUNCTION").value_parser(value_parser!(OsString));
    SYNTAX.declare(
        Command::new(SYNTAX.verb)
            .about("Show a function's instructions and source lines with their cost")
            .after_help(EXAMPLES)
            .arg(function("function").help("As a report names it [default: the hottest few]"))
            .arg(
                function("symbol")
                    .short('s')
                    .long("symbol")
                    .conflicts_with("function")
                    .help("The same"),
            )
            .arg(inputs::option()),
    )
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    plan.inputs = inputs::or_default(inputs::named(matches))?;
    let function = matches.get_one::<OsString>("function").or(matches.get_one("symbol"));
    plan.annotate.operands.extend(function.cloned());
    // An instruction has no Children, and its thread makes no difference.
    if !plan.collapse.has("children") {
        plan.collapse.flag("no-children");
    }
    if !plan.collapse.has("sort") {
        plan.collapse.set("sort", "dso,symbol");
    }
    super::carry_out(plan)
}
