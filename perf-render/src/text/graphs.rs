//! Chooses what is printed beneath each entry of a table: a call graph, a diff's paths, or nothing.

use std::io::Write;

use hists_core::engine::FrameKey;
use hists_core::model::Profile;
use hists_core::report::{Cost, Entry, Report, Section};
use hists_core::{Error, Result};

use super::call_graph::GraphPrinter;
use super::changed_paths::ChangedPaths;
use crate::calls::has_stacks;
use crate::options::Options;
use crate::options::call_graph::GraphStyle;

/// How many pieces of the table are held in memory at once. Without a threshold, a single graph can
/// be huge.
const BATCH: usize = 96;
const BATCH_WITHOUT_THRESHOLD: usize = 2;

pub struct Graphs<'a> {
    kind: Kind<'a>,
    batch: usize,
}

enum Kind<'a> {
    None,
    Chains(Box<GraphPrinter<'a>>),
    Changes(Box<ChangedPaths<'a>>),
}

/// Fails if the profile lacks what the graphs need.
pub fn check(profile: &Profile, options: &Options) -> Result<()> {
    let needs_lines = options.call_graph.key == FrameKey::SourceLine;
    if needs_lines && profile.meta.column_named("srcline").is_none() {
        return Err(Error::usage(
            "call graphs by srcline need source lines; add --srcline to perf-ingest",
        ));
    }
    Ok(())
}

impl<'a> Graphs<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        options: &'a Options,
    ) -> Self {
        let (meta, option) = (&profile.meta, &options.call_graph);
        let is_diff = !meta.sides.is_empty();
        let wanted = option.style != GraphStyle::None && (!is_diff || option.asked);
        let kind = match (wanted, has_stacks(profile, report, section), is_diff) {
            (true, true, false) => {
                Kind::Chains(Box::new(GraphPrinter::new(profile, report, section, options)))
            }
            (true, true, true) if section.series.len() > 1 => {
                Kind::Changes(Box::new(ChangedPaths::new(profile, report, section, options)))
            }
            (true, false, true) => {
                options.ui.warn(
                    "-g needs call stacks on every side; record them with `perf-hists record`",
                );
                Kind::None
            }
            _ => Kind::None,
        };
        let is_bounded = option.threshold(report) > 0.0 || matches!(kind, Kind::None);
        let batch = if is_bounded { BATCH } else { BATCH_WITHOUT_THRESHOLD };
        Self { kind, batch }
    }

    /// A line for the table's heading that explains a diff's paths.
    pub fn legend(&self) -> Option<String> {
        if let Kind::Changes(paths) = &self.kind { Some(paths.legend()) } else { None }
    }

    pub fn most_at_once(&self) -> usize {
        self.batch
    }

    /// Builds the graph on all cores. Otherwise the first worker to need it would build it alone,
    /// while the others waited.
    pub fn prepare(&self) -> Result<()> {
        match &self.kind {
            Kind::None => {}
            Kind::Chains(chains) => _ = chains.graph()?,
            Kind::Changes(paths) => paths.prepare(),
        }
        Ok(())
    }

    pub fn shows(&self, entry: &Entry, whole: &[Cost]) -> bool {
        match &self.kind {
            Kind::None => false,
            Kind::Chains(chains) => chains.shows(entry, whole),
            Kind::Changes(paths) => paths.shows(entry),
        }
    }

    pub fn write(&self, out: &mut dyn Write, entry: &Entry, whole: &[Cost]) -> Result<()> {
        match &self.kind {
            Kind::None => Ok(()),
            Kind::Chains(chains) => chains.write(out, entry, whole),
            Kind::Changes(paths) => paths.write(out, entry),
        }
    }
}
