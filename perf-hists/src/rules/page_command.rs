//! A page shows the command for its numbers. The stream tells neither the input nor the filters.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use hists_core::Result;
use hists_core::stage::shell;
use hists_core::text::printable;

use crate::inputs::DEFAULT_PATH;
use crate::plan::Plan;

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
    let line = Vec::from_iter(words.iter().map(posix_quoted)).join(&b' ');
    plan.render.set("page-command", OsString::from_vec(line));
    Ok(())
}

/// perf-render splits the line as a POSIX shell would, which lacks bash's quotes for odd bytes.
fn posix_quoted(word: &OsString) -> Vec<u8> {
    match word.to_str().is_some_and(|text| printable(text) == text) {
        true => shell::quoted(word).into(),
        false => shlex::bytes::try_quote(word.as_bytes()).expect("an argument holds no NUL").into(),
    }
}

fn verb_and_inputs(plan: &Plan) -> Vec<OsString> {
    let is_diff = plan.collapse.has("diff");
    let mut words = vec![OsString::from(if is_diff { "diff" } else { "report" })];
    // The sides `--old` and `--new` are named for their options, and not for a path.
    let has_named_sides = (plan.inputs.iter())
        .any(|input| input.files.iter().any(|file| !file.path.starts_with(&input.name)));
    for input in &plan.inputs {
        let name = operand(&input.name);
        if has_named_sides {
            words.push(format!("--{}", input.name.display()).into());
            words.extend(input.files.iter().map(|file| operand(&file.path)));
        } else if is_diff {
            words.push(name);
        } else if plan.inputs.len() > 1 || input.name != Path::new(DEFAULT_PATH) {
            words.extend(["-i".into(), name]);
        }
    }
    words
}

/// A path that cannot be taken for an option, as the page adds its own options after it.
fn operand(path: &Path) -> OsString {
    let is_like_option = path != "-" && path.as_os_str().as_bytes().starts_with(b"-");
    Path::new(if is_like_option { "." } else { "" }).join(path).into()
}
