//! A pipeline that has not run yet: its inputs, and the options of each stage.
//!
//! A plan starts with what the user typed, and [`Plan::complete`] then works out the rest.

mod complete;
mod fields;
mod question;
mod runs;
mod settings;
mod vocabulary;

use std::ffi::OsString;
use std::path::Path;

use hists_core::needs::Situation;
use hists_core::stage::command_line::CommandLine;
use hists_core::{Error, Result};
use perf_ingest::Listing;
use perf_render::Format;

use crate::inputs::{Input, InputFile};
use crate::recorder;
use crate::stages::Stage;

/// Each recording goes through `ingest`, all inputs go through `collapse`, and the result goes
/// through the [`later_stages`](Self::later_stages).
pub struct Plan {
    /// The verb whose help an error points to.
    pub verb: &'static str,
    pub recorder: Option<RecorderRequest>,
    pub inputs: Vec<Input>,
    /// Whether the key `run` tells recordings apart by their paths, and not by their hosts.
    pub labels_by_path: bool,
    pub ingest: perf_ingest::Options,
    pub collapse: perf_collapse::Options,
    pub sort: perf_sort::Options,
    pub render: perf_render::Options,
    pub annotate: perf_annotate::Options,
    /// The stage whose output the user gets.
    pub last: Stage,
    /// Whether perf's configuration files have any setting.
    pub has_settings: bool,
    /// The options of each `perf-ingest --listing` whose text is printed after the last stage's
    /// output.
    pub trailing_listings: Option<Vec<perf_ingest::Options>>,
    /// Whether `--pipeline` was given.
    pub is_only_printed: bool,
}

/// What the user asked of the recorder that feeds a live view through standard input.
#[derive(Default)]
pub struct RecorderRequest {
    /// The user's options for the recorder, as `perf record` spells them.
    pub options: Vec<OsString>,
    /// The arguments of `perf-hists` that ask for this recording, without the stages' options.
    pub arguments: CommandLine,
    /// The recorder that can meet the request. It is chosen once the verb has added its own
    /// options.
    pub chosen: Option<recorder::Recorder>,
}

impl Plan {
    pub fn chosen_recorder(&self) -> Option<&recorder::Recorder> {
        self.recorder.as_ref()?.chosen.as_ref()
    }

    /// Whether the output has single samples, and no entries.
    fn is_unmerged(&self) -> bool {
        self.collapse.no_merge
            || self.renders() && matches!(self.render.format(), Format::Script | Format::Firefox)
    }

    fn situation(&self) -> Situation {
        let may_be_tracepoints = |file: &InputFile| {
            file.is_stream || file.pipe.is_some() || perf_ingest::may_be_of_tracepoints(&file.path)
        };
        Situation {
            is_diff: self.collapse.diff,
            has_repeated_runs: self.inputs.iter().any(|input| input.files.len() > 1),
            is_live: self.ingest.interval.is_some(),
            is_unmerged: self.collapse.no_merge,
            may_be_tracepoints: self.files().all(may_be_tracepoints),
            has_raw_traces: self.ingest.raw_trace,
        }
    }

    /// The timeline of a page of wall-clock time shows the critical path, which is a second series.
    /// `--group` would put that series into the table that was asked for.
    fn add_critical_path_for_page(&mut self, situation: Situation) {
        let is_page = self.renders() && self.render.format() == Format::Html;
        let has_timeline = is_page && !situation.is_live && self.files().count() == 1;
        self.ingest.critical_path |= self.ingest.wall && has_timeline && !self.collapse.group;
    }

    pub fn command_line(&self, stage: Stage) -> CommandLine {
        match stage {
            Stage::Ingest => self.ingest.command_line(),
            Stage::Collapse => self.collapse.command_line(),
            Stage::Sort => self.sort.command_line(),
            Stage::Render => self.render.command_line(),
            Stage::Annotate => self.annotate.command_line(),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.inputs.iter().flat_map(|input| &input.files)
    }

    /// The profiles that are read, and the files that options name to symbolise them.
    pub fn input_paths(&self) -> impl Iterator<Item = &Path> {
        let perf_ingest::Options { kallsyms, search, .. } = &self.ingest;
        let named = kallsyms.iter().chain(&search.vmlinux).chain(&search.files_from);
        self.files().map(|file| &file.path).chain(named).map(|path| path.as_path())
    }

    /// The options that read one recording.
    pub fn ingest_of(&self, file: &InputFile) -> perf_ingest::Options {
        let mut options = self.ingest.clone();
        options.file = Some(file.path.clone());
        if self.labels_by_path {
            options.label = Some(file.path.display().to_string());
        }
        options
    }

    /// The options that give a `listing` of each recording.
    pub fn listings(&self, listing: Listing) -> Result<Vec<perf_ingest::Options>> {
        let of_file = |file: &InputFile| {
            let is_read_twice = listing == Listing::Threads;
            if file.is_stream || file.pipe.is_some() || is_read_twice && file.path == Path::new("-")
            {
                let text = "this listing needs a recording that is in a file";
                return Err(Error::usage(text).at(file.path.display()));
            }
            let file = Some(file.path.clone());
            Ok(perf_ingest::Options { file, listing: Some(listing), ..Default::default() })
        };
        self.files().map(of_file).collect()
    }

    pub fn renders(&self) -> bool {
        self.last == Stage::Render
    }

    fn annotates(&self) -> bool {
        self.last == Stage::Annotate || self.annotate.attach
    }

    /// Whether entries are put in order. An annotation needs that only to leave some entries out.
    pub fn sorts(&self) -> bool {
        !self.collapse.no_merge && (self.last != Stage::Annotate || !self.sort.is_default())
    }

    /// The stages that run after perf-collapse, in order.
    pub fn later_stages(&self) -> impl Iterator<Item = Stage> {
        let stages = [
            (Stage::Sort, self.sorts()),
            (Stage::Annotate, self.annotates()),
            (Stage::Render, self.renders()),
        ];
        stages.into_iter().filter_map(|(stage, runs)| runs.then_some(stage))
    }
}
