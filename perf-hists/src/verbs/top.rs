//! `perf-hists top`

use std::ffi::OsString;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::{Error, Result};

use super::report_options::ANNOTATE_IN_REPORTS;
use crate::carry_out::carry_out;
use crate::inputs::{self, Input};
use crate::perf_options::Handling::{Called, Ignored, Recorder, Refused, Same};
use crate::perf_options::*;
use crate::plan::{self, Plan};
use crate::recorder::{self, Stacks};
use crate::stages::Stage;
use crate::syntax::{Syntax, Taken};

const SYNTAX: Syntax = Syntax {
    verb: "top",
    stages: &[
        (Stage::Ingest, Taken::AllBut("critical-path")),
        (Stage::Collapse, Taken::AllBut("diff side-name")),
        (Stage::Render, Taken::AllBut("max-regression call-graph")),
        (Stage::Sort, Taken::AllBut("compute baseline-only")),
        (Stage::Annotate, ANNOTATE_IN_REPORTS),
    ],
    last: Stage::Render,
    perf: &[NAMING, ANNOTATING, SAMPLES, PERF],
};

const PERF: &[PerfOption] = &[
    ("-p --pid=", Recorder("pid")),
    ("-t --tid=", Recorder("tid")),
    ("-u --uid=", Recorder("uid")),
    ("-a --all-cpus", Recorder("all-cpus")),
    ("-C --cpu=", Recorder("cpu")),
    ("-G --cgroup=", Recorder("cgroup")),
    ("-e --event=", Recorder("event")),
    ("--filter=", Recorder("filter")),
    ("-F --freq=", Recorder("freq")),
    ("-c --count=", Recorder("count")),
    ("-b --branch-any", Recorder("branch-any")),
    ("-j --branch-filter=", Recorder("branch-filter")),
    ("-i --no-inherit", Recorder("no-inherit")),
    ("-K --hide_kernel_symbols", Recorder("all-user")),
    ("-U --hide_user_symbols", Recorder("all-kernel")),
    ("-m --mmap-pages=", Recorder("mmap-pages")),
    ("-r --realtime=", Recorder("realtime")),
    ("--all-cgroups", Recorder("all-cgroups")),
    ("--namespaces", Recorder("namespaces")),
    ("--no-bpf-event", Recorder("no-bpf-event")),
    ("--num-thread-synthesize=", Recorder("num-thread-synthesize")),
    ("--proc-map-timeout=", Recorder("proc-map-timeout")),
    ("-d --delay=", Called("interval")),
    ("-E --entries=", Called("top")),
    ("-H --hierarchy", Same),
    ("-n --show-nr-samples", Same),
    ("-s --sort=", Same),
    ("-w --column-widths=", Same),
    ("-z --zero", Same),
    ("--call-graph=", Same),
    ("--children", Same),
    ("--comms=", Same),
    ("--dsos=", Same),
    ("--fields=", Same),
    ("--ignore-callees=", Same),
    ("--percent-limit=", Same),
    ("--percentage=", Same),
    ("--show-total-period", Same),
    ("--stdio", Same),
    ("--symbols=", Same),
    ("--tui", Same),
    ("-v --verbose", Ignored),
    ("--force", Ignored),
    ("--inherit", Ignored),
    ("--overwrite", Ignored),
    ("-D --dump-symtab", Refused("symbol tables are not listed; use nm")),
    ("-f --count-filter=", Refused("entries are not cut by their count; give --percent-limit")),
    ("--branch-history", Same),
    ("--group-sort-idx=", Same),
    ("--raw-trace", Same),
    ("--sym-annotate=", Refused("text has no live annotation; press `a` in the browser")),
];

const TARGETS: [&str; 6] = ["pid", "tid", "uid", "all-cpus", "cpu", "command"];

const EXAMPLES: &str = "\
Examples:
  perf-hists top -g -p 1234
  perf-hists top --stdio -d 1 -E 10 -- ./app";

pub fn command() -> Command {
    let stacks = Arg::new("stacks").short('g').action(ArgAction::SetTrue);
    let call_graph = Arg::new("call-graph").long("call-graph").value_name("SETTINGS");
    let command = Arg::new("command").value_name("COMMAND").num_args(1..).last(true);
    Command::new(SYNTAX.verb)
        .about("Record, and show where the time goes right now")
        .after_help(EXAMPLES)
        .arg(command.value_parser(value_parser!(OsString)).help(
            "A program to start and watch [default: what -p, -t, -u or -C name, else everything]",
        ))
        .arg(stacks.help("Record call stacks, by DWARF unless --call-graph starts with fp or lbr"))
        .arg(call_graph.num_args(0..=1).default_missing_value("graph").help(
            "How to record stacks, if it starts with fp, dwarf or lbr, and then how to print them, \
             as for report",
        ))
        .arg(inputs::option().short(None).help("Watch this pipe, and start no recorder"))
        .defer(|verb| SYNTAX.declare(verb))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    plan.ingest.interval.get_or_insert(Duration::from_secs(2));
    plan.collapse.decay |= !plan.collapse.zero;
    let call_graph = matches.get_one::<String>("call-graph");
    if let Some((_, printing)) = call_graph.map(|settings| split_call_graph(settings)) {
        let invalid = |cause| Error::usage(format!("--call-graph: {cause}"));
        plan.render.call_graph = printing.parse().map_err(invalid)?;
    }
    let paths = inputs::named(matches);
    if paths.is_empty() {
        add_recorder(matches, &mut plan)?;
    } else if plan.recorder.is_some() || matches.contains_id("command") {
        return Err(Error::usage("--input starts no recorder; give its options to your own"));
    } else {
        plan.inputs = inputs::or_default(paths)?;
    }
    carry_out(plan)
}

fn add_recorder(matches: &ArgMatches, plan: &mut Plan) -> Result<()> {
    let plan::RecorderRequest { mut options, mut arguments, .. } =
        plan.recorder.take().unwrap_or_default();
    arguments.start.push(SYNTAX.verb.into());
    arguments.start.extend(matches.get_flag("stacks").then(|| "-g".into()));
    let is_given =
        |id: &&str| matches.value_source(id) == Some(clap::parser::ValueSource::CommandLine);
    if !TARGETS.iter().any(is_given) {
        options.push("--all-cpus".into());
    }
    let call_graph = matches.get_one::<String>("call-graph");
    let has_stacks = call_graph.is_some() || matches.get_flag("stacks");
    if let Some(settings) = call_graph {
        let (recording, _) = split_call_graph(settings);
        options.extend(recording.map(|method| format!("--call-graph={method}").into()));
        arguments.add("call-graph", settings);
    }
    options.extend(plan.ingest.wall.then(|| "--wall".into()));
    options.extend((plan.ingest.spans && plan.ingest.pair.is_empty()).then(|| "--spans".into()));
    options.extend(plan.collapse.needs_switches().then(|| "--switch-events".into()));
    if let Some(command) = matches.get_many::<OsString>("command") {
        arguments.end = ["--".into()].into_iter().chain(command.cloned()).collect();
        options.extend(arguments.end.clone());
    }
    let stacks = if has_stacks { Stacks::Shallow } else { Stacks::None };
    let chosen = Some(recorder::Recorder::choose(options.clone(), stacks)?);
    plan.recorder = Some(plan::RecorderRequest { options, arguments, chosen });
    plan.inputs = vec![Input::of_recorder()];
    Ok(())
}

/// `perf top --call-graph` may say first how to record stacks, and then says how to print them.
fn split_call_graph(settings: &str) -> (Option<String>, String) {
    let words: Vec<&str> = settings.split(',').collect();
    let (recording, printing) = words.split_at(match words[..] {
        ["fp" | "dwarf", size, ..] if size.parse::<u32>().is_ok() => 2,
        ["fp" | "dwarf" | "lbr", ..] => 1,
        _ => 0,
    });
    let joined = |words: &[&str]| (!words.is_empty()).then(|| words.join(","));
    (joined(recording), joined(printing).unwrap_or_else(|| "graph".into()))
}
