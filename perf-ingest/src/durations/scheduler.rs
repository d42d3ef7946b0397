//! Takes the scheduler's own frames off the stack of a wait.
//!
//! Every wait is sampled in `__schedule`, so that function would head each report and tell nothing.
//! The first frame outside the scheduler tells what is waited for: `do_nanosleep`,
//! `futex_wait_queue` or `pipe_read`.

use hists_core::model::{Level, LocationId, StackId, Tables};

use super::marks::SampleSite;

/// The functions through which a thread gives up its processor. They have variants, such as
/// `schedule_timeout_killable` and `__cond_resched_lock`, and compilers add suffixes.
const PREFIXES: [&str; 8] = [
    "schedule_timeout",
    "schedule_hrtimeout",
    "schedule_preempt",
    "io_schedule",
    "preempt_schedule",
    "cond_resched",
    "finish_task_switch",
    "perf_trace_sched_switch",
];

fn is_in_scheduler(frame: LocationId, tables: &Tables) -> bool {
    let location = &tables.locations[frame];
    let name = tables.strings[tables.symbols[location.symbol].name].trim_start_matches('_');
    location.level == Level::Kernel
        && (name == "schedule" || PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

/// The site of the call into the scheduler. A site that has no other frame stays as it is.
pub fn outside(site: SampleSite, tables: &Tables) -> SampleSite {
    let frame = |stack: StackId| tables.stacks[stack].location;
    let in_kernel = (tables.unwound(site.stack))
        .take_while(|&stack| tables.locations[frame(stack)].level == Level::Kernel);
    match in_kernel.filter(|&stack| is_in_scheduler(frame(stack), tables)).last() {
        Some(outermost) => site.ending_at(tables.stacks[outermost].caller, tables),
        // With `--user-callchains`, the sampled address is all that is known of the kernel's
        // frames.
        None if is_in_scheduler(site.location, tables) => site.ending_at(site.stack, tables),
        None => site,
    }
}
