//! The methods with which `perf-hists` plans this stage: they say what the options need from
//! earlier stages, and print the options as a command line.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::Parser;
use hists_core::engine::FrameKey;
use hists_core::keys::{self, Need};
use hists_core::needs::{Needs, Situation, names_in};
use hists_core::stage::command_line::{CommandLine, choice};
use hists_core::stage::shell;
use hists_core::text::printable;
use hists_core::{Error, Result};

use crate::export::script;
use crate::format::Format;
use crate::options::Options;
use crate::options::call_graph::GraphStyle;

impl Options {
    /// The command line that gives these options.
    pub fn command_line(&self) -> CommandLine {
        // An option that is added here must also state what it looks at, in `needs`.
        hists_core::command_line!(Options, self;
            stdio, stdio_color = choice(stdio_color), tui,
            format = format.as_ref().map(choice),
            output, show_nr_samples, show_total_period, show_cpu_utilization, fields,
            field_separator, column_widths, short_names, no_short_names, quiet,
            call_graph, inverted, activity, max_frames,
            arguments, header, header_only, ns, reltime, deltatime, max_regression, annotate_with,
            page_command = page_command.as_deref().map(posix_line),
            stream;
            invocation, config, ui
        )
    }

    /// The command line of only those options that choose a table's columns.
    pub fn column_options(&self) -> CommandLine {
        let Self { show_nr_samples, show_total_period, show_cpu_utilization, .. } = *self;
        let columns = Self {
            fields: self.fields.clone(),
            show_nr_samples,
            show_total_period,
            show_cpu_utilization,
            ..Self::parse_from(["perf-render"])
        };
        columns.command_line()
    }

    /// What the output needs from the earlier stages.
    pub fn needs(&self, situation: Situation) -> Result<Needs> {
        let format = self.format();
        if !situation.is_unmerged && !matches!(format, Format::Script | Format::Firefox) {
            return Ok(self.needs_of_entries(situation));
        }
        if !format.takes_samples() {
            return Err(Error::usage("single samples are written as script, parquet or firefox"));
        }
        Ok(self.needs_of_samples())
    }

    fn needs_of_entries(&self, situation: Situation) -> Needs {
        use Format::{Csv, Folded, Html, Json, Markdown, Pprof, Svg, Table};
        let (format, browses, graph) = (self.format(), self.browses(), &self.call_graph);
        let Situation { is_diff, is_live, .. } = situation;
        let has_graphs = graph.style != GraphStyle::None && (graph.asked || !is_diff);
        let has_header = self.header || self.header_only;
        let has_gate = self.max_regression.is_some();
        // These outputs name the call path and the line behind a change.
        let explains = is_diff && (has_gate || matches!(format, Markdown | Html));
        let fields = self.table_fields();
        let mut needs = Needs {
            // The header tells how many stacks are cut.
            stacks: match format {
                Table => browses || has_graphs || has_header || has_gate,
                Csv => has_header || has_gate,
                _ => true,
            },
            functions: format == Folded,
            // pprof's `-list` and `-disasm` need source lines.
            source_lines: explains || format == Pprof || graph.key == FrameKey::SourceLine,
            default_columns: browses || !matches!(format, Table | Folded | Svg),
            // A live run would keep more rows at every tick, and the sides of a diff share no
            // clock.
            timeline: self.activity || browses && !is_live || format == Html && !is_diff,
            entries_by_function: !matches!(format, Table | Csv | Json | Markdown)
                || fields.is_some_and(|fields| !fields.starts_with('+')),
            // The bars of a flame graph are coloured by their verdicts.
            verdicts: explains || is_diff && format == Svg,
            // The reader of a page cannot run another command to see the code.
            listings: format == Html,
            ..Needs::default()
        };
        fields.into_iter().flat_map(names_in).for_each(|name| needs.add_field(name));
        // The timeline names each process by its command line, if the page may hold arguments.
        if format == Html && needs.timeline && self.arguments {
            needs.add_key(hists_core::keys::CMDLINE.name);
        }
        let shows_only_functions = match format {
            Table => !browses && graph.key == FrameKey::Function,
            _ => matches!(format, Csv | Folded),
        };
        if !shows_only_functions || has_header || has_gate || fields.is_some() {
            needs.add_sample_details();
        }
        needs
    }

    fn needs_of_samples(&self) -> Needs {
        let words = self.fields.iter().flat_map(|list| list.split([',', ' ', ':']));
        let words = Vec::from_iter(words.map(|word| word.trim_start_matches('+')));
        let mut needs = Needs { single_samples: true, ..Needs::of_whole_profile() };
        let mut named_keys = words.iter().filter_map(|word| keys::known_in_advance(word));
        needs.data_types = named_keys.any(|key| key.needs.contains(&Need::DataTypes));
        match self.format() {
            Format::Script => {
                (needs.time_order, needs.virtual_addresses) = (true, true);
                needs.stacks = self.call_graph.style != GraphStyle::None;
                needs.source_lines = words.contains(&"srcline");
                needs.default_columns = false;
                let named = words.iter().filter_map(|word| script::column(word));
                needs.columns.extend(["trace"].into_iter().chain(named).map(String::from));
                needs.durations = words.contains(&hists_core::durations::DURATION);
            }
            Format::Parquet => {
                needs.time_order = true;
                needs.source_lines = !words.contains(&"-srcline");
                let added = words.iter().filter(|word| !word.is_empty() && !word.starts_with('-'));
                added.for_each(|name| needs.add_field(name));
            }
            _ => {}
        }
        needs
    }
}

/// The argument of `--page-command`, which is split as by a POSIX shell. Such a shell lacks the
/// quotes that bash has for unprintable bytes.
fn posix_line(words: &[OsString]) -> OsString {
    let quoted = |word: &OsString| match word.to_str().is_some_and(|text| printable(text) == text) {
        true => shell::quoted(word).into_bytes(),
        false => shlex::bytes::try_quote(word.as_bytes()).expect("an argument holds no NUL").into(),
    };
    OsString::from_vec(Vec::from_iter(words.iter().map(quoted)).join(&b' '))
}
