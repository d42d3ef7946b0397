//! `perf-hists diff`

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::report::Method;
use hists_core::{Error, Result};
use perf_render::Format;

use super::diff_record::Runs;
use super::report_options::{ANNOTATE_IN_REPORTS, apply_json_option, json_option};
use crate::carry_out::carry_out;
use crate::inputs::{self, DEFAULT_PATH, Input};
use crate::perf_options::Handling::{Called, Ignored, Refused, Same};
use crate::perf_options::*;
use crate::plan::Plan;
use crate::stages::Stage;
use crate::syntax::{Syntax, Taken};
use crate::{execute, pipeline};

const SYNTAX: Syntax = Syntax {
    verb: "diff",
    stages: &[
        (Stage::Ingest, Taken::AllBut("interval")),
        (Stage::Collapse, Taken::AllBut("diff decay zero")),
        (Stage::Sort, Taken::AllBut("")),
        (Stage::Render, Taken::AllBut("")),
        (Stage::Annotate, ANNOTATE_IN_REPORTS),
    ],
    last: Stage::Render,
    perf: &[READING, PERF],
};

const PERF: &[PerfOption] = &[
    ("-b --baseline-only", Same),
    ("-c --compute=", Same),
    ("-C --comms=", Same),
    ("-d --dsos=", Same),
    ("-o --order=", Same),
    ("-p --period", Called("show-total-period")),
    ("-q --quiet", Same),
    ("-s --sort=", Same),
    ("-S --symbols=", Same),
    ("-t --field-separator=", Same),
    ("--cpu=", Same),
    ("--kallsyms=", Same),
    ("--percentage=", Same),
    ("--pid=", Same),
    ("--tid=", Same),
    ("--time=", Same),
    ("-m --modules", Ignored),
    ("-F --formula", Refused("formulas are not printed; -p shows the periods that go into them")),
    ("--cycles-hist", Refused("blocks are not compared; `annotate --diff` compares instructions")),
    ("--stream", Refused("branch streams are not compared; -g compares call paths")),
];

const EXAMPLES: &str = "\
Examples:
  perf-hists diff old.data new.data
  perf-hists diff --old old.*.data --new new.*.data -g
  perf-hists diff --record 5 './app-old input' './app-new input' --max-regression 5";

const DEFAULT_FOLDER: &str = "perf.diff";

pub fn command() -> Command {
    let sides =
        Arg::new("sides").value_name("SIDE").num_args(1..).value_parser(value_parser!(PathBuf));
    let order = Arg::new("order").short('o').long("order").value_name("N|FILE");
    Command::new(SYNTAX.verb)
        .about("Show what changed between profiles, and whether it is more than noise")
        .after_help(EXAMPLES)
        .arg(sides.action(ArgAction::Append).help(
            "The baseline, then what to compare with it: each a recording, a saved stream, or \
                 a folder of repeated runs [default: perf.data.old perf.data]",
        ))
        .arg(order.value_parser(value_parser!(OsString)).help(
            "0 orders by the baseline, and 1 by the first comparison. Any other value is the \
             --output",
        ))
        .args([inputs::option().help("A side, as perf spells it; may be repeated"), json_option()])
        .args(options_for_runs())
        .defer(|verb| SYNTAX.declare(verb))
}

fn options_for_runs() -> [Arg; 5] {
    let side = |name, other| {
        let files = Arg::new(name).long(name).value_name("FILE").num_args(1..).requires(other);
        let files = files.action(ArgAction::Append).value_parser(value_parser!(PathBuf));
        files.conflicts_with_all(["sides", "input", "record"])
    };
    let record = Arg::new("record").long("record").value_name("N").requires("sides");
    let with = Arg::new("record-with").long("record-with").value_name("OPTIONS").requires("record");
    let save = Arg::new("save").long("save").value_name("FOLDER").requires("record");
    [
        side("old", "new").help("The runs of the baseline"),
        side("new", "old").help("The runs to compare with them"),
        (record.conflicts_with("input").value_parser(value_parser!(NonZeroU32)))
            .help("Each side is a shell command: record them in turn, N times each, and compare"),
        with.allow_hyphen_values(true).help("Options for `record`, as in '-e cycles -F 4999'"),
        save.value_parser(value_parser!(PathBuf))
            .help(format!("Where --record keeps each side's runs [default: {DEFAULT_FOLDER}]")),
    ]
    .map(|option| option.help_heading("Repeated runs"))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    plan.collapse.diff = true;
    matches.get_one("order").map_or(Ok(()), |order| apply_order(order, &mut plan))?;
    apply_json_option(matches, &mut plan);
    if let Some(&runs) = matches.get_one::<NonZeroU32>("record") {
        return record_and_compare(matches, runs.get(), plan);
    }
    plan.inputs = sides(matches)?;
    // A single input is a folded diff, which already holds both sides.
    plan.collapse.diff = plan.inputs.len() > 1;
    carry_out(plan)
}

fn sides(matches: &ArgMatches) -> Result<Vec<Input>> {
    if matches.contains_id("old") {
        return ["old", "new"]
            .map(|id| Input::of_runs(id, inputs::paths(matches, id)))
            .into_iter()
            .collect();
    }
    let mut sides = [inputs::named(matches), inputs::paths(matches, "sides")].concat();
    if sides.is_empty() {
        sides.push(DEFAULT_PATH.into());
    }
    if sides.len() == 1 && !inputs::is_folded_diff(&sides[0]) {
        // `perf record` moves the previous recording to this path.
        sides.insert(0, format!("{DEFAULT_PATH}.old").into());
    }
    inputs::or_default(sides)
}

fn record_and_compare(matches: &ArgMatches, rounds: u32, mut plan: Plan) -> Result<()> {
    let commands: Vec<OsString> =
        inputs::paths(matches, "sides").into_iter().map(Into::into).collect();
    if commands.len() < 2 {
        return Err(Error::usage(
            "--record needs two commands, each in quotes: './old x' './new x'",
        ));
    }
    let given = shlex::split(matches.get_one::<String>("record-with").map_or("", String::as_str));
    let given =
        given.ok_or_else(|| Error::usage("--record-with has a quote that is not closed"))?;
    // The commands' arguments may hold passwords, and any format but a table is made to be sent.
    let is_table = !plan.renders() || plan.render.format() == Format::Table;
    if plan.collapse.side_name.is_empty() && (is_table || plan.render.arguments) {
        plan.collapse.side_name = commands.iter().map(PathBuf::from).collect();
    }
    plan.sort.compute.get_or_insert(Method::Change);
    let folder = matches.get_one("save").cloned().unwrap_or_else(|| DEFAULT_FOLDER.into());
    let ingest = std::mem::take(&mut plan.ingest);
    let given = given.into_iter().map(OsString::from).collect();
    let runs = Runs::new(commands, rounds, folder, given, ingest)?;
    Stage::Ingest.check(&runs.ingest_command(), SYNTAX.verb)?;
    plan.inputs = runs.streams().into_iter().map(Input::of_future_stream).collect();
    // A mistake in an option must show before the recordings are made, not after.
    plan.complete()?;
    execute::check_output(&plan)?;
    if plan.is_only_printed {
        return Ok(writeln!(io::stdout(), "{}{}", runs.script(), pipeline::of(&plan))?);
    }
    runs.record()?;
    execute::run(plan)
}

/// `-o` is the order in `perf diff`, and the output in every other verb.
fn apply_order(value: &OsString, plan: &mut Plan) -> Result<()> {
    match value.to_str().and_then(|text| text.parse::<u32>().ok()) {
        None => plan.render.output = Some(value.into()),
        Some(0) => plan.sort.order_by.push("baseline".into()),
        Some(1) => plan.sort.is_order_given = true,
        Some(_) => {
            return Err(Error::usage(
                "--order takes 0 or 1; name the side to order by right after the baseline",
            ));
        }
    }
    Ok(())
}
