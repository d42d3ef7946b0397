//! The options of `perf record` that give whole stacks and lose no samples, where the user has not
//! chosen otherwise.

use std::ffi::OsString;
use std::{fs, thread};

use hists_core::{Error, Result};
use rustix::process::{Resource, geteuid, getrlimit};

use super::exact_events::{self, Kind};
use super::words::{has_rate, mentions, take_flag, value};
use super::{rights, waits};

const USUAL_HERTZ: u64 = 999;
/// The bytes that a pipe carries in a second, from all processors together.
const PIPE_BYTES: u64 = 1 << 30;
const LEAST_HERTZ: u64 = 49;
const LEAST_BUFFER_BYTES: u64 = 128 << 10;
/// The largest buffer for one processor. The next constant limits all buffers together.
const MOST_BUFFER_BYTES: u64 = 16 << 20;
const MOST_LOCKED_BYTES: u64 = 512 << 20;

/// The stacks that a verb wants, unless the user says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stacks {
    None,
    /// Smaller copies of the stack. perf writes the whole size of each copy, whatever the stack
    /// holds, and a live view of all processors could not keep up with the largest size.
    Shallow,
    Whole,
}

#[derive(Clone, Copy)]
struct Sampling {
    stack_bytes: u64,
    most_hertz: u64,
}

/// The options for perf: our defaults for all that the user has not `given`, and then the user's
/// own. Their events get the terms that they need, and `--wall` and `--spans` become events.
pub fn completed(mut given: Vec<OsString>, stacks: Stacks) -> Result<Vec<OsString>> {
    if mentions(&given, "--wait-budget") {
        return Err(Error::usage(
            "--wait-budget takes a number from 1 or `all`, needs --wall, and goes only with the \
             options that `perf-capture --help` lists",
        ));
    }
    let [wall, spans] = ["--wall", "--spans"].map(|flag| take_flag(&mut given, flag));
    // perf has `--latency` only since 6.15, and it stands for this option.
    if take_flag(&mut given, "--latency") {
        given.insert(0, "--switch-events".into());
    }
    let mut traced = if wall { waits::for_wall(&mut given, USUAL_HERTZ) } else { Vec::new() };
    traced.extend(spans.then(|| waits::for_spans(&given)).transpose()?);
    // Every switch and every call takes a copy too, so those are smaller as well.
    let stack_bytes = if stacks == Stacks::Whole && traced.is_empty() { 65528 } else { 16384 };
    let most_hertz = USUAL_HERTZ.min(PIPE_BYTES / stack_bytes / online_processors());
    let mut options = [traced, given].concat();
    let mut ours = match stacks {
        Stacks::None => Vec::from_iter(count_exact_events(&mut options)),
        _ => options_for_stacks(&mut options, Sampling { stack_bytes, most_hertz }, buffer_bytes()),
    };
    // Without this option, current kernels refuse an ordinary user any call chain.
    if stacks != Stacks::None && !rights::may_sample_kernel() {
        ours.push("--user-callchains".into());
    }
    Ok([ours, options].concat())
}

/// Makes perf record every occurrence of bursty events such as page faults, which a rate would
/// misrepresent, unless the user has given a rate. If all events are bursty, this returns
/// `--count=1` for the caller to add. Otherwise it gives the bursty ones the term `period=1`.
fn count_exact_events(options: &mut [OsString]) -> Option<OsString> {
    let kinds = exact_events::kinds(options);
    if has_rate(options) || kinds.is_empty() {
        None
    } else if kinds.contains(&Kind::Steady) || kinds.contains(&Kind::OwnRate) {
        exact_events::add_term(options, &[Kind::PageFault, Kind::Software], "period=1");
        None
    } else {
        Some("--count=1".into())
    }
}

fn options_for_stacks(
    options: &mut [OsString],
    sampling: Sampling,
    buffer_bytes: u64,
) -> Vec<OsString> {
    let Sampling { stack_bytes, most_hertz } = sampling;
    let kinds = exact_events::kinds(options);
    let mut settings = Vec::new();
    if !mentions(options, "--call-graph") {
        let counts_page_faults = kinds.contains(&Kind::PageFault) && !has_rate(options);
        if counts_page_faults && kinds.iter().all(|kind| *kind == Kind::PageFault) {
            settings.push("--call-graph=fp".into());
        } else {
            settings.push(format!("--call-graph=dwarf,{stack_bytes}").into());
            if counts_page_faults {
                exact_events::add_term(options, &[Kind::PageFault], "call-graph=fp");
            }
        }
    }
    // If no event is named, perf samples cycles or a clock, which need a rate.
    let needs_rate = !has_rate(options) && (kinds.is_empty() || kinds.contains(&Kind::Steady));
    if let Some(period) = count_exact_events(options) {
        settings.push(period);
    } else if needs_rate {
        // A buffer must hold a quarter of a second of samples, because perf may not get to empty it
        // for that long. The rate is odd, so that samples do not fall in step with a timer.
        let hertz = (4 * buffer_bytes / stack_bytes).min(most_hertz).max(LEAST_HERTZ) | 1;
        match kinds.contains(&Kind::Probe) {
            true => exact_events::add_term(options, &[Kind::Steady], &format!("freq={hertz}")),
            false => settings.push(format!("--freq={hertz}").into()),
        }
    }
    if value(options, 'm', "mmap-pages").is_none() {
        settings.push(format!("--mmap-pages={}K", buffer_bytes >> 10).into());
    }
    settings
}

/// The largest buffer that each processor may have. The kernel locks it in memory, and lets a user
/// other than root lock only so much.
fn buffer_bytes() -> u64 {
    let (processors, is_root) = (online_processors(), geteuid().is_root());
    let each = match getrlimit(Resource::Memlock).current.filter(|_| !is_root) {
        None => MOST_LOCKED_BYTES / processors,
        Some(limit) => {
            let free =
                fs::read_to_string("/proc/sys/kernel/perf_event_mlock_kb").unwrap_or_default();
            let free = free.trim().parse::<u64>().unwrap_or(516) << 10;
            // One page of each buffer is its header.
            (free + limit / processors).saturating_sub(rustix::param::page_size() as u64)
        }
    };
    let most = 1 << each.clamp(LEAST_BUFFER_BYTES, MOST_BUFFER_BYTES).ilog2();
    // The allowance of `perf_event_mlock_kb` is shared with the user's other recordings.
    let sizes = std::iter::successors(Some(most), |bytes| Some(bytes / 2));
    let fits =
        |bytes: &u64| is_root || rights::may_record(&format!("--mmap-pages={}K", bytes >> 10));
    sizes.take_while(|&bytes| bytes >= LEAST_BUFFER_BYTES).find(fits).unwrap_or(most)
}

/// perf has a buffer for each processor, also for those on which this process may not run.
fn online_processors() -> u64 {
    let statistics = fs::read_to_string("/proc/stat").unwrap_or_default();
    let listed = statistics.lines().skip(1).filter(|line| line.starts_with("cpu")).count();
    listed.max(thread::available_parallelism().map_or(1, usize::from)) as u64
}

#[cfg(test)]
mod tests {
    use super::super::words::split;
    use super::*;

    /// Our options, and then the user's.
    fn completed(options: &str, buffer_bytes: u64) -> String {
        let (mut options, sampling) =
            (split(options), Sampling { stack_bytes: 65528, most_hertz: 299 });
        let settings = options_for_stacks(&mut options, sampling, buffer_bytes);
        [settings, options].concat().join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn a_small_buffer_lowers_the_rate() {
        let expected = "--call-graph=dwarf,65528 --freq=299 --mmap-pages=16384K ls";
        assert_eq!(completed("ls", 16 << 20), expected);
        let expected = "--call-graph=dwarf,65528 --freq=65 --mmap-pages=1024K ls";
        assert_eq!(completed("ls", 1 << 20), expected);
    }

    #[test]
    fn perf_is_never_given_a_budget_for_waits() {
        let refusal = super::completed(split("--wall -a --wait-budget 5"), Stacks::Whole);
        assert!(refusal.unwrap_err().to_string().contains("needs --wall"));
    }

    #[test]
    fn the_user_keeps_their_choices() {
        let line = "-F99 -m 8 -e faults --call-graph fp";
        assert_eq!(completed(line, 1 << 20), line);
    }

    #[test]
    fn only_steady_events_get_a_rate() {
        for (events, expected) in [
            ("page-faults", "--call-graph=fp --count=1 -m8 -e page-faults"),
            ("cs,a:b", "--call-graph=dwarf,65528 --count=1 -m8 -e cs,a:b"),
            ("cycles,cs", "--call-graph=dwarf,65528 --freq=65 -m8 -e cycles,cs/period=1/"),
            ("cycles:u,a:b", "--call-graph=dwarf,65528 -m8 -e cycles/freq=65/u,a:b"),
        ] {
            assert_eq!(completed(&format!("-m8 -e {events}"), 1 << 20), expected);
        }
    }
}
