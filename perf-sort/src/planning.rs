//! This stage's part in planning a `perf-hists` command: adapting the options to what the later
//! stages need, and printing them as a command line.

use hists_core::needs::{Addresses, Needs, Situation};
use hists_core::report::Method;
use hists_core::stage::command_line::{CommandLine, choice};

use crate::options::{Options, order_step};

impl Options {
    /// The command line that gives these options.
    pub fn command_line(&self) -> CommandLine {
        // An option that is added here must also state what it looks at, in `provide`.
        hists_core::command_line!(Options, self;
            compute = compute.map(Method::argument),
            baseline_only, group_by, hierarchy, order_by, group_sort_idx, ratio, percent_limit, top, top_each,
            percentage = percentage.as_ref().map(choice),
            symbol_filter, json, streams;
            is_order_given
        )
    }

    /// Whether every option has its default, so that entries are only ordered by their cost.
    pub fn is_default(&self) -> bool {
        self.command_line().options.is_empty()
    }

    /// Turns on what the later stages need, and adds what this stage needs from the earlier ones.
    pub fn provide(&mut self, needs: &mut Needs, situation: Situation) {
        if needs.verdicts {
            self.compute.get_or_insert(Method::Change);
        }
        // Without inlined frames, a caller would be blamed for a function that one build inlines.
        let method = self.method(situation.has_repeated_runs);
        needs.inlined_frames |= situation.is_diff && method == Some(Method::Change);
        needs.blocks |= method == Some(Method::Cycles);
        needs.functions |= self.symbol_filter.is_some();
        needs.entries_by_function |= self.symbol_filter.is_some() || !self.group_by.is_empty();
        for step in &self.order_by {
            needs.add_field(order_step(step).0);
        }
        // The payloads of two tracepoints never match, so their ratio needs entries by function.
        needs.entries_by_function |= !self.ratio.is_empty();
        self.ratio
            .iter()
            .flat_map(|it| it.formula.split('/'))
            .for_each(|it| needs.add_field(it.trim()));
        // With any option of this stage, the samples that one function's listing counts may depend
        // on the entries of other functions, so all functions keep their addresses.
        if matches!(needs.addresses, Addresses::Of(_)) && !self.is_default() {
            needs.addresses = Addresses::All;
        }
    }
}
