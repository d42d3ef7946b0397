//! The `perf-hists` command that gives a plan's numbers, in whatever format.
//!
//! The browser and the page print this command, followed by their reader's own filters. They
//! cannot work it out from the stream, which names neither the input nor every filter.

use std::path::Path;

use hists_core::stage::command_line::{CommandLine, path_operand};

use super::Plan;
use crate::inputs::{DEFAULT_PATH, Input};

/// The options as the user gave them, before the plan adds those that fit only one output.
pub struct Question {
    ingest: perf_ingest::Options,
    collapse: perf_collapse::Options,
    sort: perf_sort::Options,
    render: perf_render::Options,
}

impl Question {
    pub fn of(plan: &Plan) -> Self {
        Self {
            ingest: plan.ingest.clone(),
            // The verb `diff` stands for this option.
            collapse: perf_collapse::Options { diff: false, ..plan.collapse.clone() },
            sort: plan.sort.clone(),
            render: plan.render.clone(),
        }
    }

    /// Gives the browser or the page the commands that it shows or runs.
    pub fn tell_renderer(mut self, plan: &mut Plan) {
        // The output may have chosen how to compare, and the command must give the same numbers.
        self.sort.compute = plan.sort.compute;
        if plan.renders() && plan.render.browses() {
            plan.render.invocation = Some(self.command_line(plan));
            plan.render.annotate_with.extend(plan.annotate.command_line().option_words());
        } else if plan.render.is_page() && plan.recorder.is_none() {
            // A server's address may hold a password, and a page is made to be sent to others.
            self.ingest.search.debuginfod = self.ingest.search.debuginfod.map(|_| None);
            let arguments = self.command_line(plan).words().split_off(1);
            plan.render.page_command.get_or_insert(arguments);
        }
    }

    fn command_line(&self, plan: &Plan) -> CommandLine {
        let mut line = match &plan.recorder {
            Some(recorder) => recorder.arguments.clone(),
            None => verb_and_inputs(&plan.inputs, plan.collapse.diff),
        };
        line.start.insert(0, "perf-hists".into());
        let stages = [
            self.ingest.command_line(),
            self.collapse.command_line(),
            self.sort.command_line(),
            self.render.column_options(),
        ];
        line.options.extend(stages.into_iter().flat_map(|stage| stage.options));
        line
    }
}

fn verb_and_inputs(inputs: &[Input], is_diff: bool) -> CommandLine {
    let mut line = CommandLine::new([if is_diff { "diff" } else { "report" }]);
    for input in inputs {
        if input.is_named_side {
            line.start.push(format!("--{}", input.name.display()).into());
            line.start.extend(input.files.iter().map(|file| path_operand(&file.path)));
        } else if is_diff {
            line.start.push(path_operand(&input.name));
        } else if inputs.len() > 1 || input.name != Path::new(DEFAULT_PATH) {
            line.start.extend(["-i".into(), path_operand(&input.name)]);
        }
    }
    line
}
