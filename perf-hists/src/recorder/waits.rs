//! What `perf record` must be told for `--wall` and `--spans`.

use std::ffi::OsString;

use hists_core::{Error, Result, stage};

use super::rights;
use super::words::{has_rate, take_value};

const SYSCALLS: &str = "--event=raw_syscalls:sys_enter,raw_syscalls:sys_exit/call-graph=no/";

/// The option that samples the clock, up to the point where the rate is appended.
const CLOCK: &str = "--event=cpu-clock/freq=";

const SCHEDULER: &str = "--event=sched:sched_switch,sched:sched_waking/call-graph=no/";
const SWITCH_STACKS: &str = "--event=context-switches/period=1/";

/// The options that record waits in as much detail as the user's rights allow. Any rate is taken
/// out of `options` and given to the clock alone, as it would otherwise thin out the context
/// switches too.
pub fn for_wall(options: &mut Vec<OsString>, usual_hertz: u64) -> Vec<OsString> {
    let given = take_value(options, 'F', "freq");
    let hertz = given.map_or(usual_hertz.to_string(), |rate| rate.display().to_string());
    let mut words = vec!["--switch-events".into(), format!("{CLOCK}{hertz}/")];
    if rights::may_sample_kernel() {
        stage::warn(
            "unlike perf-capture, perf copies a stack at every context switch; that can halve a \
             busy server's throughput",
        );
    }
    if rights::may_record(SCHEDULER) {
        words.push(SCHEDULER.into());
    } else if rights::may_sample_kernel() {
        stage::warn("without the right to tracepoints, waits get no waker; root has that right");
        words.push(SWITCH_STACKS.into());
    } else {
        stage::warn(
            "without the right to sample the kernel, waits get no stack; run as root, or \
             `sudo sysctl kernel.perf_event_paranoid=1`",
        );
    }
    words.into_iter().map(OsString::from).collect()
}

/// The option that records every system call, unless the user's `options` or rights forbid that.
pub fn for_spans(options: &[OsString]) -> Result<OsString> {
    if has_rate(options) {
        return Err(Error::usage(
            "--spans needs every call, and -F or -c would leave some out; give the rate to one \
             event instead, as in -e cpu-clock/freq=999/",
        ));
    }
    // If perf cannot record at all, its own failure has the better explanation.
    if !rights::may_record(SYSCALLS) && rights::may_record("--event=cpu-clock") {
        return Err(Error::failed(
            "--spans needs tracepoints, and tracefs cannot be read; run as root, with tracefs \
             mounted at /sys/kernel/tracing",
        ));
    }
    Ok(SYSCALLS.into())
}
