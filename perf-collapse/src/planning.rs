//! This stage's part in planning a `perf-hists` command: adapting the options to what the later
//! stages need, and printing them as a command line.

use std::ops::RangeInclusive;
use std::time::Duration;

use hists_core::durations::Statistic;
use hists_core::events::latency;
use hists_core::keys::{self, Need};
use hists_core::needs::{Needs, Situation};
use hists_core::stage::command_line::CommandLine;

use crate::needs::{
    has_default_keys, kept_names, mapped_names, sort_names, sorts_by_trace, trace_key,
};
use crate::options::Options;
use crate::views::View;

impl Options {
    /// The command line that gives these options.
    pub fn command_line(&self) -> CommandLine {
        let percent = |statistic: &Statistic| match statistic {
            Statistic::Percentile(percent) => Some(*percent),
            _ => None,
        };
        let ranges = |list: &[RangeInclusive<i32>]| {
            Vec::from_iter(list.iter().map(|it| format!("{}-{}", it.start(), it.end())))
        };
        // An option that is added here must also state what it looks at, in `provide`.
        hists_core::command_line!(Options, self;
            comms, dsos, symbols, pid, tid, conditions, exclude_other, focus, ignore, hide,
            only, own_code, root_at, fold_recursion, ignore_callees,
            cpu = ranges(cpu), parallelism = ranges(parallelism), latency,
            time, hide_unresolved, children, no_children, group, no_group, branch_stack,
            no_branch_stack, mem_mode, branch_history, total_cycles, c2c, show_all, no_trace, weight,
            sort, keep,
            percentiles = Vec::from_iter(percentiles.iter().filter_map(percent)),
            time_quantum = Duration::from_nanos(*time_quantum),
            parent, rewrite, map, diff, side_name, zero, decay, no_merge, strict, json, streams;
            ui
        )
    }

    /// Turns on what the later stages need, and adds what this stage needs from perf-ingest.
    pub fn provide(&mut self, needs: &mut Needs, situation: Situation) {
        self.no_merge |= needs.single_samples;
        self.total_cycles |= needs.blocks;
        self.provide_computed_fields(needs);
        if needs.timeline && kept_names(self).all(|name| name != "time") {
            self.keep.push("time".into());
        }
        self.mentioned_keys().for_each(|name| needs.add_key(name));
        self.weight.iter().for_each(|name| needs.add_field(name));
        if situation.may_be_tracepoints && sorts_by_trace(self) {
            self.no_trace = needs.entries_by_function;
            if !self.no_trace && !needs.default_columns {
                needs.add_key(trace_key(situation.has_raw_traces));
            }
        }
        self.percentiles.append(&mut needs.percentiles);
        needs.durations |= !self.percentiles.is_empty();
        self.add_needs_of_filters(needs);
        if !self.no_merge {
            self.add_needs_of_entries(needs);
        }
        // `--own-code` charges a header's inlined code to the program's line that called it, and
        // only inlined frames give that line.
        needs.inlined_frames |= self.own_code && self.mentioned_keys().any(is_key_of_lines);
    }

    /// Keeps what it takes to show latency or a breakdown, where a later stage names one.
    fn provide_computed_fields(&mut self, needs: &mut Needs) {
        let is_computed =
            |name: &&String| latency::is_field(name) || keys::BREAKDOWNS.contains(&name.as_str());
        for name in needs.columns.iter().filter(is_computed) {
            if !self.no_merge && self.mentioned_keys().all(|known| known != name) {
                self.keep.push(name.clone());
            }
        }
        if self.needs_switches() {
            needs.add_key(keys::PARALLELISM.name);
        }
    }

    /// Whether an option may need to know how many threads ran at once.
    pub fn needs_switches(&self) -> bool {
        let is_of_switches = |name| latency::is_field(name) || keys::PARALLELISM.is_named(name);
        self.latency || !self.parallelism.is_empty() || self.mentioned_keys().any(is_of_switches)
    }

    /// Every key by which rows are split, kept, filtered or renamed.
    pub fn mentioned_keys(&self) -> impl Iterator<Item = &str> {
        let tested = self.conditions.iter().map(|condition| condition.name.as_str());
        let rewritten = self.rewrite.iter().map(|rewrite| rewrite.key.as_str());
        sort_names(self)
            .chain(kept_names(self))
            .chain(tested)
            .chain(rewritten)
            .chain(mapped_names(self))
    }

    fn add_needs_of_filters(&self, needs: &mut Needs) {
        let tests_frames = self.stack_filters().changes_rows()
            || self.parent.is_some()
            || self.exclude_other
            || self.hide_unresolved;
        needs.stacks |= tests_frames || self.strict;
        needs.functions |= tests_frames || !self.dsos.is_empty() || !self.symbols.is_empty();
        needs.thread_ids |= !self.pid.is_empty() || !self.tid.is_empty();
        // These filters test single samples, which perf-ingest must therefore not merge.
        if !self.time.is_empty() || !self.cpu.is_empty() || !self.conditions.is_empty() {
            needs.add_sample_details();
        }
    }

    fn add_needs_of_entries(&self, needs: &mut Needs) {
        let has_view = View::of(self).is_some();
        let changes_rows = has_view || self.weight.is_some() || !self.rewrite.is_empty();
        let has_children = self.children || !self.no_children && !self.diff;
        needs.stacks |= has_children || changes_rows;
        needs.source_lines |= has_view;
        // A diff pairs functions, and finds failed runs by how long each run took.
        needs.functions |= has_default_keys(self) || self.diff;
        needs.times |= self.diff;
        if changes_rows || self.branch_stack || self.decay || self.zero || !self.keep.is_empty() {
            needs.add_sample_details();
        }
        if self.c2c {
            // `--c2c` replaces all labels of its rows, so only the columns that it reads are
            // needed.
            needs.default_columns = false;
            needs.columns.extend(["daddr", "access", "phys_daddr", "symbol_daddr"].map(Into::into));
        }
        // `--c2c` and the default keys of `--mem-mode` both show which field of a type was
        // accessed.
        needs.data_types |= self.c2c || self.mem_mode && has_default_keys(self);
        needs.default_columns |= self.mem_mode && has_default_keys(self);
        if self.mem_mode && !needs.default_columns {
            needs.columns.extend(["mem", "local_weight"].map(Into::into));
        }
    }
}

fn is_key_of_lines(name: &str) -> bool {
    keys::known_in_advance(name).is_some_and(|key| key.needs.contains(&Need::SourceLines))
}
