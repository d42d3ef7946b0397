//! The start of a recording, which describes the events and the machine.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use hists_core::perf_data::{MAGIC, PIPE_HEADER_SIZE, UPDATE_OF_NAME, feature};

use super::tracing_data;
use crate::events::tracefs::Tracefs;
use crate::kernel::attribute::ATTRIBUTE_BYTES;
use crate::kernel::calls::{self, bytes_of};
use crate::kernel::machine::{self, CPU_FOLDER, PMU_FOLDER, text_of};
use crate::plan::Event;
use crate::record::{self, EventId, Put, kind};

/// The header's bytes, and the time of day that it states, in nanoseconds since 1970.
pub fn of(events: &[Event]) -> (Vec<u8>, u64) {
    let mut out = Vec::new();
    out.u64(MAGIC).u64(PIPE_HEADER_SIZE as u64);
    let with_ids = || events.iter().enumerate().map(|(at, event)| (EventId::at(at).0, event));
    for (id, event) in with_ids() {
        let attribute = bytes_of(&event.attribute);
        record::build(&mut out, kind::ATTRIBUTE, 0, |out| _ = out.bytes(attribute).u64(id));
    }
    describe_machine(&mut out);
    let started = add_clock(&mut out);
    describe_processors(&mut out);
    add_feature(&mut out, feature::EVENT_NAMES, |out| {
        out.u32(events.len() as u32).u32(ATTRIBUTE_BYTES as u32);
        for (id, event) in with_ids() {
            counted_text(out.bytes(bytes_of(&event.attribute)).u32(1), &event.name).u64(id);
        }
    });
    // The feature is left out if hundreds of events make it too large.
    for (id, event) in with_ids() {
        record::build(&mut out, kind::EVENT_UPDATE, 0, |out| {
            out.u64(UPDATE_OF_NAME).u64(id).text(event.name.as_bytes());
        });
    }
    let tracepoints = Vec::from_iter(events.iter().filter_map(|event| event.tracepoint.as_ref()));
    if let Some(tracefs) = tracepoints.first().and_then(|_| Tracefs::find()) {
        tracing_data::write(&mut out, &tracepoints, &tracefs);
    }
    (out, started)
}

fn add_feature(out: &mut Vec<u8>, feature: u64, fill: impl FnOnce(&mut Vec<u8>)) {
    record::build(out, kind::FEATURE, 0, |out| fill(out.u64(feature)));
}

fn counted_text(out: &mut Vec<u8>, text: impl AsRef<[u8]>) -> &mut Vec<u8> {
    let text = text.as_ref();
    out.u32((text.len() as u32 + 1).next_multiple_of(8)).text(text)
}

fn text_list(out: &mut Vec<u8>, texts: impl ExactSizeIterator<Item = impl AsRef<[u8]>>) {
    out.u32(texts.len() as u32);
    texts.for_each(|text| _ = counted_text(out, text));
}

fn describe_machine(out: &mut Vec<u8>) {
    let system = rustix::system::uname();
    for (feature, text) in [
        (feature::HOST_NAME, system.nodename().to_bytes()),
        (feature::OS_RELEASE, system.release().to_bytes()),
        (feature::VERSION, concat!("perf-capture ", env!("CARGO_PKG_VERSION")).as_bytes()),
        (feature::ARCH, system.machine().to_bytes()),
    ] {
        add_feature(out, feature, |out| _ = counted_text(out, text));
    }
    let memory = machine::value_in("/proc/meminfo", "MemTotal");
    if let Some(kilobytes) = memory.and_then(|it| it.strip_suffix(" kB")?.parse().ok()) {
        add_feature(out, feature::TOTAL_MEMORY, |out| _ = out.u64(kilobytes));
    }
    let words = Vec::from_iter(std::env::args_os());
    add_feature(out, feature::COMMAND_LINE, |out| {
        text_list(out, words.iter().map(|it| it.as_bytes()))
    });
}

/// One moment on both clocks lets a reader tell the time of day of any record.
fn add_clock(out: &mut Vec<u8>) -> u64 {
    const VERSION: u32 = 1;
    let (time_of_day, now) = (calls::time_on(libc::CLOCK_REALTIME), calls::now());
    add_feature(out, feature::CLOCK, |out| {
        out.u32(VERSION).i32(libc::CLOCK_MONOTONIC).u64(time_of_day).u64(now);
    });
    time_of_day
}

fn describe_processors(out: &mut Vec<u8>) {
    let online = machine::online_cpus();
    let count = online.iter().max().map_or(0, |last| last + 1);
    add_feature(out, feature::CPU_COUNT, |out| _ = out.i32(count).u32(online.len() as u32));
    if let Some(model) = machine::value_in("/proc/cpuinfo", "model name") {
        add_feature(out, feature::CPU_DESCRIPTION, |out| _ = counted_text(out, model));
    }
    let topology = |cpu: i32, file: &str| text_of(format!("{CPU_FOLDER}/cpu{cpu}/topology/{file}"));
    add_feature(out, feature::CPU_TOPOLOGY, |out| {
        for file in ["core_siblings_list", "thread_siblings_list"] {
            let lists = BTreeSet::from_iter(online.iter().map(|&cpu| topology(cpu, file)));
            text_list(out, lists.iter());
        }
        for cpu in 0..count {
            for file in ["core_id", "physical_package_id"] {
                out.i32(topology(cpu, file).parse().unwrap_or(-1));
            }
        }
        // Readers take any further bytes, even padding, for a list of dies and each processor's
        // die.
        out.u32(0);
        (0..count).for_each(|cpu| _ = out.i32(topology(cpu, "die_id").parse().unwrap_or(-1)));
    });
    let pmus = machine::pmus(PMU_FOLDER.as_ref());
    add_feature(out, feature::PMU_MAPPINGS, |out| {
        out.u32(pmus.len() as u32);
        pmus.iter().for_each(|pmu| _ = counted_text(out.u32(pmu.kind), &pmu.name));
    });
}
