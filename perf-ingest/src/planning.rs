//! Lets `perf-hists` adjust this stage's options to the needs of the later stages, and print them
//! as a command line.

use hists_core::keys;
use hists_core::needs::{Addresses, Needs};
use hists_core::stage::command_line::{CommandLine, choice};

use crate::column_choice::ColumnChoice;
use crate::durations::TimeMode;
use crate::options::{Omission, Options};

impl Options {
    /// The command line that gives these options.
    pub fn command_line(&self) -> CommandLine {
        let mut line = hists_core::command_line!(Options, self;
            kallsyms, archive, source,
            arguments, shrink, no_buildid_cache, like_perf, no_demangle, no_inline, inline, srcline, types, full_source_path,
            itrace, no_itrace, raw_trace, wall, durations, critical_path, spans, pair, elapsed, time_order, virtual_addresses, interval,
            strict, label, batch_bytes, json, max_stack,
            columns = columns.as_ref().map(|names| names.join(",")),
            omit = Vec::from_iter(omit.iter().map(choice)),
            switch_on, switch_off, show_on_off_events, show_ref_call_graph,
            records = Vec::from_iter(records.iter().map(choice)),
            listing = listing.as_ref().map(choice),
            addresses_of, input, file;
            search, live_kallsyms, ui
        );
        line.options.splice(..0, self.search.command_line().options);
        line
    }

    /// Turns on what the later stages need, and turns off the work that they do not need.
    pub fn provide(&mut self, needs: &Needs) {
        self.srcline |= needs.source_lines;
        self.types |= needs.data_types;
        self.no_inline &= !needs.innermost_functions;
        self.inline |= needs.innermost_functions || needs.inlined_frames && !self.no_inline;
        self.durations |= needs.durations && self.wall;
        self.time_order |= needs.time_order;
        self.virtual_addresses |= needs.virtual_addresses;

        // Inlined calls are frames of a stack, and `--strict` judges how many stacks are cut.
        let uses_stacks = self.strict || self.elapsed || self.inline && !needs.single_samples;
        // The function of a wait is the one on its stack that called the scheduler.
        let locates_waits = self.wall && (needs.functions || needs.source_lines);
        // A wait's stack also tells whether an exit can have ended the wait, so naming wakers needs
        // stacks too.
        let asked = ColumnChoice(Some(needs.columns.clone()));
        let names_wakers = self.critical_path
            || self.wall && (asked.wants(keys::WAKER) || asked.wants(keys::WAKER_TID));
        if !needs.stacks && !uses_stacks && !locates_waits && !names_wakers {
            self.max_stack.get_or_insert(0);
        }
        // Entries of waits and calls have columns that no option names.
        if self.columns.is_none() && (needs.single_samples || TimeMode::of(self).is_none()) {
            self.columns = needed_columns(needs);
        } else if self.columns.is_none() {
            let of_process = [keys::CMDLINE, keys::PPID].into_iter().filter(|key| asked.has(key));
            let names = Vec::from_iter(of_process.map(|key| key.name.to_owned()));
            self.columns = (!names.is_empty()).then(|| [vec!["all".into()], names].concat());
        }
        if self.omit.is_empty() && !self.uses_sample_details() {
            // The type and the source line of a sample follow from its address.
            let with_addresses =
                || Needs { functions: true, addresses: Addresses::All, ..needs.clone() };
            let own_needs = (self.types || self.srcline).then(with_addresses);
            self.omit_unneeded_details(own_needs.as_ref().unwrap_or(needs));
        }
    }

    fn uses_sample_details(&self) -> bool {
        let uses_times = TimeMode::of(self).is_some() || self.elapsed || self.time_order;
        uses_times
            || self.follows_sequence()
            || !self.records.is_empty()
            || self.interval.is_some()
            || self.virtual_addresses
    }

    /// Without addresses, times and thread ids there are far fewer locations, stacks and rows.
    fn omit_unneeded_details(&mut self, needs: &Needs) {
        if !needs.functions && !self.strict && !self.inline {
            self.omit.push(Omission::Code);
        } else if needs.addresses != Addresses::All {
            self.omit.push(Omission::Addresses);
        }
        self.omit.extend((!needs.times).then_some(Omission::Times));
        self.omit.extend((!needs.thread_ids).then_some(Omission::Threads));
        if let Addresses::Of(function) = &needs.addresses {
            self.addresses_of = Some(function.clone());
        }
    }
}

/// The value of `--columns`, or `None` if its default will do.
fn needed_columns(needs: &Needs) -> Option<Vec<String>> {
    let mut names = Vec::from_iter(needs.default_columns.then(|| "all".to_owned()));
    for name in &needs.columns {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    (names != ["all"]).then_some(names)
}
