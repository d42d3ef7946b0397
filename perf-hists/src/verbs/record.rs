//! `perf-hists record`: `perf record`, with settings that give whole stacks and lose no samples.

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::process::Stdio;
use std::{fs, thread};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::{Error, Result, stage};
use rustix::process::{Resource, geteuid, getrlimit};

use crate::inputs::DEFAULT_PATH;
use crate::recorder::{OWN_FLAGS, perfs_options};
use crate::{recorder, shell, wait_events};

/// The most of a stack that the kernel copies. Each sample takes this much, whatever it holds.
const STACK_BYTES: u64 = 65528;
/// With these stacks, 20 MB for each second of a busy processor. That is less than perf's own
/// settings for DWARF write. It is odd, so that samples do not fall in step with a timer.
const MOST_HERTZ: u64 = 299;
const LEAST_HERTZ: u64 = 49;
/// The buffer of one processor, and the buffers of all.
const MOST_BUFFER_BYTES: u64 = 16 << 20;
const MOST_LOCKED_BYTES: u64 = 512 << 20;

const ABOUT: &str = "Record a program with perf, with whole stacks even without frame pointers";
const EXAMPLES: &str = "\
Any option of perf record may come before the command, and overrides ours.

Examples:
  perf-hists record -- ./app --its-option
  perf-hists record -o app.data -F 999 -p 1234 -- sleep 10";

pub fn command() -> Command {
    let words = Arg::new("words")
        .value_name("[PERF OPTIONS] [-p PID] [-- COMMAND]")
        .num_args(1..)
        .allow_hyphen_values(true)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString))
        .help("What to record: a command, or a running process until Ctrl-C");
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    Command::new("record")
        .about(ABOUT)
        .after_help(EXAMPLES)
        .arg(flag("wall", "Record waits too, as well as your rights allow, for `report --wall`"))
        .arg(flag("spans", "Record each system call's entry and exit, for `report --spans`"))
        .args([flag("pipeline", "Print the perf command, and do nothing else"), words])
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut given: Vec<OsString> =
        matches.get_many("words").into_iter().flatten().cloned().collect();
    let [is_only_printed, wall, spans] = OWN_FLAGS.map(|name| {
        let own = perfs_options(&given).iter().position(|word| *word == *format!("--{name}"));
        own.map(|at| given.remove(at)).is_some() || matches.get_flag(name)
    });
    if given.is_empty() {
        return Err(Error::usage("name what to record: perf-hists record -- COMMAND, or -p PID"));
    }
    let mut words = vec!["perf".into(), "record".into()];
    let lacks_options = perfs_options(&given).is_empty() && given[0] != "--";
    let mut traced = if wall { wait_events::for_wall(&mut given, MOST_HERTZ) } else { Vec::new() };
    traced.extend(spans.then(|| wait_events::SYSCALLS.into()));
    if !traced.is_empty() && !perfs_options(&given).iter().any(is_call_graph) {
        traced.push(format!("--call-graph=dwarf,{}", wait_events::STACK_BYTES).into());
    }
    let options = [&traced, perfs_options(&given)].concat();
    words.extend(settings(&options, buffer_bytes()).into_iter().map(OsString::from));
    words.extend(traced);
    words.extend(lacks_options.then(|| "--".into()));
    words.extend(given);
    if is_only_printed {
        return Ok(io::stdout().write_all(&[&*shell::command(&words), b"\n"].concat())?);
    }
    match recorder::spawn(&words, Stdio::inherit())?.wait()? {
        // Ctrl-C is how a recording is ended, and perf dies of it once the file is whole.
        status if status.success() || stage::interrupted() => Ok(()),
        status => Err(recorder::failure(&words, status)),
    }
}

fn is_call_graph(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"--call-graph")
}

/// Our options, but for those about which the user has said something.
fn settings(options: &[OsString], buffer_bytes: u64) -> Vec<String> {
    settings_with(options, buffer_bytes, STACK_BYTES, LEAST_HERTZ..=MOST_HERTZ)
}

pub(super) fn settings_with(
    options: &[OsString],
    buffer_bytes: u64,
    stack_bytes: u64,
    hertz: RangeInclusive<u64>,
) -> Vec<String> {
    let says = |starts: &[&str]| {
        let mut words = options.iter().filter_map(|word| word.to_str());
        words.any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    // A buffer holds a quarter of a second, for which perf may be kept from emptying it.
    let hertz = (4 * buffer_bytes / stack_bytes).clamp(*hertz.start(), *hertz.end()) | 1;
    // A rate would also thin out a tracepoint, whose every hit counts.
    let keeps_rate =
        says(&["-F", "--freq", "-c", "--count", wait_events::CLOCK]) || names_a_tracepoint(options);
    let settings = [
        (format!("--call-graph=dwarf,{stack_bytes}"), says(&["--call-graph"])),
        (format!("--freq={hertz}"), keeps_rate),
        (format!("--mmap-pages={}K", buffer_bytes >> 10), says(&["-m", "--mmap-pages"])),
        // Left to itself, perf writes to standard output whenever that is a pipe.
        (format!("--output={DEFAULT_PATH}"), says(&["-o", "--output"])),
    ];
    settings.into_iter().filter(|(_, is_said)| !is_said).map(|(setting, _)| setting).collect()
}

/// A tracepoint is `system:name`, whereas a counter's `:modifiers` are a few known letters.
fn names_a_tracepoint(options: &[OsString]) -> bool {
    let words: Vec<_> = options.iter().map(|word| word.to_string_lossy()).collect();
    let apart = words.windows(2).filter(|pair| pair[0] == "-e" || pair[0] == "--event");
    let joined = words.iter().filter(|word| word.starts_with("-e") || word.starts_with("--event="));
    let mut events =
        apart.map(|pair| &pair[1]).chain(joined).flat_map(|list| list.split([',', '}']));
    events.any(|event| {
        event.split(':').nth(1).is_some_and(|name| name.contains(|c| !"ukhIGHpPSDWe".contains(c)))
    })
}

/// The largest buffer that each processor may have. The kernel locks it in memory, and lets a user
/// other than root lock only so much.
pub(super) fn buffer_bytes() -> u64 {
    let processors = online_processors();
    let each = match getrlimit(Resource::Memlock).current.filter(|_| !geteuid().is_root()) {
        None => MOST_LOCKED_BYTES / processors,
        Some(limit) => {
            let free =
                fs::read_to_string("/proc/sys/kernel/perf_event_mlock_kb").unwrap_or_default();
            let free = free.trim().parse::<u64>().unwrap_or(516) << 10;
            // One page of each buffer is its header.
            (free + limit / processors).saturating_sub(rustix::param::page_size() as u64)
        }
    };
    1 << each.clamp(128 << 10, MOST_BUFFER_BYTES).ilog2()
}

/// perf has a buffer for each, also for those on which this process may not run.
fn online_processors() -> u64 {
    let statistics = fs::read_to_string("/proc/stat").unwrap_or_default();
    let listed = statistics.lines().skip(1).filter(|line| line.starts_with("cpu")).count();
    listed.max(thread::available_parallelism().map_or(1, usize::from)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings_for(options: &str, buffer_bytes: u64) -> String {
        settings(&Vec::from_iter(options.split(' ').map(OsString::from)), buffer_bytes).join(" ")
    }

    #[test]
    fn a_small_buffer_lowers_the_rate() {
        assert_eq!(
            settings_for("-o a", 16 << 20),
            "--call-graph=dwarf,65528 --freq=299 --mmap-pages=16384K"
        );
        assert_eq!(
            settings_for("-o a", 1 << 20),
            "--call-graph=dwarf,65528 --freq=65 --mmap-pages=1024K"
        );
    }

    #[test]
    fn the_user_and_tracepoints_keep_their_rate() {
        assert_eq!(settings_for("-F99 -m 8 -o a --call-graph fp", 1 << 20), "");
        assert!(!settings_for("-e cycles,sched:sched_switch", 1 << 20).contains("freq"));
        assert!(settings_for("-e {cycles:u,branches:upp}:S", 1 << 20).contains("freq"));
    }
}
