//! The text beneath each entry of a table. That of many entries is made at once, in parallel.

use std::collections::VecDeque;
use std::io::Write;

use hists_core::engine::FrameKey;
use hists_core::model::Profile;
use hists_core::report::{Cost, Entry, Report, Section};
use hists_core::{Error, Result, stage};
use rayon::prelude::*;

use super::chains::Chains;
use super::changed_paths::ChangedPaths;
use crate::call_graph_option::Style;
use crate::calls::has_stacks;
use crate::options::Options;

/// The texts that are held at once. With no threshold, a single one can be vast.
const BATCH: usize = 32;
const BATCH_WITHOUT_THRESHOLD: usize = 2;

pub struct Graphs<'a> {
    kind: Kind<'a>,
    batch: usize,
}

enum Kind<'a> {
    None,
    Chains(Box<Chains<'a>>),
    Changes(Box<ChangedPaths<'a>>),
}

impl<'a> Graphs<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        options: &'a Options,
    ) -> Result<Self> {
        let (meta, option) = (&profile.meta, &options.call_graph);
        if option.key == FrameKey::SourceLine && meta.column_named("srcline").is_none() {
            return Err(Error::usage(
                "call graphs by srcline need source lines; add --srcline to perf-ingest",
            ));
        }
        let is_diff = !meta.sides.is_empty();
        let wanted = option.style != Style::None && (!is_diff || option.asked);
        let kind = match (wanted, has_stacks(profile, report, section), is_diff) {
            (true, true, false) => {
                Kind::Chains(Box::new(Chains::new(profile, report, section, options)))
            }
            (true, true, true) if section.series.len() > 1 => {
                Kind::Changes(Box::new(ChangedPaths::new(profile, report, section, options)))
            }
            (true, false, true) => {
                stage::warn(
                    "-g needs call stacks on every side; record them with `perf record -g`",
                );
                Kind::None
            }
            _ => Kind::None,
        };
        let batch = if option.threshold(report) > 0.0 { BATCH } else { BATCH_WITHOUT_THRESHOLD };
        Ok(Self { kind, batch })
    }

    /// A line for the table's heading, if the text needs explaining.
    pub fn legend(&self) -> Option<String> {
        if let Kind::Changes(paths) = &self.kind { Some(paths.legend()) } else { None }
    }

    /// The texts of a section's entries, to be taken in their order.
    pub fn texts(&'a self, report: &'a Report, section: &'a Section) -> Texts<'a> {
        let has_text = |(entry, whole): &(&Entry, &[Cost])| {
            !report.is_group(entry) && self.shows(entry, whole)
        };
        let waiting = report.shares(section).filter(has_text).collect();
        Texts { graphs: self, waiting, ready: VecDeque::new() }
    }

    fn shows(&self, entry: &Entry, whole: &[Cost]) -> bool {
        match &self.kind {
            Kind::None => false,
            Kind::Chains(chains) => chains.shows(entry, whole),
            Kind::Changes(paths) => paths.shows(entry),
        }
    }

    fn text(&self, entry: &Entry, whole: &[Cost]) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        match &self.kind {
            Kind::None => {}
            Kind::Chains(chains) => chains.write(&mut text, entry, whole)?,
            Kind::Changes(paths) => paths.write(&mut text, entry)?,
        }
        Ok(text)
    }
}

pub struct Texts<'a> {
    graphs: &'a Graphs<'a>,
    waiting: VecDeque<(&'a Entry, &'a [Cost])>,
    ready: VecDeque<Vec<u8>>,
}

impl Texts<'_> {
    /// Writes the text of `entry`, which is the next that is no group.
    pub fn write_next(&mut self, out: &mut dyn Write, entry: &Entry, whole: &[Cost]) -> Result<()> {
        let graphs = self.graphs;
        if !graphs.shows(entry, whole) {
            return Ok(());
        }
        if self.ready.is_empty() {
            let batch: Vec<_> =
                self.waiting.drain(..graphs.batch.min(self.waiting.len())).collect();
            let texts = batch.par_iter().with_max_len(1).map(|(it, whole)| graphs.text(it, whole));
            self.ready = texts.collect::<Result<_>>()?;
        }
        Ok(out.write_all(&self.ready.pop_front().unwrap_or_default())?)
    }
}
