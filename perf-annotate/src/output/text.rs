//! Prints listings as text for people to read.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use crate::data_types::{TypeListing, TypeSheet};
use crate::diff::{Diff, DiffSheet};
use crate::layout::{Line, Role, Settings, TextSpan, WARM, plain, span};
use crate::listing::{Listing, ListingSheet};

const TASK_LINES: usize = 512;

/// Prints each listing's summary, hottest lines and instructions.
pub fn write(
    out: &mut impl Write,
    listings: &[Listing],
    settings: Settings,
    coloured: bool,
) -> io::Result<()> {
    for listing in listings {
        let sheet = ListingSheet::new(listing, settings);
        let text_of = |lines: &[Line]| {
            let mut text = Vec::new();
            for &line in lines {
                let mut spans = sheet.numbers(listing, line);
                spans.extend([span(Role::Plain, " ")].into_iter().chain(sheet.text(listing, line)));
                print(&mut text, &spans, coloured)?;
            }
            Ok(text)
        };
        let mut print = |spans: &[TextSpan]| print(out, spans, coloured);
        sheet.summary(listing).iter().try_for_each(|line| print(line))?;
        print(&[])?;
        if let hot_lines @ [_, ..] = sheet.hot_lines(listing).as_slice() {
            print(&heading("Hottest lines"))?;
            hot_lines.iter().try_for_each(|(_, line)| print(line))?;
            print(&[])?;
        }
        print(&heading(&sheet.titles()))?;
        let texts: Vec<_> =
            sheet.lines.par_chunks(TASK_LINES).map(text_of).collect::<io::Result<_>>()?;
        texts.iter().try_for_each(|text| out.write_all(text))?;
        writeln!(out)?;
    }
    Ok(())
}

/// Prints each function's summary, the lines that moved most, and its sides next to each other.
pub fn write_diffs(
    out: &mut impl Write,
    diffs: &[Diff],
    settings: Settings,
    coloured: bool,
) -> io::Result<()> {
    let mut print = |spans: &[TextSpan]| print(out, spans, coloured);
    for diff in diffs {
        let sheet = DiffSheet::new(diff, settings, None);
        sheet.summary(diff).iter().try_for_each(|line| print(line))?;
        print(&[])?;
        if let moved @ [_, ..] = sheet.moved_lines(diff).as_slice() {
            print(&heading(&sheet.moved_title()))?;
            moved.iter().try_for_each(|(_, line)| print(line))?;
            print(&[])?;
        }
        print(&heading(&sheet.titles(diff)))?;
        sheet.lines.iter().try_for_each(|&line| print(&sheet.text(diff, line)))?;
        print(&[])?;
    }
    Ok(())
}

/// Prints each type's summary and members.
pub fn write_types(
    out: &mut impl Write,
    types: &[TypeListing],
    settings: Settings,
    coloured: bool,
) -> io::Result<()> {
    for listing in types {
        let sheet = TypeSheet::new(listing, settings);
        let mut lines = sheet.summary(listing);
        lines.extend([Vec::new(), heading(&sheet.titles()).into()]);
        lines.extend(sheet.lines.iter().map(|&line| sheet.line(listing, line)));
        lines.push(Vec::new());
        lines.iter().try_for_each(|line| print(out, line, coloured))?;
    }
    Ok(())
}

fn heading(text: &str) -> [TextSpan; 1] {
    [span(Role::Strong, text)]
}

pub fn print(out: &mut impl Write, spans: &[TextSpan], coloured: bool) -> io::Result<()> {
    if !coloured {
        return writeln!(out, "{}", plain(spans).trim_end());
    }
    for TextSpan { text, role } in spans {
        let style = style(*role);
        write!(out, "{style}{text}{style:#}")?;
    }
    writeln!(out)
}

fn style(role: Role) -> Style {
    match role {
        Role::Heat(5.0..) => AnsiColor::Red.on_default().bold(),
        Role::Heat(WARM..) => AnsiColor::Green.on_default(),
        Role::Plain | Role::Heat(_) => Style::new(),
        Role::Faint => Style::new().dimmed(),
        Role::Strong => Style::new().bold(),
        Role::Source => AnsiColor::Cyan.on_default(),
        Role::Jump => AnsiColor::Magenta.on_default(),
        Role::Slower => AnsiColor::Red.on_default().bold(),
        Role::Faster => AnsiColor::BrightBlue.on_default().bold(),
        Role::Note => AnsiColor::Yellow.on_default(),
    }
}
