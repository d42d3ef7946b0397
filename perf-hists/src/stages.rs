//! The five stages. Under a stage's name, as through a link, this program is that stage.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{Command, CommandFactory};
use hists_core::stage::run;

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

    /// The stage under whose name this process was started.
    pub fn started_as() -> Option<Self> {
        let program = PathBuf::from(std::env::args_os().next()?);
        Self::ALL.into_iter().find(|stage| program.ends_with(stage.name()))
    }

    pub fn name(self) -> &'static str {
        self.command().get_name()
    }

    /// Its command line, as it declares it.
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

    /// What the help lists its options under, where it has no heading of its own.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Ingest => "Reading recordings (perf-ingest)",
            Self::Collapse => "Adding up (perf-collapse)",
            Self::Sort => "Ordering (perf-sort)",
            Self::Render => "Showing (perf-render)",
            Self::Annotate => "Annotating (perf-annotate)",
        }
    }

    /// Does what its own binary does.
    pub fn main(self) -> ExitCode {
        match self {
            Self::Ingest => run(|options| perf_ingest::run(&options)),
            Self::Collapse => run(|options| perf_collapse::run(&options)),
            Self::Sort => run(|options| perf_sort::run(&options)),
            Self::Render => run(|options| perf_render::run(&options)),
            Self::Annotate => run(|options| perf_annotate::run(&options)),
        }
    }
}
