//! Moves the files that runtimes have written for a recording into the build-id cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use hists_symbols::keep::{CacheWriter, JitFile, RuntimeProcess, RuntimeProcesses, jit_copy_id};
use hists_symbols::{Finder, Runtime, SearchOptions, perf_map_path};

use super::settings::Setting;

/// How long the processes of a recording that was cut short get to write their files and exit.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What [`RuntimeSupport::finish`](super::RuntimeSupport::finish) needs to know of a recording.
pub struct Recorded<'a> {
    /// The recorded processes that ran a language runtime.
    pub processes: &'a RuntimeProcesses,
    /// The start time in the recording's header. Without one, the runtimes' files stay where they
    /// are.
    pub started: Option<u64>,
    /// Whether the recording was ended by a signal or by force, so that its processes may still be
    /// exiting.
    pub was_cut_short: bool,
    /// Whether to warn only of failures.
    pub is_quiet: bool,
}

pub struct Tidier<'a> {
    settings: &'a [&'static Setting],
    since: SystemTime,
    cache: Option<CacheWriter>,
    /// The files that stay, each with the reason.
    left: Vec<(PathBuf, String)>,
}

impl<'a> Tidier<'a> {
    pub fn new(settings: &'a [&'static Setting], since: SystemTime) -> Self {
        let cache = Finder::new(SearchOptions::default()).cache_writer();
        Self { settings, since, cache, left: Vec::new() }
    }

    /// Moves the runtimes' files into the cache. Returns a warning if some files must stay.
    pub fn tidy(mut self, recorded: &Recorded) -> Option<String> {
        let (processes, deadline) = (&recorded.processes.0, Instant::now() + PATIENCE);
        while recorded.was_cut_short
            && processes.keys().any(|&pid| is_running(pid))
            && Instant::now() < deadline
        {
            thread::sleep(POLL_INTERVAL);
        }
        let mut folders_of_node = BTreeSet::new();
        for (&pid, process) in processes {
            let is_running = is_running(pid);
            if self.has_asked(process, |setting| setting.writes_perf_map) {
                self.move_to_cache(&perf_map_path(pid), recorded.started, is_running);
            }
            if self.has_asked(process, |setting| setting.writes_jitdump) {
                for path in &process.jitdumps {
                    self.move_to_cache(path, recorded.started, is_running);
                }
            }
            if process.runtimes.contains(&Runtime::Node) {
                folders_of_node.extend(process.jitdumps.iter().filter_map(|path| path.parent()));
            }
            if process.runtimes.contains(&Runtime::DotNet)
                && self.has_asked(process, |it| it.runtime == Runtime::DotNet)
            {
                // Before version 8, .NET also lists its libraries, for a tool of its own.
                self.remove(format!("/tmp/perfinfo-{pid}.map").as_ref());
            }
        }
        for folder in folders_of_node {
            self.remove_logs_of_v8(folder, |pid| processes.contains_key(&pid));
        }
        let (path, reason) = self.left.first()?;
        let more = match self.left.len() - 1 {
            0 => String::new(),
            more => format!(", and so do {more} more such files"),
        };
        Some(format!(
            "{} has the names of generated code, and stays as {reason}{more}",
            path.display()
        ))
    }

    fn has_asked(&self, process: &RuntimeProcess, test: impl Fn(&Setting) -> bool) -> bool {
        self.settings.iter().any(|it| process.runtimes.contains(&it.runtime) && test(it))
    }

    fn move_to_cache(&mut self, path: &Path, started: Option<u64>, is_running: bool) {
        let Some(mut file) = JitFile::written_since(self.since, path) else { return };
        let Some((cache, started)) = self.cache.as_mut().zip(started) else {
            return self.left.push((path.into(), "no copy is kept".into()));
        };
        let reason = match cache.keep_jit_file(&mut file, &jit_copy_id(started, path)) {
            Err(error) => Some(format!("{} cannot take it ({error})", cache.folder().display())),
            Ok(()) if is_running => Some("its process still runs".into()),
            Ok(()) => file.remove().err().map(|error| format!("it cannot be removed ({error})")),
        };
        self.left.extend(reason.map(|reason| (path.into(), reason)));
    }

    fn remove(&self, path: &Path) {
        JitFile::written_since(self.since, path).map(JitFile::remove);
    }

    /// Each option for perf makes V8 open a log such as `isolate-0x5e3a0-1234-v8.log`. One that has
    /// code in it is the user's, who has asked for it with an option such as `--prof`.
    fn remove_logs_of_v8(&self, folder: &Path, is_recorded: impl Fn(i32) -> bool) {
        let pid_of = |name: &str| {
            let (_, pid) =
                name.strip_prefix("isolate-")?.strip_suffix("-v8.log")?.rsplit_once('-')?;
            pid.parse().ok()
        };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_ours = entry.file_name().to_str().and_then(pid_of).is_some_and(&is_recorded)
                && entry.file_type().is_ok_and(|kind| kind.is_file())
                && fs::read_to_string(entry.path())
                    .is_ok_and(|log| !log.contains("\ncode-creation,"));
            if is_ours {
                self.remove(&entry.path());
            }
        }
    }
}

/// A process that has exited has no program, even while nobody has waited for it.
fn is_running(pid: i32) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).is_ok()
}
