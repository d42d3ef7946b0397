//! `--format svg`: a flame graph that stands alone.

use std::io::{self, Write};

use hists_core::model::Profile;
use hists_core::report::Report;
use hists_core::terminal::shorten;
use hists_core::{Error, Result, stage};

use super::Markup;
use super::flame::{self, Flame, Source};
use crate::options::Options;
use crate::summary;

const STYLE: &str = include_str!("assets/svg.css");
const SCRIPT: &str = include_str!("assets/svg.js");

/// The most frames that a browser still zooms at once.
const FRAMES: usize = 8000;
/// In pixels: the heading with the legend and the details, and a line of text.
const HEADING: usize = 98;
const LINE: usize = 18;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    let Some((section, others)) = report.sections.split_first() else {
        return Err(Error::failed("there are no samples to draw; record for longer"));
    };
    if profile.rows.rows.is_empty() {
        return Err(Error::failed("the stream has no rows, from which a flame graph is drawn"));
    }
    if !others.is_empty() {
        let (first, count) = (&section.name, report.sections.len());
        stage::warn(format!("drawing {first}, the first of {count} events; --format html has all"));
    }
    let flame = Source::new(profile, report, section)?.flame(options.inverted, FRAMES);
    let trust = summary::notes(&profile.meta);
    let footer = flame.notes.iter().map(|note| ("quiet", note.as_str()));
    let footer: Vec<_> =
        footer.chain(trust.iter().map(|note| ("warning", note.text.as_str()))).collect();

    let below = HEADING + flame.height();
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="flame" width="100%" height="{}">"#,
        below + (footer.len() + 1) * LINE
    )?;
    writeln!(out, "<style><![CDATA[\n{}{STYLE}]]></style>", flame::STYLE)?;
    flame.write(out, &format!(r#"x="1%" y="{HEADING}" width="98%""#), options.inverted)?;
    writeln!(out, r#"<svg id="footer" x="1%" y="{below}">"#)?;
    for (at, (class, text)) in footer.into_iter().enumerate() {
        writeln!(out, r#"<text class="{class}" y="{}">{}</text>"#, (at + 1) * LINE, Markup(text))?;
    }
    writeln!(out, "</svg>")?;
    heading(out, &section.name, &flame, options.inverted)?;
    writeln!(out, "<script><![CDATA[\n{}{SCRIPT}]]></script>\n</svg>", flame::SCRIPT)?;
    Ok(())
}

fn heading(out: &mut dyn Write, event: &str, flame: &Flame<'_>, inverted: bool) -> io::Result<()> {
    let kind = if inverted { "Inverted flame graph" } else { "Flame graph" };
    let (event, samples) = (shorten(event, 60), summary::thousands(flame.total().samples));
    writeln!(out, r#"<svg id="heading"><rect class="paper" width="100%" height="{HEADING}"/>"#)?;
    writeln!(out, r#"<text class="heading" x="1%" y="28">{kind}</text>"#)?;
    writeln!(
        out,
        r#"<text class="quiet" x="1%" y="48">{samples} samples of {}</text>"#,
        Markup(&event)
    )?;
    write!(out, r#"<text x="1%" y="70">"#)?;
    for (colour, meaning) in flame.legend() {
        write!(out, r#"<tspan fill="{colour}">■</tspan> {}&#8195;"#, Markup(&meaning))?;
    }
    writeln!(out, "</text>")?;
    writeln!(out, r#"<text id="details" x="1%" y="{}"/>"#, HEADING - 7)?;
    writeln!(out, "{}</svg>", include_str!("assets/controls.svg"))
}
