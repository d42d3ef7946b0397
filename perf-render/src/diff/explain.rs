//! Finds the entry, the call path and the source line that account for most of a change.

use hists_core::Result;
use hists_core::durations::has_intervals;
use hists_core::engine::FrameKey;
use hists_core::engine::call_graph::{CallPath, CallPaths, Direction, frame_label};
use hists_core::engine::diff::LineChanges;
use hists_core::model::Profile;
use hists_core::own_code::is_own_code;
use hists_core::report::{Entry, Report, Section, Value};

use crate::calls::has_stacks;

/// A path must account for this fraction of a change to count as most of it.
const MAJORITY: f64 = 0.5;
/// A path is extended while it keeps this fraction of the change in its first frame. Beyond that,
/// it would only name the larger of two callers that have both changed.
const KEPT_FRACTION: f64 = 0.75;
/// A frame is worth naming if it has this fraction less baseline cost than the frame before it.
const NOTABLE_NARROWING: f64 = 0.1;
/// This many frames next to the entry are always named.
const ALWAYS_NAMED: usize = 3;

/// An entry, a path or a line, with the percentage of a change that it accounts for.
pub struct Contribution<T> {
    pub what: T,
    /// From 0 to 100.
    pub percent: f64,
}

impl<T> Contribution<T> {
    /// The fraction is capped, as it exceeds 1 when other contributions moved the opposite way.
    fn new(what: T, fraction: f64) -> Self {
        Self { what, percent: 100.0 * fraction.min(1.0) }
    }
}

/// The call path and the source line behind an entry's change.
#[derive(Default)]
pub struct ChangeCause {
    /// The path's direction, and its text, such as `parse <- main`.
    pub path: Option<Contribution<(Direction, String)>>,
    pub line: Option<Contribution<String>>,
}

/// Explains the changes in one section of a diff.
pub struct Explainer<'a> {
    profile: &'a Profile,
    report: &'a Report,
    section: &'a Section,
    paths: CallPaths<'a>,
    lines: Option<LineChanges>,
}

impl<'a> Explainer<'a> {
    pub fn new(profile: &'a Profile, report: &'a Report, section: &'a Section) -> Result<Self> {
        let paths = CallPaths::new(profile, &report.query, section, FrameKey::Function);
        Ok(Self { profile, report, section, paths, lines: LineChanges::new(profile, report)? })
    }

    /// The entry that accounts for most of the total's change on `side`.
    pub fn of_total(&self, side: usize) -> Option<Contribution<&'a Entry>> {
        let own = |entry: &Entry| self.moved(side, |side| entry.costs[side].period);
        let whole = self.moved(side, |side| self.section.selected[side].period);
        let entries = self.section.entries.iter().filter(|entry| !self.report.is_group(entry));
        let (entry, part) = greatest(entries, |entry| own(entry) / whole)?;
        Some(Contribution::new(entry, part))
    }

    pub fn of_entry(&self, entry: &Entry, side: usize) -> Result<ChangeCause> {
        if self.report.is_group(entry) {
            return Ok(ChangeCause::default());
        }
        let whole = self.moved(side, |side| entry.costs[side].children);
        Ok(ChangeCause {
            path: self.path(entry, side, whole)?,
            line: self.line(entry, side, whole),
        })
    }

    /// The difference in mean cost per run between the baseline and `side`.
    fn moved(&self, side: usize, period: impl Fn(usize) -> u64) -> f64 {
        self.paths.share(side, period(side)) - self.paths.share(0, period(0))
    }

    fn line(&self, entry: &Entry, side: usize, whole: f64) -> Option<Contribution<String>> {
        let lines = self.lines.as_ref()?.of(self.section, entry).iter();
        let (line, part) =
            greatest(lines, |line| self.moved(side, |side| line.costs[side].children) / whole)?;
        let Some(&Value::Text(text)) = line.values.last() else { return None };
        let text = &self.profile.tables.strings[text];
        (!text.starts_with("??:")).then(|| Contribution::new(text.clone(), part))
    }

    /// With Children, the change may lie in the entry's callees. Otherwise its callers say more.
    fn path(
        &self,
        entry: &Entry,
        side: usize,
        whole: f64,
    ) -> Result<Option<Contribution<(Direction, String)>>> {
        if !has_stacks(self.profile, self.report, self.section) {
            return Ok(None);
        }
        let part = |path: &CallPath| (path.shares[side] - path.shares[0]) / whole;
        let first = |direction| {
            let paths = self.paths.first(entry, direction, 0.0);
            paths.map(|paths| greatest(paths.into_iter(), part).zip(Some(direction)))
        };
        let callee =
            if self.report.query.has_children() { first(Direction::Callees)? } else { None };
        let found = match callee.filter(|&((_, part), _)| part >= MAJORITY) {
            None => first(Direction::Callers)?,
            found => found,
        };
        let Some(((path, mut reached), direction)) = found else { return Ok(None) };
        let least = (KEPT_FRACTION * reached.min(1.0)).max(MAJORITY);
        let mut frames = vec![path];
        let is_own = |path: &CallPath| self.is_own(path);
        let is_wait = has_intervals(self.profile, self.section.series[0]);
        // Every wait is in the kernel, so a wait's path is extended to the program's own code.
        while let Some((next, part)) =
            greatest(self.paths.next(&frames[frames.len() - 1], 0.0).into_iter(), part)
            && (part >= least || (is_wait && !frames.iter().any(is_own)))
        {
            frames.push(next);
            reached = part;
        }
        Ok(Some(Contribution::new((direction, self.path_text(&frames, direction)), reached)))
    }

    fn is_own(&self, path: &CallPath) -> bool {
        is_own_code(&self.profile.meta, &self.profile.tables, path.location)
    }

    /// Names the frames nearest the entry, the first frame of the program's own code, and each
    /// frame that narrows the path together with the frame after it. Other frames become `...`.
    fn path_text(&self, frames: &[CallPath], direction: Direction) -> String {
        let narrows =
            |at: usize| frames[at].shares[0] < (1.0 - NOTABLE_NARROWING) * frames[at - 1].shares[0];
        // A wait is about ten frames deep in the kernel and the C library, which the user cannot
        // fix.
        let own = frames.iter().position(|frame| self.is_own(frame));
        let is_named =
            |at: usize| at < ALWAYS_NAMED || Some(at) == own || narrows(at) || narrows(at - 1);
        let last = (0..frames.len()).rfind(|&at| is_named(at)).unwrap_or(0);
        let mut names = Vec::new();
        for (at, frame) in frames[..=last].iter().enumerate() {
            if is_named(at) {
                names.push(frame_label(self.profile, frame.location, FrameKey::Function));
            } else if is_named(at - 1) {
                names.push("...".into());
            }
        }
        names.join(if direction == Direction::Callers { " <- " } else { " -> " })
    }
}

/// The item for which `part` is greatest and positive, with that value. The first wins a tie.
fn greatest<T>(items: impl Iterator<Item = T>, part: impl Fn(&T) -> f64) -> Option<(T, f64)> {
    let parts = items.map(|item| {
        let part = part(&item);
        (item, part)
    });
    parts.filter(|(_, part)| part.is_finite() && *part > 0.0).min_by(|a, b| b.1.total_cmp(&a.1))
}
