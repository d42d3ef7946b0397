//! Turns on the support that language runtimes have for profilers, and tidies up after them.
//!
//! The command may be a script that starts any runtime, so the variables of all runtimes are set.
//! The user is told only of the variables of runtimes that ran. With its variables set, a runtime
//! writes a perf map or a jitdump. When the recording ends, these are moved into the build-id
//! cache, under an id that a reader works out from the recording. They are copied before they are
//! removed, so a reader that is still at work finds them in one place or the other.

mod files;
pub mod go;
mod settings;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::SystemTime;

use hists_core::stage::shell;
use hists_core::ui::Ui;
use hists_symbols::Runtime;

pub use self::files::Recorded;
use self::files::Tidier;
use self::settings::Setting;

/// What is added to the environment of one command.
#[derive(Clone, Debug)]
pub struct RuntimeSupport {
    settings: Vec<&'static Setting>,
    /// No file that is older than this was written for the recording.
    since: SystemTime,
}

impl RuntimeSupport {
    /// All settings but those that the user has chosen, in the environment or in the `command`.
    pub fn for_command(command: &[OsString]) -> Self {
        let is_open = |setting: &&Setting| !setting.is_chosen(command, |it| std::env::var_os(it));
        Self { settings: settings::ALL.iter().filter(is_open).collect(), since: SystemTime::now() }
    }

    /// The variables to set, with their whole values.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        settings::variables(self.settings.iter().copied(), |name| std::env::var_os(name))
    }

    /// The variables as assignments that may stand before a command in a shell.
    pub fn to_shell(&self) -> String {
        as_assignments(self.variables())
    }

    /// Says what was set for the runtimes that ran, and moves the files that they wrote for that.
    pub fn finish(&self, recorded: Recorded, ui: &Ui) {
        let processes = recorded.processes.0.values();
        for runtime in BTreeSet::from_iter(processes.flat_map(|process| &process.runtimes)) {
            if let Some(text) = self.describe(*runtime).filter(|_| !recorded.is_quiet) {
                ui.warn(text);
            }
        }
        if let Some(warning) = Tidier::new(&self.settings, self.since).tidy(&recorded) {
            ui.warn(warning);
        }
    }

    fn describe(&self, runtime: Runtime) -> Option<String> {
        let settings = self.settings.iter().copied().filter(|setting| setting.runtime == runtime);
        let added = as_assignments(settings::variables(settings, |_| None));
        (!added.is_empty()).then(|| {
            format!(
                "for the names of {} functions, the command got {added}; --no-runtime-support leaves \
                 that out",
                runtime.name()
            )
        })
    }
}

fn as_assignments(variables: Vec<(&str, OsString)>) -> String {
    let assignment = |(name, value): (_, OsString)| format!("{name}={}", shell::quoted(&value));
    Vec::from_iter(variables.into_iter().map(assignment)).join(" ")
}
