//! The stages. When this program is started under a stage's name, as through a link, it acts
//! as that stage.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::builder::Resettable::Reset;
use clap::{Command, CommandFactory, Parser};
use hists_core::stage::command_line::CommandLine;
use hists_core::stage::{self, run};
use hists_core::{Error, Result};

/// The name of the stage that records. It is not a `Stage`, because its options are not part of a
/// plan.
pub const CAPTURE: &str = "perf-capture";

/// Acts as the stage under whose name this process was started, if there is one.
pub fn run_if_started_as_stage() -> Option<ExitCode> {
    let program = PathBuf::from(std::env::args_os().next()?);
    if program.ends_with(CAPTURE) {
        return Some(run(perf_capture::run));
    }
    Stage::ALL.into_iter().find(|stage| program.ends_with(stage.name())).map(Stage::main)
}

/// A stage of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Ingest,
    Collapse,
    Sort,
    Render,
    Annotate,
}

impl Stage {
    pub const ALL: [Self; 5] =
        [Self::Ingest, Self::Collapse, Self::Sort, Self::Render, Self::Annotate];

    pub fn name(self) -> &'static str {
        self.command().get_name()
    }

    /// The stage's declaration of its options.
    pub fn command(self) -> &'static Command {
        static COMMANDS: [OnceLock<Command>; 5] = [const { OnceLock::new() }; 5];
        COMMANDS[self as usize].get_or_init(|| match self {
            Self::Ingest => perf_ingest::Options::command(),
            Self::Collapse => perf_collapse::Options::command(),
            Self::Sort => perf_sort::Options::command(),
            Self::Render => perf_render::Options::command(),
            Self::Annotate => perf_annotate::Options::command(),
        })
    }

    /// Fails if the stage would refuse this command line. Only its parser knows which options
    /// exclude or require each other.
    pub fn check(self, line: &CommandLine, verb: &str) -> Result<()> {
        let matches = self.command().clone().try_get_matches_from(line.words());
        matches.map(drop).map_err(|error| usage_error(&error, verb))
    }

    pub fn has_option(self, name: &str) -> bool {
        self.command().get_arguments().any(|option| option.get_long() == Some(name))
    }

    /// The heading in a verb's help for those of the stage's options that have none.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Ingest => "Reading recordings (perf-ingest)",
            Self::Collapse => "Adding up (perf-collapse)",
            Self::Sort => "Ordering (perf-sort)",
            Self::Render => "Showing (perf-render)",
            Self::Annotate => "Annotating (perf-annotate)",
        }
    }

    /// Does what the stage's own binary does.
    fn main(self) -> ExitCode {
        match self {
            Self::Ingest => run(perf_ingest::run),
            Self::Collapse => run(perf_collapse::run),
            Self::Sort => run(|options, _| perf_sort::run(&options)),
            Self::Render => run(perf_render::run),
            Self::Annotate => run(perf_annotate::run),
        }
    }
}

/// Parses the options that the user gave to one stage. An option may lack another that it
/// requires, because the verb can still add that one, as `c2c` adds `--c2c` to `--show-all`.
pub fn parse_options<Options: Parser>(line: &CommandLine, verb: &str) -> Result<Options> {
    let command = Options::command().mut_args(|option| option.requires(Reset));
    (command.args_override_self(true).try_get_matches_from(line.words()))
        .and_then(|matches| Options::from_arg_matches(&matches))
        .map_err(|error| usage_error(&error, verb))
}

fn usage_error(error: &clap::Error, verb: &str) -> Error {
    stage::usage_error(error, &format!("perf-hists {verb}"))
}
