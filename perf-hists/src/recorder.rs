//! Running `perf record`, and explaining why it does not run.

use std::ffi::OsString;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fs, io};

use hists_core::{Error, Result, stage};
use rustix::process::{Pid, Signal, kill_process};

use crate::shell;

const PARANOID: &str = "/proc/sys/kernel/perf_event_paranoid";

/// The flags of `perf-hists record`, which may stand among perf's options.
pub const OWN_FLAGS: [&str; 3] = ["pipeline", "wall", "spans"];

/// The words before the command, whose own options must not be taken for perf's.
pub fn perfs_options(words: &[OsString]) -> &[OsString] {
    let mut may_be_value = false;
    let is_option = |word: &&OsString| {
        let word = word.to_string_lossy();
        let is_option = word != "--" && (may_be_value || word.starts_with('-'));
        may_be_value = word.starts_with('-') && may_take_next_word(&word);
        is_option
    };
    &words[..words.iter().take_while(is_option).count()]
}

/// Each perf has more long options, so any may. Of letters, the first with a value takes the rest.
fn may_take_next_word(option: &str) -> bool {
    match option.strip_prefix("--") {
        Some(name) => !name.contains('=') && !OWN_FLAGS.contains(&name),
        None => option.find(|letter| "cCDeFGjkmoprtu".contains(letter)) == Some(option.len() - 1),
    }
}

/// The words of a `perf record` that writes each sample to a pipe as soon as it has it.
pub fn to_pipe(options: &[OsString]) -> Vec<OsString> {
    let start = ["perf", "record", "--no-buffering", "--output=-"].map(OsString::from);
    start.into_iter().chain(options.iter().cloned()).collect()
}

/// Shows the command, and starts it.
pub fn spawn(words: &[OsString], output: Stdio) -> Result<Child> {
    stage::warn(String::from_utf8_lossy(&shell::command(words)));
    Command::new(&words[0]).args(&words[1..]).stdout(output).spawn().map_err(not_started)
}

/// Why perf could not be started.
pub fn not_started(error: io::Error) -> Error {
    Error::failed(match error.kind() {
        io::ErrorKind::NotFound => "recording needs perf, which is not on PATH; install \
            linux-perf (Debian), linux-tools-generic (Ubuntu) or perf (others)"
            .into(),
        _ => format!("cannot run perf: {error}"),
    })
}

/// Why perf, started with these words, ended as it did.
pub fn failure(words: &[OsString], status: ExitStatus) -> Error {
    let mut options = perfs_options(&words[2..]).iter();
    let is_system_wide = options.any(|word| word == "-a" || word == "--all-cpus");
    if !is_refused(is_system_wide) {
        return Error::failed(format!(
            "perf record, or the command that it ran, ended with {status}"
        ));
    }
    let level = fs::read_to_string(PARANOID).unwrap_or_else(|_| "unknown".into());
    let (what, needed) = if is_system_wide { ("all processes", 0) } else { ("your processes", 1) };
    Error::failed(format!(
        "the kernel does not let you record {what} (perf_event_paranoid is {}); run as root, or \
         `sudo sysctl kernel.perf_event_paranoid={needed}`; a container also needs CAP_PERFMON",
        level.trim()
    ))
}

/// perf shares its standard error and its exit status with the user's program, so the cause of a
/// failure shows only when it is asked again, of a program that does nothing.
fn is_refused(is_system_wide: bool) -> bool {
    let mut probe = Command::new("perf");
    probe.args(["record", "--output=-"]).args(is_system_wide.then_some("-a")).arg("true");
    probe.stdin(Stdio::null()).stdout(Stdio::null()).output().is_ok_and(|output| {
        let said = String::from_utf8_lossy(&output.stderr);
        !output.status.success() && said.contains("perf_event_paranoid")
    })
}

/// A `perf record` whose output has become this process's standard input.
pub struct Recorder {
    child: Child,
    words: Vec<OsString>,
}

impl Recorder {
    pub fn start(options: &[OsString]) -> Result<Self> {
        let (words, (reader, writer)) = (to_pipe(options), io::pipe()?);
        let child = spawn(&words, writer.into())?;
        rustix::stdio::dup2_stdin(reader).map_err(io::Error::from)?;
        Ok(Self { child, words })
    }

    /// Ends it, if it has not ended. It fails if perf has failed by itself.
    pub fn end(mut self) -> Result<()> {
        // With no reader left, it cannot wait for room in the pipe.
        rustix::stdio::dup2_stdin(fs::File::open("/dev/null")?).map_err(io::Error::from)?;
        kill_process(Pid::from_child(&self.child), Signal::INT).ok();
        match self.child.wait()? {
            status if status.code().is_some_and(|code| code != 0) => {
                Err(failure(&self.words, status))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_end_where_the_command_starts() {
        for (line, options) in [
            ("-g ./app -o out", 1),
            ("-e cycles python3 -m json.tool", 2),
            ("-gF 99 -ecycles sh -c true", 3),
            ("--freq=99 --wall ./app --wall", 2),
            ("--call-graph fp -o - -p 12", 6),
            ("-a -- sleep 1", 1),
            ("./app -F", 0),
        ] {
            let words = Vec::from_iter(line.split(' ').map(OsString::from));
            assert_eq!(perfs_options(&words).len(), options, "{line}");
        }
    }
}
