//! Tracing data: a copy of what tracefs says about the recorded tracepoints, without which their
//! payloads cannot be read.

use std::collections::BTreeMap;

use crate::events::tracefs::{Tracefs, Tracepoint};
use crate::record::{self, Put, kind};

const MAGIC_AND_VERSION: &[u8] = b"\x17\x08\x44tracing0.6\0";

/// Appends the record, and the data that follows it.
pub fn write(out: &mut Vec<u8>, tracepoints: &[&Tracepoint], tracefs: &Tracefs) {
    let mut data = MAGIC_AND_VERSION.to_vec();
    data.extend([cfg!(target_endian = "big").into(), size_of::<usize>() as u8]);
    data.u32(rustix::param::page_size() as u32);
    for name in ["header_page", "header_event"] {
        data.bytes(name.as_bytes()).push(0);
        file(&mut data, &tracefs.read(&format!("events/{name}")));
    }
    let mut systems: BTreeMap<&str, BTreeMap<u64, &str>> = BTreeMap::new();
    for Tracepoint { system, id, format, .. } in tracepoints {
        systems.entry(system).or_default().insert(*id, format);
    }
    formats(&mut data, &systems.remove("ftrace").unwrap_or_default());
    data.u32(systems.len() as u32);
    for (system, of_system) in systems {
        data.bytes(system.as_bytes()).push(0);
        formats(&mut data, &of_system);
    }
    // The kernel's symbols and the names of threads, before and after the strings, are left empty.
    let strings = tracefs.read("printk_formats");
    data.u32(0).u32(strings.len() as u32).bytes(strings.as_bytes()).u64(0);
    record::pad(&mut data, 0);
    record::build(out, kind::TRACING_DATA, 0, |out| _ = out.u32(data.len() as u32));
    out.extend(data);
}

fn formats(data: &mut Vec<u8>, by_id: &BTreeMap<u64, &str>) {
    data.u32(by_id.len() as u32);
    by_id.values().for_each(|format| file(data, format));
}

fn file(data: &mut Vec<u8>, text: &str) {
    data.u64(text.len() as u64).bytes(text.as_bytes());
}
