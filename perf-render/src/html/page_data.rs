//! Assembles the JSON that an HTML or SVG file gives its script.
//!
//! `page/src/data/report.d.ts` describes every field.

use std::collections::BTreeSet;
use std::io::{self, Write};

use hists_core::Result;
use hists_core::durations::cost_of_sample;
use hists_core::engine::{BySection, filtered};
use hists_core::listing::{self, INLINED_IN, Instruction, Listing};
use hists_core::model::{Id, Meta, Profile};
use hists_core::names::without_arguments;
use hists_core::report::{Mode, Report, Section};
use hists_core::text::printable;
use serde_json::{Value, json};

use super::data::{
    PageTable, PageTree, RowDetail, Stacks, Strings, command, explanations, rows, stack_keys,
};
use super::{caption, palette};
use crate::columns::Columns;
use crate::options::Options;
use crate::overview::{header, summary};

/// The JSON that a file embeds, with the file's title.
pub struct PageData {
    pub title: String,
    data: Value,
}

impl PageData {
    pub fn of_report(profile: &Profile, report: &Report, options: &Options) -> Result<Self> {
        let listings = listing::attached(profile)?;
        let dropped = filtered::dropped_profile(profile)?;
        let detail = RowDetail::of_report(profile, dropped.as_ref()).with_command_lines(
            &profile.meta,
            report,
            options,
        );
        let mut strings = Strings::default();
        let mut describe_all =
            |detail| describe_sections(profile, report, &listings, &detail, options, &mut strings);
        let mut sections = describe_all(detail)?;
        // An event with very many rows gets longer slices. All events must then have those, so that
        // a range of slices is the same time in each.
        while let quanta = BTreeSet::from_iter(sections.iter().filter_map(quantum_of))
            && let Some(&longest) = quanta.last().filter(|_| quanta.len() > 1)
        {
            sections = describe_all(detail.with_quantum(longest))?;
        }
        let mut page = Self::new(title(&profile.meta), profile, report, options, sections, strings);
        page.data["header"] = header::lines(profile).into();
        page.data["listings"] =
            listings.into_iter().map(|it| listing_as_json(it, options)).collect();
        Ok(page)
    }

    pub fn of_flame_graph(stacks: &Stacks<'_>, options: &Options) -> Result<Self> {
        let (title, view) = match options.inverted {
            true => ("Inverted flame graph", "inverted"),
            false => ("Flame graph", "flame"),
        };
        let mut strings = Strings::default();
        let table = PageTable::without_lines(stacks);
        let tree = PageTree::new(stacks, options.max_frames);
        let section = describe(stacks, &tree, table, &RowDetail::default(), options, &mut strings)?;
        let mut page =
            Self::new(title.into(), stacks.profile, stacks.report, options, vec![section], strings);
        page.data["picture"] = view.into();
        Ok(page)
    }

    fn new(
        title: String,
        profile: &Profile,
        report: &Report,
        options: &Options,
        sections: Vec<Value>,
        strings: Strings,
    ) -> Self {
        let notes = summary::notes(&profile.meta).into_iter();
        let notes = notes.map(|note| json!({ "text": note.text, "severe": note.severe }));
        let mut data = json!({
            "title": title,
            "picture": null,
            "header": [],
            "notes": Value::from_iter(notes),
            "sides": profile.meta.sides,
            "palette": palette::for_page(),
            "elidedArguments": hists_core::names::elided_arguments_regex(),
            "listings": [],
            "strings": strings.into_list(),
            "sections": sections,
        });
        for (name, value) in command::fields(&profile.meta, report, options) {
            data[name] = value;
        }
        Self { title, data }
    }

    /// Writes the data as a script element, which is the same in HTML and in SVG.
    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        make_printable(&mut self.data);
        // With these escaped, no name can end the element or be refused by an XML parser.
        let escape = |text: String, character: char| {
            text.replace(character, &format!("\\u{:04x}", u32::from(character)))
        };
        let marks = ['<', '>', '&', '\u{fffe}', '\u{ffff}'];
        let data = marks.into_iter().fold(self.data.to_string(), escape);
        writeln!(out, r#"<script id="report" type="application/json">{data}</script>"#)
    }
}

fn describe_sections(
    profile: &Profile,
    report: &Report,
    listings: &[Listing],
    detail: &RowDetail<'_>,
    options: &Options,
    strings: &mut Strings,
) -> Result<Vec<Value>> {
    let mut parts = BySection::new(profile, report.sections.len());
    let of_section = |section: &Section| {
        let profile = parts.of(&section.series);
        let columns = Columns::new(profile, report, section, options)?;
        let mut stacks = Stacks::new(profile, report, section, listings, options)?;
        let mut table = PageTable::new(&columns, &mut stacks, options, strings);
        let tree = PageTree::new(&stacks, options.max_frames);
        if tree.thinned > 0.0 {
            table.explanations = explanations::of_section(&mut stacks, options)?;
        }
        describe(&stacks, &tree, table, detail, options, strings)
    };
    report.sections.iter().map(of_section).collect()
}

fn quantum_of(section: &Value) -> Option<u64> {
    section["time"]["quantum"].as_u64()
}

fn describe(
    stacks: &Stacks<'_>,
    tree: &PageTree,
    table: PageTable,
    detail: &RowDetail<'_>,
    options: &Options,
    strings: &mut Strings,
) -> Result<Value> {
    let Stacks { profile, report, section, .. } = stacks;
    let meta = &profile.meta;
    let part = |(part, series): (usize, &hists_core::model::SeriesId)| {
        json!({
            "name": meta.sides.get(part).unwrap_or(&meta.series[series.index()].event),
            "total": stacks.total(part),
            "tableTotal": section.totals[part].period,
            "runs": stacks.runs(part),
        })
    };
    let rows = rows::pack(stacks, tree, detail, &table.measures)?;
    let [mut frames, mut contexts, places] = stacks.pack_keys(strings);
    stack_keys::add(stacks, &mut frames, &mut contexts, strings)?;
    Ok(json!({
        "name": section.name,
        "summary": summary::headline(meta, section),
        "parts": Value::from_iter(section.series.iter().enumerate().map(part)),
        "drawn": stacks.drawn,
        "unit": profile.unit(section.series[stacks.drawn]),
        "hasChildren": report.query.has_children() && report.query.mode == Mode::Samples,
        "hasCalls": crate::calls::Calls::new(profile, report, section, options).is_some(),
        "recomputable": report.query.mode != Mode::Branches && !stacks.samples.is_empty(),
        "prefiltered": stacks.is_prefiltered(),
        "relative": report.layout.relative,
        "thinned": tree.thinned,
        "graphNotes": caption::notes(stacks),
        "legend": caption::legend(stacks),
        "functions": stacks.pack_functions(strings),
        "frames": frames,
        "roots": stacks.roots,
        "contexts": contexts,
        "places": places,
        "lines": stacks.frames.detail.lines.as_ref().map(|lines| lines.pack(profile, strings)),
        "runs": stacks.parts_of_runs(),
        "costOfSample": cost_of_sample(&meta.series[section.series[0].index()]),
        "rows": rows.columns,
        "threads": rows.threads,
        "wakers": rows.wakers,
        "dataTypes": rows.data_types,
        "hasIntervals": meta.series[section.series[0].index()].has_intervals,
        "time": rows.time,
        "table": table,
    }))
}

fn title(meta: &Meta) -> String {
    match &meta.runs[..] {
        _ if !meta.sides.is_empty() => format!("Diff of {}", meta.sides.join(" and ")),
        [run] if !run.label.is_empty() => format!("Profile from {}", run.label),
        [_, _, ..] => format!("Profile of {} runs", meta.runs.len()),
        _ => "Profile".into(),
    }
}

fn listing_as_json(mut listing: Listing, options: &Options) -> Value {
    let lines = listing.files.iter_mut().flat_map(|file| &mut file.lines);
    lines.for_each(|(_, text)| *text = text.replace('\t', "    "));
    if options.shortens_names() {
        listing.instructions.iter_mut().for_each(shorten_names);
    }
    json!(listing)
}

/// Shortens the names that an instruction shows. Its `callee` stays whole, as the page follows it.
fn shorten_names(Instruction { text, callee, inlined, .. }: &mut Instruction) {
    if let Some(callee) = callee {
        *text = text.replace(callee.as_str(), &without_arguments(callee));
    }
    if let Some(calls) = inlined {
        let short = Vec::from_iter(calls.split(INLINED_IN).map(without_arguments));
        *calls = short.join(INLINED_IN);
    }
}

/// Escapes whatever could reorder or hide the text around it.
fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let std::borrow::Cow::Owned(escaped) = printable(text) {
                *text = escaped;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}
