//! The keys `cmdline` and `ppid`, which tell of a row's process as it was at the row's time.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use hists_core::keys;
use hists_core::model::{ColumnId, Label, LabelsId, Meta, Note, Row, Tables, ThreadId};
use hists_core::stage::shell;
use rustc_hash::FxHashMap;

use crate::column_choice::ColumnChoice;
use crate::machine::Machine;

/// Adds the labels to rows of any kind: samples, waits and calls.
pub struct ProcessLabels {
    command_line: Option<ColumnId>,
    parent: Option<ColumnId>,
    /// For a thread and a row's own labels, the labels with ours, and the moments at which they hold.
    cache: FxHashMap<(ThreadId, LabelsId), (RangeInclusive<u64>, LabelsId)>,
    has_seen_arguments: bool,
}

impl ProcessLabels {
    /// Declares the keys that are asked for. `None` if neither is.
    pub fn new(choice: &ColumnChoice, meta: &mut Meta) -> Option<Self> {
        let [command_line, parent] = [keys::CMDLINE, keys::PPID]
            .map(|key| choice.wants(key).then(|| meta.declare(key.column())));
        let cache = FxHashMap::default();
        command_line.or(parent).map(|_| Self {
            command_line,
            parent,
            cache,
            has_seen_arguments: false,
        })
    }

    pub fn forget_ids(&mut self) {
        self.cache.clear();
    }

    pub fn add_to(&mut self, rows: &mut [Row], tables: &mut Tables, machine: &Machine) {
        for row in rows {
            let key = (row.thread, row.labels);
            row.labels = match self.cache.get(&key).filter(|(span, _)| span.contains(&row.time)) {
                Some(&(_, labels)) => labels,
                None => {
                    let (span, labels) = self.look_up(row, tables, machine);
                    self.cache.insert(key, (span, labels));
                    labels
                }
            };
        }
    }

    fn look_up(
        &mut self,
        row: &Row,
        tables: &mut Tables,
        machine: &Machine,
    ) -> (RangeInclusive<u64>, LabelsId) {
        let thread = tables.threads[row.thread];
        // The state of the process's first thread, whose name is the program's.
        let state = machine.thread_state(thread.pid, thread.pid, row.time);
        let mut labels = tables.labels[row.labels].clone();
        if let Some(column) = self.command_line {
            let arguments = state.process.and_then(|process| process.arguments.as_deref());
            self.has_seen_arguments |= arguments.is_some();
            // As in `ps`, brackets mark a name that stands in for a command line.
            let name =
                || format!("[{}]", state.name.map_or(&*tables.strings[thread.comm], |name| name));
            let text = arguments.map_or_else(name, command_line);
            labels.push(Label::text(column, tables.strings.intern(text)));
        }
        let parent = state.process.and_then(|process| u64::try_from(process.parent?).ok());
        if let Some((column, parent)) = self.parent.zip(parent) {
            labels.push(Label::whole(column, parent, tables));
        }
        labels.sort_unstable();
        (state.span, tables.labels.intern(labels))
    }

    /// The line of the trust summary for a recording that has no command lines.
    pub fn note(&self) -> Option<Note> {
        let text = "the recording has no command lines, so `cmdline` shows names in brackets; only \
                    perf-capture records them, and an archive keeps them only with --arguments";
        let lacks_all =
            self.command_line.is_some() && !self.has_seen_arguments && !self.cache.is_empty();
        lacks_all.then(|| Note { kind: "cmdline".into(), text: text.into(), severe: false })
    }
}

/// The words, each of which ends with a NUL, as they would be typed into a shell.
fn command_line(mut words: &[u8]) -> String {
    while let Some(shorter) = words.strip_suffix(b"\0") {
        words = shorter;
    }
    // A server may replace its arguments by a title, which is one word with spaces.
    match words.contains(&0) {
        true => shell::command(words.split(|&byte| byte == 0).map(OsStr::from_bytes)),
        false => String::from_utf8_lossy(words.trim_ascii_end()).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::command_line;

    #[test]
    fn arguments_are_quoted_and_titles_are_not() {
        assert_eq!(command_line(b"sh\0-c\0ls -l\0"), "sh -c 'ls -l'");
        assert_eq!(command_line(b"postgres: walwriter  \0\0\0"), "postgres: walwriter");
    }
}
