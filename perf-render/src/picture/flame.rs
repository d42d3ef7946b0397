//! A flame graph as SVG elements. It is complete without scripts, which add zoom and search.

use std::borrow::Cow;
use std::io::{self, Write};

use hists_core::Result;
use hists_core::engine::Membership;
use hists_core::model::{Id, Profile, Row, StrId};
use hists_core::report::{Mode, Report, Section, percent};
use hists_core::terminal::shorten;

use super::Markup;
use super::paint::{Paint, Runs};
use super::stacks::{Bar, Frame, Stacks, Weight};
use crate::summary::thousands;

pub const STYLE: &str = include_str!("assets/flame.css");
pub const SCRIPT: &str = include_str!("assets/flame.js");

/// The height of a bar, in pixels.
const ROW: usize = 18;
/// How many characters are taken to fit across the graph, until a script measures it.
const CHARACTERS: f64 = 170.0;

/// The merged stacks of one section: of its first event or, in a diff, of its first two sides.
pub struct Source<'a> {
    profile: &'a Profile,
    stacks: Stacks,
    runs: Option<Runs>,
    notes: Vec<String>,
}

/// The bars of one flame graph, and what a reader must know about them.
pub struct Flame<'a> {
    profile: &'a Profile,
    bars: Vec<Bar>,
    paint: Paint,
    pub notes: Vec<String>,
}

impl<'a> Source<'a> {
    pub fn new(profile: &'a Profile, report: &Report, section: &Section) -> Result<Self> {
        let (meta, query) = (&profile.meta, &report.query);
        let (old, new) = match section.series[..] {
            [old, new, ..] if !meta.sides.is_empty() => (Some(old), new),
            _ => (None, section.series[0]),
        };
        let weigh = |row: &'a Row| {
            let weight = match row.series {
                id if id == new => {
                    Weight { period: row.period, samples: row.count, ..Weight::default() }
                }
                id if Some(id) == old => {
                    Weight { old_period: row.period, old_samples: row.count, ..Weight::default() }
                }
                _ => return None,
            };
            Some((row, weight))
        };
        let rows = profile.rows.rows.iter().filter_map(weigh);
        let stacks = Stacks::merge(&profile.tables, &Membership::new(profile, query)?, rows);
        let runs_of = |side| meta.runs.iter().filter(|run| run.side == side).count().max(1);
        let runs = old.map(|_| Runs { old: runs_of(0), new: runs_of(1) });

        let (mut notes, event) = (Vec::new(), &meta.series[new.index()].event);
        if let [before, after, ..] = &meta.sides[..] {
            notes.push(format!("Widths are of {after}; colours compare it with {before}."));
            let gone = percent(stacks.vanished(), section.selected[0].period);
            if gone > 0.0 {
                notes.push(format!("{gone:.2}% of {before} is in stacks that {after} lacks."));
            }
        } else if section.series.len() > 1 || query.mode != Mode::Samples {
            notes.push(format!("Widths are the periods of the samples of {event}."));
        }
        if !query.selections.is_empty() || section.selected != section.totals {
            notes.push("Shares are of the samples that passed the filters.".into());
        }
        if profile.rows.rows.is_empty() {
            notes.push("The stream has no rows, from which a flame graph is drawn.".into());
        }
        Ok(Self { profile, stacks, runs, notes })
    }

    /// The graph of the `limit` widest frames. If `inverted`, it starts at the sampled functions.
    pub fn flame(&self, inverted: bool, limit: usize) -> Flame<'a> {
        let bars =
            if inverted { self.stacks.by_callee(limit) } else { self.stacks.by_caller(limit) };
        let by_object = || Paint::by_object(&self.profile.tables, &bars);
        let paint = self.runs.map_or_else(by_object, Paint::Change);
        let mut notes = self.notes.clone();
        let (rests, kept): (Vec<&Bar>, Vec<&Bar>) =
            bars.iter().partition(|bar| bar.frame == Frame::Rest);
        if !rests.is_empty() {
            let narrowest = kept.iter().map(|bar| bar.weight.period).min().unwrap_or(0);
            let least = percent(narrowest, bars[0].weight.period);
            notes.push(format!(
                "Pruned to the {} widest frames, down to {least:.3}%. Pale bars stand for the rest.",
                kept.len() - 1
            ));
        }
        Flame { profile: self.profile, bars, paint, notes }
    }
}

impl Flame<'_> {
    pub fn total(&self) -> Weight {
        self.bars[0].weight
    }

    /// Colours and what they mean.
    pub fn legend(&self) -> Vec<(String, String)> {
        self.paint.legend(&self.profile.tables, &self.bars)
    }

    /// In pixels.
    pub fn height(&self) -> usize {
        let mut rows = vec![1; self.bars.len()];
        for (at, bar) in self.bars.iter().enumerate().skip(1) {
            rows[at] = rows[bar.parent] + 1;
        }
        ROW * rows.into_iter().max().unwrap_or(1)
    }

    /// Writes one `svg` element with the attributes `place`. If `hanging`, the root is on top.
    pub fn write(&self, out: &mut dyn Write, place: &str, hanging: bool) -> io::Result<()> {
        let (height, whole) = (self.height(), self.total().period.max(1) as f64);
        let pruned = self.bars.iter().any(|bar| bar.frame == Frame::Rest);
        writeln!(
            out,
            r#"<svg class="bars" {place} height="{height}" data-row="{ROW}" data-hanging="{hanging}" data-pruned="{pruned}">"#
        )?;
        for (bar, depth, start) in self.in_preorder() {
            let (start, width) = (start as f64 / whole, bar.weight.period as f64 / whole);
            let y = if hanging { depth * ROW } else { height - (depth + 1) * ROW };
            let class = if bar.frame == Frame::Rest { r#" class="rest""# } else { "" };
            let (name, room) = (self.name(bar.frame), (width * CHARACTERS) as usize);
            write!(
                out,
                r#"<svg{class} x="{:.3}%" y="{y}" width="{:.3}%" height="{ROW}" data-at="{depth} {start:.8} {width:.8}">"#,
                100.0 * start,
                100.0 * width,
            )?;
            write!(out, "<title>{}", Markup(&name))?;
            for line in self.details(bar) {
                write!(out, "\n{}", Markup(&line))?;
            }
            writeln!(
                out,
                r#"</title><rect width="100%" height="100%" fill="{}"/><text x="3" y="13">{}</text></svg>"#,
                self.paint.colour(bar, &name),
                Markup(&shorten(&name, if room < 4 { 0 } else { room })),
            )?;
        }
        writeln!(out, "</svg>")
    }

    /// Each bar with its depth and the cost to its left. Siblings stand in the order of their
    /// names, so that two graphs of one program look alike.
    fn in_preorder(&self) -> impl Iterator<Item = (&Bar, usize, u64)> {
        let mut children = vec![Vec::new(); self.bars.len()];
        for (at, bar) in self.bars.iter().enumerate().skip(1) {
            children[bar.parent].push(at);
        }
        let mut ahead = vec![(0, 0, 0)];
        std::iter::from_fn(move || {
            let (at, depth, start) = ahead.pop()?;
            children[at].sort_by_cached_key(|&child| {
                let frame = self.bars[child].frame;
                (frame == Frame::Rest, self.name(frame), self.object(frame))
            });
            let (first, mut next) = (ahead.len(), start);
            for &child in &children[at] {
                ahead.push((child, depth + 1, next));
                next += self.bars[child].weight.period;
            }
            ahead[first..].reverse();
            Some((&self.bars[at], depth, start))
        })
    }

    fn name(&self, frame: Frame) -> Cow<'_, str> {
        let strings = &self.profile.tables.strings;
        match frame {
            Frame::All => "all".into(),
            Frame::Rest => "(narrower frames)".into(),
            Frame::Code { name: StrId::EMPTY, .. } => match self.object(frame) {
                Some(object) => format!("[unknown in {object}]").into(),
                None => "[unknown]".into(),
            },
            Frame::Code { name, inlined: true, .. } => {
                format!("{} (inlined)", strings[name]).into()
            }
            Frame::Code { name, .. } | Frame::Command(name) => strings[name].as_str().into(),
        }
    }

    fn object(&self, frame: Frame) -> Option<&str> {
        let Frame::Code { object, .. } = frame else { return None };
        (object != StrId::EMPTY).then(|| self.profile.tables.strings[object].as_str())
    }

    /// The lines of a tooltip after the name.
    fn details(&self, bar: &Bar) -> Vec<String> {
        let (weight, total) = (bar.weight, self.total());
        let mut lines = Vec::from_iter(self.object(bar.frame).map(str::to_owned));
        let share = percent(weight.period, total.period);
        lines.push(format!("{share:.2}%, {} samples", thousands(weight.samples)));
        if let (Paint::Change(runs), false) = (&self.paint, bar.frame == Frame::Rest) {
            let (change, share) =
                (runs.change(weight), percent(weight.old_period, total.old_period));
            let noise = if change.noise { ", within sampling error" } else { "" };
            lines.push(match weight.old_period {
                0 => format!("new{noise}"),
                _ => format!("was {share:.2}%; cost for each run {:+.1}%{noise}", change.percent),
            });
        }
        lines
    }
}
