//! The callers and the callees of entries, for the browser and the HTML report.

use std::sync::Arc;

use hists_core::Result;
use hists_core::engine::FrameKey;
pub use hists_core::engine::call_graph::{CallPath, Direction};
use hists_core::engine::call_graph::{CallPaths, frame_label};
use hists_core::model::{Id, Profile};
use hists_core::report::{Entry, Mode, Report, Section};

use crate::call_graph_option::Style;
use crate::options::Options;

/// The call paths of one section. They are built when they are first needed.
#[derive(Clone)]
pub struct Calls<'a> {
    profile: &'a Profile,
    /// Which of the section's series a path's `period` is of: the first or, in a diff, the second.
    pub part: usize,
    key: FrameKey,
    paths: Arc<CallPaths<'a>>,
}

/// Whether a section has call stacks: in a diff, on every side.
pub fn has_stacks(profile: &Profile, report: &Report, section: &Section) -> bool {
    let meta = &profile.meta;
    let mut series = section.series.iter().take(meta.sides.len().max(1));
    report.query.mode != Mode::Branches && series.all(|id| meta.series[id.index()].call_stacks)
}

impl<'a> Calls<'a> {
    /// `None` if there are no call graphs to show.
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &Section,
        options: &Options,
    ) -> Option<Self> {
        let part = usize::from(!profile.meta.sides.is_empty() && section.series.len() > 1);
        let key = options.call_graph.key;
        (options.call_graph.style != Style::None && has_stacks(profile, report, section)).then(
            || Self {
                profile,
                part,
                key,
                paths: Arc::new(CallPaths::new(profile, &report.query, section, key)),
            },
        )
    }

    /// Builds the tree for one direction ahead of need. Clones share it.
    pub fn prepare(&self, direction: Direction) {
        self.paths.prepare(direction);
    }

    /// The frames next to an entry: hottest first or, in a diff, by what moved.
    pub fn first(&self, entry: &Entry, direction: Direction) -> Result<Vec<CallPath>> {
        self.paths.first(entry, direction, 0.0)
    }

    /// The frames after one that came from [`first`](Self::first) or from here.
    pub fn next(&self, path: &CallPath) -> Vec<CallPath> {
        self.paths.next(path, 0.0)
    }

    /// Whether a path has one part in `parts` of its entry's cost: in a diff, on some side.
    pub fn weighs(&self, path: &CallPath, entry: &Entry, parts: u64) -> bool {
        if path.weights.is_empty() {
            return path.period >= entry.costs[0].children / parts;
        }
        let mut sides = path.weights.iter().zip(&entry.costs);
        sides.any(|(weight, cost)| weight.period > 0 && weight.period >= cost.children / parts)
    }

    /// A frame's name, and its object's, which may be empty.
    pub fn names(&self, path: &CallPath) -> (String, &'a str) {
        let tables = &self.profile.tables;
        let object = &tables.objects[tables.locations[path.location].object];
        let name = frame_label(self.profile, path.location, self.key);
        (name.into_owned(), &tables.strings[object.name])
    }
}
