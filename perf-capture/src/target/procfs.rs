//! What `/proc` tells of a running process. Any of it may be gone at any moment, and is then empty.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use rustc_hash::FxHashMap;
use rustix::process::Pid;

use crate::format::side_band::Mapping;
use crate::kernel::machine;
use crate::record::Task;

/// A longer command line is cut, so that it fits in a record.
const LONGEST_COMMAND_LINE: u64 = 32 << 10;

fn ids_in(folder: &str) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Reads a file that fits in `buffer`, with one system call.
fn read_small<'a>(task: Task, name: &str, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let length =
        File::open(format!("/proc/{}/task/{}/{name}", task.pid, task.tid))?.read(buffer)?;
    Ok(&buffer[..length])
}

/// The thread with this id, if there is one.
pub fn task(tid: i32) -> Option<Task> {
    let pid = machine::value_in(&format!("/proc/{tid}/status"), "Tgid")?.parse().ok()?;
    Some(Task { pid, tid })
}

pub fn threads(pid: i32) -> impl Iterator<Item = Task> {
    ids_in(&format!("/proc/{pid}/task")).into_iter().map(move |tid| Task { pid, tid })
}

/// The processes beneath `ancestor`, each before its own children.
pub fn descendants(ancestor: Pid) -> Vec<Pid> {
    let below = descendants_of(&[ancestor.as_raw_nonzero().get()]);
    below.into_iter().filter_map(Pid::from_raw).collect()
}

/// The processes beneath any of `ancestors`, each before its own children.
pub fn descendants_of(ancestors: &[i32]) -> Vec<i32> {
    // The lists of children in `/proc` need an option of the kernel's, whereas parents are always
    // there.
    let mut children: FxHashMap<i32, Vec<i32>> = FxHashMap::default();
    for pid in ids_in("/proc").into_iter().filter(|pid| !ancestors.contains(pid)) {
        if let Some(status) = Status::of(Task { pid, tid: pid }) {
            children.entry(status.parent).or_default().push(pid);
        }
    }
    let (mut found, mut next) = (ancestors.to_vec(), 0);
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    found.split_off(ancestors.len())
}

/// A thread's `stat`.
#[derive(Debug, PartialEq, Eq)]
pub struct Status {
    pub name: Vec<u8>,
    /// The letter that `ps` shows.
    pub state: u8,
    pub parent: i32,
    /// The nanoseconds that the thread has run in user space, and in the kernel.
    pub user_time: u64,
    pub kernel_time: u64,
}

/// The nanoseconds by which the times of a [`Status`] grow.
pub fn time_step() -> u64 {
    1_000_000_000 / rustix::param::clock_ticks_per_second().max(1)
}

impl Status {
    pub fn of(task: Task) -> Option<Self> {
        Self::parse(read_small(task, "stat", &mut [0; 1024]).ok()?, time_step())
    }

    fn parse(line: &[u8], step: u64) -> Option<Self> {
        // The name is in parentheses, and may itself hold any.
        let start = line.iter().position(|&byte| byte == b'(')? + 1;
        let end = line.iter().rposition(|&byte| byte == b')')?;
        let mut fields = str::from_utf8(&line[end + 1..]).ok()?.split_whitespace();
        Some(Self {
            name: line.get(start..end)?.to_vec(),
            state: fields.next()?.bytes().next()?,
            parent: fields.next()?.parse().ok()?,
            user_time: fields.nth(9)?.parse::<u64>().ok()? * step,
            kernel_time: fields.next()?.parse::<u64>().ok()? * step,
        })
    }
}

/// The words of a process's command line, each with a NUL after it. It is empty in the middle of an
/// exec, and once the process has begun to exit.
pub fn command_line(task: Task) -> io::Result<Vec<u8>> {
    let mut words = Vec::with_capacity(4096);
    let file = File::open(format!("/proc/{}/task/{}/cmdline", task.pid, task.tid))?;
    file.take(LONGEST_COMMAND_LINE).read_to_end(&mut words).map(|_| words)
}

/// The code in the text of a process's `maps`.
pub fn code_mappings(maps: &[u8]) -> impl Iterator<Item = Mapping<'_>> {
    maps.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |text: &str| u64::from_str_radix(text, 16).ok();
        let ((start, end), _) = (text()?.split_once('-')?, text().filter(|it| it.contains('x'))?);
        let (offset, (major, minor), inode) = (text()?, text()?.split_once(':')?, text()?);
        let path = fields.next().unwrap_or_default().trim_ascii_start();
        Some(Mapping {
            start: hex(start)?,
            size: hex(end)?.checked_sub(hex(start)?)?,
            offset: hex(offset)?,
            device: [hex(major)? as u32, hex(minor)? as u32],
            inode: inode.parse().ok()?,
            build_id: &[],
            path: if path.is_empty() { b"//anon" } else { path },
        })
    })
}

/// The stack pointer and the program counter of a thread that is blocked, and `None` for one that
/// runs or could. This takes the right to debug the thread, but does not stop or wake it.
pub fn blocked_at(task: Task) -> io::Result<Option<[u64; 2]>> {
    let mut buffer = [0; 256];
    let line = String::from_utf8_lossy(read_small(task, "syscall", &mut buffer)?);
    let number = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let mut last_first = line.split_whitespace().rev().map_while(number);
    let pointers = last_first.next().zip(last_first.next());
    Ok(pointers.map(|(counter, stack)| [stack, counter]).filter(|&[stack, _]| stack != 0))
}

/// Replaces `bytes` by up to `length` bytes of a thread's memory. They end where its mapping does.
pub fn read_memory(task: Task, address: u64, length: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.resize(length, 0);
    let file = File::open(format!("/proc/{}/task/{}/mem", task.pid, task.tid));
    let read = file.and_then(|file| file.read_at(bytes, address));
    bytes.truncate(*read.as_ref().unwrap_or(&0));
    read.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_spaces_and_parentheses() {
        let status = Status::parse(b"7 (a) R (b) D 3 7 7 0 -1 4 9 0 0 0 12 34 0 0 20\n", 10);
        let name = b"a) R (b".to_vec();
        let expected = Status { name, state: b'D', parent: 3, user_time: 120, kernel_time: 340 };
        assert_eq!(status, Some(expected));
    }

    #[test]
    fn only_code_is_taken_from_maps() {
        let maps = b"1000-3000 r-xp 00002000 fe:01 77      /my app (deleted)\n\
                     3000-4000 rw-p 00004000 fe:01 77      /my app (deleted)\n\
                     8000-9000 rwxp 00000000 00:00 0 \n";
        let found =
            code_mappings(maps).map(|it| (it.size, it.offset, it.device, it.inode, it.path));
        let file = (0x2000, 0x2000, [0xfe, 1], 77, &b"/my app (deleted)"[..]);
        assert_eq!(Vec::from_iter(found), [file, (0x1000, 0, [0, 0], 0, b"//anon")]);
    }
}
