//! `--format html`: tables, call trees and flame graphs in one file that needs no network.

use std::io::Write;

use hists_core::Result;
use hists_core::model::{Meta, Profile};
use hists_core::report::{Report, Section};
use hists_core::text::printable;
use serde_json::{Value, json};

use super::flame::{self, Source};
use super::table::{Frames, Table};
use crate::calls::Calls;
use crate::columns::Columns;
use crate::options::Options;
use crate::{header, summary};

/// The policy makes sure that the page asks nothing of any server.
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Profile</title>
"#;
const BODY: &str = include_str!("assets/page.html");
const STYLE: &str = include_str!("assets/page.css");
const SCRIPT: &str = concat!(include_str!("assets/table.js"), include_str!("assets/page.js"));

/// The most frames in each flame graph.
const FRAMES: usize = 4000;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    // Bad options are found before anything is printed.
    let columns = |section| Columns::new(profile, report, section, options);
    let tables = report.sections.iter().map(columns).collect::<Result<Vec<_>>>()?;
    write!(out, "{HEAD}<style>\n{}{STYLE}</style>\n{BODY}", flame::STYLE)?;

    let (mut frames, mut sections) = (Frames::default(), Vec::new());
    for (number, columns) in tables.iter().enumerate() {
        let section = columns.section;
        let table =
            Table::new(columns, Calls::new(profile, report, section, options), &mut frames)?;
        sections.push(json!({
            "name": printable(&section.name),
            "summary": printable(&summary::headline(&profile.meta, section)),
            "table": table,
            "graphs": write_graphs(out, profile, report, section, number)?,
        }));
    }
    let notes = summary::notes(&profile.meta).into_iter();
    let data = json!({
        "title": printable(&title(&profile.meta)),
        "header": header::lines(profile),
        "notes": Value::from_iter(notes.map(|note| json!([printable(&note.text), note.severe]))),
        "sections": sections,
        "frames": frames.items(),
    });
    // Without `<`, nothing in a name can end the element or open a comment.
    let data = data.to_string().replace('<', "\\u003c");
    writeln!(out, r#"<script id="report" type="application/json">{data}</script>"#)?;
    writeln!(out, "<script>\n{}{SCRIPT}</script>\n</html>", flame::SCRIPT)?;
    Ok(())
}

/// Writes a section's two flame graphs as data blocks, which a browser parses only when they are
/// shown. Their names are escaped, so none can end a block. Returns their legends and notes.
fn write_graphs(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    section: &Section,
    number: usize,
) -> Result<Value> {
    let (source, mut about) = (Source::new(profile, report, section)?, json!({}));
    for (view, inverted) in [("flame", false), ("inverted", true)] {
        let flame = source.flame(inverted, FRAMES);
        write!(out, r#"<script id="{view}-{number}" type="text/plain"><svg width="100%">"#)?;
        flame.write(out, r#"width="100%""#, true)?;
        writeln!(out, "</svg></script>")?;
        about[view] = json!({ "legend": flame.legend(), "notes": flame.notes });
    }
    Ok(about)
}

fn title(meta: &Meta) -> String {
    match &meta.runs[..] {
        _ if !meta.sides.is_empty() => format!("Diff of {}", meta.sides.join(" and ")),
        [run] if !run.label.is_empty() => format!("Profile from {}", run.label),
        [_, _, ..] => format!("Profile of {} runs", meta.runs.len()),
        _ => "Profile".into(),
    }
}
