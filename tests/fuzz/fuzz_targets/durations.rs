//! Switches, wake-ups and calls of a few threads in any order, for `--wall` and `--spans`. The
//! first byte chooses which, and every four after it are a record.
#![no_main]

use hists_tests::recording::{Fields, PID};
use hists_tests::{Event, Recording, Sample};
use perf_ingest::Options;

const SWITCH: u32 = 14;

fn events() -> [Event; 5] {
    let switch =
        [("pid_t prev_pid", 4, true), ("long prev_state", 8, true), ("pid_t next_pid", 4, true)];
    let waking = [("pid_t pid", 4, true), ("unsigned int common_flags", 8, false)];
    let call = [("int thread", 4, true), ("long id", 8, true)];
    [
        Event::new("cpu-clock"),
        Event::tracepoint("sched:sched_switch", &switch, ""),
        Event::tracepoint("sched:sched_waking", &waking, ""),
        Event::tracepoint("raw_syscalls:sys_enter", &call, ""),
        Event::tracepoint("raw_syscalls:sys_exit", &call, ""),
    ]
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, records)) = bytes.split_first() else { return };
    let mut recording = Recording::new(events());
    for &[kind, time, threads, value] in records.as_chunks().0 {
        let [own, first, second] = [0, 2, 4].map(|shift| PID + i32::from(threads >> shift & 3));
        recording.at(u64::from(time) << (choice % 56));
        match kind % 10 {
            5 => recording.stamped(SWITCH, u16::from(value & 3) << 13, (PID, own), Fields::new()),
            6 => recording.fork((PID, own), (PID, first)),
            7 => recording.exit(PID, own),
            8 => recording.lost_records(value.into()),
            9 => recording.round(),
            event => {
                let raw = recording.payload(Fields::new().i32(first).u64(value.into()).i32(second));
                let sample = Sample::at(0x1000).event(event.into()).thread(PID, own);
                recording.sample(Sample { raw, ..sample.cpu((threads >> 6).into()) })
            }
        };
    }
    let wall = choice & 1 == 0;
    let options = Options { wall, durations: wall, spans: !wall, ..Options::default() };
    hists_fuzz::ingest_with(
        if choice & 2 == 0 { recording.file() } else { recording.pipe() },
        options,
    );
});
