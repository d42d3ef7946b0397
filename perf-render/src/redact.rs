//! Keeping a program's arguments and its host's name out of the files that are made to be sent.
//!
//! Arguments may hold passwords, and the reader of a flame graph needs neither them nor the host's
//! name. `--arguments` keeps both. Tables and data exports never have the arguments, unless
//! `--header` asks for them.

use hists_core::model::{Meta, Run};
use hists_core::report::Key;
use hists_core::stream::privacy::{COMMAND_LINE_FACT, holds_arguments};

use crate::format::Format;
use crate::options::Options;

const HOST_NAME_FACT: &str = "hostname";

/// Takes out of `meta` what the output must not hold. A report by these `keys` that has the key
/// `run` is about its hosts, and keeps their names.
pub fn apply(meta: &mut Meta, keys: &[Key], options: &Options) {
    if options.arguments
        || !matches!(options.format(), Format::Html | Format::Svg | Format::Firefox)
    {
        return;
    }
    for Run { label, facts, .. } in &mut meta.runs {
        let is_host_name =
            facts.iter().any(|(name, value)| name == HOST_NAME_FACT && value == label);
        if is_host_name && !keys.contains(&Key::Run) {
            label.clear();
        }
        facts.retain(|(name, _)| name != COMMAND_LINE_FACT && name != HOST_NAME_FACT);
    }
}

/// Whether the output is going to hold the arguments, so that others must not read its file.
pub fn shows_arguments(meta: &Meta, options: &Options) -> bool {
    let has_header = match options.format() {
        Format::Html => true,
        Format::Table | Format::Script => options.header || options.header_only,
        _ => false,
    };
    // `diff --record` names its sides for the commands that it recorded.
    let mut command_lines = meta.runs.iter().flat_map(|run| &run.facts);
    let sides_are_commands = command_lines.any(|(name, line)| {
        name == COMMAND_LINE_FACT && meta.sides.iter().any(|side| line.contains(side))
    });
    (has_header && holds_arguments(meta)) || sides_are_commands
}
