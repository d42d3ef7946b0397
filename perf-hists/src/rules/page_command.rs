//! A page shows the command for its numbers. The stream tells neither the input nor the filters.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use hists_core::Result;

use crate::inputs::DEFAULT_PATH;
use crate::plan::Plan;
use crate::shell;

/// The options of `perf-render` that choose a table's columns.
const COLUMNS: [&str; 4] =
    ["fields", "show-nr-samples", "show-total-period", "show-cpu-utilization"];

pub fn apply(plan: &mut Plan) -> Result<()> {
    if !plan.rendering()?.is_some_and(|options| options.is_picture()) {
        return Ok(());
    }
    // The bars of a diff are coloured by verdict, so its table and its command must have them too.
    if plan.collapse.has("diff") && !plan.sort.has("compute") {
        plan.sort.set("compute", "change");
    }
    if plan.render.has("page-command") || plan.recorder.is_some() {
        return Ok(());
    }
    let earlier = [&plan.ingest, &plan.collapse, &plan.sort].into_iter();
    let columns = plan.render.settings.iter().filter(|it| COLUMNS.contains(&it.name));
    let mut words = verb_and_inputs(plan);
    for setting in earlier.flat_map(|call| &call.settings).chain(columns) {
        match setting.name {
            "diff" => {}
            // A server's address may hold a password, and a page is made to be sent.
            "debuginfod" => words.push("--debuginfod".into()),
            _ => words.push(setting.word()),
        }
    }
    let line = OsString::from_vec(shell::command(&words));
    plan.render.set("page-command", line.to_string_lossy().as_ref());
    Ok(())
}

fn verb_and_inputs(plan: &Plan) -> Vec<OsString> {
    let is_diff = plan.collapse.has("diff");
    let mut words = vec![OsString::from(if is_diff { "diff" } else { "report" })];
    // The sides `--old` and `--new` are named for their options, and not for a path.
    let has_named_sides = (plan.inputs.iter())
        .any(|input| input.files.iter().any(|file| !file.path.starts_with(&input.name)));
    for input in &plan.inputs {
        let name = OsString::from(&input.name);
        if has_named_sides {
            words.push(format!("--{}", name.display()).into());
            words.extend(input.files.iter().map(|file| file.path.clone().into()));
        } else if is_diff {
            words.push(name);
        } else if plan.inputs.len() > 1 || input.name != Path::new(DEFAULT_PATH) {
            words.extend(["-i".into(), name]);
        }
    }
    words
}
