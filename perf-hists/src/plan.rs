//! A pipeline that is yet to run.

use std::ffi::OsString;
use std::path::Path;

use hists_core::Result;

use crate::call::Call;
use crate::inputs::{Input, InputFile};
use crate::stages::Stage;

/// Each input goes through `ingest` unless it is a stream, then all through `collapse`, and on as
/// [`later_stages`](Self::later_stages) says.
#[derive(Debug)]
pub struct Plan {
    /// The options of a `perf record` that writes to standard input.
    pub recorder: Option<Vec<OsString>>,
    pub inputs: Vec<Input>,
    /// Whether the key `run` is to tell recordings apart by their paths.
    pub labels_by_path: bool,
    pub ingest: Call,
    pub collapse: Call,
    pub sort: Call,
    pub render: Call,
    pub annotate: Call,
    /// The stage whose output the user gets.
    pub last: Stage,
    /// Whether `--pipeline` was given.
    pub is_only_printed: bool,
}

impl Plan {
    pub fn new(verb: &'static str, last: Stage, is_only_printed: bool) -> Self {
        let [ingest, collapse, sort, render, annotate] =
            Stage::ALL.map(|stage| Call::new(stage, verb));
        Self {
            recorder: None,
            inputs: Vec::new(),
            labels_by_path: false,
            ingest,
            collapse,
            sort,
            render,
            annotate,
            last,
            is_only_printed,
        }
    }

    pub fn call_mut(&mut self, stage: Stage) -> &mut Call {
        match stage {
            Stage::Ingest => &mut self.ingest,
            Stage::Collapse => &mut self.collapse,
            Stage::Sort => &mut self.sort,
            Stage::Render => &mut self.render,
            Stage::Annotate => &mut self.annotate,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.inputs.iter().flat_map(|input| &input.files)
    }

    /// The profiles that are read, and the files that options name to symbolise them.
    pub fn input_paths(&self) -> impl Iterator<Item = &Path> {
        let names_a_file = |name| ["kallsyms", "vmlinux", "files-from"].contains(&name);
        let settings = self.ingest.settings.iter().filter(move |it| names_a_file(it.name));
        let named = settings.filter_map(|setting| setting.value.as_deref().map(Path::new));
        self.files().map(|file| file.path.as_path()).chain(named)
    }

    /// The call that reads one recording.
    pub fn ingest_of(&self, file: &InputFile) -> Call {
        let mut call = self.ingest.clone();
        call.operands = vec![file.path.clone().into()];
        if self.labels_by_path {
            call.set("label", &file.path);
        }
        call
    }

    /// The options of `perf-render`, if it is the last stage.
    pub fn rendering(&self) -> Result<Option<perf_render::Options>> {
        (self.last == Stage::Render).then(|| self.render.parse()).transpose()
    }

    /// Whether there are entries, and not single samples.
    pub fn merges(&self) -> bool {
        !self.collapse.has("no-merge")
    }

    /// Whether entries are put in order. An annotation needs that only to leave some out.
    pub fn sorts(&self) -> bool {
        self.merges() && (self.last != Stage::Annotate || !self.sort.settings.is_empty())
    }

    /// The calls after `perf-collapse`, in order.
    pub fn later_stages(&self) -> Vec<&Call> {
        let calls = [
            (&self.sort, self.sorts()),
            (&self.annotate, self.last == Stage::Annotate || self.annotate.has("attach")),
            (&self.render, self.last == Stage::Render),
        ];
        calls.into_iter().filter_map(|(call, runs)| runs.then_some(call)).collect()
    }
}
