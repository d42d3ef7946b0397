//! A record other than a sample, in the words of `perf script`.

use crate::format::{Change, Cursor, Mmap, Record, ThreadEvent, kind, kind_name};

const NAMESPACES: [&str; 7] = ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"];

/// `None` if the record is damaged.
pub fn describe(record: &Record) -> Option<String> {
    let mut body = record.body;
    let details = match record.kind {
        kind::MMAP | kind::MMAP2 | kind::COMM => match Change::parse(record)? {
            Change::Map(mmap) => mapping(&mmap, body.at(4)?.i32()?),
            Change::Rename { pid, tid, name, is_exec, .. } => {
                format!("{}: {name}:{pid}/{tid}", if is_exec { " exec" } else { "" })
            }
            _ => return None,
        },
        kind::FORK | kind::EXIT => {
            let (pid, parent_pid, tid) = (body.i32()?, body.i32()?, body.i32()?);
            format!("({pid}:{tid}):({parent_pid}:{})", body.i32()?)
        }
        kind::SWITCH | kind::SWITCH_CPU_WIDE => switch(record)?,
        kind::LOST => format!(" lost {}", body.at(8)?.u64()?),
        kind::NAMESPACES => namespaces(body)?,
        kind::CGROUP => format!(" cgroup: {} {}", body.u64()?, body.text()),
        kind::KSYMBOL => {
            let (start, size, class, flags) = (body.u64()?, body.u32()?, body.u16()?, body.u16()?);
            let name = body.text();
            format!(" addr {start:x} len {size} type {class} flags {flags:#x} name {name}")
        }
        kind::BPF_EVENT => {
            format!(" type {}, flags {}, id {}", body.u16()?, body.u16()?, body.u32()?)
        }
        kind::TEXT_POKE => {
            format!(" {:x} old len {} new len {}", body.u64()?, body.u16()?, body.u16()?)
        }
        _ => String::new(),
    };
    Some(format!("PERF_RECORD_{}{details}", kind_name(record.kind)?))
}

/// As C's `%#x`, which gives zero no prefix.
fn address(number: u64) -> String {
    if number == 0 { "0".into() } else { format!("{number:#x}") }
}

fn mapping(mmap: &Mmap, tid: i32) -> String {
    let Mmap { pid, device, inode, generation, .. } = *mmap;
    let (major, minor) = (rustix::fs::major(device), rustix::fs::minor(device));
    let (identity, rights) = match (mmap.rights, mmap.build_id.is_empty()) {
        (None, _) => (String::new(), if mmap.executable { "x" } else { "r" }.into()),
        (_, true) => (format!(" {major:02x}:{minor:02x} {inode} {generation}"), mmap.permissions()),
        (_, false) => (format!(" <{}>", hex::encode(&mmap.build_id)), mmap.permissions()),
    };
    let [start, size, offset] = [mmap.start, mmap.size, mmap.offset].map(address);
    format!(
        " {pid}/{tid}: [{start}({size}) @ {offset}{identity}]: {rights} {}",
        mmap.path.display()
    )
}

fn switch(record: &Record) -> Option<String> {
    let (direction, other) = match ThreadEvent::parse(record)? {
        ThreadEvent::SwitchedOut { preempted: true } => ("OUT preempt", "next"),
        ThreadEvent::SwitchedOut { preempted: false } => ("OUT", "next"),
        _ => ("IN", "prev"),
    };
    let mut body = record.body;
    Some(match record.kind {
        kind::SWITCH => format!(" {direction:11}"),
        _ => format!(" {direction:11}  {other} pid/tid: {:5}/{:<5}", body.i32()?, body.i32()?),
    })
}

/// perf breaks this list into several lines. Here every record has one.
fn namespaces(mut body: Cursor) -> Option<String> {
    let (pid, tid, count) = (body.i32()?, body.i32()?, body.u64()?);
    let link = |index: u64| {
        let name = NAMESPACES.get(index as usize).unwrap_or(&"UNKNOWN");
        Some(format!("{index}/{name}: {}/{}", body.u64()?, address(body.u64()?)))
    };
    let links: Vec<_> = (0..count).map(link).collect::<Option<_>>()?;
    Some(format!(" {pid}/{tid} - nr_namespaces: {count} [{}]", links.join(", ")))
}
