//! The options for which a sample depends on the samples before it: `--switch-on`, `--switch-off`
//! and `--show-ref-call-graph`. This sink therefore takes its rows in time order.

use hists_core::model::{Id, Meta, Profile, SeriesId, StackId, ThreadId};
use hists_core::stream::{Batch, Ending, Sink};
use hists_core::{Error, Result, keys};
use rustc_hash::FxHashMap;

use crate::Options;

pub struct Sequence<'a> {
    next: &'a mut dyn Sink,
    options: &'a Options,
    /// Whether samples pass at present.
    is_on: bool,
    /// The latest stack of each thread.
    stacks: FxHashMap<ThreadId, StackId>,
}

impl<'a> Sequence<'a> {
    pub fn new(next: &'a mut dyn Sink, options: &'a Options) -> Self {
        Self { next, options, is_on: options.switch_on.is_none(), stacks: FxHashMap::default() }
    }

    /// The rows of `batch` that pass.
    fn filtered(&mut self, meta: &Meta, batch: &Batch) -> Result<Batch> {
        let on = find_event(meta, "--switch-on", self.options.switch_on.as_deref())?;
        let off = find_event(meta, "--switch-off", self.options.switch_off.as_deref())?;
        let mut passes = |series: SeriesId| {
            if Some(series) == if self.is_on { off } else { on } {
                self.is_on = !self.is_on;
                return self.options.show_on_off_events;
            }
            self.is_on || meta.series[series.index()].event == keys::RECORD.name
        };
        let (mut passed, rows) = (batch.emptied(), batch.rows.iter().zip(batch.fields.by_row()));
        let rows = Vec::from_iter(rows.filter(|((row, _), _)| passes(row.series)));
        passed.copy_from(batch, rows.into_iter());
        if self.options.show_ref_call_graph {
            for row in &mut passed.rows.rows {
                let latest = self.stacks.entry(row.thread).or_insert(StackId::EMPTY);
                if row.stack != StackId::EMPTY {
                    *latest = row.stack;
                }
                row.stack = *latest;
            }
        }
        Ok(passed)
    }
}

impl Sink for Sequence<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let passed = self.filtered(&profile.meta, batch)?;
        self.next.rows(profile, &passed)
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        self.stacks.clear();
        self.next.finish(profile, ending)
    }
}

/// The series of the event that `option` names, with or without its terms and modifiers.
fn find_event(meta: &Meta, option: &str, name: Option<&str>) -> Result<Option<SeriesId>> {
    let Some(name) = name else { return Ok(None) };
    let events = Vec::from_iter(meta.series.iter().map(|series| series.event.as_str()));
    let is_longer =
        |event: &&str| event.strip_prefix(name).is_some_and(|it| it.starts_with(['/', ':']));
    let found = events.iter().position(|&event| event == name);
    match found.or_else(|| events.iter().position(is_longer)) {
        Some(position) => Ok(Some(SeriesId::at(position))),
        None => Err(Error::usage(format!(
            "{option}: `{name}` was not recorded; the events are {}",
            events.join(", ")
        ))),
    }
}
