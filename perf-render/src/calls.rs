//! The callers and the callees of entries, for the browser and the HTML report.

use std::sync::Arc;

use hists_core::Result;
use hists_core::engine::FrameKey;
pub use hists_core::engine::call_graph::{CallPath, Direction};
use hists_core::engine::call_graph::{CallPaths, frame_label};
use hists_core::model::{Id, Profile};
use hists_core::report::{Entry, Mode, Report, Section};

use crate::options::Options;
use crate::options::call_graph::GraphStyle;

/// The call paths of one section, with the defaults that the browser and the HTML report share.
#[derive(Clone)]
pub struct Calls<'a> {
    profile: &'a Profile,
    /// The index of the series that a path's `period` belongs to: 0, or 1 in a diff.
    pub part: usize,
    key: FrameKey,
    paths: Arc<CallPaths<'a>>,
}

/// Whether a section has call stacks. In a diff, every side must have them.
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
        (options.call_graph.style != GraphStyle::None && has_stacks(profile, report, section)).then(
            || Self {
                profile,
                part,
                key,
                paths: Arc::new(CallPaths::new(profile, &report.query, section, key)),
            },
        )
    }

    /// Builds the graph for one direction ahead of need. Clones share the graph.
    pub fn prepare(&self, direction: Direction) {
        self.paths.prepare(direction);
    }

    /// The direct callers or callees of an entry, hottest first or, in a diff, by their change.
    pub fn first(&self, entry: &Entry, direction: Direction) -> Result<Vec<CallPath>> {
        self.paths.first(entry, direction, 0.0)
    }

    /// The frames that continue `path`.
    pub fn next(&self, path: &CallPath) -> Vec<CallPath> {
        self.paths.next(path, 0.0)
    }

    /// Whether a path has at least `1 / parts` of its entry's cost. In a diff, one side suffices.
    pub fn is_significant(&self, path: &CallPath, entry: &Entry, parts: u64) -> bool {
        if path.weights.is_empty() {
            return path.period >= entry.costs[0].children / parts;
        }
        let mut sides = path.weights.iter().zip(&entry.costs);
        sides.any(|(weight, cost)| weight.period > 0 && weight.period >= cost.children / parts)
    }

    /// The label of a frame, with its function's full name.
    pub fn full_name(&self, path: &CallPath) -> String {
        let tables = &self.profile.tables;
        let name = tables.symbols[tables.locations[path.location].symbol].name;
        self.names(path).0.replacen(tables.shown_name(name), &tables.strings[name], 1)
    }

    /// The names of a frame and of its object. The object's name may be empty.
    pub fn names(&self, path: &CallPath) -> (String, &'a str) {
        let tables = &self.profile.tables;
        let object = &tables.objects[tables.locations[path.location].object];
        let name = frame_label(self.profile, path.location, self.key);
        (name.into_owned(), &tables.strings[object.name])
    }
}
