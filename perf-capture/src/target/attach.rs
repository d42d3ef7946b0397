//! Attaches to running processes, and describes what they did before the recording.
//!
//! An event is opened on one thread, and passes on to the threads and processes that this one
//! starts later. A thread may start while we are still opening events. So the threads are listed
//! again until none is new, except for those whose recorded fork shows that they have inherited
//! the events.

use std::fs;

use hists_core::{Error, Result};
use rustc_hash::FxHashSet;

use super::opened::Opened;
use super::procfs::{self, Status};
use crate::format::side_band::{self, TaskEvent};
use crate::kernel::buffers::{Buffers, Channel};
use crate::kernel::rights;
use crate::options::Options;
use crate::plan::Plan;
use crate::record::{Sorter, Stamp, Task};

/// A process that starts threads all the time must not keep the recording from beginning.
const MOST_LISTINGS: usize = 8;

/// Opens the events, and returns the threads that have them. The side-band records that come
/// meanwhile are put in `early`.
pub fn attach(
    options: &Options,
    plan: &Plan,
    buffers: &mut Buffers,
    opened: &mut Opened,
    early: &mut Sorter,
) -> Result<Vec<Task>> {
    let find = |&id: &i32| {
        procfs::task(id).ok_or_else(|| Error::failed(format!("there is no process or thread {id}")))
    };
    let pids = options.pid.iter().map(|id| find(id).map(|task| task.pid));
    let pids = pids.collect::<Result<Vec<_>>>()?;
    let named_threads = options.tid.iter().map(find).collect::<Result<Vec<_>>>()?;
    let (mut attached, mut seen, mut refused) =
        (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for _ in 0..MOST_LISTINGS {
        let mut listed = threads_of(&pids, !options.no_inherit);
        listed.extend(&named_threads);
        for ring in &mut buffers[Channel::SideBand] {
            ring.drain(ring.head(), |record| {
                if let Some((task, TaskEvent::Fork)) = TaskEvent::of(record) {
                    seen.insert(task.tid);
                }
                early.add(record);
            });
        }
        listed.retain(|task| seen.insert(task.tid));
        if listed.is_empty() {
            break;
        }
        for task in listed {
            let Err(error) = opened.add_thread(task.tid, plan, buffers) else {
                attached.push(task);
                continue;
            };
            let is_named = pids.contains(&task.pid) || named_threads.contains(&task);
            match error.raw_os_error() {
                Some(libc::ESRCH) => {}
                Some(libc::EACCES | libc::EPERM) if !is_named => _ = refused.insert(task.pid),
                Some(libc::EACCES | libc::EPERM) => return Err(not_ours(task.pid)),
                _ => return Err(rights::refusal(&error, &format!("process {}", task.pid))),
            }
        }
    }
    if opened.is_empty() {
        return Err(Error::failed("the process has ended already"));
    }
    if let Some(pid) = refused.iter().min() {
        let count = refused.len();
        options.warn(format!("left out {count} of the child processes, as {}", not_ours(*pid)));
    }
    Ok(attached)
}

fn not_ours(pid: i32) -> Error {
    Error::failed(format!(
        "the kernel does not let you record process {pid}: it is another user's, or has changed its \
         rights; run as root"
    ))
}

fn threads_of(pids: &[i32], with_descendants: bool) -> Vec<Task> {
    let mut all = pids.to_vec();
    if with_descendants && !pids.is_empty() {
        // A shell may be told to record itself, and we are then among its children.
        let own = std::process::id() as i32;
        all.extend(procfs::descendants_of(pids).into_iter().filter(|&pid| pid != own));
    }
    all.into_iter().flat_map(procfs::threads).collect()
}

/// Appends the records that the kernel would have written, had the threads been recorded from their
/// start.
pub fn describe(threads: &[Task], out: &mut Vec<u8>) {
    let mut described = FxHashSet::default();
    for &task in threads {
        let leader = Task { pid: task.pid, tid: task.pid };
        if described.insert(task.pid) {
            // A leader that has exited tells nothing of the memory that its other threads use.
            describe_thread(leader, &procfs::command_line(task).unwrap_or_default(), out);
            let maps = fs::read(format!("/proc/{}/task/{}/maps", task.pid, task.tid));
            let maps = maps.unwrap_or_default();
            procfs::code_mappings(&maps).for_each(|mapping| mapping.write(out, Some(task.pid)));
        }
        if task != leader {
            describe_thread(task, &[], out);
        }
    }
}

fn describe_thread(task: Task, arguments: &[u8], out: &mut Vec<u8>) {
    if let Some(Status { name, parent, .. }) = Status::of(task) {
        side_band::found_thread(out, task, if task.pid == task.tid { parent } else { task.pid });
        side_band::name(out, Stamp { task, ..Stamp::default() }, &name, arguments);
    }
}
