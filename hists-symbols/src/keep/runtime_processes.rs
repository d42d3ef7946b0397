//! Notes which runtimes the recorded processes ran, and so which files those have written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::object_identity::undeleted;
use crate::{Runtime, is_jitdump};

/// A recorded process that ran a known runtime.
#[derive(Clone, Debug, Default)]
pub struct RuntimeProcess {
    /// Every runtime that it has loaded. There are several if one has started another.
    pub runtimes: BTreeSet<Runtime>,
    /// The jitdumps that it has mapped.
    pub jitdumps: BTreeSet<PathBuf>,
}

/// The recorded processes that ran a known runtime, by their ids.
#[derive(Clone, Debug, Default)]
pub struct RuntimeProcesses(pub BTreeMap<i32, RuntimeProcess>);

impl RuntimeProcesses {
    /// Notes that a process has mapped the file at `path` as code.
    pub fn note_mapping(&mut self, pid: i32, path: &Path) {
        if let Some(runtime) = Runtime::of_file(path) {
            self.0.entry(pid).or_default().runtimes.insert(runtime);
        } else if is_jitdump(undeleted(path))
            && let Some(process) = self.0.get_mut(&pid)
        {
            process.jitdumps.insert(path.into());
        }
    }

    /// Notes a new process, which has its parent's runtimes and may write files of its own.
    pub fn note_fork(&mut self, parent: i32, child: i32) {
        if let Some(runtimes) = self.0.get(&parent).map(|parent| parent.runtimes.clone()) {
            self.0.entry(child).or_default().runtimes.extend(runtimes);
        }
    }
}
