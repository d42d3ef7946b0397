//! `perf-hists diff`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::{Error, Result};

use crate::inputs::{self, DEFAULT_PATH};
use crate::perf_options::Fate::{Called, Harmless, Refused, Same};
use crate::perf_options::*;
use crate::plan::Plan;
use crate::stages::Stage;
use crate::syntax::Syntax;

const SYNTAX: Syntax = Syntax {
    verb: "diff",
    stages: &[
        (Stage::Ingest, &["interval"]),
        (Stage::Collapse, &["diff", "decay", "zero"]),
        (Stage::Sort, &[]),
        (Stage::Render, &[]),
        (Stage::Annotate, super::ANNOTATE_ALONE),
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
    ("-m --modules", Harmless),
    ("-F --formula", Refused("formulas are not printed; -p shows the periods that go into them")),
    ("--cycles-hist", Refused("blocks are not compared; `annotate --diff` compares instructions")),
    ("--stream", Refused("branch streams are not compared; -g compares call paths")),
];

const EXAMPLES: &str = "\
Examples:
  perf-hists diff old.data new.data
  perf-hists diff old-runs/ new-runs/ -c change --max-regression 5";

pub fn command() -> Command {
    let sides =
        Arg::new("sides").value_name("SIDE").num_args(1..).value_parser(value_parser!(PathBuf));
    let order = Arg::new("order").short('o').long("order").value_name("N|FILE");
    SYNTAX.declare(
        Command::new(SYNTAX.verb)
            .about("Show what changed between profiles, and whether it is more than noise")
            .after_help(EXAMPLES)
            .arg(sides.action(clap::ArgAction::Append).help(
                "The baseline, then what to compare with it: each a recording, a saved stream, or \
                 a folder of repeated runs [default: perf.data.old perf.data]",
            ))
            .arg(order.value_parser(value_parser!(OsString)).help(
                "0 orders by the baseline, and 1 by the first comparison. A name is as for --output",
            ))
            .args([inputs::option().help("One more side"), super::json_option()]),
    )
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let (mut plan, mut sides) = (SYNTAX.plan(matches)?, inputs::named(matches));
    sides.extend(matches.get_many("sides").into_iter().flatten().cloned());
    if sides.is_empty() {
        sides.push(DEFAULT_PATH.into());
    }
    if sides.len() == 1 {
        // Where `perf record` moves the recording before the last.
        sides.insert(0, format!("{DEFAULT_PATH}.old").into());
    }
    plan.inputs = inputs::or_default(sides)?;
    plan.collapse.flag("diff");
    matches.get_one("order").map_or(Ok(()), |order| apply_order(order, &mut plan))?;
    super::apply_json_option(matches, &mut plan);
    super::carry_out(plan)
}

/// `-o` is the order in `perf diff`, and the output in every other verb.
fn apply_order(value: &OsString, plan: &mut Plan) -> Result<()> {
    match value.to_str().and_then(|text| text.parse::<u32>().ok()) {
        None => plan.render.set("output", value),
        Some(0) => plan.sort.add("order-by", "baseline"),
        Some(1) => {}
        Some(_) => {
            return Err(Error::usage(
                "--order takes 0 or 1; name the side to order by right after the baseline",
            ));
        }
    }
    Ok(())
}
