//! The methods with which `perf-hists` plans this stage: they say what the options need from
//! earlier stages, and print the options as a command line.

use hists_core::needs::{Addresses, Needs};
use hists_core::stage::command_line::{CommandLine, choice};

use crate::options::Options;

impl Options {
    /// The command line that gives these options.
    pub fn command_line(&self) -> CommandLine {
        let mut line = hists_core::command_line!(Options, self;
            input, object, top, diff, data_type, type_stat, code_with_type, attach, json, stdio,
            stdio_color = choice(stdio_color),
            tui,
            format = format.as_ref().map(choice),
            percent_type = choice(percent_type),
            show_nr_samples, show_total_period, asm_raw,
            disassembler_style = disassembler_style.as_ref().map(choice),
            source, no_source, prefix, prefix_strip, symbol;
            search, ui
        );
        line.options.extend(self.search.command_line().options);
        line
    }

    /// Adds what this stage needs from the earlier ones.
    pub fn add_needs(&self, needs: &mut Needs) {
        (needs.functions, needs.entries_by_function) = (true, true);
        // In the interactive view, a call leads to the listing of another function.
        let sole_function = self.symbol.clone().filter(|_| !self.attach && !self.wants_view());
        needs.addresses = sole_function.map_or(Addresses::All, Addresses::Of);
        if self.data_type.is_some() || self.type_stat {
            (needs.data_types, needs.addresses) = (true, Addresses::All);
        }
        if self.diff {
            needs.add_sample_details();
        }
    }
}
