//! Keeps the frame pointers' call chain beside the copy of the stack, for Go programs.
//!
//! Go allocates and collects on a system stack, and a copy of that lacks the goroutine's frames.
//! Only the kernel can follow the frame pointers there, at the time of the sample. It is asked to
//! do so in every process, and the result is dropped for all that are not Go's, in which it may be
//! false.

use std::fs::File;
use std::io::Read;

use rustc_hash::FxHashMap;

use crate::format::sample::Sample;
use crate::format::side_band::TaskEvent;
use crate::record::Task;

/// The marker in a call chain that comes before the frames in user space.
const CHAIN_IN_USER_SPACE: u64 = -512_i64 as u64;
/// The type and the name of the note with Go's build id, which linkers put in the first page.
const GO_NOTE: &[u8] = b"\x04\0\0\0Go\0\0";
const PAGE_BYTES: usize = 4096;

/// Whether each process runs a Go program.
#[derive(Default)]
pub struct GoProcesses(FxHashMap<i32, bool>);

impl GoProcesses {
    pub fn note(&mut self, task: Task, turn: TaskEvent) {
        match turn {
            // A short program may have ended before its first sample is read.
            TaskEvent::Exec(_) => _ = self.0.insert(task.pid, runs_go(task.pid)),
            TaskEvent::Fork if task.pid == task.tid => _ = self.0.remove(&task.pid),
            _ => {}
        }
    }

    /// Cuts the user's part from the call chain of a sample with a copy of the stack, unless it is
    /// Go's.
    pub fn trim_chain(&mut self, sample: &mut Sample) {
        let pid = sample.stamp.task.pid;
        if !*self.0.entry(pid).or_insert_with(|| runs_go(pid)) {
            let is_kernels = |word: &&[u8]| **word != CHAIN_IN_USER_SPACE.to_ne_bytes();
            sample.chain =
                &sample.chain[..8 * sample.chain.chunks(8).take_while(is_kernels).count()];
        }
    }
}

fn runs_go(pid: i32) -> bool {
    let mut page = [0; PAGE_BYTES];
    let read =
        File::open(format!("/proc/{pid}/exe")).and_then(|mut file| file.read_exact(&mut page));
    read.is_ok() && page.windows(GO_NOTE.len()).step_by(4).any(|bytes| bytes == GO_NOTE)
}
