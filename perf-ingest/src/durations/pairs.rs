//! `--spans --pair`: the time from one tracepoint to another.
//!
//! Unlike calls, such spans need not nest, and may end in another thread than they began in. So
//! each has its whole length, whatever other spans lie within it.

use rustc_hash::FxHashMap;

use super::interval::{Activity, Extent, Interval};
use super::marks::{Callee, Mark, SampleSite, Task};

/// With more open spans of one thread or one value, the older half is taken to have no end.
const MOST_OPEN: usize = 1024;

/// What the beginning and the end of a span have in common, besides their pair.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Link {
    Thread(i32),
    Value(u64),
}

struct OpenSpan {
    pair: u16,
    task: Task,
    cpu: i32,
    began: u64,
    site: SampleSite,
}

/// The spans that have begun, the oldest first.
#[derive(Default)]
pub struct OpenSpans(FxHashMap<Link, Vec<OpenSpan>>);

fn callee(span: OpenSpan) -> Callee {
    Callee::Pair(span.pair)
}

impl OpenSpans {
    /// Returns the spans that are given up to make room.
    pub fn begin(&mut self, pair: u16, link: Link, site: SampleSite, mark: &Mark) -> Vec<Callee> {
        let open = self.0.entry(link).or_default();
        open.push(OpenSpan { pair, task: mark.task, cpu: mark.cpu, began: mark.time, site });
        let excess = if open.len() > MOST_OPEN { MOST_OPEN / 2 } else { 0 };
        open.drain(..excess).map(callee).collect()
    }

    /// Ends the span that began last, if any is open.
    pub fn end(&mut self, pair: u16, link: Link, end: u64) -> Option<Interval> {
        let open = self.0.get_mut(&link)?;
        let position = open.iter().rposition(|span| span.pair == pair)?;
        let OpenSpan { task, cpu, began, site, .. } = open.remove(position);
        if open.is_empty() {
            self.0.remove(&link);
        }
        let (length, activity) = (end.saturating_sub(began), Activity::Call(Callee::Pair(pair)));
        let (site, extent) = (Some(site), Extent::Timed(length));
        Some(Interval { task, cpu, end, length, site, activity, extent })
    }

    pub fn abandon(&mut self, link: Link) -> impl Iterator<Item = Callee> {
        self.0.remove(&link).into_iter().flatten().map(callee)
    }

    pub fn abandon_all(&mut self) -> impl Iterator<Item = Callee> {
        self.0.drain().flat_map(|(_, open)| open).map(callee)
    }

    pub fn sites(&mut self) -> impl Iterator<Item = &mut SampleSite> {
        self.0.values_mut().flatten().map(|span| &mut span.site)
    }
}
