//! `--format svg`: a flame graph that stands alone.

use std::io::Write;

use hists_core::model::Profile;
use hists_core::report::Report;
use hists_core::{Error, Result};

use super::data::Stacks;
use super::page_data::PageData;
use super::program;
use super::static_graph::StaticGraph;
use crate::options::Options;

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
        options
            .ui
            .warn(format!("drawing {first}, the first of {count} events; --format html has all"));
    }
    let stacks = Stacks::new(profile, report, section, &[], options)?;
    let page = PageData::of_flame_graph(&stacks, options)?;
    let graph = StaticGraph::new(&stacks, &page.title, options.inverted)?;

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    let height = graph.height();
    writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{height}">"#)?;
    writeln!(out, "<style><![CDATA[")?;
    program::write_style(out)?;
    writeln!(out, "]]></style>")?;
    graph.write(out)?;
    page.write(out)?;
    writeln!(out, "<script><![CDATA[")?;
    program::write_script(out)?;
    Ok(writeln!(out, "]]></script>\n</svg>")?)
}
