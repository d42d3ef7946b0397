//! A flame graph as plain SVG elements, for viewers that run no script.

use std::io::{self, Write};

use hists_core::Result;
use hists_core::report::percent;

use super::bars::{self, Bar};
use super::data::{FunctionId, Stacks};
use super::palette::Swatch;
use super::{Markup, caption, label, paint};
use crate::overview::summary::{self, thousands};

/// Heights in pixels: of the heading with the legend, and of a bar or a line of text.
const HEADING: usize = 84;
const ROW: usize = 18;
/// The number of characters that are assumed to fit across the graph.
const CHARACTERS: f64 = 170.0;

pub struct StaticGraph<'a> {
    stacks: &'a Stacks<'a>,
    title: &'a str,
    /// Whether the graph starts at the sampled functions, and so has its root at the top.
    inverted: bool,
    bars: Vec<Bar>,
    rows: usize,
    /// Each line's class and text.
    footer: Vec<(&'static str, String)>,
}

impl<'a> StaticGraph<'a> {
    pub fn new(stacks: &'a Stacks<'a>, title: &'a str, inverted: bool) -> Result<Self> {
        let bars = bars::widest(stacks, inverted)?;
        let mut notes = caption::notes(stacks);
        let narrower = bars.iter().filter(|bar| bar.function.is_none());
        let unseen: u64 = narrower.map(|bar| bar.weight.period).sum();
        if unseen > 0 {
            notes.push(format!(
                "{:.2}% of this graph goes on into frames too narrow for a bar, which pale bars \
                 stand for. Open the file in a browser to zoom in.",
                percent(unseen, bars[0].weight.period)
            ));
        }
        let trust = summary::notes(&stacks.profile.meta).into_iter();
        let footer = notes.into_iter().map(|note| ("quiet", note));
        let footer = footer.chain(trust.map(|note| ("severe", note.text.clone()))).collect();
        let rows = 1 + bars.iter().map(|bar| bar.depth).max().unwrap_or(0);
        Ok(Self { stacks, title, inverted, bars, rows, footer })
    }

    /// In pixels.
    pub fn height(&self) -> usize {
        HEADING + (self.rows + self.footer.len() + 1) * ROW
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, r#"<svg id="still"><rect class="paper" width="100%" height="100%"/>"#)?;
        self.write_heading(out)?;
        writeln!(out, r#"<svg class="bars" x="1%" y="{HEADING}" width="98%">"#)?;
        self.in_preorder().try_for_each(|(bar, start)| self.write_bar(out, bar, start))?;
        writeln!(out, "</svg>")?;
        for (line, (class, text)) in (self.rows + 1..).zip(&self.footer) {
            let y = HEADING + line * ROW;
            writeln!(out, r#"<text class="{class}" x="1%" y="{y}">{}</text>"#, Markup(text))?;
        }
        writeln!(out, "</svg>")
    }

    fn write_heading(&self, out: &mut dyn Write) -> io::Result<()> {
        let summary = summary::headline(&self.stacks.profile.meta, self.stacks.section);
        writeln!(out, r#"<text class="heading" x="1%" y="28">{}</text>"#, Markup(self.title))?;
        writeln!(out, r#"<text class="quiet" x="1%" y="48">{}</text>"#, Markup(&summary))?;
        write!(out, r#"<text x="1%" y="70">"#)?;
        for Swatch { name, colour } in caption::legend(self.stacks) {
            write!(out, r#"<tspan fill="{colour}">■</tspan> {}&#8195;"#, Markup(&name))?;
        }
        writeln!(out, "</text>")
    }

    /// `start` is the cost to the left of the bar.
    fn write_bar(&self, out: &mut dyn Write, bar: &Bar, start: u64) -> io::Result<()> {
        let whole = self.bars[0].weight.period.max(1) as f64;
        let (depth, start, width) =
            (bar.depth, start as f64 / whole, bar.weight.period as f64 / whole);
        let y = ROW * if self.inverted { depth } else { self.rows - 1 - depth };
        let (name, room) = (self.name(bar), (width * CHARACTERS) as usize);
        write!(
            out,
            r#"<svg x="{:.3}%" y="{y}" width="{:.3}%" height="{ROW}" data-at="{depth} {start:.8} {width:.8}">"#,
            100.0 * start,
            100.0 * width,
        )?;
        let function = bar.function.filter(|&it| it != FunctionId::NONE);
        let full_name = function.map(|it| self.stacks.frames.functions.full_name(it));
        write!(out, "<title>{}", Markup(full_name.as_ref().unwrap_or(&name)))?;
        for line in self.details(bar) {
            write!(out, "\n{}", Markup(&line))?;
        }
        writeln!(
            out,
            r#"</title><rect width="100%" height="100%" fill="{}"/><text{} x="3" y="13">{}</text></svg>"#,
            paint::bar_colour(self.stacks, bar),
            if paint::is_set_in_bold(self.stacks, bar) { r#" class="own""# } else { "" },
            Markup(&label::fitted(&name, if room < 4 { 0 } else { room })),
        )
    }

    /// Each bar with the cost to its left. Siblings are ordered by name, so that two graphs of one
    /// program look alike.
    fn in_preorder(&self) -> impl Iterator<Item = (&Bar, u64)> {
        let mut children = vec![Vec::new(); self.bars.len()];
        for (at, bar) in self.bars.iter().enumerate().skip(1) {
            children[bar.parent].push(at);
        }
        let mut ahead = vec![(0, 0)];
        std::iter::from_fn(move || {
            let (at, start) = ahead.pop()?;
            children[at].sort_by_cached_key(|&child| {
                let bar = &self.bars[child];
                (bar.function.is_none(), self.name(bar), self.object(bar))
            });
            let (first, mut next) = (ahead.len(), start);
            for &child in &children[at] {
                ahead.push((child, next));
                next += self.bars[child].weight.period;
            }
            ahead[first..].reverse();
            Some((&self.bars[at], start))
        })
    }

    fn name(&self, bar: &Bar) -> String {
        match bar.function {
            None => "(narrower frames)".into(),
            Some(FunctionId::NONE) => "all".into(),
            Some(function) => self.stacks.frames.functions.name(function).into_owned(),
        }
    }

    fn object(&self, bar: &Bar) -> &str {
        bar.function.map_or("", |function| self.stacks.frames.functions.object(function))
    }

    /// The lines of a tooltip after the name.
    fn details(&self, bar: &Bar) -> Vec<String> {
        let share = percent(bar.weight.period, self.stacks.total(self.stacks.drawn));
        let cost = format!("{share:.2}%, {} samples", thousands(bar.weight.samples));
        let mut lines = vec![self.object(bar).to_owned(), cost];
        if let Some(function) = bar.function.filter(|_| self.stacks.is_diff()) {
            let share = percent(bar.baseline.period, self.stacks.total(0));
            let [old, new] = bar.costs_for_each_run(self.stacks);
            lines.push(match bar.baseline.period {
                0 => "new".into(),
                _ => {
                    format!("was {share:.2}%; cost for each run {:+.1}%", 100.0 * (new / old - 1.0))
                }
            });
            lines.push(self.stacks.verdict(function).words);
        }
        lines.retain(|line| !line.is_empty());
        lines
    }
}
