//! `perf-hists annotate`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::{Error, Result};

use crate::carry_out::carry_out;
use crate::inputs::{self, DEFAULT_PATH};
use crate::perf_options::Handling::{Ignored, Refused, Same};
use crate::perf_options::*;
use crate::stages::Stage;
use crate::syntax::{Syntax, Taken};

const SYNTAX: Syntax = Syntax {
    verb: "annotate",
    stages: &[
        (Stage::Annotate, Taken::AllBut("attach")),
        (Stage::Ingest, Taken::AllBut("")),
        (Stage::Collapse, Taken::AllBut("no-merge")),
        (Stage::Sort, Taken::AllBut("top")),
    ],
    last: Stage::Annotate,
    perf: &[READING, NAMING, ANNOTATING, PERF],
};

const PERF: &[PerfOption] = &[
    ("-i --input=", Same),
    ("-s --symbol=", Same),
    ("-C --cpu=", Same),
    ("-d --dsos=", Same),
    ("-n --show-nr-samples", Same),
    ("--code-with-type", Same),
    ("--data-type=?", Same),
    ("--demangle", Same),
    ("--group", Same),
    ("--percent-limit=", Same),
    ("--percent-type=", Same),
    ("--show-total-period", Same),
    ("--stdio", Same),
    ("--stdio-color=?", Same),
    ("--tui", Same),
    ("-l --print-line", Ignored),
    ("-m --modules", Ignored),
    ("-P --full-paths", Ignored),
    ("-q --quiet", Ignored),
    ("--skip-empty", Ignored),
    ("--skip-missing", Ignored),
    ("--gtk", NO_GTK),
    ("--insn-stat", Refused("--type-stat counts the samples without a type by their cause")),
    ("--itrace=?", Same),
    ("--type-stat", Same),
];

const USAGE: &str = "perf-hists annotate [OPTIONS] [FUNCTION]
       perf-hists annotate --diff [OPTIONS] OLD NEW [FUNCTION]";

const EXAMPLES: &str = "\
Examples:
  perf-hists annotate --stdio main
  perf-hists annotate -i app.data --top 3 -M intel
  perf-hists annotate --data-type=order
  perf-hists annotate --diff old.data new.data parse";

pub fn command() -> Command {
    let function = |id| Arg::new(id).value_name("FUNCTION").value_parser(value_parser!(OsString));
    Command::new(SYNTAX.verb)
        .about("Show a function's instructions and source lines with their cost")
        .after_help(EXAMPLES)
        .override_usage(USAGE)
        .arg(function("operands").num_args(1..).action(ArgAction::Append).help(
            "As a report names it [default: the hottest few]. With --diff, OLD and NEW come \
                 first: each a recording, a saved stream, or a folder of repeated runs",
        ))
        .arg(function("symbol").short('s').long("symbol").help("The same as FUNCTION"))
        .arg(inputs::option())
        .defer(|verb| SYNTAX.declare(verb))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    let mut paths = inputs::named(matches);
    let mut operands: Vec<&OsString> = matches.get_many("operands").into_iter().flatten().collect();
    if plan.annotate.diff && paths.is_empty() {
        paths = match operands.len() {
            2.. => operands.drain(..2).map(PathBuf::from).collect(),
            _ => vec![format!("{DEFAULT_PATH}.old").into(), DEFAULT_PATH.into()],
        };
    }
    operands.extend(matches.get_one::<OsString>("symbol"));
    if let [_, extra, ..] = operands[..] {
        return Err(Error::usage(format!(
            "`{}` is a second function; name one, in quotes if it has spaces, and recordings with -i",
            extra.display()
        )));
    }
    plan.inputs = inputs::or_default(paths)?;
    plan.annotate.symbol = operands.first().map(|name| name.display().to_string());
    // An instruction has no Children, and its thread makes no difference.
    plan.collapse.no_children = !plan.collapse.children;
    plan.collapse.sort.get_or_insert_with(|| "dso,symbol".into());
    carry_out(plan)
}
