//! Keeping a recorded command line from other users of the machine.
//!
//! Arguments may hold passwords, and perf lets only its owner read a recording. A stream or a
//! report that repeats the command line must not be readable by more users than the recording.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::model::Meta;

/// The name of the fact that holds the recorder's command line, with the program's arguments.
pub const COMMAND_LINE_FACT: &str = "cmdline";

/// Whether any run has its recorder's command line.
pub fn holds_arguments(meta: &Meta) -> bool {
    meta.runs.iter().flat_map(|run| &run.facts).any(|(name, _)| name == COMMAND_LINE_FACT)
}

/// Whether `file` is a regular file without content, as after the shell's `>`. A file that has
/// content already, such as a log, is shared with others and keeps its permissions.
pub(crate) fn is_new_file(file: &File) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
}

/// Takes away all permissions but the owner's.
pub(crate) fn restrict_to_owner(file: &File) {
    // Some file systems have no permissions. Writing there should still work, so errors are
    // ignored.
    if let Ok(found) = file.metadata() {
        file.set_permissions(Permissions::from_mode(found.permissions().mode() & 0o700)).ok();
    }
}
