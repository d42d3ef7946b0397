//! Notes the command line of each program that is started.
//!
//! The kernel records only the program's name, so the rest is read from `/proc` as soon as the
//! record of the exec has come. Two races remain. The record comes before the kernel has set up the
//! arguments, so an empty answer is asked for again. And the process may exec once more before we
//! ask, as `sh -c` does, so an answer counts only if no later exec has been recorded by then.

use rustc_hash::FxHashMap;

use crate::format::side_band::{self, TaskEvent};
use crate::record::{Stamp, Task};
use crate::target::procfs;

/// An exec that takes longer than this many nanoseconds is given up on.
const LONGEST_EXEC: u64 = 500_000_000;

struct Exec {
    stamp: Stamp,
    name: Vec<u8>,
    arguments: Vec<u8>,
}

/// The latest exec of each process whose command line is yet to be written.
#[derive(Default)]
pub struct CommandLines(FxHashMap<i32, Exec>);

impl CommandLines {
    pub fn note(&mut self, task: Task, turn: TaskEvent, stamp: Stamp) {
        match turn {
            TaskEvent::Exec(name) => {
                let stamp = Stamp { task, ..stamp };
                self.0.insert(task.tid, Exec { stamp, name: name.into(), arguments: Vec::new() });
            }
            TaskEvent::Exit
                if self.0.get(&task.tid).is_some_and(|exec| exec.arguments.is_empty()) =>
            {
                self.0.remove(&task.tid);
            }
            _ => {}
        }
    }

    /// Reads the pending command lines from `/proc`, and returns whether any was found. If so, the
    /// caller must note the latest side-band records before [`Self::write`], because they may show
    /// a later exec.
    pub fn ask(&mut self, now: u64) -> bool {
        self.0.retain(|_, exec| {
            let answer = procfs::command_line(exec.stamp.task).map(|words| exec.arguments = words);
            answer.is_ok() && (!exec.arguments.is_empty() || now < exec.stamp.time + LONGEST_EXEC)
        });
        self.0.values().any(|exec| !exec.arguments.is_empty())
    }

    /// Appends the command lines that were found, each with the time of its exec.
    pub fn write(&mut self, out: &mut Vec<u8>) {
        for (_, exec) in self.0.extract_if(|_, exec| !exec.arguments.is_empty()) {
            side_band::name(out, exec.stamp, &exec.name, &exec.arguments);
        }
    }

    /// The time of the earliest record that may still be written.
    pub fn earliest(&self) -> Option<u64> {
        self.0.values().map(|exec| exec.stamp.time).min()
    }
}
