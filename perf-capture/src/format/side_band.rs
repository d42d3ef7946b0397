//! Reads and builds the records that tell of threads and mappings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use hists_core::captured::ARGUMENTS_MARK;
use hists_symbols::keep::RuntimeProcesses;

use crate::kernel::machine;
use crate::record::{EventId, Put, Record, Stamp, Task, build_stamped, flag, kind};

/// The kernel's code is taken to be no larger than this. Reading its true end would take as long as
/// listing all its symbols.
const LARGEST_KERNEL: u64 = 256 << 20;
const READ_AND_EXECUTE: u32 = (libc::PROT_READ | libc::PROT_EXEC) as u32;

/// An event in the life of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskEvent<'a> {
    Fork,
    /// The thread runs a new program of this name.
    Exec(&'a [u8]),
    Exit,
    /// The thread has ended, after it had run for this many nanoseconds on one processor.
    RanFor(u64),
}

impl<'a> TaskEvent<'a> {
    pub fn of(record: Record<'a>) -> Option<(Task, Self)> {
        // These records have the ids of the parent in between.
        let child = || Task { pid: record.i32_at(8), tid: record.i32_at(16) };
        Some(match record.kind() {
            kind::FORK => (child(), Self::Fork),
            kind::EXIT => (child(), Self::Exit),
            kind::READ => (record.task_at(8), Self::RanFor(record.u64_at(16))),
            kind::COMM if record.has_flag(flag::COMM_BY_EXEC) => {
                let name = record.0.get(16..)?.split(|&byte| byte == 0).next()?;
                (record.task_at(8), Self::Exec(name))
            }
            _ => return None,
        })
    }
}

/// Tells `processes` of a mapping or of a new process.
pub fn note_runtimes(record: Record, processes: &mut RuntimeProcesses) {
    /// The header, the task, the addresses, the file's identity and the flags come before the path.
    const PATH_OFFSET: usize = 72;
    if let Some((Task { pid, tid }, TaskEvent::Fork)) = TaskEvent::of(record)
        && pid == tid
    {
        processes.note_fork(record.i32_at(12), pid);
    } else if record.kind() == kind::MMAP2
        && let Some(path) =
            record.0.get(PATH_OFFSET..).and_then(|it| it.split(|&byte| byte == 0).next())
    {
        processes.note_mapping(record.i32_at(8), OsStr::from_bytes(path).as_ref());
    }
}

/// Appends a record which says that the kernel has dropped `count` records.
pub fn lost(out: &mut Vec<u8>, stamp: Stamp, count: u64) {
    build_stamped(out, (kind::LOST, 0), stamp, |out| _ = out.u64(EventId::FIRST.0).u64(count));
}

/// Tells of a thread whose fork was not recorded.
pub fn found_thread(out: &mut Vec<u8>, task: Task, parent: i32) {
    let stamp = Stamp { task, ..Stamp::default() };
    build_stamped(out, (kind::FORK, flag::FORK_WAS_FOUND), stamp, |out| {
        out.i32(task.pid).i32(parent).i32(task.tid).i32(parent).u64(0);
    });
}

/// Names a thread and, unless they are empty, gives the `arguments` of its process.
pub fn name(out: &mut Vec<u8>, stamp: Stamp, name: &[u8], arguments: &[u8]) {
    build_stamped(out, (kind::COMM, 0), stamp, |out| {
        out.task(stamp.task).text(name);
        if !arguments.is_empty() {
            out.bytes(ARGUMENTS_MARK).u32(arguments.len() as u32).bytes(arguments);
        }
    });
}

/// Appends a context switch. `flags` are those of a switch out, or zero for a switch in.
pub fn switch(out: &mut Vec<u8>, stamp: Stamp, flags: u16) {
    build_stamped(out, (kind::SWITCH, flags), stamp, |_| {});
}

/// Names some addresses in the kernel, as if a function had been generated there.
pub fn kernel_symbol(out: &mut Vec<u8>, start: u64, size: u32, name: &str) {
    const OUT_OF_LINE: u16 = 2;
    build_stamped(out, (kind::KSYMBOL, 0), Stamp::default(), |out| {
        out.u64(start).u32(size).bytes(&OUT_OF_LINE.to_ne_bytes()).bytes(&[0; 2]);
        out.text(name.as_bytes());
    });
}

/// Code that was mapped before the recording.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Mapping<'a> {
    pub start: u64,
    pub size: u64,
    pub offset: u64,
    /// The major and the minor number.
    pub device: [u32; 2],
    pub inode: u64,
    /// Unless the build id is empty, the record has it in place of the device and the inode.
    pub build_id: &'a [u8],
    pub path: &'a [u8],
}

impl Mapping<'_> {
    /// Appends the mapping's record. `pid` is `None` for the kernel.
    pub fn write(&self, out: &mut Vec<u8>, pid: Option<i32>) {
        let (task, mode) = match pid {
            Some(pid) => (Task { pid, tid: pid }, flag::IN_USER),
            None => (Task { pid: -1, tid: 0 }, flag::IN_KERNEL),
        };
        let id = &self.build_id[..self.build_id.len().min(20)];
        let flags = if id.is_empty() { mode } else { mode | flag::MMAP_HAS_BUILD_ID };
        build_stamped(out, (kind::MMAP2, flags), Stamp { task, ..Stamp::default() }, |out| {
            out.task(task).u64(self.start).u64(self.size).u64(self.offset);
            match id.len() {
                0 => out.u32(self.device[0]).u32(self.device[1]).u64(self.inode).u64(0),
                length => out.bytes(&[length as u8, 0, 0, 0]).bytes(id).bytes(&[0; 20][length..]),
            };
            out.u32(READ_AND_EXECUTE).u32(libc::MAP_PRIVATE as u32).text(self.path);
        });
    }
}

/// Appends the mappings of the kernel and its modules. The kernel gets a mapping even if
/// `is_sampled` is false, because its build id identifies the vdso.
pub fn kernel_mappings(out: &mut Vec<u8>, is_sampled: bool) {
    let (symbol, start) =
        is_sampled.then(machine::kernel_start).flatten().unwrap_or(("_text".into(), 0));
    let modules = if is_sampled { machine::modules() } else { Vec::new() };
    let gaps = modules.iter().filter_map(|(_, module, _)| module.checked_sub(start));
    let size = if start == 0 { 0 } else { gaps.fold(LARGEST_KERNEL.min(!start), u64::min) };
    let (build_id, path) =
        (&machine::build_id_in("/sys/kernel/notes"), format!("[kernel.kallsyms]{symbol}"));
    let path = path.as_bytes();
    Mapping { start, size, offset: start, build_id, path, ..Mapping::default() }.write(out, None);
    for (name, start, size) in modules {
        let build_id =
            &machine::build_id_in(&format!("/sys/module/{name}/notes/.note.gnu.build-id"));
        let path = format!("[{name}]");
        Mapping { start, size, build_id, path: path.as_bytes(), ..Mapping::default() }
            .write(out, None);
    }
}
