//! A short summary in Markdown, for a pull request.

use std::fmt::Write as _;
use std::io::Write;

use hists_core::Result;
use hists_core::engine::call_graph::Direction;
use hists_core::engine::diff::{EMPTY_RUN, INLINING, repetitions, with_hidden_entries};
use hists_core::model::Profile;
use hists_core::report::{Comparison, Cost, Entry, Method, Report, Section};
use hists_core::text::printable;

use crate::columns::{Column, Columns};
use crate::diff::explain::{ChangeCause, Contribution, Explainer};
use crate::diff::{comparison, gate};
use crate::options::Options;
use crate::overview::summary::{self, thousands};

/// The most lines in a table, unless `perf-sort --top` has set a limit.
const LINES: usize = 10;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    if let Some(limit) = options.max_regression {
        write_gate(out, profile, report, limit)?;
    }
    for section in &report.sections {
        write_heading(out, profile, section)?;
        write_table(out, &Columns::new(profile, report, section, options)?)?;
    }
    for note in summary::notes(&profile.meta) {
        if note.severe || [EMPTY_RUN, INLINING].contains(&note.kind.as_str()) {
            writeln!(out, "> {}\n", code(&note.text))?;
        }
    }
    Ok(())
}

/// Writes the gate's outcome, and names the offenders that the tables leave out.
fn write_gate(out: &mut dyn Write, profile: &Profile, report: &Report, limit: f64) -> Result<()> {
    let complete = with_hidden_entries(profile, report)?;
    let trips = complete.sections.iter().any(|it| !gate::offenders(it, limit).is_empty());
    let outcome = if trips { "fails: something" } else { "passes: nothing" };
    writeln!(out, "**The gate {outcome} is certainly slower by more than {limit}%.**\n")?;
    for (section, shown) in complete.sections.iter().zip(&report.sections) {
        let changed = shown.entries.iter().filter(|entry| changed_side(entry).is_some());
        let in_table: Vec<&Entry> = changed.take(most_lines(report)).collect();
        for offender in gate::offenders(section, limit) {
            let Some(entry) = offender.entry.filter(|it| !in_table.contains(it)) else { continue };
            writeln!(
                out,
                "Not in the table: {} is slower in {}: {} {}.\n",
                code(&gate::entry_name(profile, report, entry).replace("[.] ", "")),
                code(gate::side_name(profile, offender.side)),
                code(&section.name),
                comparison::change(offender.comparison, offender.cost),
            )?;
        }
    }
    Ok(())
}

fn most_lines(report: &Report) -> usize {
    if report.layout.top.or(report.layout.top_each).is_some() { usize::MAX } else { LINES }
}

fn write_heading(out: &mut dyn Write, profile: &Profile, section: &Section) -> Result<()> {
    let meta = &profile.meta;
    writeln!(out, "### {}\n", code(&section.name))?;
    let Some(baseline) = meta.sides.first() else {
        let samples = section.totals.iter().fold(0, |sum, it| it.samples.saturating_add(sum));
        return Ok(writeln!(out, "{} samples.\n", thousands(samples))?);
    };
    let runs = |side: usize| match repetitions(meta, section.series[side]) {
        1 => "1 run".to_owned(),
        runs => format!("{runs} runs"),
    };
    for (side, name) in meta.sides.iter().enumerate().take(section.series.len()).skip(1) {
        write!(out, "{} ({}) against {} ({})", code(name), runs(side), code(baseline), runs(0))?;
        if let Some(&total) = section.comparisons.get(side - 1) {
            let change = comparison::change(total, &section.selected[side]);
            write!(out, ": the total is {change}, **{}**", total.verdict())?;
        }
        writeln!(out, ".\n")?;
    }
    Ok(())
}

/// The first later side on which an entry has changed beyond noise.
fn changed_side(entry: &Entry) -> Option<usize> {
    let is_real = |it: &Comparison| it.interval.is_some() && !it.is_noise();
    entry.comparisons.iter().position(is_real).map(|at| at + 1)
}

fn write_table(out: &mut dyn Write, columns: &Columns<'_>) -> Result<()> {
    let Columns { profile, report, section, .. } = *columns;
    let knows_noise = report.layout.method == Some(Method::Change);
    let is_told = |(entry, _): &(&Entry, &[Cost])| !knows_noise || changed_side(entry).is_some();
    let mut entries: Vec<_> = report.shares(section).filter(is_told).collect();
    let noise = section.entries.len() - entries.len();
    let more = entries.len().saturating_sub(most_lines(report));
    entries.truncate(entries.len() - more);

    let mut table: Vec<TableColumn> = Vec::new();
    for &column in &columns.list {
        let parts = 0..columns.parts(column);
        table.extend(parts.map(|part| TableColumn::of_entries(columns, column, part, &entries)));
    }
    if knows_noise && !entries.is_empty() {
        let explainer = Explainer::new(profile, report, section)?;
        let explain =
            |&(entry, _): &(&Entry, _)| explainer.of_entry(entry, changed_side(entry).unwrap_or(1));
        table.extend(TableColumn::of_causes(
            &entries.iter().map(explain).collect::<Result<Vec<_>>>()?,
        ));
    }
    if !entries.is_empty() {
        let mut line = |cell: &dyn Fn(&TableColumn) -> &str| {
            writeln!(out, "| {} |", table.iter().map(cell).collect::<Vec<_>>().join(" | "))
        };
        line(&|column| &column.title)?;
        line(&|column| if column.is_number { "--:" } else { "---" })?;
        (0..entries.len()).try_for_each(|at| line(&|column| &column.cells[at]))?;
        writeln!(out)?;
    }
    let left_out =
        [(more, if knows_noise { "more changed" } else { "more" }), (noise, "within noise")];
    let counts = left_out.iter().filter(|(count, _)| *count > 0);
    let counts =
        Vec::from_iter(counts.map(|(count, why)| format!("{} {why}", thousands(*count as u64))));
    if !counts.is_empty() {
        writeln!(out, "Entries not shown: {}.\n", counts.join(", "))?;
    }
    Ok(())
}

/// One column of a table, in Markdown.
struct TableColumn {
    title: String,
    is_number: bool,
    cells: Vec<String>,
}

impl TableColumn {
    fn of_entries(
        columns: &Columns<'_>,
        column: Column,
        part: usize,
        entries: &[(&Entry, &[Cost])],
    ) -> Self {
        let meta = &columns.profile.meta;
        let mut title = escaped(columns.title(column).trim());
        if columns.parts(column) > 1 {
            let event = &meta.series[columns.section.series[part].0 as usize].event;
            title = format!("{title} {}", code(meta.sides.get(part).unwrap_or(event)));
        }
        let is_number = column.key().is_none();
        let cell = |&(entry, whole): &(&Entry, &[Cost])| {
            let mut text = String::new();
            columns.text(&mut text, column, entry, whole, part);
            if is_number { text } else { code(text.trim().trim_start_matches("[.] ")) }
        };
        Self { title, is_number, cells: entries.iter().map(cell).collect() }
    }

    /// The columns that explain changes by call path and by line. An empty column is left out.
    fn of_causes(causes: &[ChangeCause]) -> impl Iterator<Item = Self> {
        let path = |cause: &ChangeCause| {
            let Contribution { what: (direction, frames), percent } = cause.path.as_ref()?;
            let relation = if *direction == Direction::Callers { "from" } else { "to" };
            Some(format!("{percent:.0}% {relation} {}", code(frames)))
        };
        let line = |cause: &ChangeCause| {
            cause.line.as_ref().map(|line| format!("{:.0}% at {}", line.percent, code(&line.what)))
        };
        let column = |title: &str, cell: &dyn Fn(&ChangeCause) -> Option<String>| Self {
            title: title.into(),
            is_number: false,
            cells: causes.iter().map(|cause| cell(cause).unwrap_or_default()).collect(),
        };
        let both = [column("Change by calls", &path), column("Change by line", &line)];
        both.into_iter().filter(|column| column.cells.iter().any(|cell| !cell.is_empty()))
    }
}

/// Formats `text` as code, so that nothing in it becomes a link, a mention or markup. Renderers
/// disagree about pipes and backslashes in a table's code span, so such names are escaped as HTML.
fn code(text: &str) -> String {
    let text = printable(text);
    let opens_tag = text.split('<').skip(1).any(|after| !after.starts_with("- "));
    match text.trim() {
        "" => String::new(),
        _ if opens_tag || text.contains(['`', '|', '\\']) => {
            format!("<code>{}</code>", escaped(&text))
        }
        _ => format!("`{text}`"),
    }
}

/// Replaces every character that could be markup with an HTML character reference.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_ascii_punctuation() && !"(),:%+-=".contains(character) {
            // Writing to a string cannot fail.
            let _ = write!(escaped, "&#{};", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        assert_eq!(code("__init__ <- *[a](b) @team"), "`__init__ <- *[a](b) @team`");
        assert_eq!(code("operator||"), "<code>operator&#124;&#124;</code>");
        assert_eq!(code("`<b>_"), "<code>&#96;&#60;b&#62;&#95;</code>");
        assert_eq!(code("a\n# b"), "<code>a&#92;n&#35; b</code>");
    }
}
