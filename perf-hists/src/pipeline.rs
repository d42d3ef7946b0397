//! Prints a plan as a line of bash, for `--pipeline`.

use std::os::unix::ffi::OsStrExt;

use hists_core::perfconfig;
use hists_core::stage::shell::quoted;

use crate::inputs::{Input, InputFile};
use crate::plan::Plan;
use crate::recorder::Recorder;

/// The pipeline that writes the same bytes as the plan.
pub fn of(plan: &Plan) -> String {
    let mut stages = Vec::from_iter(plan.chosen_recorder().map(Recorder::to_pipe));
    let mut collapse = plan.collapse.clone();
    let is_diff = collapse.diff;
    let mut operands = Vec::new();
    if plan.inputs.iter().all(is_one_stream) {
        collapse.streams = plan.inputs.iter().map(|input| input.name.clone()).collect();
    } else if !is_diff && plan.files().all(|file| !file.is_stream) {
        let reading = in_turn(plan, plan.files());
        stages.push(if plan.files().count() > 1 { format!("{{ {reading}; }}") } else { reading });
    } else {
        if is_diff && collapse.side_name.is_empty() {
            // Otherwise the sides would be named for their pipes, such as /dev/fd/63.
            collapse.side_name = plan.inputs.iter().map(|input| input.name.clone()).collect();
        }
        operands.extend(plan.inputs.iter().map(|input| operand(plan, input)));
    }
    stages.push([vec![collapse.command_line().to_string()], operands].concat().join(" "));
    stages.extend(plan.later_stages().map(|stage| plan.command_line(stage).to_string()));
    let listings = plan.trailing_listings.iter().flatten().map(|it| it.command_line().to_string());
    let line = Vec::from_iter([stages.join(" | ")].into_iter().chain(listings)).join(" && ");
    // The settings are among the options now, so the stages must not apply them a second time.
    if plan.has_settings {
        format!("(export {}=/dev/null; {line})", perfconfig::VARIABLE)
    } else {
        line
    }
}

fn is_one_stream(input: &Input) -> bool {
    matches!(&input.files[..], [file] if file.is_stream && file.path == input.name)
}

/// The word that gives perf-collapse this input: a path, or commands in `<(...)`.
fn operand(plan: &Plan, input: &Input) -> String {
    match input.name.as_os_str().as_bytes() {
        name if is_one_stream(input) && (name == b"-" || !name.starts_with(b"-")) => {
            quoted(&input.name)
        }
        _ => format!("<({})", in_turn(plan, &input.files)),
    }
}

/// Commands that write the streams of these files, one after the other.
fn in_turn<'a>(plan: &Plan, files: impl IntoIterator<Item = &'a InputFile>) -> String {
    let writing = |file: &InputFile| match file.is_stream {
        true => format!("cat -- {}", quoted(&file.path)),
        false => plan.ingest_of(file).command_line().to_string(),
    };
    files.into_iter().map(writing).collect::<Vec<_>>().join("; ")
}
