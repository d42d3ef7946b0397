//! A profile's metadata: its runs, series and columns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::column::{BUILT_IN_PREFIX, Column};
use super::ids::*;
use super::omitted::Omitted;
use crate::preset::Preset;

/// Where a profile's rows came from, and what they measure. Its lists only grow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    /// How far through the pipeline the profile is.
    pub stage: Stage,
    /// Whether the profile is one tick of a live run.
    pub live: bool,
    /// Which of the optional parts of a row have survived merging.
    pub detail: Detail,
    /// Its runs, by [`RunId`].
    pub runs: Vec<Run>,
    /// Its series, by [`SeriesId`].
    pub series: Vec<Series>,
    /// Its extra columns, by [`ColumnId`].
    pub columns: Vec<Column>,
    /// The names of a diff's sides, the baseline first. Empty outside a diff.
    pub sides: Vec<String>,
    /// For each tracepoint, by its event's name, the names of all fields of its payload. A name is
    /// like `sched_switch.prev_pid`, and is listed even if the stream has no values for it.
    pub tracepoints: BTreeMap<String, Vec<String>>,
    /// What earlier stages left out.
    pub omitted: Omitted,
    /// The defaults that earlier stages have chosen for later ones, in order and each once.
    pub presets: Vec<Preset>,
}

impl Meta {
    /// Whether this is a diff in which a side has several runs.
    pub fn has_repeated_runs(&self) -> bool {
        let runs_of = |side| self.runs.iter().filter(|run| run.side as usize == side).count();
        (0..self.sides.len()).any(|side| runs_of(side) > 1)
    }

    /// Whether all runs are parts of one recording, so that equal addresses are the same code.
    pub fn is_one_recording(&self) -> bool {
        // Two piped recordings may have equal facts and no times at all, so equal facts alone prove
        // nothing.
        let same = |a: &Run, b: &Run| {
            (a.span.is_some() || a.written.is_some())
                && (&a.facts, a.span, a.written) == (&b.facts, b.span, b.written)
        };
        self.sides.is_empty() && self.runs.iter().skip(1).all(|run| same(run, &self.runs[0]))
    }

    /// Whether any series was recorded with branch stacks.
    pub fn has_branch_stacks(&self) -> bool {
        self.series.iter().any(|series| series.branch_stacks)
    }

    /// The id of the column called `name`.
    pub fn column_named(&self, name: &str) -> Option<ColumnId> {
        self.columns.iter().position(|column| column.name == name).map(ColumnId::at)
    }

    /// The id of the column that a stage made for the built-in key `name`.
    pub fn built_in_column(&self, name: &str) -> Option<ColumnId> {
        let is_it = |column: &Column| column.name.strip_prefix(BUILT_IN_PREFIX) == Some(name);
        self.columns.iter().position(is_it).map(ColumnId::at)
    }

    /// The id of the column with this one's name. It is added if there is none. An earlier
    /// declaration that has no numeric type or no unit takes them from this one.
    pub fn declare(&mut self, column: Column) -> ColumnId {
        let Some(id) = self.column_named(&column.name) else {
            self.columns.push(column);
            return ColumnId::at(self.columns.len() - 1);
        };
        let known = &mut self.columns[id.index()];
        if known.scope == column.scope {
            known.complete_from(column);
        }
        id
    }
}

impl Preset {
    /// Turns the preset on for the stages that read this profile.
    pub fn set(self, meta: &mut Meta) {
        if let Err(position) = meta.presets.binary_search(&self) {
            meta.presets.insert(position, self);
        }
    }

    /// Whether an earlier stage has turned the preset on.
    pub fn is_set(self, meta: &Meta) -> bool {
        meta.presets.contains(&self)
    }
}

/// The stage that wrote a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// From `perf-ingest`: one row for each sample.
    #[default]
    Raw,
    /// From `perf-collapse`: merged rows, and entries in no order.
    Collapsed,
    /// From `perf-sort`: entries in the order in which to print them.
    Sorted,
}

/// Which optional parts the rows still have. Merging drops each of them unless a key needs it,
/// because rows that differ in fewer parts merge into fewer rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detail {
    /// Rows keep their processor.
    pub cpu: bool,
    /// Rows keep their time, rounded down to a multiple of this many nanoseconds.
    pub time: Option<u64>,
    /// Threads keep their process and thread ids.
    pub thread_ids: bool,
    /// Threads keep their run.
    pub runs: bool,
}

impl Default for Detail {
    /// Everything, as in a raw stream.
    fn default() -> Self {
        Self { cpu: true, time: Some(1), thread_ids: true, runs: true }
    }
}

/// One recording, or one other input of `perf-ingest`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Run {
    /// What the key `run` prints: the host's name, unless the user chose another.
    pub label: String,
    /// Its position in [`Meta::sides`]. Zero outside a diff.
    pub side: u32,
    /// The recorded machine's architecture as `uname -m` spells it. Empty if it is unknown.
    pub arch: String,
    /// When the recording's file was last written, in nanoseconds since 1970.
    pub written: Option<u64>,
    /// The times of the first and the last sample, if the recorder noted them.
    pub span: Option<(u64, u64)>,
    /// Samples that the kernel reported as lost.
    pub lost_samples: u64,
    /// The lines of `perf-render --header`, as names and values.
    pub facts: Vec<(String, String)>,
    /// Reasons not to trust the numbers in full.
    pub notes: Vec<Note>,
}

/// One item of the trust summary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Note {
    /// A fixed word for scripts to match, such as `unresolved` or `damaged`.
    pub kind: String,
    /// One line that gives the fact, its cause and the remedy.
    pub text: String,
    /// Whether it passes the threshold at which `perf-ingest --strict` fails.
    pub severe: bool,
}

/// One kind of cost: an event, or in a diff an event of one side.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Series {
    /// The event's name, such as `cycles:u`.
    pub event: String,
    /// The event group that it was recorded in: its leader, and its name, such as `anon group`.
    pub group: Option<(SeriesId, String)>,
    /// Its position in [`Meta::sides`]. Zero outside a diff.
    pub side: u32,
    /// Whether it was recorded with call stacks.
    pub call_stacks: bool,
    /// Whether it was recorded with branch stacks, other than LBR call stacks.
    pub branch_stacks: bool,
    /// What its periods count, such as `nanoseconds` or `bytes`, if not just its events.
    pub unit: Option<String>,
    /// Whether its raw rows are [intervals of time](crate::durations), such as waits or calls.
    pub has_intervals: bool,
}

impl Series {
    /// Whether the event is one of the kernel's software clocks, whose periods are nanoseconds.
    pub fn is_clock(&self) -> bool {
        ["cpu-clock", "task-clock"].iter().any(|clock| self.event.starts_with(clock))
    }
}
